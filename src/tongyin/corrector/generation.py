"""Candidate edits: what may have been meant at each place of a passage."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tongyin.corrector.alphabet import NUMERALS, Alphabet, Slips
from tongyin.corrector.document import Spelling
from tongyin.corrector.features import FeatureExtractor
from tongyin.corrector.grammar import PARTICLES, particle_fits
from tongyin.corrector.language_model import EXTRA_FLAG, IS_EXTRA, IS_WRONG, MISSING_FLAG, LanguageModel, ScoredPassage
from tongyin.corrector.passages import DOCUMENT_SPELLING, EXTRA, IDIOM, MISSING, SWAPPED, WRONG, Candidate, Passage
from tongyin.corrector.weights import CorrectorConfig
from tongyin.corrector.word_lookup import completions, idiom_spellings, is_in_repeated_word, repeats_from
from tongyin.phonetics.word_paths import get_word_list
from tongyin.text.script import traditional

SHORT_LIST = 3
# A replacement is a candidate above these log odds: alone, where it makes a word, and for two characters at once.
LEAST_ODDS = -13
LEAST_ODDS_IN_WORD = -19
LEAST_ODDS_OF_WORD = -28
SHORTEST_SENTENCE = 6  # in anything shorter, BERT finds every character odd
INTERJECTIONS = "嗯啊呃哦噢喔哎唉呀哈呵嘿哇吧呢吗嘛啦"  # BERT finds them odd, but they were really said
SWAPS = ((1, 1), (1, 2), (2, 1), (2, 2))  # the lengths of two neighbours that may have changed places
# A swap needs these log odds from the model, for each character, or this gain from the word list.
LEAST_SWAP_ODDS = -6
LEAST_SWAP_GAIN = 2
# Second spellings that dictionaries accept, many of them standard in Taiwan or Hong Kong.
_ACCEPTED = "甚么 身分 连络 连系 计画 纾缓 纾解 倍受 神甫 调头 其它 惟一 想像 帐号 帐户 部份"
ACCEPTED_SPELLINGS = frozenset(_ACCEPTED.split())


class CandidateGenerator:
    """Proposes edits, each with the features that need no further pass of the model."""

    def __init__(self, model: LanguageModel, language: str, config: CorrectorConfig) -> None:
        self.model = model
        self.language = language
        self.words = get_word_list(language)
        self._alphabet = Alphabet(model.alphabet, language)
        self._extractor = FeatureExtractor(model, self._alphabet, language, config)
        self._config = config

    def __reduce__(self) -> tuple[type, tuple[LanguageModel, str, CorrectorConfig]]:
        """Pickle it without its caches, which are built anew."""
        return CandidateGenerator, (self.model, self.language, self._config)

    def everywhere(self, scored: ScoredPassage, least_suspicion: Mapping[str, float]) -> list[Candidate]:
        """Propose candidates at every place of a passage.

        `least_suspicion` has, for each kind of error, the detector's log odds from which a place is tried.
        """
        passage = scored.passage
        suspicion = [*scored.suspicion[:, IS_WRONG].tolist(), -np.inf]
        found: list[Candidate] = []
        for at in np.flatnonzero(passage.editable).tolist():
            found += self._wrong(scored, at, least_suspicion[WRONG])
            found += self._extra(scored, at, least_suspicion[EXTRA])
            if max(suspicion[at : at + 2]) > least_suspicion[SWAPPED]:
                found += self._swapped(scored, at)
        found += self._missing(scored, least_suspicion[MISSING])
        return self._described(self._with_listed_spellings(passage, found), scored)

    def under_mask(self, like: Candidate, hidden: np.ndarray, scored: ScoredPassage) -> list[Candidate]:
        """Propose more for the place of `like`, from the model's answer when that place is masked."""
        passage = like.passage
        if like.kind == MISSING:
            found = [Candidate(passage, MISSING, like.start, like.end, self._insertion(scored, like.start, hidden[0]))]
        elif len(like.written) == 1:
            odds = hidden[0, :EXTRA_FLAG] + self.slips(passage, like.start).odds
            found = [Candidate(passage, WRONG, like.start, like.end, meant) for meant in self._replacements(odds)]
        else:
            found = []
        return self._described(found, scored)

    def slips(self, passage: Passage, at: int) -> Slips:
        return self._alphabet.slips(passage.characters[at], bool(passage.traditional[at]))

    def _described(self, candidates: list[Candidate], scored: ScoredPassage) -> list[Candidate]:
        kept = [candidate for candidate in candidates if not _is_accepted_spelling(candidate)]
        for candidate in kept:
            candidate.features |= self._extractor.features_of(candidate, scored)
        return kept

    def _with_listed_spellings(self, passage: Passage, candidates: list[Candidate]) -> list[Candidate]:
        """Add what the idioms and the document propose, with a feature that says so."""
        listed = {IDIOM: idiom_spellings(passage.plain)}
        if passage.document:
            listed[DOCUMENT_SPELLING] = passage.document.other_spellings(passage.plain)
        known = {(each.start, each.end, each.meant): each for each in candidates}
        for feature, spellings in listed.items():
            for spelling in spellings:
                meant = self._in_script(passage, spelling)
                if meant:
                    new = Candidate(passage, WRONG, spelling.start, spelling.end, meant)
                    known.setdefault((new.start, new.end, meant), new).features[feature] = 1
        return list(known.values())

    def _in_script(self, passage: Passage, spelling: Spelling) -> str:
        """Return the spelling as the passage would write it, or nothing if it may not stand there."""
        start, end, plain = spelling
        if not passage.is_open(start, end):
            return ""
        meant = traditional(plain) if passage.traditional[start] else plain
        for at, character in enumerate(meant, start):
            column = self.model.column.get(character)
            if column is None or (
                character != passage.characters[at] and self.slips(passage, at).odds[column] == -np.inf
            ):
                return ""
        return meant

    def _wrong(self, scored: ScoredPassage, at: int, least_suspicion: float) -> list[Candidate]:
        passage = scored.passage
        found = []
        if scored.suspicion[at, IS_WRONG] > least_suspicion:
            odds = self._odds(scored, at)
            found += self._replacements(odds)
            found += self._replacements_in_words(passage, at, odds)
            if passage.is_open(at, at + 2) and scored.suspicion[at + 1, IS_WRONG] > least_suspicion:
                found += self._words_for(passage, at, odds, self._odds(scored, at + 1))
        if passage.plain[at] in PARTICLES:
            found += [
                each for each in PARTICLES if each in self.model.column and particle_fits(passage.plain, at, each)
            ]
        if self._config.slips:
            found += self._as_in_training(passage, at)
        return [Candidate(passage, WRONG, at, at + len(meant), meant) for meant in dict.fromkeys(found)]

    def _odds(self, scored: ScoredPassage, at: int) -> np.ndarray:
        return scored.seen[at, :EXTRA_FLAG] + self.slips(scored.passage, at).odds

    def _best(self, columns: list[int], odds: np.ndarray) -> list[str]:
        return [self.model.alphabet[column] for column in sorted(columns, key=odds.item, reverse=True)[:SHORT_LIST]]

    def _replacements(self, odds: np.ndarray) -> list[str]:
        return self._best(np.flatnonzero(odds > LEAST_ODDS).tolist(), odds)

    def _replacements_in_words(self, passage: Passage, at: int, odds: np.ndarray) -> list[str]:
        likely = np.flatnonzero((odds > LEAST_ODDS_IN_WORD) & self.slips(passage, at).alike).tolist()
        fitting = [column for column in likely if self._joins(passage.plain, at, self._alphabet.plain[column])]
        return self._best(fitting, odds)

    def _joins(self, text: str, at: int, meant: str) -> bool:
        """Return whether `meant`, put at `at`, makes a word of two characters with a neighbour."""
        end = at + len(meant)
        joins_left = at > 0 and text[at - 1] + meant[0] in self.words.counts
        return joins_left or (end < len(text) and meant[-1] + text[end] in self.words.counts)

    def _words_for(self, passage: Passage, at: int, first: np.ndarray, second: np.ndarray) -> list[str]:
        """Return words that sound like two characters and share neither."""
        odds = {}
        for word in self.words.sounding_like(passage.plain[at : at + 2]):
            meant = traditional(word) if passage.traditional[at] else word
            one, two = map(self.model.column.get, meant)
            if one is not None and two is not None and first[one] + second[two] > LEAST_ODDS_OF_WORD:
                odds[meant] = first[one] + second[two]
        return sorted(odds, key=odds.__getitem__, reverse=True)[:SHORT_LIST]

    def _as_in_training(self, passage: Passage, at: int) -> Iterator[str]:
        for end in (at + 1, at + 2):
            known = self._config.slips.get(passage.plain[at:end], ())
            yield from filter(None, (self._in_script(passage, Spelling(at, end, meant)) for meant in known))

    def _missing(self, scored: ScoredPassage, least_suspicion: float) -> Iterator[Candidate]:
        """Yield one candidate for each doubtful gap. Reading the gap masked brings a better one, if there is any."""
        for gap in range(1, len(scored.passage)):
            if not self._may_lack(scored, gap, least_suspicion):
                continue
            listed = completions(scored, gap, self.language)
            gains = {each: gain for each, gain in listed.items() if each in self.model.column and each not in NUMERALS}
            # Beside a gap, BERT often offers what fell into it.
            beside = scored.seen[gap - 1 : gap + 1].max(axis=0)
            gains.setdefault(self._insertion(scored, gap, beside), 0)
            odds = {meant: beside[self.model.column[meant]] + 2 * gain for meant, gain in gains.items()}
            yield Candidate(scored.passage, MISSING, gap, gap, max(odds, key=odds.__getitem__))

    def _may_lack(self, scored: ScoredPassage, gap: int, least_suspicion: float) -> bool:
        if scored.suspicion_of_gap(gap) > least_suspicion or self._extractor.flag(scored.seen[gap, MISSING_FLAG]):
            return scored.passage.is_open(gap - 1, gap + 1) or scored.passage.ends_clause(gap)
        return False

    def _insertion(self, scored: ScoredPassage, at: int, answer: np.ndarray) -> str:
        """Return the likeliest character that is not a neighbour."""
        odds = np.where(self._alphabet.insertable[bool(scored.passage.traditional[at])], answer[:EXTRA_FLAG], -np.inf)
        odds[[column for column in scored.columns[at - 1 : at + 1] if column is not None]] = -np.inf
        return self.model.alphabet[odds.argmax()]

    def _extra(self, scored: ScoredPassage, at: int, least_suspicion: float) -> Iterator[Candidate]:
        """Propose deletions at a place. Of two copies, the second is the extra one."""
        passage = scored.passage
        text = passage.plain
        if len(passage) <= 2 or text[at] in NUMERALS:
            return
        yield from (Candidate(passage, EXTRA, at, end, "") for end in repeats_from(passage, at))
        is_suspect = scored.suspicion[at, IS_EXTRA] > least_suspicion and text[at] not in INTERJECTIONS
        if (is_suspect and len(passage) >= SHORTEST_SENTENCE) or self._extractor.flag(scored.seen[at, EXTRA_FLAG]):
            is_doubled = text[at] in text[at - 1 : at] + text[at + 1 : at + 2]
            if not is_doubled and not is_in_repeated_word(text, at):
                yield Candidate(passage, EXTRA, at, at + 1, "")

    def _swapped(self, scored: ScoredPassage, at: int) -> Iterator[Candidate]:
        passage = scored.passage
        text = passage.plain
        for first, second in SWAPS:
            middle = at + first
            end = middle + second
            if not passage.is_open(at, end) or any(
                each not in self.model.column for each in passage.characters[at:end]
            ):
                continue
            plain = text[middle:end] + text[at:middle]
            if plain[0] == text[at] or plain[-1] == text[end - 1] or sum(each in NUMERALS for each in plain) > 1:
                continue
            columns = scored.columns[middle:end] + scored.columns[at:middle]
            odds = sum(scored.seen[place, column] for place, column in enumerate(columns, at)) / len(columns)
            is_listed = plain in self.words.counts or (len(plain) == 2 and self._joins(text, at, plain))
            if odds > LEAST_SWAP_ODDS or (is_listed and scored.paths.gain(at, end, plain)[0] > LEAST_SWAP_GAIN):
                meant = passage.characters[middle:end] + passage.characters[at:middle]
                yield Candidate(passage, SWAPPED, at, end, meant)


def without_halves(candidates: Sequence[Candidate], proposed: Sequence[Candidate]) -> list[Candidate]:
    """Leave out the single characters within a longer listed spelling, since half of it is one that nobody uses."""
    wholes = [each for each in proposed if each.is_listed and len(each.meant) > 1]
    inside = {(whole.passage, at) for whole in wholes for at in range(whole.start, whole.end)}
    return [each for each in candidates if len(each.written) != 1 or (each.passage, each.start) not in inside]


def _is_accepted_spelling(candidate: Candidate) -> bool:
    """Return whether the candidate only respells a word that dictionaries accept as it is."""
    if candidate.kind != WRONG or len(candidate.meant) > 1:
        return False
    text = candidate.passage.plain
    at = candidate.start
    for start in (at - 1, at):
        if start >= 0 and text[start : start + 2] in ACCEPTED_SPELLINGS:
            return text[start:at] + candidate.plain_meant + text[at + 1 : start + 2] in get_word_list("cmn").counts
    return False
