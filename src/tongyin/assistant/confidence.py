"""The chance that an answer is wholly right: one logistic model, for commands and for answers with none."""

import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from math import exp, log1p
from pathlib import Path

import numpy as np

from tongyin.assistant.hearing import is_near
from tongyin.assistant.parsing import Kind
from tongyin.assistant.readings import Reading
from tongyin.phonetics.word_paths import WordPaths, get_word_list
from tongyin.tasks.nlu import Reason

FITTED = Path(__file__).with_name("confidence.toml")
NEWTON_STEPS = 30
MOST_GAIN = 12.0  # nats
FUNCTION_WORD_COUNT = 20_000  # in the word list

Weights = dict[str, float]
Features = dict[str, float]


@cache
def fitted_weights() -> Weights:
    return tomllib.loads(FITTED.read_text(encoding="utf-8"))


def chance(weights: Mapping[str, float], features: Mapping[str, float]) -> float:
    log_odds = weights["base"] + sum(weights.get(name, 0) * value for name, value in features.items())
    return 1 / (1 + exp(-max(log_odds, -30)))


def chance_of_command(reading: Reading) -> float:
    return chance(fitted_weights(), command_features(reading))


def command_features(reading: Reading) -> Features:
    """Describe a reading that accounts for every unit."""
    fixed = [step for step in reading.steps if step.kind is not Kind.FREE_TEXT]
    slips = [slip for step in fixed for slip in step.slips]
    size = max(sum(step.last - step.first for step in fixed), 1)
    heard_rightly = max(size - len(slips), 0)
    in_words = sum(len(reading.heard.words[slip.position]) > 1 for slip in slips)
    return {
        "listed": reading.is_listed,
        "misheard": bool(slips),
        "misheard_with_support": bool(slips) * log1p(heard_rightly),
        "misheard_throughout": bool(slips) and _has_no_right_word(reading),
        "misheard_words": in_words / size,
        "near_share": sum(slip.cost for slip in slips if is_near(slip.cost)) / size,
        "misheard_value": any(step.slips for step in fixed if step.kind in (Kind.NUMBER, Kind.TYPED)),
        "gain_in_fluency": _gain_in_fluency(reading) / MOST_GAIN if slips else 0,
        "reworded": any(step.is_reworded for step in fixed),
        "rearranged": reading.is_rearranged,
        "part_of_name": any(step.mentions and step.mentions[0].is_part for step in fixed),
        "free_text": reading.has_free_text / size,
        "free_text_in_a_bare_frame": reading.has_free_text and _is_bare_frame(reading),
        "free_text_and_misheard": reading.has_free_text * len(slips) / size,
        "rival": reading.rival,
    }


def refusal_features(reason: Reason, explained_share: float) -> Features:
    """Describe an answer with no command. `explained_share` is that of the best reading, or 0 if there is none."""
    is_deliberate = reason in ("negated", "needs_context", "ambiguous_name", "bad_value", "too_long")
    return {
        "no_command": 1,
        "no_command_for_a_cause": is_deliberate,
        "no_command_but_a_reading": explained_share > 0 and not is_deliberate,
        "no_command_but_explained": explained_share * (not is_deliberate),
    }


def fit(prior: Weights, rows: Sequence[Mapping[str, float]], are_right: Sequence[bool], l2: float) -> Weights:
    """Fit a logistic regression that is drawn towards `prior`, and keeps its signs.

    So few rows cannot make a doubt a merit. A weight whose prior is 0 stays there.
    """
    names = list(prior)
    start = np.array(list(prior.values()), float)
    inputs = np.array([[row.get(name, name == "base") for name in names] for row in rows], float)
    inputs = inputs.reshape(-1, len(names))
    is_base = np.array(names) == "base"
    is_free = is_base | (start != 0)
    weights = start.copy()
    for _ in range(NEWTON_STEPS):
        chances = np.exp(-np.logaddexp(0, -inputs @ weights))
        slope = inputs.T @ (chances - np.array(are_right, float)) + l2 * (weights - start)
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + l2 * np.eye(len(names))
        step = np.linalg.solve(curvature[is_free][:, is_free], slope[is_free])
        weights[is_free] -= step / max(np.abs(step).max(), 1)
        has_turned = (weights * start < 0) & ~is_base
        weights[has_turned] = 0
        is_free &= ~has_turned
    return dict(zip(names, weights.round(3).tolist(), strict=True))


def _has_no_right_word(reading: Reading) -> bool:
    """Return whether the sentence is ordinary words, each of which would have to be misheard, as 回复 for 恢复."""
    words = reading.heard.words
    misheard = {words[slip.position] for step in reading.steps for slip in step.slips}
    said = {word for step in reading.steps if step.kind is not Kind.FREE_TEXT for word in words[step.first : step.last]}
    return said <= misheard and all(len(word) > 1 for word in said)


def _is_bare_frame(reading: Reading) -> bool:
    """Return whether a sentence's own words are so common that any request might have them, as 谁是 are."""
    words = get_word_list("cmn")
    own = [step for step in reading.steps if step.kind is not Kind.FREE_TEXT]
    said = [word for step in own for word in reading.heard.words[step.first : step.last]]
    return all(words.counts.get(word, 0) >= FUNCTION_WORD_COUNT for word in said)


def _gain_in_fluency(reading: Reading) -> float:
    """Return how much likelier the text is as words once its slips are mended. Right text gains nothing."""
    heard = reading.heard.said
    mended = list(heard)
    for step in reading.steps:
        for slip in step.slips:
            mended[slip.position] = slip.meant
    words = get_word_list("cmn")
    gain = WordPaths("".join(mended), words).log_probability - WordPaths(heard, words).log_probability
    return max(min(gain, MOST_GAIN), -MOST_GAIN)
