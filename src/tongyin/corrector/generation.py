"""Candidate edits: what may have been meant at each place of a passage."""

import re
from collections import defaultdict
from collections.abc import Iterator
from math import log

import numpy as np

from tongyin.corrector.features import NUMERALS, PARTICLES, Alphabet, FeatureExtractor, Slips, particle_fits
from tongyin.corrector.language_model import EXTRA_FLAG, IS_EXTRA, IS_WRONG, MISSING_FLAG, LanguageModel, ScoredPassage
from tongyin.corrector.passages import EXTRA, MISSING, SWAPPED, WRONG, Candidate, Passage
from tongyin.corrector.weights import CorrectorConfig, Search
from tongyin.io.cache import kept_table
from tongyin.phonetics.word_paths import LONGEST_WORD, get_word_list
from tongyin.text.script import traditional

LEAST_COUNT = 4  # rarer words are two thirds of the list
MOST_WORDS = 12  # for each remnant, the commonest
LEAST_GAIN = -1.0  # in log probability, of the text as a sequence of words

# From a word less one character to the word, that character's place and the word's log probability.
RemnantIndex = dict[str, list[tuple[str, int, float]]]


def completions(scored: ScoredPassage, gap: int, index: RemnantIndex) -> dict[str, float]:
    """The characters that would complete a word at the gap, with their gains in log probability. BERT misses most."""
    passage, found = scored.passage, dict[str, float]()
    for start in range(max(gap - LONGEST_WORD + 1, 0), gap + 1):
        for end in range(max(gap, start + 1), min(start + LONGEST_WORD, len(passage) + 1)):
            for word, place, log_probability in index.get(passage.plain[start:end], ()):
                gain = scored.paths.gain_of_phrase(start, end, log_probability)
                if gain <= LEAST_GAIN or not passage.is_open(start, end):
                    break
                if start + place == gap:
                    meant = (traditional(word) if passage.traditional[start] else word)[place]
                    found[meant] = max(gain, found.get(meant, gain))
    return found


@kept_table
def remnant_index(language: str) -> RemnantIndex:
    words, index = get_word_list(language), defaultdict[str, list[tuple[str, int, float]]](list)
    common = (word for word, count in words.counts.items() if count >= LEAST_COUNT and 1 < len(word) <= LONGEST_WORD)
    for word in sorted(common, key=words.counts.__getitem__, reverse=True):
        log_probability = log(words.counts[word]) - words.log_total
        for place in range(len(word)):
            if len(entries := index[word[:place] + word[place + 1 :]]) < MOST_WORDS:
                entries.append((word, place, log_probability))
    return dict(index)


LONGEST_REPEAT = 4
# Verbs that are doubled to soften them, as in 研究研究, and what is doubled for stress, as in 很久很久.
_SOFTENED = (
    "研究|讨论|学习|考虑|商量|休息|介绍|了解|打听|活动|锻炼|收拾|整理|认识|熟悉|体验|感受|检查|放松|交流|参观|欣赏|"
    "打扫|分析|思考|准备|解释|比较|琢磨|溜达|高兴|热闹|暖和|凉快|沟通|请教|见识|打扮|教训|反省|切磋|调整|运动"
)
DOUBLED_ON_PURPOSE = re.compile(f"{_SOFTENED}|非常|特别|真的|许多|许久|谢谢|[很好一大].|.[着啊呀]|.一下|[哈呵嘿嘻啦]+")


def repeats_from(passage: Passage, at: int) -> Iterator[int]:
    """Where each second copy that starts at `at` ends."""
    text = passage.plain
    for size in range(1, LONGEST_REPEAT + 1):
        start, end = at - size, at + size
        if (
            text[start:at] == text[at:end]
            and passage.is_open(start, end)
            and not DOUBLED_ON_PURPOSE.fullmatch(text, at, end)
        ):
            # 好的好的 and 对对对 are all that was said.
            before = passage.is_open(start - 1, end) and text[start - 1] != text[end - 1]
            if before or (passage.is_open(start, end + 1) and text[end] != text[at]):
                yield end


def is_in_repeated_word(text: str, at: int) -> bool:
    """There, a whole copy is extra or nothing is."""
    spans = (
        (start, size) for size in range(2, LONGEST_REPEAT + 1) for start in range(max(at - 2 * size + 1, 0), at + 1)
    )
    return any(text[start : start + size] == text[start + size : start + 2 * size] for start, size in spans)


