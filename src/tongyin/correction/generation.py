"""What may have been meant at a place, and what can be said for it without running the model again."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import log
from statistics import fmean

import numpy as np

from tongyin.correction.language_model import EXTRA, MISSING, LanguageModel
from tongyin.correction.passages import Candidate, Passage
from tongyin.restoration.lexicon import LONGEST_NGRAM
from tongyin.sound.languages import get_language
from tongyin.sound.likeness import NEAR_SOUND, SOUNDS, Likenesses
from tongyin.sound.word_paths import WordPaths, get_word_list
from tongyin.sound.words import character_counts, full_names
from tongyin.text.script import is_han, simplified, traditional

# Rough log odds for each likeness of sound, and for the same shape. They only draw up the short list.
SOUND_ODDS = np.array([-8, -4, -3, -1.5, -0.5, 0], dtype=np.float32)
SHAPE_ODDS = 3.0
SHORT_LIST = 3
LEAST_ODDS, LEAST_ODDS_IN_WORD, LEAST_ODDS_OF_WORD = -13, -19, -28
UNEASY = -6  # from here on, a missing or an extra character nearby is considered
FRAGMENT = 8  # so few characters are a name or a command more often than a sentence
STRAY_WORDS = "的了是"  # not 嗯 or 啊: BERT finds them odd, but they were really said
SURNAMES = 80
PLACE_ENDINGS = frozenset("省市县区镇乡村街路巷桥店园场厂馆站楼厦苑湾寺")
_QUOTED = re.compile("[“「《][^”」》]{1,10}[”」》]")
NUMERALS = "〇零一二三四五六七八九十百千万亿两"
# Slips within these groups are far likelier, or far harder to tell, than their sound suggests.
GROUPS = {"de": "的地得", "pronoun": "他她它牠祂你妳", "particle": "啊呀吗嘛吧呢啦了哦噢喔嗯哈呵哪呐咯"}


@dataclass(frozen=True)
class Reading:
    """A passage, and the model's answer at each position when nothing is masked."""

    passage: Passage
    seen: np.ndarray
    own: list[float]  # the log probability of the written character
    unease: list[float]  # and that of any other
    paths: WordPaths

    @cached_property
    def mean_unease(self) -> float:
        return fmean(self.unease)

    @cached_property
    def quoted(self) -> set[int]:
        """Titles and coinages are odd on purpose."""
        return {at for found in _QUOTED.finditer(self.passage.characters) for at in range(*found.span())}


