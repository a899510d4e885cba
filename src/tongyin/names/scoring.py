"""Gather the evidence for a name in a text, and turn it into the probability that the name was said.

The fitted weights come from news, where a homophone of a listed name is seldom an everyday word. In requests it often
is: 余量 and 和医生 sound as 于亮 and 何医生 do.

A hypothesis must beat two others. The heard name may be any name that is not listed, which is likelier the longer the
list is. Or it may be a sibling of the entry, as 北京西站 is of 北京南站, which no length of name makes unlikely.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from math import exp, log
from pathlib import Path
from typing import Any

import numpy as np

from tongyin.names.entries import Entry
from tongyin.names.hypotheses import Hypothesis
from tongyin.phonetics.alignment import MISSING
from tongyin.phonetics.characters import DIRECTION
from tongyin.phonetics.confusion_matrix import SAME_SYLLABLE
from tongyin.phonetics.word_paths import (
    NAME_TAGS,
    WordPaths,
    get_word_list,
    log_probability_as_person,
    log_ratio_in_names,
    surprisal,
)
from tongyin.phonetics.words import parts_of_speech
from tongyin.text.script import simplified

FITTED_FILE = Path(__file__).with_name("fitted.toml")


@cache
def fitted() -> dict[str, Any]:
    return tomllib.loads(FITTED_FILE.read_text(encoding="utf-8"))


SHORT_NAME = 3  # units; a longer name seldom sounds like several words by chance
LEAST_WORD_COUNT = 5
# jieba tags many everyday words as names, such as 阳光 and 美丽, so a name that is this common counts as a word.
COMMON_NAME_COUNT = 100
COMMON_CHARACTER_COUNT = 8000  # of a character that stands alone, as 和 and 找 do
NOUN_TAGS = ("n", "vn", "j", "ng")
_FUNCTION_TAGS = ("v", "p", "r", "d", "c", "y", "u")  # first letters

_ADDRESSES = re.compile(
    "(?:[发打转寄送交传递拨话信息]给|呼叫|拨打|拨通|联系|联络|告诉|转告|通知|提醒|邀请|[打传话寄][俾畀]"
    "|导航[到去至]|前往|我叫|他叫|她叫|名叫)(?:一下)?$"
)
_FRAMES = [  # what stands before the name, and what after
    (re.compile("[给帮俾畀]$"), re.compile("[打发回拨]|留言|转账")),
    (re.compile("[和跟与同约]$"), re.compile("开会|吃饭|食饭|见面|视频|聊|说|讲|一起|一齐|商量")),
    (re.compile(""), re.compile("先生|女士|小姐|同学|的(?:电话|手机|号码|微信|邮箱|生日)")),
]
# The last characters of words for people and offices, which can be rung up as well as any name: 经理, 同事, 公司.
_ENDS_A_ROLE = (
    "师生员长理家友事户司队人民者士官总板导学校院局部所店行方们己位客服察卫业东管记书任"
    "妈爸哥姐弟妹叔姨爷奶婆公宝亲子儿女"
)


def reads_as_words(hypothesis: Hypothesis) -> bool:
    """Return whether what was heard in place of the name is one word, or a few short ones, that anyone may say."""
    heard = hypothesis.heard
    code = heard.sounds.language.code
    if _is_everyday(hypothesis.written, code):
        return True
    words = word_paths(heard.plain, code).words[slice(*hypothesis.units)]
    is_cut = not all(word in hypothesis.written for word in words)  # which the fitted weights judge
    return len(hypothesis.said) <= SHORT_NAME and not is_cut and all(_is_everyday(word, code) for word in words)


def calls_for_name(hypothesis: Hypothesis) -> bool:
    """Return whether the words around the hypothesis expect a name there.

    发给 does in 把文件发给理想, but not in 发给经理 or 发给高薪员工.
    """
    heard = hypothesis.heard
    written = hypothesis.written
    start, end = hypothesis.units
    paths = word_paths(heard.plain, heard.sounds.language.code)
    before = "" if heard.pauses[start] else heard.plain[max(start - 5, 0) : start]
    is_last = end == len(heard) or heard.pauses[end]
    if written[-1] in _ENDS_A_ROLE and paths.words[start] == written:
        return False
    if not is_last and any(left.search(before) and right.match(heard.plain, end) for left, right in _FRAMES):
        return True
    goes_on = not is_last and (paths.cost_of_cut(end) > 0.01 or parts_of_speech().get(paths.words[end]) in NOUN_TAGS)
    return bool(_ADDRESSES.search(before)) and not goes_on


def joins_two_nouns(text: str, start: int, end: int, language: str) -> bool:
    """Return whether a span is a conjunction and its second noun, as 和医生 is in 妈妈和医生."""
    before = simplified(text[max(start - 5, 0) : start])
    span = simplified(text[start:end])
    if not before or span[0] not in "和跟与同及或" or not _is_everyday(span[1:], language):
        return False
    previous_word = word_paths(before, language).words[-1]
    return parts_of_speech().get(previous_word, "").startswith(("n", "r"))  # a noun or a pronoun


def _is_everyday(word: str, language: str) -> bool:
    count = get_word_list(language).counts.get(word, 0)
    tag = parts_of_speech().get(word, "")
    if len(word) == 1:
        return count >= COMMON_CHARACTER_COUNT and tag.startswith(_FUNCTION_TAGS)
    return count >= (COMMON_NAME_COUNT if tag in NAME_TAGS else LEAST_WORD_COUNT)


@lru_cache(maxsize=2000)
def word_paths(plain: str, language: str) -> WordPaths:
    return WordPaths(plain, get_word_list(language))


Evidence = dict[str, float]

NEAR_SOUND = -5.5  # the least log probability of a slip that is a near sound
_GRAMMAR_TAGS = {"v", "p", "r", "d", "c", "y", "uj", "ul"}  # jieba's
# Words that stand beside a name and are no part of it, in Mandarin and Cantonese.
_BEFORE_A_NAME = re.compile(
    "(?:[去到给找是在往叫放听看查搜问请回至从的和跟与及约呼打下首个了对把被让向离为由说唱俾畀揾喺嘅同返系咗]"
    "|导航|搜索|呼叫|联系|打开|定位|通知|告诉|位于|来自|经过|途经|目的地|记者|电话)$"
)
_AFTER_A_NAME = re.compile(
    "[的了吗呢吧啊呀在是和跟与及到去有说也都就还等把被唱打发嘅喺啦呀㗎度系同]"
    "|怎么|附近|旁边|那里|那边|多远|表示|认为|点去|导航|路线|电话"
)


def edit_evidence(hypothesis: Hypothesis) -> Evidence:
    """Return the features that say how the heard units differ from the listed ones."""
    heard = hypothesis.heard
    said = hypothesis.said
    steps = hypothesis.steps
    evidence: Evidence = defaultdict(float, base=1.0, exact=hypothesis.is_exact, log_length=log(len(said)))
    paired = [at for at, step in enumerate(steps) if MISSING not in step]
    for at, (own, place) in enumerate(steps):
        if MISSING in (own, place):
            is_added = own == MISSING
            kind = "added" if is_added else "dropped"
            where = "inside"
            if at < paired[0]:
                where = "first"
            elif at > paired[-1]:
                where = "last"
            evidence[f"{kind}_{where}"] += 1
            point = heard.points[place] if is_added else hypothesis.points[own]
            evidence["direction"] += heard.sounds.kind.item(point) == DIRECTION
            evidence["repeated"] += is_added and heard.plain[place] in said
        elif said[own] == heard.plain[place]:
            evidence["same_character"] += 1
        else:
            for name, value in _substitution_evidence(hypothesis, at).items():
                evidence[name] += value
    evidence["share_changed"] = 1 - evidence["same_character"] / len(steps)
    evidence["same_character"] = log(1 + evidence["same_character"])
    return evidence


def _substitution_evidence(hypothesis: Hypothesis, step: int) -> Evidence:
    """Return the features of one step at which another character was written than the listed one."""
    sounds = hypothesis.heard.sounds
    own, place = hypothesis.steps[step]
    log_chance = hypothesis.log_chances[step]
    meant = hypothesis.said[own]
    written = hypothesis.heard.plain[place]
    meant_point = hypothesis.points.item(own)
    written_point = hypothesis.heard.points.item(place)
    keeps_tone = sounds.tone.item(meant_point) == sounds.tone.item(written_point)
    # A recogniser that is unsure writes a common character.
    evidence = {
        "written_surprisal": surprisal(written, sounds.language.code) / 2,
        "meant_surprisal": surprisal(meant, sounds.language.code) / 2,
        "written_in_names": log_ratio_in_names(written) / 2,
        "meant_in_names": log_ratio_in_names(meant) / 2,
    }
    if log_chance > log(SAME_SYLLABLE) - 0.01:
        if sounds.readings.item(meant_point, 0) != sounds.readings.item(written_point, 0):
            return evidence | {"other_reading": 1}
        return evidence | {"same_tone" if keeps_tone else "other_tone": 1}
    return evidence | {
        "near_sound" if log_chance > NEAR_SOUND else "far_sound": 1,
        "sound_chance": max(log_chance, -10) - NEAR_SOUND,
        "slip_keeps_tone": keeps_tone,
        "direction": DIRECTION in (sounds.kind.item(meant_point), sounds.kind.item(written_point)),
    }


def word_evidence(hypothesis: Hypothesis) -> Evidence:
    """Return the features that say how likely the heard units are without the list, as words or as another name."""
    heard = hypothesis.heard
    said = hypothesis.said
    written = hypothesis.written
    start, end = hypothesis.units
    code = heard.sounds.language.code
    counts = get_word_list(code).counts
    as_written = word_paths(written, code)
    as_said = word_paths(said, code)
    changed = [(own, at) for own, at in hypothesis.steps if MISSING in (own, at) or said[own] != heard.plain[at]]
    broken = [word_paths(heard.plain, code).words[place] for _, place in changed if place != MISSING]
    mended = [as_said.words[own] for own, _ in changed if own != MISSING]
    sound = heard.sounds.syllable_surprise[heard.sounds.readings[heard.points[start:end], 0]].sum()
    return {
        "word_surprise": log(max(-as_written.log_probability, 1)),
        "sound_surprise": log(sound),
        "written_is_word": written in counts,
        "written_is_name": parts_of_speech().get(written) in NAME_TAGS,
        "written_count": log(counts.get(written, 1)),
        "written_as_person": _bounded(log_probability_as_person(written) - as_written.log_probability, -5, 10),
        "meant_is_word": said in counts,
        "meant_count": log(counts.get(said, 1)),
        "meant_as_person": _bounded(log_probability_as_person(said) - as_said.log_probability, -5, 10),
        "word_gain": _bounded(as_said.log_probability - as_written.log_probability, -12, 12),
        "breaks_word": max((log(1 + counts[word]) for word in broken if len(word) > 1), default=0) / 2,
        "mends_word": max((log(1 + counts[word]) for word in mended if len(word) > 1), default=0) / 2,
        "two_units": len(said) <= 2,
        "three_units": len(said) == 3,
    }


def context_evidence(hypothesis: Hypothesis) -> Evidence:
    """Return the features that say whether a name is likely to start and end where the hypothesis does."""
    heard = hypothesis.heard
    start, end = hypothesis.units
    paths = word_paths(heard.plain, heard.sounds.language.code)
    is_first = start == 0 or heard.pauses[start]
    is_last = end == len(heard) or heard.pauses[end]
    cuts = (0 if is_first else paths.cost_of_cut(start), 0 if is_last else paths.cost_of_cut(end))
    before = "" if is_first else paths.words[start - 1]
    after = "" if is_last else paths.words[end]
    opens = is_first or bool(_BEFORE_A_NAME.search(heard.plain, max(start - 3, 0), start))
    closes = is_last or bool(_AFTER_A_NAME.match(heard.plain, end))
    rest = paths.words[:start] + paths.words[end:]
    return {
        "starts_clause": is_first,
        "ends_clause": is_last,
        "opened": opens,
        "closed": closes,
        "opened_and_closed": opens and closes,
        "after_a_name": parts_of_speech().get(before) in NAME_TAGS,
        "before_a_name": parts_of_speech().get(after) in NAME_TAGS,
        "before_a_noun": parts_of_speech().get(after) in NOUN_TAGS,
        "stray_characters": (len(before) == 1 and not opens) + (len(after) == 1 and not closes),
        "cuts_word": sum(cut > 0.01 for cut in cuts),
        "cost_of_cuts": _bounded(sum(cuts), 0, 20),
        "is_all": not rest,
        "log_rest": log(1 + min(len(rest), 20)),
        "rest_is_nouns": bool(rest) and not any(parts_of_speech().get(word) in _GRAMMAR_TAGS for word in rest),
    }


def _bounded(log_ratio: float, least: float, most: float) -> float:
    """Clip a log ratio, and scale it to the size of the other features so that fitting shrinks all weights alike."""
    return max(min(log_ratio, most), least) / 4


EVEN_SHARE = 0.1  # of the prior is spread evenly, so that no weight rules an entry out
MOST_SIBLING_WEIGHT = 4
FEWEST_ENTRIES = 40  # in the lists that were fitted on; a shorter list earns no more trust

# The data that the weights were fitted on has no weighted entries and no contacts, so these four are set by hand.
# A name that was heard letter for letter stays ahead of all its listed homophones together, however heavy they are.
HOMOPHONE_ODDS = 0.4
# Such a name is hardly ever an unlisted one. The weights, which judge each entry alone, are too doubtful there.
UNLISTED_ODDS = 0.002
# Everyday words are likelier a name where the context calls for one, as in 发给理想, and seldom one elsewhere.
CALLED_FOR = 4.0
UNCALLED_FOR = 0.1


def evidence_of(hypothesis: Hypothesis, expects_name: bool, entries: float) -> tuple[str, Evidence]:
    """Return the name of the table of weights that applies to a hypothesis, and all of its features."""
    evidence = edit_evidence(hypothesis) | word_evidence(hypothesis)
    evidence["log_entries"] = log(max(entries, FEWEST_ENTRIES))
    if expects_name and hypothesis.is_whole:
        return "whole", evidence
    table = ("exact_" if hypothesis.is_exact else "") + ("part" if expects_name else "text")
    return table, evidence | context_evidence(hypothesis)


def prior_of(entry: Entry, mean_weight: float) -> float:
    """Return an entry's prior, as a multiple of what it would be in a list with no weights."""
    return EVEN_SHARE + (1 - EVEN_SHARE) * (entry.weight / mean_weight if mean_weight else 1)


