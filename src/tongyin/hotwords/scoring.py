"""From evidence to the chance that each hypothesis is right.

A hypothesis must beat two others. The heard name may be any name that is not listed, which is likelier the longer the
list is. Or it may be a sibling of the entry, as 北京西站 is of 北京南站, which no length of name makes unlikely.
"""

from collections.abc import Sequence
from math import exp, log

import numpy as np

from tongyin.hotwords.context import calls_for_name, reads_as_words
from tongyin.hotwords.entries import Entry
from tongyin.hotwords.evidence import Evidence, context_evidence, edit_evidence, word_evidence
from tongyin.hotwords.fitted import fitted
from tongyin.hotwords.hypotheses import Hypothesis
from tongyin.sound.alignment import MISSING

EVEN_SHARE = 0.1  # of the prior is spread evenly, so that no weight rules an entry out
MOST_SIBLING_WEIGHT = 4
FEWEST_ENTRIES = 40  # in the lists that were fitted on; a shorter list earns no more trust
# Where a listed name was heard letter for letter: the odds of all that sound like it, at most, and of an unlisted one.
HOMOPHONE_ODDS, UNLISTED_ODDS = 0.4, 0.002
# Where everyday words were heard: the factor on a name's odds if the context calls for a name, and if it does not.
CALLED_FOR, UNCALLED_FOR = 4.0, 0.1
MOST_UNCALLED_ODDS = 0.25


def evidence_of(hypothesis: Hypothesis, expects_name: bool, entries: float) -> tuple[str, Evidence]:
    """With the table of weights that applies."""
    evidence = edit_evidence(hypothesis) | word_evidence(hypothesis)
    evidence["log_entries"] = log(max(entries, FEWEST_ENTRIES))
    if expects_name and hypothesis.is_whole:
        return "whole", evidence
    table = ("exact_" if hypothesis.is_exact else "") + ("part" if expects_name else "text")
    return table, evidence | context_evidence(hypothesis)


def prior_of(entry: Entry, mean_weight: float) -> float:
    """Beside that of an entry in a list with no weights."""
    return EVEN_SHARE + (1 - EVEN_SHARE) * (entry.weight / mean_weight if mean_weight else 1)


def odds_of(hypothesis: Hypothesis, expects_name: bool, entries: float, prior: float) -> float:
    """Against a name that is not listed. Another entry's great weight makes that no likelier."""
    (table, evidence), prior = evidence_of(hypothesis, expects_name, entries), max(prior, 1)
    over_any = _weighed(evidence, fitted()["unlisted"][table]) + log(prior)
    over_sibling = _weighed(evidence, fitted()["sibling"][table]) + log(min(prior, MOST_SIBLING_WEIGHT))
    odds = exp(-np.logaddexp(-over_any, -over_sibling))
    if table in ("part", "text") and reads_as_words(hypothesis):
        return odds * CALLED_FOR if calls_for_name(hypothesis) else min(odds * UNCALLED_FOR, MOST_UNCALLED_ODDS)
    return odds


def chances(
    hypotheses: Sequence[Hypothesis], odds: Sequence[float], priors: Sequence[float], expects_name: bool
) -> list[float]:
    """Each hypothesis shares its chance with those that it excludes, and with the name not being listed."""
    shares = _behind_exact(hypotheses, np.array(odds))
    weighted = _behind_exact(hypotheses, np.array(odds) * np.minimum(priors, 1))
    is_listed = expects_name and any(each.is_exact and each.is_whole for each in hypotheses)
    unlisted = UNLISTED_ODDS * shares.sum() if is_listed else 1.0
    allies, rivals = relations(hypotheses, expects_name)
    listed = (allies | rivals) @ shares
    return (listed / (unlisted + listed) * (allies @ weighted) / ((allies | rivals) @ weighted)).tolist()


def _behind_exact(hypotheses: Sequence[Hypothesis], odds: np.ndarray) -> np.ndarray:
    """A name that was heard letter for letter stays ahead of its homophones, whatever their weights."""
    for span in {each.span for each in hypotheses if each.is_exact}:
        exact = np.array([each.is_exact and each.span == span for each in hypotheses])
        alike = np.array([not each.is_exact and _within(each.span, span) for each in hypotheses])
        if odds[alike].sum() > (most := HOMOPHONE_ODDS * odds[exact].sum()):
            odds[alike] *= most / odds[alike].sum()
    return odds


def relations(hypotheses: Sequence[Hypothesis], expects_name: bool) -> tuple[np.ndarray, np.ndarray]:
    """Both are [hypotheses, hypotheses]: which name the same entry at one place, and which exclude each other."""
    allies, rivals = np.eye(len(hypotheses), dtype=bool), np.zeros((len(hypotheses),) * 2, dtype=bool)
    for row, one in enumerate(hypotheses):
        for column, other in enumerate(hypotheses[:row]):
            if one.overlaps(other):
                is_same = identity(one.entry) == identity(other.entry)
                allies[row, column] = is_same and (expects_name or one.span == other.span)
                rivals[row, column] = expects_name or one.span == other.span or _disagree(one, other)
    return allies | allies.T, rivals | rivals.T


def identity(entry: Entry) -> tuple[str | None, str | None]:
    """Rows with one id, or with one name and no id, are one thing to the user."""
    return (entry.id, None) if entry.id else (None, entry.name)


def _disagree(one: Hypothesis, other: Hypothesis) -> bool:
    """In running text, 北京 and 北京大学 may both be right, as long as they spell what they share alike."""
    ours, theirs = (
        {each.heard.starts[place]: each.said[own : own + 1] for own, place in each.steps if place != MISSING}
        for each in (one, other)
    )
    return any(theirs.get(start, said) != said for start, said in ours.items())


def _within(span: tuple[int, int], outer: tuple[int, int]) -> bool:
    return outer[0] <= span[0] and span[1] <= outer[1]


def _weighed(evidence: Evidence, weights: dict[str, float]) -> float:
    return sum(weights.get(name, 0) * value for name, value in evidence.items())
