"""Find what sounds like one of the user's terms. The language model has never met them, so the word list decides."""

from collections import defaultdict
from collections.abc import Sequence
from math import log

from tongyin.correction.passages import Doubt, Passage
from tongyin.correction.weights import probability
from tongyin.hotwords import index
from tongyin.hotwords.matcher import apart
from tongyin.restoration.lexicon import hotword_probabilities
from tongyin.sound.languages import get_language
from tongyin.sound.word_paths import WordPaths, get_word_list
from tongyin.tasks.correct import Edit
from tongyin.text.script import HAN_RUN, simplified, traditional

# In log probability, for each character that must change.
SAME_SOUND_COST = 3.5
NEAR_SOUND_COST = 5.0


def hotword_edits(text: str, hotwords: index.Hotwords, threshold: float) -> tuple[list[Edit], list[tuple[int, int]]]:
    """The edits that spell listed names as listed, and where the listed names are, which nothing else may edit."""
    scored = hotwords.matcher().in_text(text)
    edits: list[Edit] = []
    names = [each.hypothesis.span for each in scored if each.hypothesis.is_exact]
    for mention in (each.mention() for each in apart(each for each in scored if each.score >= threshold)):
        names.append((mention.start, mention.end))
        for start, end, meant in mention.changes:
            if edits and edits[-1].end == start > mention.start:
                start, meant = edits[-1].start, edits.pop().replacement + meant
            edits.append(Edit(start, end, text[start:end], meant, mention.match.score))
    return edits, sorted(set(names))


class Hotwords:
    def __init__(self, terms: Sequence[str], language: str) -> None:
        self._words, self._language = get_word_list(language), get_language(language)
        self._by_sound: dict[tuple[str, ...], dict[str, float]] = defaultdict(dict)
        for term, chance in hotword_probabilities(terms).items():
            if len(term) > 1:
                self._by_sound[self._words.sound(term)][term] = log(chance)
        self._lengths = sorted(set(map(len, self._by_sound)))
        self._spelling = {simplified(run): run for term in terms for run in HAN_RUN.findall(term)}

    def doubts(self, passage: Passage) -> list[Doubt]:
        if not self._by_sound:
            return []
        sounds, paths, doubts = self._words.sound(passage.plain), WordPaths(passage.plain, self._words), []
        for start, end in ((at, at + length) for length in self._lengths for at in range(len(passage) - length + 1)):
            for term, log_chance in self._by_sound.get(sounds[start:end], {}).items():
                written = passage.plain[start:end]
                if term != written and passage.is_open(start, end):
                    log_odds = paths.gain_of_phrase(start, end, log_chance) - sum(map(self._cost, written, term))
                    doubts.append(
                        Doubt(passage, start, end, self._spelt(term, passage, start), {}, probability(log_odds))
                    )
        return doubts

    def _cost(self, written: str, meant: str) -> float:
        if written == meant:
            return 0
        same = self._language.main_reading(written) == self._language.main_reading(meant)
        return SAME_SOUND_COST if same else NEAR_SOUND_COST

    def _spelt(self, term: str, passage: Passage, start: int) -> str:
        """In the script of the text, and as the user spelt it if that is the same script."""
        listed = self._spelling.get(term, term)
        spelling = (listed if listed != term else traditional(term)) if passage.traditional else term
        places = enumerate(zip(term, spelling, strict=True), start)
        return "".join(passage.characters[at] if plain == passage.plain[at] else spelt for at, (plain, spelt) in places)
