"""Put wrong characters into text on purpose, and mix the kinds of error that models are trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from random import Random

from tongyin.errors import TongyinError, require_choice
from tongyin.phonetics.confusions import LONGEST_ENTRY, Confusions
from tongyin.phonetics.homophones import get_homophones
from tongyin.text.script import is_han, is_traditional, simplified, traditional
from tongyin.text.spans import Span

# The share of each kind of error when all are asked for. Recognisers mostly substitute.
ERROR_SHARES = {"homophone": 0.62, "near": 0.15, "word": 0.15, "drop": 0.04, "insert": 0.04}
# As recognisers err on spoken requests, where many a wrong syllable shares only its initial or its final.
SPEECH_SHARES = {"homophone": 0.15, "near": 0.05, "word": 0.05, "partial": 0.35, "drop": 0.25, "insert": 0.15}
_FILLERS = {"cmn": "的啊嗯呃了是", "yue": "啊呀呢啦嗯咁"}


@dataclass(frozen=True)
class NoisyText:
    text: str
    spans: tuple[Span, ...]
    errors: int  # characters replaced, dropped or inserted


def check_rate(rate: float) -> None:
    if not 0 <= rate <= 1:
        raise TongyinError(f"A noise rate is a share from 0 to 1, such as 0.2, not {rate:g}.")


class Noise:
    """Makes errors of the given kinds or shares. A user's `confusions` replace the built-in substitutions.

    Built-in alternatives are drawn in proportion to their frequency raised to `sharpness`.
    """

    def __init__(
        self,
        language: str = "cmn",
        errors: Sequence[str] | Mapping[str, float] = ("homophone",),
        confusions: Confusions | None = None,
        sharpness: float = 1.0,
    ) -> None:
        self._kinds = list(dict.fromkeys(errors.split(",") if isinstance(errors, str) else errors))
        shares = errors if isinstance(errors, Mapping) else ERROR_SHARES
        for kind in self._kinds or [""]:
            require_choice("A kind of error", kind, shares)
        require_choice("The language", language, _FILLERS)
        self._shares = list(accumulate(shares[kind] for kind in self._kinds))
        self._language = language
        self._confusions = confusions
        self._sharpness = sharpness
        self._alternatives = lru_cache(maxsize=100_000)(self._find_alternatives)

    def apply(self, text: str, rate: float, random: Random, spans: Sequence[Span] = ()) -> NoisyText:
        """Give each Chinese character an error with probability `rate`.

        The spans move with their characters, and none is lost.
        """
        written = list(text)  # what each character became
        inserted = [""] * len(text)  # kept apart, so that an insertion stays out of a span that ends there
        kept = {0, *(span.start for span in spans)}  # so that neither the text nor a span can vanish
        in_traditional = is_traditional(text)
        position = 0
        while position < len(text):
            step = 1
            if is_han(text[position]) and random.random() < rate:
                (kind,) = random.choices(self._kinds, cum_weights=self._shares)
                if kind == "insert":
                    inserted[position] = random.choice([text[position], random.choice(_FILLERS[self._language])])
                elif kind == "drop":
                    if position not in kept:
                        written[position] = ""
                else:
                    wrong = self._substitute(text, position, kind, in_traditional, random)
                    if wrong:
                        step = len(wrong)
                        written[position : position + step] = wrong
            position += step
        pieces = list(map(str.__add__, written, inserted))
        starts = [0, *accumulate(map(len, pieces))]
        moved = tuple(Span(starts[start], starts[end] - len(inserted[end - 1]), label) for start, end, label in spans)
        errors = sum(map(str.__ne__, text, written)) + sum(map(len, inserted))
        return NoisyText("".join(pieces), moved, errors)

    def _substitute(self, text: str, position: int, kind: str, in_traditional: bool, random: Random) -> str:
        """Draw a wrong spelling for the character or word that starts at `position`, or return "" if it has none."""
        character = text[position]
        words = [text[position : position + length] for length in range(LONGEST_ENTRY, 1, -1)]
        if self._confusions is not None:
            attempts = [(right, "listed") for right in (*words, character)]
        else:
            attempts = [(word, "word") for word in words] if kind == "word" else [(character, kind)]
            attempts.append((character, "homophone"))
        for right, source in attempts:
            spellings, weights = self._alternatives(right, source, in_traditional)
            if spellings:
                return random.choices(spellings, cum_weights=weights)[0]
        return ""

    def _find_alternatives(self, right: str, source: str, in_traditional: bool) -> tuple[list[str], list[float]]:
        """Return the wrong spellings of a character or word, and their cumulative weights."""
        if self._confusions is not None:
            listed = self._confusions.weights
            if right in listed:
                return list(listed[right]), list(accumulate(listed[right].values()))
            # The list may be in the other script.
            found = listed.get(simplified(right)) or listed.get(traditional(right), {})
            found = {simplified(wrong): weight for wrong, weight in found.items()}
        else:
            homophones = get_homophones(self._language)
            lookups = {"homophone": homophones.exact, "near": homophones.near, "word": homophones.words}
            lookup = lookups.get(source, self._partly_alike)
            found = {wrong: count**self._sharpness for wrong, count in lookup(right).items()}
        if in_traditional:
            found = {traditional(wrong): weight for wrong, weight in found.items()}
        found.pop(right, None)
        return list(found), list(accumulate(found.values()))

    def _partly_alike(self, character: str) -> dict[str, float]:
        """Return the characters whose syllable shares only its initial or only its final with this one's."""
        homophones = get_homophones(self._language)
        language = homophones.language
        syllable = language.main_reading(character)
        if not syllable:
            return {}
        initial, final = language.split(syllable)
        found: dict[str, float] = {}
        for other, counts in homophones.by_syllable.items():
            other_initial, other_final = language.split(other)
            if other != syllable and (other_initial == initial or other_final == final):
                found |= counts
        return found


RATES = (0.05, 0.5)
SPEECH_RATES = (0.1, 0.35)  # no restorer can undo these errors, so more would leave nothing to learn from
SUBSTITUTIONS = ("homophone", "near", "word")


def substitutions(language: str) -> list[Noise]:
    """Return sources of wrong characters, from one that draws evenly to one that favours common characters."""
    return [Noise(language, SUBSTITUTIONS, sharpness=sharpness) for sharpness in (0.0, 0.3, 0.6, 1.0)]


class Augmenter:
    """Chooses the noise for training, so that each text gets one source of errors at a rate of its own."""

    def __init__(self, language: str, confusions: Confusions | None = None, spoken: bool = False) -> None:
        noises = [*substitutions(language), Noise(language, list(ERROR_SHARES), sharpness=0.6)]
        if confusions:
            noises += [Noise(language, confusions=confusions)] * 3
        self._sources = [(noise, RATES) for noise in noises]
        if spoken:
            self._sources += [(Noise(language, SPEECH_SHARES), SPEECH_RATES)] * 3

    def draw(self, random: Random) -> tuple[Noise, float]:
        source, rates = random.choice(self._sources)
        return source, random.uniform(*rates)
