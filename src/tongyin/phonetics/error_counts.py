"""Count the errors in pairs of what was written and what was meant. The `confusions` command saves the counts."""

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
    """Yield each error as what was said, what was written for it, and in which of the `PLACES` it lies.

    Either of the first two may be empty. Differences in punctuation, spaces, digits and script are no errors.
    """
    said = SPOKEN(said).text
    heard = SPOKEN(heard).text
    return _differences(said, heard) if _are_comparable(said, heard) else iter(())


def _are_comparable(said: str, heard: str) -> bool:
    return Levenshtein.normalized_similarity(said, heard) >= LEAST_SIMILARITY or len(said) == len(heard) <= 3


def _differences(said: str, heard: str) -> Iterator[tuple[str, str, str]]:
    """Yield what lies between the stretches in which the two texts agree."""
    said_end = 0
    heard_end = 0
    for block in Levenshtein.editops(said, heard).as_matching_blocks():
        if block.a > said_end or block.b > heard_end:
            yield said[said_end : block.a], heard[heard_end : block.b], _place(said_end, block.a, len(said))
        said_end = block.a + block.size
        heard_end = block.b + block.size


def _place(start: int, end: int, length: int) -> str:
    """Return in which of the `PLACES` a span lies, in a text of the given length."""
    if start == 0:
        return "start"
    return "end" if end == length else "inside"