def odds_of(hypothesis: Hypothesis, expects_name: bool, entries: float, prior: float) -> float:
    """Return the odds of a hypothesis against a name that is not listed."""
    table, evidence = evidence_of(hypothesis, expects_name, entries)
    prior = max(prior, 1)  # another entry's great weight makes an unlisted name no likelier
    over_any = _weighed(evidence, fitted()["unlisted"][table]) + log(prior)
    over_sibling = _weighed(evidence, fitted()["sibling"][table]) + log(min(prior, MOST_SIBLING_WEIGHT))
    odds = exp(-np.logaddexp(-over_any, -over_sibling))
    if table in ("part", "text") and reads_as_words(hypothesis):
        return odds * (CALLED_FOR if calls_for_name(hypothesis) else UNCALLED_FOR)
    return odds


def chances(
    hypotheses: Sequence[Hypothesis], odds: Sequence[float], priors: Sequence[float], expects_name: bool
) -> list[float]:
    """Return the probability of each hypothesis, beside those that it excludes and a name that is not listed."""
    shares = _behind_exact(hypotheses, np.array(odds))
    weighted = _behind_exact(hypotheses, np.array(odds) * np.minimum(priors, 1))
    is_listed = expects_name and any(each.is_exact and each.is_whole for each in hypotheses)
    unlisted = UNLISTED_ODDS * shares.sum() if is_listed else 1.0
    allies, rivals = relations(hypotheses, expects_name)
    related = allies | rivals
    listed = related @ shares
    chance_of_listed = listed / (unlisted + listed)
    return (chance_of_listed * (allies @ weighted) / (related @ weighted)).tolist()


