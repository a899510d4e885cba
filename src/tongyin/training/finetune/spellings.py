"""A row of a log in each spelling that can be learnt from: as it was said, and as it was heard."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from tongyin.errors import place
from tongyin.formats.files import StrPath
from tongyin.tasks.alignment import as_text, placed_values, with_placed_slots
from tongyin.tasks.edits import with_changes
from tongyin.tasks.examples import Example, Slot
from tongyin.tasks.n_best import weighted_texts
from tongyin.text.normalising import comparable
from tongyin.text.spans import Span

log = logging.getLogger(__name__)

SHOWN = 5


@dataclass(frozen=True)
class Spellings:
    heard: Example
    said: Example
    others: tuple[Example, ...]  # the hypotheses that are neither

    @classmethod
    def of(cls, example: Example, language: str) -> "Spellings":
        heard = with_placed_slots(example, language)
        said = heard.transcript or _with_values_written_in(heard, language)
        others = (text for text in weighted_texts(heard) if text not in (heard.text, said))
        return cls(
            heard,
            heard if said == heard.text else as_text(heard, said, language),
            tuple(as_text(heard, text, language) for text in others),
        )

    @property
    def misheard(self) -> list[Example]:
        """Silence teaches nothing, so an empty text is left out."""
        return [each for each in (self.heard, *self.others) if each is not self.said and each.text.strip()]


def _with_values_written_in(example: Example, language: str) -> str:
    """With no transcript, the slots still show what was said in their place."""
    if not example.slots:
        return example.text
    places = placed_values(example, language).items()
    misheard = ((slot, s) for slot, s in places if comparable(example.text[s.start : s.end]) != comparable(slot.value))
    return with_changes(example.text, sorted(Span(span.start, span.end, slot.value) for slot, span in misheard))


def heard_pairs(rows: Sequence[Spellings]) -> list[tuple[str, str]]:
    """What was heard and what was said, wherever the latter is known."""
    return [(row.heard.text, row.said.text) for row in rows if row.heard.transcript or row.heard.slots]


def heard_values(rows: Sequence[Spellings], language: str) -> list[tuple[str, Slot]]:
    places = ((row.heard.text, placed_values(row.heard, language)) for row in rows if row.heard.slots)
    return [(text[span.start : span.end], slot) for text, spans in places for slot, span in spans.items()]


def report_unplaced(rows: Sequence[Spellings], language: str, source: StrPath) -> int:
    """Warn of the slots that are nowhere in what was heard, and count them."""
    logged = [row.heard for row in rows if row.heard.slots and not row.heard.has_offsets]
    lacking = ((e, placed_values(e, language)) for e in logged if len(e.spans) < len(e.values))
    unplaced = [(e, slot) for e, placed in lacking for slot in e.values if slot not in placed]
    if unplaced:
        shown = (
            f"\n  {place(source, e.line)}: {slot.value!r:.40} ({slot.label}) in {e.text!r:.60}"
            for e, slot in unplaced[:SHOWN]
        )
        message = (
            "%s: %d of %d slots could not be placed in the text that was heard. The rest of each row is still learnt.%s"
        )
        log.warning(message, source, len(unplaced), sum(len(e.values) for e in logged), "".join(shown))
    return len(unplaced)
