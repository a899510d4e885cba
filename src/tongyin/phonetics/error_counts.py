"""The one count of errors in pairs of what was written and what was meant. `confusions` saves it as a list."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from random import Random

from rapidfuzz.distance import Levenshtein

from tongyin.errors import TongyinError, error_at, require_positive
from tongyin.io.files import Data, StrPath, as_sources
from tongyin.io.outputs import Output
from tongyin.io.reading import read_table
from tongyin.io.tables.table import Table
from tongyin.phonetics.characters import get_character_sounds
from tongyin.phonetics.confusions import CONFUSION_LIST, LONGEST_ENTRY, Confusions
from tongyin.phonetics.noise import NoisyText
from tongyin.text.normalising import SPOKEN
from tongyin.text.script import code_points, is_han
from tongyin.text.spans import Span

log = logging.getLogger(__name__)

# With less in common, the two sides are different utterances, and aligning them would invent errors.
LEAST_SIMILARITY = 0.4
SMOOTHING = 3  # added to the times that a word was said, so that one slip is no certainty
MOST_CHANCE = 0.6
PLACES = ("start", "inside", "end")


def mishearings(said: str, heard: str) -> Iterator[tuple[str, str, str]]:
    """What was said, what was written for it, and in which of the `PLACES`. Either of the first two may be empty.

    Punctuation, spaces, digits and the script often differ between the sides, and are no errors.
    """
    said, heard = SPOKEN(said).text, SPOKEN(heard).text
    return _differences(said, heard) if _are_comparable(said, heard) else iter(())


def _are_comparable(said: str, heard: str) -> bool:
    return Levenshtein.normalized_similarity(said, heard) >= LEAST_SIMILARITY or len(said) == len(heard) <= 3


def _differences(said: str, heard: str) -> Iterator[tuple[str, str, str]]:
    """What lies between two stretches in which they agree."""
    said_end = heard_end = 0
    for block in Levenshtein.editops(said, heard).as_matching_blocks():
        if block.a > said_end or block.b > heard_end:
            place = "start" if not said_end else "end" if block.a == len(said) else "inside"
            yield said[said_end : block.a], heard[heard_end : block.b], place
        said_end, heard_end = block.a + block.size, block.b + block.size


class ErrorCounts:
    """Words swapped, dropped and added. As a source of noise, it makes each as often as the pairs have it."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Each pair is what was heard and what was said. Those that were heard rightly count too."""
        self._written_for: dict[str, Counter[str]] = defaultdict(Counter)
        self._added: dict[str, Counter[str]] = {place: Counter() for place in PLACES}
        self._spoken: list[str] = []
        self.skipped = errors = 0
        for heard, said in ((SPOKEN(one).text, SPOKEN(other).text) for one, other in pairs):
            self._spoken.append(said)
            if not _are_comparable(said, heard):
                self.skipped += 1
                continue
            for right, wrong, place in _differences(said, heard):
                if max(len(right), len(wrong)) <= LONGEST_ENTRY:
                    (self._written_for[right] if right else self._added[place])[wrong] += 1
                    errors += max(len(right), len(wrong))
        self._written_for = dict(self._written_for)
        characters = sum(map(len, self._spoken))
        self._chances_to_add = {"start": len(self._spoken), "inside": characters, "end": len(self._spoken)}
        self.rate = errors / max(characters, 1)

    def __str__(self) -> str:
        dropped = sum(written[""] for written in self._written_for.values())
        swapped = sum(written.total() for written in self._written_for.values()) - dropped
        return f"{swapped} words swapped, {dropped} dropped and {sum(a.total() for a in self._added.values())} added"

    def substitutions(self) -> Counter[tuple[str, str]]:
        """Counts of (right, wrong), for Chinese words and for each of their characters."""
        counts: Counter[tuple[str, str]] = Counter()
        for right, written in self._written_for.items():
            for wrong, count in written.items():
                # Beside a dropped or an inserted character, there is no telling which one stands for which.
                if len(right) == len(wrong) and is_han(right + wrong):
                    swaps = (right, wrong), *zip(right, wrong, strict=True)
                    counts.update({swap: count for swap in swaps if swap[0] != swap[1]})
        return counts

    def confusions(self, min_count: int = 1, listed: Confusions | None = None) -> Confusions | None:
        """The substitutions that were seen so often, on top of the user's own list."""
        weights = {right: dict(wrongs) for right, wrongs in (listed.weights if listed else {}).items()}
        for (right, wrong), count in self.substitutions().items():
            if count >= min_count:
                weights.setdefault(right, {}).setdefault(wrong, count)
        return Confusions(weights) if weights else None

    def syllables(self, language: str) -> Counter[str]:
        """The substitutions by the syllables said and heard, as a `ConfusionMatrix` takes them."""
        sounds, counts = get_character_sounds(language), Counter[str]()
        for (right, wrong), count in self.substitutions().items():
            sounds.learn(points := code_points(right + wrong))
            if len(right) == 1 and (numbers := sounds.readings[points, 0]).all():
                counts[" ".join(sounds.syllables[number] for number in numbers)] += count
        return counts

    @cached_property
    def _times_said(self) -> Counter[str]:
        sizes = range(1, LONGEST_ENTRY + 1)
        parts = (text[at : at + size] for text in self._spoken for size in sizes for at in range(len(text) - size + 1))
        return Counter(part for part in parts if part in self._written_for)

    def apply(self, text: str, rate: float, random: Random, spans: Sequence[Span] = ()) -> NoisyText:
        """Errors are made more or less often than they were seen, to come near `rate`. No span is lost."""
        boost, edges = rate / max(self.rate, 1e-6), {edge for span in spans for edge in span[:2]}
        written, at = list(text), 0
        while at < len(text):
            right, wrong = self._misheard(text, at, boost, random)
            cuts_a_span = any(at < edge < at + len(right) for edge in edges)
            if right != wrong and not cuts_a_span:
                written[at : at + len(right)] = [wrong] + [""] * (len(right) - 1)
            at += len(right)
        for start, end, _ in (*spans, Span(0, len(text), "")):
            if not any(written[start:end]):
                written[start:end] = text[start:end]
        added = [
            "" if any(start < at < end for start, end, _ in spans) else self._addition(at, len(text), boost, random)
            for at in range(len(text) + 1)
        ]
        pieces = list(map(str.__add__, added, [*written, ""]))
        starts = [0, *accumulate(map(len, pieces))]
        moved = tuple(Span(starts[start] + len(added[start]), starts[end], label) for start, end, label in spans)
        noisy = "".join(pieces)
        return NoisyText(noisy, moved, Levenshtein.distance(text, noisy))

    def _misheard(self, text: str, at: int, boost: float, random: Random) -> tuple[str, str]:
        for length in range(min(LONGEST_ENTRY, len(text) - at), 0, -1):
            right = text[at : at + length]
            if right in self._written_for:
                wrong = _drawn(self._written_for[right], self._times_said[right], boost, random)
                if wrong is not None:
                    return right, wrong
        return text[at], text[at]

    def _addition(self, at: int, length: int, boost: float, random: Random) -> str:
        place = "start" if at == 0 else "end" if at == length else "inside"
        return _drawn(self._added[place], self._chances_to_add[place], boost, random) or ""


