"""The features of a candidate edit that need no further pass of the model. Saved weights refer to them by name."""

import re
from collections import Counter
from functools import cache
from math import log
from statistics import fmean

from tongyin.corrector.alphabet import Alphabet
from tongyin.corrector.grammar import PARTICLES, particle_fits, precedes_verb_as_noun, pronoun_fits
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
from tongyin.corrector.scorer import Features
from tongyin.corrector.weights import CorrectorConfig
from tongyin.phonetics.homophones import NEAR_SOUND, SOUNDS
from tongyin.phonetics.words import character_counts, full_names, parts_of_speech, word_counts
from tongyin.restorer.lexicon import LONGEST_NGRAM

FRAGMENT = 8  # so few characters are a name or a command more often than a sentence
COMMON_SURNAMES = 80
PLACE_ENDINGS = frozenset("省市县区镇乡村街路巷桥店园场厂馆站楼厦苑湾寺")
IN_FOREIGN_NAMES = frozenset("·斯尔德克特拉姆夫尼亚利维罗纳科里卡伊布兰")
NAME_TAGS = ("nr", "nrfg", "nrt", "ns", "nz")
FUNCTION_WORDS = frozenset("的了是在和有也都就还而又与及将对为地得着过中上所")
# Slips within these groups are far likelier, or far harder to tell, than their sound suggests.
GROUPS = {"de": PARTICLES, "pronoun": "他她它牠祂你妳您", "particle": "啊呀吗嘛吧呢啦了哦噢喔嗯哈呵哪呐咯"}
PARTICLE_NAMES = {"的": "to_attributive", "地": "to_adverbial", "得": "to_complement"}
_TITLE = re.compile(r"(.)\1[长委政员民]")  # as in 北京市市长
_ASKS_THE_WAY = re.compile(r"(?:导航[到去至]|我要去)\w*$")