class ErrorCounts:
    """Counts the words that a recogniser swapped, dropped and added.

    It is also a source of noise, which makes each error as often as the pairs have it.
    """

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Each pair is what was heard and what was said. Those that were heard rightly count too."""
        self._written_for: dict[str, Counter[str]] = defaultdict(Counter)
        self._added: dict[str, Counter[str]] = {place: Counter() for place in PLACES}
        self._spoken: list[str] = []
        self.skipped = 0
        errors = 0
        for recognised, transcript in pairs:
            heard = SPOKEN(recognised).text
            said = SPOKEN(transcript).text
            self._spoken.append(said)
            if not _are_comparable(said, heard):
                self.skipped += 1
                continue
            for right, wrong, place in _differences(said, heard):
                length = max(len(right), len(wrong))
                if length <= LONGEST_ENTRY:
                    counts = self._written_for[right] if right else self._added[place]
                    counts[wrong] += 1
                    errors += length
        self._written_for = dict(self._written_for)
        characters = sum(map(len, self._spoken))
        self._chances_to_add = {"start": len(self._spoken), "inside": characters, "end": len(self._spoken)}
        self.rate = errors / max(characters, 1)

    def __str__(self) -> str:
        dropped = sum(written[""] for written in self._written_for.values())
        swapped = sum(written.total() for written in self._written_for.values()) - dropped
        added = sum(written.total() for written in self._added.values())
        return f"{swapped} words swapped, {dropped} dropped and {added} added"

    def substitutions(self) -> Counter[tuple[str, str]]:
        """Count the pairs of a right and a wrong spelling, for Chinese words and for each of their characters."""
        counts: Counter[tuple[str, str]] = Counter()
        for right, written in self._written_for.items():
            for wrong, count in written.items():
                # Beside a dropped or an inserted character, there is no telling which one stands for which.
                if len(right) == len(wrong) and is_han(right + wrong):
                    swaps = [(right, wrong), *zip(right, wrong, strict=True)]
                    counts.update({(said, heard): count for said, heard in swaps if said != heard})
        return counts

    def confusions(self, min_count: int = 1, listed: Confusions | None = None) -> Confusions | None:
        """Return the `listed` confusions and the substitutions seen `min_count` times, or None if there are neither."""
        weights = {right: dict(wrongs) for right, wrongs in (listed.weights if listed else {}).items()}
        for (right, wrong), count in self.substitutions().items():
            if count >= min_count:
                weights.setdefault(right, {}).setdefault(wrong, count)
        return Confusions(weights) if weights else None

    def syllables(self, language: str) -> Counter[str]:
        """Count the substitutions by the syllables said and heard, in the form that a `ConfusionMatrix` takes."""
        sounds = get_character_sounds(language)
        counts: Counter[str] = Counter()
        for (right, wrong), count in self.substitutions().items():
            points = code_points(right + wrong)
            sounds.learn(points)
            numbers = sounds.readings[points, 0]
            if len(right) == 1 and numbers.all():
                counts[" ".join(sounds.syllables[number] for number in numbers)] += count
        return counts

    @cached_property
    def _times_said(self) -> Counter[str]:
        """Count how often each word that was ever misheard was said."""
        times: Counter[str] = Counter()
        for text in self._spoken:
            for size in range(1, LONGEST_ENTRY + 1):
                ngrams = (text[at : at + size] for at in range(len(text) - size + 1))
                times.update(ngram for ngram in ngrams if ngram in self._written_for)
        return times

    def apply(self, text: str, rate: float, random: Random, spans: Sequence[Span] = ()) -> NoisyText:
        """Put the counted errors into a text, more or less often than they were seen so as to come near `rate`.

        The spans move with their characters, and none is lost.
        """
        boost = rate / max(self.rate, 1e-6)
        written = self._swapped_and_dropped(text, spans, boost, random)
        added = []  # before each character, and after the last
        for at in range(len(text) + 1):
            is_inside_span = any(span.start < at < span.end for span in spans)
            added.append("" if is_inside_span else self._addition(at, len(text), boost, random))
        pieces = list(map(str.__add__, added, [*written, ""]))
        starts = [0, *accumulate(map(len, pieces))]
        moved = tuple(Span(starts[start] + len(added[start]), starts[end], label) for start, end, label in spans)
        noisy = "".join(pieces)
        return NoisyText(noisy, moved, Levenshtein.distance(text, noisy))

    def _swapped_and_dropped(self, text: str, spans: Sequence[Span], boost: float, random: Random) -> list[str]:
        """Return what is written for each character. Neither a span nor the text vanishes altogether."""
        edges = {edge for start, end, _ in spans for edge in (start, end)}
        written = list(text)
        at = 0
        while at < len(text):
            right, wrong = self._misheard(text, at, boost, random)
            cuts_a_span = any(at < edge < at + len(right) for edge in edges)
            if right != wrong and not cuts_a_span:
                written[at : at + len(right)] = [wrong] + [""] * (len(right) - 1)
            at += len(right)
        for start, end, _ in (*spans, Span(0, len(text), "")):
            if not any(written[start:end]):
                written[start:end] = text[start:end]
        return written

    def _misheard(self, text: str, at: int, boost: float, random: Random) -> tuple[str, str]:
        """Return the word that starts at a place and what is written for it, which is usually the same."""
        for length in range(min(LONGEST_ENTRY, len(text) - at), 0, -1):
            right = text[at : at + length]
            if right in self._written_for:
                wrong = _drawn(self._written_for[right], self._times_said[right], boost, random)
                if wrong is not None:
                    return right, wrong
        return text[at], text[at]

    def _addition(self, at: int, length: int, boost: float, random: Random) -> str:
        place = _place(at, at, length)
        return _drawn(self._added[place], self._chances_to_add[place], boost, random) or ""


def _drawn(seen: Counter[str], chances: int, boost: float, random: Random) -> str | None:
    """Draw one of the errors that were `seen` in so many `chances`, or return None if no error happens this time."""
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
    mined = errors.confusions(min_count)
    if mined is None:
        often = "" if min_count == 1 else f" {min_count} times or more"
        paths = ", ".join(str(table.path) for table in tables)
        raise TongyinError(f"No Chinese character is replaced{often} in {paths}.")
    mined.save(target)
    log.info("Wrote %d confusions to %s.", len(mined), out)
    return mined.weights


def _pairs(table: Table) -> Iterator[tuple[str, str]]:
    """Yield what was heard and what was said, for each row of a log or of a table of pairs."""
    if {"text", "transcript"} <= table.roles.keys() and "source" not in table.roles:  # a row of a log may lack either
        pairs = ((table.text(row, "text"), table.text(row, "transcript")) for row in table.rows)
        yield from ((heard, said) for heard, said in pairs if said.strip())
        return
    table.require("source", "target")
    for row in table.rows:
        if table.roles["source"] not in row.values or table.roles["target"] not in row.values:
            raise error_at(table.path, row.line, "a pair needs both a source and a target.")
        yield table.text(row, "source"), table.text(row, "target")
