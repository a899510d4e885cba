"""The features of a candidate edit that need no further pass of the model. Saved weights refer to them by name."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from math import log
from statistics import fmean
from typing import NamedTuple

import numpy as np

from tongyin.corrector.language_model import (
    DETECTOR_OUTPUTS,
    EXTRA_FLAG,
    IS_EXTRA,
    IS_WRONG,
    MISSING_FLAG,
    LanguageModel,
    ScoredPassage,
)
from tongyin.corrector.passages import EXTRA, MISSING, SWAPPED, WRONG, Candidate
from tongyin.corrector.weights import CorrectorConfig
from tongyin.io.cache import kept_table
from tongyin.phonetics.homophones import NEAR_SOUND, SOUNDS, Likenesses
from tongyin.phonetics.languages import get_language
from tongyin.phonetics.word_paths import WordPaths
from tongyin.phonetics.words import character_counts, full_names, parts_of_speech, word_counts
from tongyin.restorer.lexicon import LONGEST_NGRAM
from tongyin.text.script import code_points, is_han, simplified, traditional

NUMERALS = "〇零一二三四五六七八九十百千万亿两"
# Rough log odds for each likeness of sound, and for the same shape. They only draw up the short list.
SOUND_ODDS = np.array([-8, -4, -3, -1.5, -0.5, 0], dtype=np.float32)
SHAPE_ODDS = 3.0


class Slips(NamedTuple):
    """For one written character, an entry for each character that may have been meant."""

    odds: np.ndarray
    alike: np.ndarray  # enough to be tried in a word


@kept_table
def _in_both_scripts(characters: str) -> tuple[str, str]:
    spaced = " ".join(characters)
    return simplified(spaced)[::2], traditional(spaced)[::2]


class Alphabet:
    def __init__(self, characters: str, language: str) -> None:
        self.likenesses = Likenesses(characters, get_language(language))
        self.plain, in_traditional = _in_both_scripts(characters)
        self._plain, written = code_points(self.plain), code_points(characters)
        han = np.array(list(map(is_han, characters)))
        in_big5 = np.array([bool(character.encode("big5", "ignore")) for character in characters])
        unchanged = code_points(in_traditional) == written
        self._of_script = {False: han & (self._plain == written), True: han & (unchanged | in_big5)}
        self._numeral = np.isin(self._plain, code_points(NUMERALS))
        self.insertable = {script: allowed & ~self._numeral for script, allowed in self._of_script.items()}
        self.slips = lru_cache(maxsize=3000)(self._slips)

    def _slips(self, written: str, in_traditional: bool) -> Slips:
        sound, shape = self.likenesses.of(written)
        plain = simplified(written)
        # The other script's form is no error, and a number that is changed on a guess does real harm.
        allowed = self._of_script[in_traditional] & (self._plain != ord(plain))
        if plain in NUMERALS:
            allowed &= ~self._numeral
        odds = np.where(allowed, SOUND_ODDS[sound] + SHAPE_ODDS * shape, -np.inf).astype(np.float32)
        return Slips(odds, allowed & ((sound >= NEAR_SOUND) | (shape > 0.4)))


PARTICLES = "的地得"
LONGEST_WORD = 4
# The word list's tags for what may stand before each particle, and after it.
_BEFORE = {
    "的": {"n", "nr", "ns", "nt", "nz", "r", "a", "b", "s", "t", "f", "z", "i", "l", "v", "vn"},
    "地": {"a", "ad", "an", "d", "z", "i", "l"},
    "得": {"v", "a"},
}
_AFTER = {"的": {"n", "nr", "ns", "nt", "nz"}, "地": {"v", "p"}, "得": {"a", "z"}}
_DEGREE = "很|非常|太|真|挺|特别|十分|相当|越来越|更加?|最|那么|这么|比较|不太|不够|不|好|还|有点儿?|多么?"
_CLAUSE_END = r"[了啊呀吗呢吧啦]?(?![\u4e00-\u9fff])"
_COMPLEMENT = re.compile(f"(?:{_DEGREE})[^\\W的]{{1,2}}{_CLAUSE_END}|(?:要命|要死|不得了|厉害|很|多){_CLAUSE_END}")
_ENDS_CLAUSE = re.compile(_CLAUSE_END)
_REDUPLICATED = re.compile(r"(\w)\1$")


def particle_fits(text: str, at: int, particle: str) -> tuple[bool, bool]:
    """Whether what stands before `at`, and what stands after it, call for this other particle. In simplified script."""
    if text[at] == particle:
        return False, False
    tags, sizes = parts_of_speech(), range(LONGEST_WORD, 0, -1)
    before = next((text[at - size : at] for size in sizes if size <= at and text[at - size : at] in tags), "")
    after = next((word for size in sizes if (word := text[at + 1 : at + 1 + size]) in tags), "")
    fits_before, fits_after = tags.get(before) in _BEFORE[particle], tags.get(after) in _AFTER[particle]
    last = bool(_ENDS_CLAUSE.match(text, at + 1 + len(after)))
    if particle == "得":
        return fits_before, (fits_after and last) or bool(_COMPLEMENT.match(text, at + 1))
    if particle == "地":
        return (fits_before and len(before) > 1) or bool(_REDUPLICATED.search(text[:at])), fits_after
    return fits_before, fits_after


Features = dict[str, float]

WORD_CONTEXT = 6  # characters on each side that decide how a place is split into words
FRAGMENT = 8  # so few characters are a name or a command more often than a sentence
SURNAMES = 80
PLACE_ENDINGS = frozenset("省市县区镇乡村街路巷桥店园场厂馆站楼厦苑湾寺")
IN_FOREIGN_NAMES = frozenset("·斯尔德克特拉姆夫尼亚利维罗纳科里卡伊布兰")
# Second spellings that dictionaries accept, many of them standard in Taiwan or Hong Kong.
_VARIANTS = "甚么 身分 连络 连系 计画 纾缓 纾解 倍受 神甫 调头 其它 惟一 想像 帐号 帐户 部份"
VARIANTS = frozenset(_VARIANTS.split())
NAME_TAGS = ("nr", "nrfg", "nrt", "ns", "nz")
_TITLE = re.compile(r"(.)\1[长委政员民]")  # as in 北京市市长
FUNCTION_WORDS = frozenset("的了是在和有也都就还而又与及将对为地得着过中上所")
# Slips within these groups are far likelier, or far harder to tell, than their sound suggests.
GROUPS = {"de": PARTICLES, "pronoun": "他她它牠祂你妳您", "particle": "啊呀吗嘛吧呢啦了哦噢喔嗯哈呵哪呐咯"}
PARTICLE_NAMES = {"的": "to_attributive", "地": "to_adverbial", "得": "to_complement"}


class FeatureExtractor:
    def __init__(self, model: LanguageModel, alphabet: Alphabet, language: str, config: CorrectorConfig) -> None:
        self._model, self._alphabet, self._phrases = model, alphabet, config.phrases
        self._known_slips = config.slips
        self._words, self._characters = word_counts(language), character_counts(language)
        self._surnames = {surname for surname, _ in Counter(name[0] for name in full_names()).most_common(SURNAMES)}
        self._of_kind = {WRONG: self._wrong, MISSING: self._missing, EXTRA: self._extra, SWAPPED: self._swapped}

    def with_features(self, candidate: Candidate, scored: ScoredPassage) -> Candidate:
        text, start, end = candidate.passage.plain, candidate.start, candidate.end
        meant = "".join(self._alphabet.plain[self._model.column[character]] for character in candidate.meant)
        gain, word_length = scored.paths.gain(start, end, meant)
        beside = scored.log_error[start - 1 : start] + scored.log_error[end : end + 1]
        features = candidate.features = {
            "base": 1.0,
            "word_gain": min(max(gain, 0), 12),
            "word_loss": max(min(gain, 0), -12),
            "makes_word": word_length > 1,
            "makes_long_word": word_length > 2,
            "length": log(len(text)),
            "fragment": len(text) <= FRAGMENT,
            "in_place_name": not PLACE_ENDINGS.isdisjoint(text[end : end + 4]),
            "places_about": min(sum(map(PLACE_ENDINGS.__contains__, text[max(start - 10, 0) : end + 10])), 3),
            "log_error_beside": max(beside, default=0),
            "log_error_overall": scored.mean_log_error,
            "log_error_further": max(
                scored.log_error[start - 2 : start - 1] + scored.log_error[end + 1 : end + 2] or [-9]
            ),
            "first": start == 0,
            "last": end == len(text),
            "quoted": start in scored.quoted,
            "after_surname": not self._surnames.isdisjoint(text[max(start - 2, 0) : start]),
            "meant_elsewhere": bool(meant) and any(part in text for part in _with_neighbours(text, start, end, meant)),
            "bound_form_beside": max(self._bound_form(scored, at) for at in (start - 1, end)),
        }
        features |= _suspicions(scored, start, end)
        if self._phrases:
            features["phrase_meant"] = self._familiarity(text, start, end, meant)
            features["phrase_written"] = self._familiarity(text, start, end, text[start:end])
        if start < end:
            features |= {
                "seen_written": max(sum(scored.own[start:end]), -15),
                "log_error": max(scored.log_error[start:end]),
                "count_written": self._commonness(text[start:end]),
                "breaks_word": scored.word_length(start, end) > 1,
                "breaks_long_word": scored.word_length(start, end) > 2,
                "bound_form": self._bound_form(scored, start),
                "repeated": any(text.count(part) > 1 for part in _with_neighbours(text, start, end, text[start:end])),
            }
        features |= self._of_kind[candidate.kind](candidate, scored, meant)
        return candidate

    def flag(self, log_probability: float) -> float:
        """Only training teaches a model to flag a missing or an extra character."""
        return max(float(log_probability) + 8, 0) if self._phrases else 0

    def _wrong(self, candidate: Candidate, scored: ScoredPassage, meant: str) -> Features:
        text, start, end, known = candidate.passage.plain, candidate.start, candidate.end, candidate.features
        written, seen = text[start:end], self._seen(candidate, scored)
        features = {
            "seen_meant": seen,
            "seen_meant_top": max(seen, -5),
            "seen_share": max(seen - known["log_error"], -3),  # of all that the model would rather see here
            "count_meant": self._commonness(meant),
            "whole_word": end - start == 2,
            "in_name": known["after_surname"] and not known["makes_word"],
            "word_for_word": known["makes_word"] and known["breaks_word"],
            "function_word": written in FUNCTION_WORDS or meant in FUNCTION_WORDS,
            "variant": not VARIANTS.isdisjoint(_with_neighbours(text, start, end, written)),
            "in_listed_name": self._is_in_name(text, start, end),
            "in_foreign_name": sum(
                map(IN_FOREIGN_NAMES.__contains__, text[max(start - 2, 0) : start] + text[end : end + 2])
            ),
            "known_slip": meant in self._known_slips.get(written, ()),
        }
        for character, replacement in zip(candidate.written, candidate.meant, strict=True):
            (sound, shape), column = self._alphabet.likenesses.of(character), self._model.column[replacement]
            name = SOUNDS[sound[column]]
            features[name] = features.get(name, 0) + 1
            name = "shape_and_sound" if sound[column] >= NEAR_SOUND else "shape"
            features[name] = features.get(name, 0) + float(shape[column])
        # With no likeness of sound, it takes a broken word to show that a character is wrong, and not just unusual.
        features["unlike_word_gain"] = known["word_gain"] * ("shape" in features)
        features["shape_and_suspect"] = features.get("shape", 0) * known["suspect_wrong"]
        features["shape_and_count_meant"] = features.get("shape", 0) * features["count_meant"]
        features |= {name: True for name, group in GROUPS.items() if written in group and meant in group}
        features["pronoun_seen_written"] = known["seen_written"] * ("pronoun" in features)
        if "de" in features and end - start == 1:
            before, after = particle_fits(text, start, meant)
            features |= {PARTICLE_NAMES[meant]: True, f"{PARTICLE_NAMES[meant]}_fits": before and after}
        return features

    def _missing(self, candidate: Candidate, scored: ScoredPassage, meant: str) -> Features:
        text, at = candidate.passage.plain, candidate.start
        offered = scored.seen[at - 1 : at + 1, self._model.column[candidate.meant]].tolist()
        return {
            "seen_meant": max(offered),
            "seen_on_both_sides": min(offered),
            "log_error": min(scored.log_error[at - 1 : at + 1]),
            "flagged": self.flag(scored.seen[at, MISSING_FLAG]),
            "splits_word": text[at - 1 : at + 1] in self._words,
            "ends_clause": candidate.passage.ends_clause(at),
            "function_word": meant in FUNCTION_WORDS,
            "lone_neighbours": sum(scored.word_length(place, place + 1) == 1 for place in (at - 1, at)),
            "count_beside": self._commonness(text[at - 1 : at + int(candidate.passage.editable[at])]),
        }

    def _extra(self, candidate: Candidate, scored: ScoredPassage, meant: str) -> Features:
        text, start, end = candidate.passage.plain, candidate.start, candidate.end
        written, size = text[start:end], end - start
        copy = text[start - size : start] == written
        return {
            "doubled": copy and size == 1,
            "doubled_word": copy and size > 1,
            "listed_double": copy and 2 * written in self._words,
            "log_error_of_copy": max(scored.log_error[start - size : end]) + 8 if copy else 0,
            "in_title": copy and bool(_TITLE.match(text, start - 1)),
            "copies_in_words": copy and min(scored.word_length(at, at + 1) for at in (start - 1, start)) > 1,
            "flagged": self.flag(scored.seen[start, EXTRA_FLAG]),
            "function_word": written in FUNCTION_WORDS,
            "joins_word": start > 0 and end < len(text) and text[start - 1] + text[end] in self._words,
            "echo": not copy and written in text[max(start - 3, 0) : start] + text[end : end + 3],
            "at_edge": not candidate.passage.is_open(start - 1, end + 1),
        }

    def _swapped(self, candidate: Candidate, scored: ScoredPassage, meant: str) -> Features:
        return {"seen_meant": self._seen(candidate, scored) / len(meant), "several": len(meant) > 2}

    def _seen(self, candidate: Candidate, scored: ScoredPassage) -> float:
        places = enumerate(candidate.meant, candidate.start)
        return float(sum(scored.seen[at, self._model.column[character]] for at, character in places))

    def _is_in_name(self, text: str, start: int, end: int) -> bool:
        words = (text[first:last] for first in range(max(start - 2, 0), start + 1) for last in range(end, end + 3))
        return any(len(word) > 1 and parts_of_speech().get(word) in NAME_TAGS for word in words)

    def _bound_form(self, scored: ScoredPassage, at: int) -> float:
        """For a character that is part of no word here: the log ratio of all its uses to those on its own."""
        if not scored.passage.is_open(at, at + 1) or scored.word_length(at, at + 1) > 1:
            return 0
        character = scored.passage.plain[at]
        return min(log((self._characters[character] + 1) / (self._words.get(character, 0) + 1)), 6)

    def _commonness(self, characters: str) -> float:
        return min(log(self._characters[character] + 1) for character in characters) - 10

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


def words_at(candidate: Candidate, scored: ScoredPassage) -> tuple[str, str]:
    """The word at the place, in the best split of the text as written, and as edited."""
    text, start, end = candidate.passage.plain, candidate.start, candidate.end
    left = text[max(start - WORD_CONTEXT, 0) : start]
    edited = WordPaths(left + simplified(candidate.meant) + text[end : end + WORD_CONTEXT], scored.words)
    return max(scored.paths.words[start:end], key=len), max(edited.words[len(left) :][: end - start], key=len)


def word_features(words: tuple[str, str], counts: Mapping[str, int]) -> Features:
    features = {}
    for side, word in zip(("written", "meant"), words, strict=True):
        features[f"{side}_word_length"] = float(len(word))
        features[f"{side}_word_count"] = log(counts.get(word, 0) + 1)
        features[f"{side}_word_is_name"] = parts_of_speech().get(word) in NAME_TAGS
    return features


def _suspicions(scored: ScoredPassage, start: int, end: int) -> Features:
    """What the detector makes of the place itself, and of its neighbours, which may be where the error lies."""
    signs, first, last = scored.suspicion, max(start - 1, 0), min(end, len(scored.passage) - 1)
    beside = [signs[at].tolist() for at in {first, last} - {*range(start, end)}] or [[-8.0] * len(DETECTOR_OUTPUTS)]
    features = {
        "suspect_wrong_beside": max(each[IS_WRONG] for each in beside),
        "suspect_extra_beside": max(each[IS_EXTRA] for each in beside),
        "suspect_gap": max((scored.suspicion_of_gap(at) for at in range(first + 1, last + 1)), default=-8),
    }
    if start < end:
        inside = signs[start:end].T.tolist()
        features |= {"suspect_wrong": fmean(inside[IS_WRONG]), "suspect_extra": fmean(inside[IS_EXTRA])}
        features["suspect_wrong_top"] = max(features["suspect_wrong"], -2)
    return features


def _with_neighbours(text: str, start: int, end: int, middle: str) -> list[str]:
    return [part for part in (text[start - 1 : start] + middle, middle + text[end : end + 1]) if part != middle]