class FeatureExtractor:
    """Describes each of the many candidates, for the pruner."""

    def __init__(self, model: LanguageModel, alphabet: Alphabet, language: str, config: CorrectorConfig) -> None:
        self._model = model
        self._alphabet = alphabet
        self._phrases = config.phrases
        self._known_slips = config.slips
        self._words = word_counts(language)
        self._characters = character_counts(language)
        self._of_kind = {WRONG: self._wrong, MISSING: self._missing, EXTRA: self._extra, SWAPPED: self._swapped}

    def features_of(self, candidate: Candidate, scored: ScoredPassage) -> Features:
        text = candidate.passage.plain
        start = candidate.start
        end = candidate.end
        meant = candidate.plain_meant
        gain, word_length = scored.paths.gain(start, end, meant)
        features = self._of_place(scored, start, end) | {
            "word_gain": min(max(gain, 0), 12),
            "word_loss": max(min(gain, 0), -12),
            "makes_word": word_length > 1,
            "makes_long_word": word_length > 2,
            "meant_elsewhere": bool(meant) and any(part in text for part in _with_neighbours(text, start, end, meant)),
        }
        if self._phrases:
            features["phrase_meant"] = self._familiarity(text, start, end, meant)
            features["phrase_written"] = self._familiarity(text, start, end, text[start:end])
        return features | self._of_kind[candidate.kind](candidate, scored, features)

    def flag(self, log_probability: float) -> float:
        """Return the evidence of a flag for a missing or an extra character, which only a trained model gives."""
        return max(float(log_probability) + 8, 0) if self._phrases else 0

    def _of_place(self, scored: ScoredPassage, start: int, end: int) -> Features:
        """Return the features that all the candidates of one place share."""
        if (start, end) not in scored.places:
            features = self._surroundings(scored, start, end) | _suspicions(scored, start, end)
            if start < end:
                features |= self._as_written(scored, start, end)
            scored.places[start, end] = features
        return scored.places[start, end]

    def _surroundings(self, scored: ScoredPassage, start: int, end: int) -> Features:
        passage = scored.passage
        text = passage.plain
        beside = scored.log_error[start - 1 : start] + scored.log_error[end : end + 1]
        further = scored.log_error[start - 2 : start - 1] + scored.log_error[end + 1 : end + 2]
        return {
            "base": 1.0,
            "length": log(len(text)),
            "fragment": len(text) <= FRAGMENT,
            "in_place_name": not PLACE_ENDINGS.isdisjoint(text[end : end + 4]),
            "places_about": min(sum(map(PLACE_ENDINGS.__contains__, text[max(start - 10, 0) : end + 10])), 3),
            "asks_the_way": bool(_ASKS_THE_WAY.search(text, 0, start)),
            "log_error_beside": max(beside, default=0),
            "log_error_further": max(further, default=-9),
            "log_error_overall": scored.mean_log_error,
            "first": start == 0,
            "last": end == len(text),
            "after_pause": start > 0 and not passage.joined[start],
            "before_pause": end < len(text) and not passage.joined[end],
            "after_mark": start > 0 and not text[start - 1].isalpha(),
            "before_mark": end < len(text) and not text[end].isalpha(),
            "quoted": start in scored.quoted,
            "after_surname": not _surnames().isdisjoint(text[max(start - 2, 0) : start]),
            "bound_form_beside": max(self._bound_form(scored, at) for at in (start - 1, end)),
        }

    def _as_written(self, scored: ScoredPassage, start: int, end: int) -> Features:
        text = scored.passage.plain
        neighbours = text[max(start - 2, 0) : start] + text[end : end + 2]
        return {
            "seen_written": max(sum(scored.own[start:end]), -15),
            "log_error": max(scored.log_error[start:end]),
            "count_written": self._commonness(text[start:end]),
            "breaks_word": scored.word_length(start, end) > 1,
            "breaks_long_word": scored.word_length(start, end) > 2,
            "bound_form": self._bound_form(scored, start),
            "repeated": any(text.count(part) > 1 for part in _with_neighbours(text, start, end, text[start:end])),
            "in_listed_name": _is_in_name(text, start, end),
            "in_foreign_name": sum(map(IN_FOREIGN_NAMES.__contains__, neighbours)),
        }

    def _wrong(self, candidate: Candidate, scored: ScoredPassage, known: Features) -> Features:
        text = candidate.passage.plain
        written = text[candidate.start : candidate.end]
        meant = candidate.plain_meant
        seen = self._seen(candidate, scored)
        features = self._likeness(candidate) | {
            "seen_meant": seen,
            "seen_meant_top": max(seen, -5),
            "seen_share": max(seen - known["log_error"], -3),  # of all that the model would rather see here
            "count_meant": self._commonness(meant),
            "whole_word": len(written) > 1,
            "in_name": known["after_surname"] and not known["makes_word"],
            "word_for_word": known["makes_word"] and known["breaks_word"],
            "function_word": written in FUNCTION_WORDS or meant in FUNCTION_WORDS,
            "known_slip": meant in self._known_slips.get(written, ()),
        }
        if "shape" in features:
            # With no likeness of sound, it takes a broken word to show that a character is wrong, and not just rare.
            features["unlike_word_gain"] = known["word_gain"]
            features["shape_and_suspect"] = features["shape"] * known["suspect_wrong"]
            features["shape_and_count_meant"] = features["shape"] * features["count_meant"]
        if len(written) == 1:
            features |= {name: True for name, group in GROUPS.items() if written in group and meant in group}
        if "pronoun" in features:
            features["pronoun_seen_written"] = known["seen_written"]
            features["pronoun_fits"] = pronoun_fits(text, candidate.start, meant)
        if "de" in features:
            features[PARTICLE_NAMES[meant]] = True
            features[f"{PARTICLE_NAMES[meant]}_fits"] = particle_fits(text, candidate.start, meant)
            features["verb_as_noun"] = features.get("to_attributive_fits", 0) and precedes_verb_as_noun(
                text, candidate.start
            )
        return features

    def _likeness(self, candidate: Candidate) -> Features:
        """Count the replaced characters by how alike they sound, and add up how alike they look."""
        features: Features = {}
        for character, replacement in zip(candidate.written, candidate.meant, strict=True):
            if character != replacement:
                likeness = self._alphabet.likenesses.of(character)
                column = self._model.column[replacement]
                sound = SOUNDS[likeness.sound[column]]
                features[sound] = features.get(sound, 0) + 1
                shape = "shape_and_sound" if likeness.sound[column] >= NEAR_SOUND else "shape"
                features[shape] = features.get(shape, 0) + float(likeness.shape[column])
        return features

    def _missing(self, candidate: Candidate, scored: ScoredPassage, _: Features) -> Features:
        text = candidate.passage.plain
        at = candidate.start
        offered = scored.seen[at - 1 : at + 1, self._model.column[candidate.meant]].tolist()
        return {
            "seen_meant": max(offered),
            "seen_on_both_sides": min(offered),
            "log_error": min(scored.log_error[at - 1 : at + 1]),
            "flagged": self.flag(scored.seen[at, MISSING_FLAG]),
            "splits_word": text[at - 1 : at + 1] in self._words,
            "ends_clause": candidate.passage.ends_clause(at),
            "function_word": candidate.plain_meant in FUNCTION_WORDS,
            "lone_neighbours": sum(scored.word_length(place, place + 1) == 1 for place in (at - 1, at)),
            "count_beside": self._commonness(text[at - 1 : at + int(candidate.passage.editable[at])]),
        }

    def _extra(self, candidate: Candidate, scored: ScoredPassage, _: Features) -> Features:
        text = candidate.passage.plain
        start = candidate.start
        end = candidate.end
        written = text[start:end]
        size = len(written)
        is_copy = text[start - size : start] == written
        return {
            "doubled": is_copy and size == 1,
            "doubled_word": is_copy and size > 1,
            "listed_double": is_copy and 2 * written in self._words,
            "log_error_of_copy": max(scored.log_error[start - size : end]) + 8 if is_copy else 0,
            "in_title": is_copy and bool(_TITLE.match(text, start - 1)),
            "copies_in_words": is_copy and min(scored.word_length(at, at + 1) for at in (start - 1, start)) > 1,
            "flagged": self.flag(scored.seen[start, EXTRA_FLAG]),
            "function_word": written in FUNCTION_WORDS,
            "joins_word": start > 0 and end < len(text) and text[start - 1] + text[end] in self._words,
            "echo": not is_copy and written in text[max(start - 3, 0) : start] + text[end : end + 3],
            "at_edge": not candidate.passage.is_open(start - 1, end + 1),
        }

    def _swapped(self, candidate: Candidate, scored: ScoredPassage, _: Features) -> Features:
        size = len(candidate.meant)
        return {"seen_meant": self._seen(candidate, scored) / size, "several": size > 2}

    def _seen(self, candidate: Candidate, scored: ScoredPassage) -> float:
        places = enumerate(candidate.meant, candidate.start)
        return sum(scored.seen.item(at, self._model.column[character]) for at, character in places)

    def _bound_form(self, scored: ScoredPassage, at: int) -> float:
        """Return the log ratio of a character's uses to its uses alone, or 0 if it is part of a word here."""
        if not scored.passage.is_open(at, at + 1) or scored.word_length(at, at + 1) > 1:
            return 0
        character = scored.passage.plain[at]
        return min(log((self._characters[character] + 1) / (self._words.get(character, 0) + 1)), 6)

    def _commonness(self, characters: str) -> float:
        return min(log(self._characters[character] + 1) for character in characters) - 10

    def _familiarity(self, text: str, start: int, end: int, middle: str) -> float:
        """Return the share of the n-grams around `middle` that the training text had."""
        reach = LONGEST_NGRAM - max(len(middle), 1)
        ngrams = [
            text[start - left : start] + middle + text[end : end + right]
            for left in range(min(reach, start) + 1)
            for right in range(min(reach - left, len(text) - end) + 1)
            if (left + right if middle else left and right)
        ]
        return sum(ngram in self._phrases for ngram in ngrams) / max(len(ngrams), 1)


