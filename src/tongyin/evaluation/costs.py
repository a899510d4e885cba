"""The names and the mishearings that cost a model most on a recogniser's real output."""

from collections import Counter, defaultdict

from tongyin.evaluation.flips import SHOWN, flipped
from tongyin.evaluation.results import CostlyConfusion, MissedName
from tongyin.evaluation.trials import Trial
from tongyin.hotwords.index import Hotwords
from tongyin.noising.recogniser import mishearings
from tongyin.tasks.alignment import placed_values
from tongyin.tasks.examples import Slot
from tongyin.tasks.ner import given_values
from tongyin.text.normalising import comparable


def missed_names(heard: Trial, model: str, language: str, hotwords: Hotwords | None) -> list[MissedName]:
    """Only values that were misheard but not dropped, since those are the ones that a list can mend."""
    spellings: dict[Slot, Counter[str]] = defaultdict(Counter)
    for example, prediction in zip(heard.condition.examples, heard.predictions[model], strict=True):
        given = {slot.value for slot in given_values(prediction)} if example.values else set()
        if missed := [slot for slot in example.values if comparable(slot.value) not in given]:
            places = placed_values(example, language)
            for slot in (slot for slot in missed if slot in places):
                written = example.text[places[slot].start : places[slot].end]
                if comparable(written) != comparable(slot.value):
                    spellings[slot][written] += 1
    worst = sorted(spellings.items(), key=lambda item: -item[1].total())[:SHOWN]
    return [
        MissedName(
            value, label, written.total(), [each for each, _ in written.most_common(3)], _is_listed(value, hotwords)
        )
        for (label, value), written in worst
    ]


def _is_listed(name: str, hotwords: Hotwords | None) -> bool:
    return hotwords is not None and any(each.name == name for each in hotwords.lookup(name).candidates)


def costly_confusions(said: Trial, heard: Trial, model: str) -> list[CostlyConfusion]:
    pairs = (
        (said.condition.examples[at].text, heard.condition.examples[at].text) for at in flipped(said, heard, model)
    )
    counts = Counter(found for pair in pairs for found in dict.fromkeys(each[:2] for each in mishearings(*pair)))
    return [CostlyConfusion(right, wrong, count) for (right, wrong), count in counts.most_common(SHOWN)]
