"""Warn, before training, of what in the data will spoil the result."""

import logging
import re
from collections import Counter
from collections.abc import Sequence

from tongyin.nn.tokens import Tokenizer
from tongyin.tasks.datasets import Dataset
from tongyin.tasks.examples import Example
from tongyin.tasks.task import Task
from tongyin.text.script import HAN_RUN

log = logging.getLogger(__name__)

HANDFUL = 5
UNKNOWN_SHARE = 0.02
CHARACTERS_SAMPLED = 200_000
# Everyday Cantonese words that Mandarin does not use, and the share of characters from which a text is Cantonese.
_CANTONESE = re.compile("[嘅咗喺唔佢冇啲嘢哋嚟咁嗰睇]")
CANTONESE_SHARE = 0.01


def warn_of_data_problems(data: Dataset, dev: Sequence[Example], tokenizer: Tokenizer, language: str) -> None:
    step = 1 + sum(len(example.text) for example in data.examples) // CHARACTERS_SAMPLED
    sample = "\n".join(text for example in data.examples[::step] for text in example.texts)
    found = [
        _conflicts(data),
        _shared(data, dev),
        _rare_labels(data),
        _language(sample, language),
        _unknown(sample, tokenizer),
    ]
    for warning in filter(None, found):
        log.warning("%s: %s", data.path, warning)


def _conflicts(data: Dataset) -> str | None:
    first: dict[tuple[str, ...], Example] = {}
    pairs = [(first.setdefault(example.texts, example), example) for example in data.examples]
    clashes = [(one, other) for one, other in pairs if _disagree(data.task, one, other)]
    if clashes:
        one, other = clashes[0]
        return f"{len(clashes)} rows repeat a text with another answer, such as lines {one.line} and {other.line}."
    return None


def _disagree(task: Task, one: Example, other: Example) -> bool:
    """Return whether two rows with one text have different answers.

    A recogniser may write the same for two requests, and a row of a log may lack some fields.
    """
    have_same_fields = bool(one.label) == bool(other.label) and one.knows_entities == other.knows_entities
    are_comparable = have_same_fields and one.transcript == other.transcript
    return one is not other and are_comparable and set(task.gold(one)) != set(task.gold(other))


def _shared(data: Dataset, dev: Sequence[Example]) -> str | None:
    trained = {example.texts for example in data.examples}
    shared = [example for example in dev if example.texts in trained]
    if shared:
        return (
            f"{len(shared)} of the {len(dev)} dev rows are also here, such as line {shared[0].line} of the dev file, "
            "so dev scores will be too high."
        )
    return None


def _rare_labels(data: Dataset) -> str | None:
    if data.task.edits_text:
        return None
    counts = Counter(span.label for example in data.examples for span in data.task.gold(example))
    rare = [f"{label!r} ({count})" for label, count in reversed(counts.most_common()) if count < HANDFUL]
    if rare:
        more = f" and {len(rare) - 5} more" if len(rare) > 5 else ""
        return f"labels with under {HANDFUL} examples will seldom be predicted: {', '.join(rare[:5])}{more}."
    return None


def _language(text: str, language: str) -> str | None:
    han = sum(map(len, HAN_RUN.findall(text)))
    letters = sum(map(str.isalpha, text))
    kana = len(re.findall("[\u3041-\u30ff]", text))
    if han < 0.25 * letters or kana > 0.2 * han:
        return "much of the text is not Chinese, and only Chinese characters are made robust."
    share = len(_CANTONESE.findall(text)) / max(han, 1)
    if language == "cmn" and share > CANTONESE_SHARE:
        return "the text looks like Cantonese. If it is, add --language yue."
    if language == "yue" and han > 2000 and share < CANTONESE_SHARE / 20:
        return "the text looks like Mandarin, but its errors will follow Cantonese sounds."
    return None


def _unknown(text: str, tokenizer: Tokenizer) -> str | None:
    ids, starts, _ = tokenizer.tokenize(text)
    unknown = Counter(text[start] for start in starts[ids == tokenizer.unknown_id])
    if unknown.total() > UNKNOWN_SHARE * len(ids):
        return (
            f"the base cannot read {unknown.total() / len(ids):.0%} of the text, such as "
            f"{' '.join(character for character, _ in unknown.most_common(5))}. `tongyin vocab --out` adds characters."
        )
    return None