def _drawn(seen: Counter[str], chances: int, boost: float, random: Random) -> str | None:
    if random.random() >= min(boost * seen.total() / (chances + SMOOTHING), MOST_CHANCE):
        return None
    return random.choices(list(seen), list(seen.values()))[0]


def confusions(
    pairs: Data | Sequence[Data],
    out: StrPath,
    *,
    min_count: int = 1,
    encoding: str = "utf-8",
    columns: str | None = None,
) -> dict[str, dict[str, float]]:
    """Count the substitutions in tables of `source` (as recognised) and `target` (as meant), and save them in `out`.

    Logs of `text` and `transcript` serve too.
    Returns, for each right character or word, its wrong spellings and their counts.
    """
    require_positive(min_count=min_count)
    sources = as_sources(pairs)
    target = Output.checked(out, CONFUSION_LIST, *sources)
    tables = [read_table(source, encoding, columns) for source in sources]
    errors = ErrorCounts(pair for table in tables for pair in _pairs(table))
    if errors.skipped:
        log.warning("%d pairs were skipped: their two sides have too little in common to be aligned.", errors.skipped)
    if (mined := errors.confusions(min_count)) is None:
        often = "" if min_count == 1 else f" {min_count} times or more"
        raise TongyinError(f"No Chinese character is replaced{often} in {', '.join(str(t.path) for t in tables)}.")
    mined.save(target)
    log.info("Wrote %d confusions to %s.", len(mined), out)
    return mined.weights


def _pairs(table: Table) -> Iterator[tuple[str, str]]:
    if {"text", "transcript"} <= table.roles.keys() and "source" not in table.roles:  # a row of a log may lack either
        pairs = ((table.text(row, "text"), table.text(row, "transcript")) for row in table.rows)
        yield from (pair for pair in pairs if pair[1].strip())
        return
    table.require("source", "target")
    for row in table.rows:
        if table.roles["source"] not in row.values or table.roles["target"] not in row.values:
            raise error_at(table.path, row.line, "a pair needs both a source and a target.")
        yield table.text(row, "source"), table.text(row, "target")
