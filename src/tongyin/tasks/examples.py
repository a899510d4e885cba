"""Define the example, which is one row of a user's data in the form that every task shares."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from random import Random
from typing import Any, NamedTuple

from tongyin.defaults import is_out_of_scope
from tongyin.names.index import Hotwords
from tongyin.phonetics.noise import Augmenter, Noise
from tongyin.storage.identity import digest
from tongyin.text.spans import Span


class Slot(NamedTuple):
    label: str
    value: str


class LoggedCommand(NamedTuple):
    """One command of a row. `text` is its clause, if the row gives it."""

    label: str
    slots: tuple[Slot, ...] = ()
    text: str | None = None


class Hypothesis(NamedTuple):
    """One entry of a recogniser's N-best list. `score` is a log probability."""

    text: str
    score: float | None = None


@dataclass(frozen=True)
class Example:
    """One text, with whatever is known about it. Each task uses the fields that it needs."""

    text: str
    pair: str | None = None
    label: str = ""  # a class, or the corrected text; empty in a row of a log that has none
    spans: tuple[Span, ...] = ()
    line: int = 0
    hotwords: Hotwords | None = None  # in place of the model's own list
    labels: tuple[str, ...] = ()  # where a text may have several
    slots: tuple[Slot, ...] | None = None  # the values that were meant, where the spans do not spell them
    transcript: str | None = None  # what was said
    hypotheses: tuple[Hypothesis, ...] = ()
    has_offsets: bool = True  # False where `spans` are not the user's, but empty or placed by sound
    is_partly_tagged: bool = False  # whether an entity may lie outside the spans
    shares_words: bool = False  # whether two slots may lie on the same words
    commands: tuple[LoggedCommand, ...] | None = None  # where a row lists them; `label` is then the first one's
    implied: tuple[Slot, ...] = ()  # in training, the values that are not said, which `slots` then leaves out
    clauses: tuple["Example", ...] = ()  # in training, those that a request of several is made of
    now: datetime | None = None  # when it was said
    expect: str | None = None  # the slot that the assistant asked for
    context: Mapping[str, Any] | None = field(default=None, hash=False)  # such as the speaker's room
    previous: Mapping[str, Any] | None = field(default=None, hash=False)  # the last turn's result, as in JSON

    @property
    def texts(self) -> tuple[str, ...]:
        return (self.text,) if self.pair is None else (self.text, self.pair)

    @property
    def values(self) -> tuple[Slot, ...]:
        """Return the slots that were meant, which are what the spans spell unless `slots` says otherwise."""
        if self.slots is not None:
            return self.slots
        return tuple(Slot(label, self.text[start:end]) for start, end, label in self.spans)

    @property
    def knows_entities(self) -> bool:
        """Return whether the entities are known. A row of a log may say nothing about its slots."""
        return self.has_offsets or self.slots is not None

    def with_noise(self, noise: Noise, rate: float, random: Random) -> tuple["Example", int]:
        """Return a noisy copy with its spans moved to match, and the number of errors in it."""
        if self.clauses:
            copies = [clause.with_noise(noise, rate, random) for clause in self.clauses]
            return joined([copy for copy, _ in copies]), sum(errors for _, errors in copies)
        noisy = noise.apply(self.text, rate, random, self.spans)
        copy = replace(self, text=noisy.text, spans=noisy.spans)
        if noisy.errors:  # the rest of an N-best list would give the clean text away
            copy = replace(copy, hypotheses=(), slots=self.values if self.spans else self.slots)
        if self.pair is None:
            return copy, noisy.errors
        pair = noise.apply(self.pair, rate, random)
        return replace(copy, pair=pair.text), noisy.errors + pair.errors

    def augmented(self, augmenter: Augmenter, random: Random) -> "Example":
        noise, rate = augmenter.draw(random)
        noisy, _ = self.with_noise(noise, rate, random)
        return noisy


def joined(clauses: Sequence[Example]) -> Example:
    """Return one request that is made of these clauses, whose slots are placed."""
    if len(clauses) == 1:
        return clauses[0]
    text = ""
    spans: list[Span] = []
    for clause in clauses:
        spans += (Span(span.start + len(text), span.end + len(text), span.label) for span in clause.spans)
        text += clause.text
    return Example(
        text,
        label=next((clause.label for clause in clauses if not is_out_of_scope(clause.label)), clauses[0].label),
        spans=tuple(spans),
        line=clauses[0].line,
        slots=tuple(dict.fromkeys(slot for clause in clauses for slot in clause.values)),
        has_offsets=False,
        shares_words=True,
        clauses=tuple(clauses),
    )


def digest_of_examples(examples: Iterable[Example]) -> str:
    """Return a digest of the examples' content.

    A stopped run resumes only while this stays the same, so a new field may count only where it is set.
    """

    def content(example: Example) -> tuple[object, ...]:
        more = (example.labels, example.slots, example.transcript, example.hypotheses)
        commands = () if example.commands is None else (example.commands,)
        return (example.texts, example.label, example.spans, *(more if any(more) else ()), *commands)

    return digest(map(content, examples))