SHORT_LIST = 3
SHORTEST_SENTENCE = 6  # in anything shorter, BERT finds every character odd
INTERJECTIONS = "嗯啊呃哦噢喔哎唉呀哈呵嘿哇吧呢吗嘛啦"  # BERT finds them odd, but they were really said
SWAPS = ((1, 1), (1, 2), (2, 1), (2, 2))  # the lengths of two neighbours that may have changed places
LEAST_SWAP_ODDS, LEAST_SWAP_GAIN = -6, 2  # either from the model, for each character, or from the word list


class CandidateGenerator:
    def __init__(self, model: LanguageModel, language: str, config: CorrectorConfig) -> None:
        self.model, self.language, self.words = model, language, get_word_list(language)
        self._alphabet = Alphabet(model.alphabet, language)
        self._extractor = FeatureExtractor(model, self._alphabet, language, config)
        self._config = config

    def __reduce__(self) -> tuple[type, tuple[LanguageModel, str, CorrectorConfig]]:
        """The caches are built anew."""
        return CandidateGenerator, (self.model, self.language, self._config)

    def everywhere(self, scored: ScoredPassage, search: Search) -> Iterator[Candidate]:
        for at in np.flatnonzero(scored.passage.editable).tolist():
            suspect = scored.suspicion[at : at + 2, IS_WRONG].max() > search.least_suspicion[SWAPPED]
            candidates = [
                *self._wrong(scored, at, search),
                *self._extra(scored, at, search),
                *(self._swapped(scored, at) if suspect else ()),
            ]
            yield from (self._extractor.with_features(candidate, scored) for candidate in candidates)
        yield from (self._extractor.with_features(candidate, scored) for candidate in self._missing(scored, search))

    def under_mask(
        self, like: Candidate, hidden: np.ndarray, scored: ScoredPassage, search: Search
    ) -> Iterator[Candidate]:
        """More candidates for the place of `like`, from the model's answer when that place is masked."""
        passage, start, end = like.passage, like.start, like.end
        if start == end:
            kind, found = MISSING, [self._insertion(scored, start, hidden[0])]
        elif end - start == 1:
            scores = hidden[0, :EXTRA_FLAG] + self._slips(passage, start).odds
            kind, found = WRONG, self._replacements(scores, search.least_odds)
        else:
            return iter(())
        return (self._extractor.with_features(Candidate(passage, kind, start, end, meant), scored) for meant in found)

    def _wrong(self, scored: ScoredPassage, at: int, search: Search) -> list[Candidate]:
        passage, least, found = scored.passage, search.least_suspicion[WRONG], []
        if scored.suspicion[at, IS_WRONG] > least:
            scores = self._scores(scored, at)
            found += self._replacements(scores, search.least_odds)
            found += self._replacements_in_words(passage, at, scores, search.least_odds_in_word)
            if passage.is_open(at, at + 2) and scored.suspicion[at + 1, IS_WRONG] > least:
                found += self._words_for(passage, at, scores, self._scores(scored, at + 1), search.least_odds_of_word)
        if passage.plain[at] in PARTICLES:
            found += [c for c in PARTICLES if c in self.model.column and all(particle_fits(passage.plain, at, c))]
        if self._config.slips:
            found += self._as_in_training(passage, at)
        return [Candidate(passage, WRONG, at, at + len(meant), meant) for meant in dict.fromkeys(found)]

    def _scores(self, scored: ScoredPassage, at: int) -> np.ndarray:
        return scored.seen[at, :EXTRA_FLAG] + self._slips(scored.passage, at).odds

    def _slips(self, passage: Passage, at: int) -> Slips:
        return self._alphabet.slips(passage.characters[at], bool(passage.traditional[at]))

    def _best(self, columns: list[int], scores: np.ndarray) -> list[str]:
        return [self.model.alphabet[c] for c in sorted(columns, key=scores.__getitem__, reverse=True)[:SHORT_LIST]]

    def _replacements(self, scores: np.ndarray, least: float) -> list[str]:
        return self._best(np.flatnonzero(scores > least).tolist(), scores)

    def _replacements_in_words(self, passage: Passage, at: int, scores: np.ndarray, least: float) -> list[str]:
        before, after = passage.plain[at - 1 : at], passage.plain[at + 1 : at + 2]
        words, plain = self.words.counts, self._alphabet.plain
        likely = np.flatnonzero((scores > least) & self._slips(passage, at).alike).tolist()
        fitting = [
            c for c in likely if (before and before + plain[c] in words) or (after and plain[c] + after in words)
        ]
        return self._best(fitting, scores)

    def _words_for(self, passage: Passage, at: int, first: np.ndarray, second: np.ndarray, least: float) -> list[str]:
        """Words that sound like two characters and share neither."""
        scores = {}
        for word in self.words.sounding_like(passage.plain[at : at + 2]):
            meant = traditional(word) if passage.traditional[at] else word
            one, two = map(self.model.column.get, meant)
            if one is not None and two is not None and first[one] + second[two] > least:
                scores[meant] = first[one] + second[two]
        return sorted(scores, key=scores.__getitem__, reverse=True)[:SHORT_LIST]

    def _as_in_training(self, passage: Passage, at: int) -> Iterator[str]:
        for end in (end for end in (at + 1, at + 2) if passage.is_open(at, end)):
            for plain in self._config.slips.get(passage.plain[at:end], ()):
                meant = traditional(plain) if passage.traditional[at] else plain
                columns = enumerate(map(self.model.column.get, meant), at)
                if all(c is not None and self._slips(passage, place).odds[c] > -np.inf for place, c in columns):
                    yield meant

    def _missing(self, scored: ScoredPassage, search: Search) -> Iterator[Candidate]:
        """One candidate for each doubtful gap. Reading the gap masked brings a better one, if there is any."""
        passage = scored.passage
        for gap in (at for at in range(1, len(passage)) if self._may_lack(scored, at, search)):
            listed = completions(scored, gap, remnant_index(self.language))
            gains = {c: gain for c, gain in listed.items() if c in self.model.column and c not in NUMERALS}
            # Beside a gap, BERT often offers what fell into it.
            gains.setdefault(self._insertion(scored, gap, scored.seen[gap - 1 : gap + 1].max(axis=0)), 0)
            offered = scored.seen[gap - 1 : gap + 1, [self.model.column[c] for c in gains]].max(axis=0)
            best = (offered + 2 * np.array(list(gains.values()))).argmax()
            yield Candidate(passage, MISSING, gap, gap, list(gains)[best])

    def _may_lack(self, scored: ScoredPassage, gap: int, search: Search) -> bool:
        suspect = scored.suspicion_of_gap(gap) > search.least_suspicion[MISSING]
        if not (suspect or self._extractor.flag(scored.seen[gap, MISSING_FLAG])):
            return False
        return scored.passage.is_open(gap - 1, gap + 1) or scored.passage.ends_clause(gap)

    def _insertion(self, scored: ScoredPassage, at: int, answer: np.ndarray) -> str:
        """The likeliest character that is not a neighbour."""
        scores = np.where(self._alphabet.insertable[bool(scored.passage.traditional[at])], answer[:EXTRA_FLAG], -np.inf)
        scores[[column for column in scored.columns[at - 1 : at + 1] if column is not None]] = -np.inf
        return self.model.alphabet[scores.argmax()]

    def _extra(self, scored: ScoredPassage, at: int, search: Search) -> Iterator[Candidate]:
        """Of two copies, the second is the extra one."""
        passage, text = scored.passage, scored.passage.plain
        if len(passage) <= 2 or text[at] in NUMERALS:
            return
        flagged = self._extractor.flag(scored.seen[at, EXTRA_FLAG]) > 0
        yield from (Candidate(passage, EXTRA, at, end, "") for end in repeats_from(passage, at))
        suspect = scored.suspicion[at, IS_EXTRA] > search.least_suspicion[EXTRA] and text[at] not in INTERJECTIONS
        doubtful = flagged or (suspect and len(passage) >= SHORTEST_SENTENCE)
        if doubtful and text[at] not in text[at - 1 : at] + text[at + 1 : at + 2] and not is_in_repeated_word(text, at):
            yield Candidate(passage, EXTRA, at, at + 1, "")

    def _swapped(self, scored: ScoredPassage, at: int) -> Iterator[Candidate]:
        passage, text = scored.passage, scored.passage.plain
        for first, second in SWAPS:
            middle, end = at + first, at + first + second
            if not passage.is_open(at, end) or any(c not in self.model.column for c in passage.characters[at:end]):
                continue
            plain = text[middle:end] + text[at:middle]
            if plain[0] == text[at] or plain[-1] == text[end - 1] or sum(c in NUMERALS for c in plain) > 1:
                continue
            columns = scored.columns[middle:end] + scored.columns[at:middle]
            odds = sum(scored.seen[place, column] for place, column in enumerate(columns, at)) / len(columns)
            listed = plain in self.words.counts or (first == second == 1 and self._joins(text, at, plain))
            if odds > LEAST_SWAP_ODDS or (listed and scored.paths.gain(at, end, plain)[0] > LEAST_SWAP_GAIN):
                yield Candidate(
                    passage, SWAPPED, at, end, passage.characters[middle:end] + passage.characters[at:middle]
                )

    def _joins(self, text: str, at: int, pair: str) -> bool:
        """Whether either character of the pair makes a word with its new neighbour."""
        return text[at - 1 : at] + pair[0] in self.words.counts or pair[1] + text[at + 2 : at + 3] in self.words.counts
