"""Training sentences with their entities exchanged, so that a tagger learns from context and not a list of names."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from tongyin.tasks.examples import Example
from tongyin.text.spans import Span
from tongyin.training.noisy_copies import FOLDS


class NameSwapper:
    """A name comes from the example's own fold, so the restorer that reads it has not counted it."""

    def __init__(self, examples: Sequence[Example], share: float) -> None:
        self._examples, self._share = examples, share
        self._names: dict[tuple[int, str], list[str]] = defaultdict(list)
        for index, example in enumerate(examples):
            for start, end, label in example.spans:
                self._names[_kind(index, label, end - start)].append(example.text[start:end])

    def example(self, index: int, random: Random) -> Example:
        example = self._examples[index]
        text, spans, copied = "", [], 0
        for start, end, label in example.spans:
            name = example.text[start:end]
            if random.random() < self._share:
                name = random.choice(self._names[_kind(index, label, len(name))])
            text += example.text[copied:start] + name
            spans.append(Span(len(text) - len(name), len(text), label))
            copied = end
        return replace(example, text=text + example.text[copied:], spans=tuple(spans))


def _kind(index: int, label: str, length: int) -> tuple[int, str]:
    # A name of one character is a surname or an abbreviation, and fits other contexts than a full name.
    return index % FOLDS, label if length > 1 else f"{label} short"
