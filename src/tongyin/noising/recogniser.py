"""One recogniser's own errors, learnt from what it wrote beside what was said."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from random import Random

from rapidfuzz.distance import Levenshtein

from tongyin.noising.confusions import LONGEST_ENTRY, Confusions
from tongyin.noising.generation import NoisyText
from tongyin.noising.mining import differing_runs
from tongyin.text.normalising import SPOKEN
from tongyin.text.script import is_han
from tongyin.text.spans import Span

# With less in common, the two sides are different utterances, and aligning them would invent errors.
LEAST_SIMILARITY = 0.4
SMOOTHING = 3  # added to the times that a word was said, so that one slip is no certainty
MOST_CHANCE = 0.6
PLACES = ("start", "inside", "end")


def mishearings(said: str, heard: str) -> Iterator[tuple[str, str, str]]:
    """What was said, what was written for it, and in which of the `PLACES`. Either of the first two may be empty."""
    said, heard = SPOKEN(said).text, SPOKEN(heard).text
    if Levenshtein.normalized_similarity(said, heard) < LEAST_SIMILARITY and not len(said) == len(heard) <= 3:
        return
    for spoken, written in differing_runs(said, heard):
        place = "start" if not spoken.start else "end" if spoken.stop == len(said) else "inside"
        yield said[spoken], heard[written], place


class RecogniserErrors:
    """Writes text as the recogniser might: words swapped, dropped and added, each as often as in the pairs."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Each pair is what was heard and what was said. Those that were heard rightly count too."""
        self._written_for: dict[str, Counter[str]] = defaultdict(Counter)
        self._added: dict[str, Counter[str]] = {place: Counter() for place in PLACES}
        spoken, errors = [], 0
        for heard, said in pairs:
            spoken.append(SPOKEN(said).text)
            for right, wrong, place in mishearings(said, heard):
                if max(len(right), len(wrong)) <= LONGEST_ENTRY:
                    (self._written_for[right] if right else self._added[place])[wrong] += 1
                    errors += max(len(right), len(wrong))
        self._written_for = dict(self._written_for)
        parts = (
            text[at : at + n] for text in spoken for n in range(1, LONGEST_ENTRY + 1) for at in range(len(text) - n + 1)
        )
        self._times_said = Counter(part for part in parts if part in self._written_for)
        characters = sum(map(len, spoken))
        self._chances_to_add = {"start": len(spoken), "inside": characters, "end": len(spoken)}
        self.rate = errors / max(characters, 1)

    def __str__(self) -> str:
        dropped = sum(written[""] for written in self._written_for.values())
        swapped = sum(written.total() for written in self._written_for.values()) - dropped
        return f"{swapped} words swapped, {dropped} dropped and {sum(a.total() for a in self._added.values())} added"

    def confusions(self, listed: Confusions | None) -> Confusions | None:
        """The user's list, and the swaps that were seen more than once."""
        counts: Counter[tuple[str, str]] = Counter()
        for right, written in self._written_for.items():
            for wrong, count in written.items():
                if len(right) == len(wrong) and is_han(right + wrong):
                    counts.update(dict.fromkeys([(right, wrong), *zip(right, wrong, strict=True)], count))
        weights = {right: dict(wrongs) for right, wrongs in (listed.weights if listed else {}).items()}
        for (right, wrong), count in counts.items():
            if count > 1 and right != wrong:
                weights.setdefault(right, {}).setdefault(wrong, count)
        return Confusions(weights) if weights else None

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
