"""Fit the one calibrator of `confidence`, on the `tune` part of every kind of request, with and without a command.

Whether a misheard sentence becomes a command depends on the weights, so the fit is repeated with its own result.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.assistant import home_requests as home
from benchmarks.harness import parser
from tongyin.assistant.confidence import FITTED, Features, command_features, fit, fitted_weights, refusal_features
from tongyin.assistant.template_reader import TemplateReader
from tongyin.assistant.templates import read_templates
from tongyin.names.index import Hotwords
from tongyin.phonetics.noise import Noise
from tongyin.phonetics.words import word_counts
from tongyin.tasks.examples import Example

L2 = 1.0
ROUNDS = 2
HEAVY_NOISE = 0.3
COMMON_WORDS = 30_000
# These give each weight its sign, and hold it where there are few rows.
PRIORS = {
    "base": 3.5,
    "listed": 1.0,
    "misheard": -3.0,
    "misheard_with_support": 1.5,
    "misheard_throughout": -2.0,
    "misheard_words": -2.0,
    "near_share": -2.0,
    "misheard_value": -0.5,
    "gain_in_fluency": 2.0,
    "reworded": -0.3,
    "rearranged": -0.3,
    "part_of_name": -0.5,
    "free_text": -3.0,
    "free_text_in_a_bare_frame": -1.0,
    "free_text_and_misheard": -4.0,
    "rival": -2.0,
    "no_command": -0.5,
    "no_command_for_a_cause": -0.5,
    "no_command_but_a_reading": -0.5,
    "no_command_but_explained": -3.0,
    # Each model fits the rest again to its own dev rows.
    "network": -3.3,
    "network_log_odds": 0.6,
    "network_unfamiliar": -0.5,
    "network_name_doubt": -1.0,
    "network_respelt": -0.3,
    "network_new_values": -0.5,
    "network_slots": -0.2,
    "network_repeated_slots": -1.0,
    "network_no_command": -2.0,
    "network_no_intent": 0.5,
    "network_no_command_but_an_intent": -2.0,
    "network_no_command_and_unfamiliar": 0.7,
}
CREDIT = """# Written by `python -m benchmarks.assistant.fit_confidence DATA`, from Home Assistant's templates and tests
# (by its contributors, CC BY 4.0), MASSIVE (Amazon, CC BY 4.0), and model-labelled requests, some from SMP2020-ECDT.
"""


class Trial(NamedTuple):
    """`means_none` is None where the label does not say whether the templates have a command for the request."""

    text: str
    is_right: Callable[[home.Answer], bool]
    means_none: bool | None


def trials(data: Path) -> Iterator[Trial]:
    listed = home.listed_requests(data, "tune")
    random = Random(0)
    noise = Noise(errors=("homophone", "near"))
    noisy = [each._replace(text=noise.apply(each.text, HEAVY_NOISE, random).text) for each in listed["Clean"]]
    hard = [each for each in home.hard_requests(data) if home.is_in("tune", each.text)]
    for request in (*listed["Clean"], *listed["10% homophones"], *listed["Heard"], *noisy, *hard, *home.paraphrases()):
        yield Trial(request.text, _agrees_with(request.commands), not request.commands)
    for each in home.written_requests(data, "tune"):
        yield Trial(each.text, _has_one_of(each.intents), None if each.intents else True)


def _agrees_with(wanted: home.Answer) -> Callable[[home.Answer], bool]:
    def canonical(answer: home.Answer) -> object:
        # The pooled names have both 一 and 一楼, and both 客厅窗帘 and 客厅 with 窗帘. No user's list has such twins.
        return [(label, set(slots) - {"floor", "name", "area", "device_class"}) for label, slots in answer]

    def agrees(answer: home.Answer) -> bool:
        given = home.as_labelled(answer)
        expected = home.as_labelled(wanted)
        has_twins = any(value.startswith(("一", "客厅窗")) for _, slots in given for value in slots.values())
        return given == expected or (has_twins and canonical(given) == canonical(expected))

    return agrees


def _has_one_of(intents: tuple[str, ...]) -> Callable[[home.Answer], bool]:
    return lambda answer: all(label in intents for label, _ in answer)


def evidence(reader: TemplateReader, all_trials: list[Trial]) -> Iterator[tuple[Features, bool]]:
    for trial in all_trials:
        outcome = reader.outcome(Example(trial.text, context=home.CONTEXT))
        accounted_for = outcome.rejected if outcome.reason else outcome.readings
        if len(accounted_for) == 1:
            command = accounted_for[0].command
            yield command_features(accounted_for[0]), trial.is_right(home.answer_of([(command.label, command.slots)]))
        if outcome.reason and trial.means_none is not None:
            yield refusal_features(outcome.reason, outcome.explained_share), trial.means_none


def look_alikes(reader: TemplateReader) -> Iterator[tuple[Features, bool]]:
    """Yield the common words that sound like a command. Said rightly, they are none."""
    counts = word_counts("cmn")
    for word in sorted((word for word in counts if len(word) > 1), key=counts.__getitem__)[-COMMON_WORDS:]:
        outcome = reader.outcome(Example(word, context=home.CONTEXT))
        for reading in outcome.rejected if outcome.reason else outcome.readings:
            if reading.slip_count:
                yield command_features(reading), False


def main() -> None:
    data = parser(__doc__).parse_args().data
    templates, _ = read_templates([data / home.TEMPLATES], "utf-8")
    assert templates is not None
    reader = TemplateReader(templates, "cmn", Hotwords(data / home.NAMES))
    all_trials = list(trials(data))
    words = list(look_alikes(reader))
    weights = PRIORS
    for _ in range(ROUNDS):
        fitted_weights().update(weights)
        rows = [*evidence(reader, all_trials), *words]
        weights = fit(PRIORS, [features for features, _ in rows], [is_right for _, is_right in rows], L2)
    FITTED.write_text(CREDIT + "".join(f"{name} = {weight}\n" for name, weight in weights.items()), encoding="utf-8")
    print(f"Fitted on {len(rows)} answers, of which {len(words)} are words that only sound like a command.")


if __name__ == "__main__":
    main()