def _behind_exact(hypotheses: Sequence[Hypothesis], odds: np.ndarray) -> np.ndarray:
    """Scale down the odds of homophones, so that a name heard letter for letter stays ahead whatever their weights."""
    for span in {each.span for each in hypotheses if each.is_exact}:
        exact = np.array([each.is_exact and each.span == span for each in hypotheses])
        alike = np.array([not each.is_exact and span.holds(each.span) for each in hypotheses])
        most = HOMOPHONE_ODDS * odds[exact].sum()
        if odds[alike].sum() > most:
            odds[alike] *= most / odds[alike].sum()
    return odds


def relations(hypotheses: Sequence[Hypothesis], expects_name: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return which pairs name the same entry at one place, and which exclude each other, as two square matrices."""
    allies = np.eye(len(hypotheses), dtype=bool)
    rivals = np.zeros_like(allies)
    for row, one in enumerate(hypotheses):
        for column, other in enumerate(hypotheses[:row]):
            if one.overlaps(other):
                is_same = identity(one.entry) == identity(other.entry)
                allies[row, column] = is_same and (expects_name or one.span == other.span)
                rivals[row, column] = expects_name or one.span == other.span or _disagree(one, other)
    return allies | allies.T, rivals | rivals.T


def identity(entry: Entry) -> tuple[str | None, str | None]:
    """Return a key that is equal for rows that are one thing to the user: those with one id, or one name and no id."""
    return (entry.id, None) if entry.id else (None, entry.name)


def _disagree(one: Hypothesis, other: Hypothesis) -> bool:
    """Return whether two hypotheses spell what they share differently. 北京 and 北京大学 may both be right."""
    theirs = _said_by_offset(other)
    return any(theirs.get(offset, said) != said for offset, said in _said_by_offset(one).items())


def _said_by_offset(hypothesis: Hypothesis) -> dict[int, str]:
    """Return the listed unit that is aligned with each offset in the text, or "" where a unit was added."""
    starts = hypothesis.heard.starts
    said = hypothesis.said
    return {starts[place]: "" if own == MISSING else said[own] for own, place in hypothesis.steps if place != MISSING}


def _weighed(evidence: Evidence, weights: dict[str, float]) -> float:
    return sum(weights.get(name, 0) * value for name, value in evidence.items())