@cache
def _surnames() -> frozenset[str]:
    counts = Counter(name[0] for name in full_names())
    return frozenset(surname for surname, _ in counts.most_common(COMMON_SURNAMES))


def _is_in_name(text: str, start: int, end: int) -> bool:
    tags = parts_of_speech()
    words = (text[first:last] for first in range(max(start - 2, 0), start + 1) for last in range(end, end + 3))
    return any(len(word) > 1 and tags.get(word) in NAME_TAGS for word in words)


def _suspicions(scored: ScoredPassage, start: int, end: int) -> Features:
    """Return what the detector makes of the place itself, and of its neighbours, where the error may really lie."""
    first = max(start - 1, 0)
    last = min(end, len(scored.passage) - 1)
    neighbours = {first, last} - set(range(start, end))
    beside = [scored.suspicion[at].tolist() for at in neighbours] or [[-8.0] * len(DETECTOR_OUTPUTS)]
    features = {
        "suspect_wrong_beside": max(signs[IS_WRONG] for signs in beside),
        "suspect_extra_beside": max(signs[IS_EXTRA] for signs in beside),
        "suspect_gap": max((scored.suspicion_of_gap(at) for at in range(first + 1, last + 1)), default=-8),
    }
    if start < end:
        inside = scored.suspicion[start:end].T.tolist()
        features["suspect_wrong"] = fmean(inside[IS_WRONG])
        features["suspect_wrong_top"] = max(features["suspect_wrong"], -2)
        features["suspect_extra"] = fmean(inside[IS_EXTRA])
    return features


def _with_neighbours(text: str, start: int, end: int, middle: str) -> list[str]:
    return [part for part in (text[start - 1 : start] + middle, middle + text[end : end + 1]) if part != middle]