class CandidateGenerator:
    def __init__(self, model: LanguageModel, language: str, phrases: Collection[str] = ()) -> None:
        """`phrases` are the n-grams of the text that the model was trained on."""
        self.model, self._phrases, self.language = model, phrases, language
        self._words, self._likenesses = get_word_list(language), Likenesses(model.alphabet, get_language(language))
        spaced = " ".join(model.alphabet)
        self._plain = np.array(list(simplified(spaced)[::2]))
        han, written = np.array(list(map(is_han, model.alphabet))), np.array(list(model.alphabet))
        in_big5 = np.array([bool(character.encode("big5", "ignore")) for character in model.alphabet])
        unchanged = np.array(list(traditional(spaced)[::2])) == written
        self._of_script = {False: han & (self._plain == written), True: han & (unchanged | in_big5)}
        self._surnames = {surname for surname, _ in Counter(name[0] for name in full_names()).most_common(SURNAMES)}
        self._numeral = np.isin(self._plain, list(NUMERALS))
        self._insertable = {script: allowed & ~self._numeral for script, allowed in self._of_script.items()}
        self._odds = lru_cache(maxsize=2000)(self._slip_odds)

    def reading(self, passage: Passage, seen: np.ndarray) -> Reading:
        columns = [self.model.column_of_id.get(index) for index in passage.ids.tolist()]
        own = [0.0 if column is None else float(seen[at, column]) for at, column in enumerate(columns)]
        unease = np.log(1e-6 - np.expm1(own)).tolist()
        return Reading(passage, seen, own, unease, WordPaths(passage.plain, self._words))

    def everywhere(self, reading: Reading) -> Iterator[Candidate]:
        passage, seen, unease = reading.passage, reading.seen, reading.unease
        for at in np.flatnonzero(passage.editable).tolist():
            options = [(at + 1, meant) for meant in self._replacements(passage, at, seen[at], with_words=True)]
            if passage.is_open(at, at + 2):
                options += [(at + 2, meant) for meant in self._words_for(passage, at, seen)]
            uneasy = max(unease[max(at - 1, 0) : at + 2]) > UNEASY
            if passage.is_open(at - 1, at + 1) and (uneasy or self._flag(seen[at, MISSING])):
                options += [(at, meant) for meant in self._insertions(passage, at, seen[at - 1 : at + 1].max(axis=0))]
            doubled = passage.plain[at - 1 : at] == passage.plain[at]
            # Any other character that BERT finds odd is more often a name than a stray one.
            stray = doubled or (uneasy and passage.plain[at] in STRAY_WORDS) or self._flag(seen[at, EXTRA])
            if stray and len(passage) > 2 and passage.plain[at] not in NUMERALS:
                options.append((at + 1, ""))
            yield from (self._described(Candidate(passage, at, end, meant), reading) for end, meant in options)

    def under_mask(self, like: Candidate, hidden: np.ndarray, reading: Reading) -> Iterator[Candidate]:
        """More candidates about the place of `like`, from the model's answer when that place is masked."""
        passage, start, end = like.passage, like.start, like.end
        if end - start == 1:
            found = self._replacements(passage, start, hidden[0], with_words=False)
        else:
            found = self._insertions(passage, start, hidden[0]) if start == end else []
        return (self._described(Candidate(passage, start, end, meant), reading) for meant in found)

    def _slip_odds(self, written: str, in_traditional: bool) -> tuple[np.ndarray, np.ndarray]:
        """Log odds for each character of the alphabet, and those that are alike enough to try in a word."""
        sound, shape = self._likenesses.of(written)
        plain = simplified(written)
        # The other script's form is no error, and a number that is changed on a guess does real harm.
        allowed = self._of_script[in_traditional] & (self._plain != plain)
        if plain in NUMERALS:
            allowed &= ~self._numeral
        alike = np.flatnonzero(allowed & ((sound >= NEAR_SOUND) | (shape > 0.4)))
        odds = np.where(allowed, SOUND_ODDS[sound] + SHAPE_ODDS * shape, -np.inf).astype(np.float32)
        return odds, alike

    def _replacements(self, passage: Passage, at: int, answer: np.ndarray, with_words: bool) -> list[str]:
        odds, alike = self._odds(passage.characters[at], passage.traditional)
        scores = answer[:EXTRA] + odds
        columns = sorted(np.flatnonzero(scores > LEAST_ODDS), key=scores.__getitem__, reverse=True)[:SHORT_LIST]
        if with_words:
            before, after, words = passage.plain[at - 1 : at], passage.plain[at + 1 : at + 2], self._words.counts
            likely = alike[scores[alike] > LEAST_ODDS_IN_WORD]
            fitting = [
                column
                for column, c in zip(likely.tolist(), self._plain[likely].tolist(), strict=True)
                if (before and before + c in words) or (after and c + after in words)
            ]
            columns += sorted(fitting, key=scores.__getitem__, reverse=True)[:SHORT_LIST]
        return [self.model.alphabet[column] for column in dict.fromkeys(columns)]

    def _words_for(self, passage: Passage, at: int, seen: np.ndarray) -> list[str]:
        """Words that sound like two characters and share neither."""
        first, second = (self._odds(character, passage.traditional)[0] for character in passage.characters[at : at + 2])
        scores = {}
        for word in self._words.sounding_like(passage.plain[at : at + 2]):
            meant = traditional(word) if passage.traditional else word
            one, two = map(self.model.column.get, meant)
            if one is not None and two is not None:
                scores[meant] = first[one] + second[two] + seen[at, one] + seen[at + 1, two]
        best = sorted(scores, key=scores.__getitem__, reverse=True)[:SHORT_LIST]
        return [meant for meant in best if scores[meant] > LEAST_ODDS_OF_WORD]

    def _insertions(self, passage: Passage, at: int, answer: np.ndarray) -> list[str]:
        """The likeliest character that is not a neighbour. Beside a gap, BERT often offers what fell into it."""
        scores = np.where(self._insertable[passage.traditional], answer[:EXTRA], -np.inf)
        scores[[self.model.column_of_id[index] for index in passage.ids[at - 1 : at + 1]]] = -np.inf
        return [self.model.alphabet[scores.argmax()]]

    def _described(self, candidate: Candidate, reading: Reading) -> Candidate:
        passage, start, end, features = candidate.passage, candidate.start, candidate.end, candidate.features
        columns, seen = [self.model.column[character] for character in candidate.meant], reading.seen
        meant, written = "".join(self._plain[column] for column in columns), passage.plain[start:end]
        gain, word_length = reading.paths.gain(start, end, meant)
        beside = reading.unease[start - 1 : start] + reading.unease[end : end + 1]
        features |= {
            "base": 1.0,
            "word_gain": min(max(gain, 0), 12),
            "word_loss": max(min(gain, 0), -12),
            "makes_word": word_length > 1,
            "makes_long_word": word_length > 2,
            "length": log(len(passage)),
            "fragment": len(passage) <= FRAGMENT,
            "in_place_name": not PLACE_ENDINGS.isdisjoint(passage.plain[end : end + 4]),
            "places_about": min(sum(map(PLACE_ENDINGS.__contains__, passage.plain[max(start - 10, 0) : end + 10])), 3),
            "unease_beside": max(beside, default=0),
            "unease_overall": reading.mean_unease,
        }
        if self._phrases:
            features["phrase_meant"] = self._familiarity(passage.plain, start, end, meant)
            features["phrase_written"] = self._familiarity(passage.plain, start, end, written)
        if candidate.kind == "missing":
            features["seen_meant"] = float(seen[start - 1 : start + 1, columns[0]].max())
            features |= {"unease": min(beside), "flagged": self._flag(seen[start, MISSING])}
            features["splits_word"] = passage.plain[start - 1 : start + 1] in self._words.counts
            return candidate
        features |= {
            "seen_written": max(sum(reading.own[start:end]), -15),
            "unease": max(reading.unease[start:end]),
            "count_written": self._commonness(written),
            "breaks_word": reading.paths.gain(start, end, written)[1] > 1,
        }
        if candidate.kind == "extra":
            features |= {
                "doubled": passage.plain[start - 1 : start] == written,
                "flagged": self._flag(seen[start, EXTRA]),
            }
            return candidate
        features["seen_meant"] = float(sum(seen[at, column] for at, column in enumerate(columns, start)))
        features |= {"count_meant": self._commonness(meant), "whole_word": end - start == 2}
        for character, column in zip(candidate.written, columns, strict=True):
            sound, shape = self._likenesses.of(character)
            name = SOUNDS[sound[column]]
            features[name] = features.get(name, 0) + 1
            name = "shape_and_sound" if sound[column] >= NEAR_SOUND else "shape"
            features[name] = features.get(name, 0) + float(shape[column])
        around = (passage.plain[max(start - 1, 0) : end], passage.plain[start : end + 1])
        features["repeated"] = any(len(part) > end - start and passage.plain.count(part) > 1 for part in around)
        features["quoted"] = start in reading.quoted
        features["in_name"] = not features["makes_word"] and not self._surnames.isdisjoint(
            passage.plain[max(start - 2, 0) : start]
        )
        # With no likeness of sound, it takes a broken word to show that a character is wrong, and not just unusual.
        features["unlike_word_gain"] = features["word_gain"] * ("shape" in features)
        features |= {name: True for name, group in GROUPS.items() if written in group and meant in group}
        return candidate

    def _commonness(self, characters: str) -> float:
        return min(log(character_counts(self.language)[character] + 1) for character in characters) - 10

    def _familiarity(self, text: str, start: int, end: int, middle: str) -> float:
        """Of the n-grams that hold `middle` and some of its context, the share that training text had."""
        reach = LONGEST_NGRAM - max(len(middle), 1)
        grams = [
            text[start - left : start] + middle + text[end : end + right]
            for left in range(min(reach, start) + 1)
            for right in range(min(reach - left, len(text) - end) + 1)
            if (left + right if middle else left and right)
        ]
        return sum(gram in self._phrases for gram in grams) / max(len(grams), 1)

    def _flag(self, log_probability: float) -> float:
        """Only training teaches a model to flag a missing or an extra character."""
        return max(float(log_probability) + 8, 0) if self._phrases else 0
