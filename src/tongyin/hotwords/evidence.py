"""What speaks for and against a hypothesis, as named numbers."""

import re
from collections import defaultdict
from math import log

from tongyin.hotwords.context import NOUN_TAGS, word_paths
from tongyin.hotwords.hypotheses import Hypothesis
from tongyin.sound.alignment import MISSING
from tongyin.sound.characters import DIRECTION
from tongyin.sound.confusion_matrix import SAME_SYLLABLE
from tongyin.sound.spelling_habits import NAME_TAGS, fondness_of_names, log_probability_as_person, rarity
from tongyin.sound.word_paths import get_word_list
from tongyin.sound.words import parts_of_speech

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
    """How the heard units differ from the listed ones."""
    heard, said, steps = hypothesis.heard, hypothesis.said, hypothesis.steps
    evidence: Evidence = defaultdict(float, base=1.0, exact=hypothesis.is_exact, log_length=log(len(said)))
    paired = [at for at, step in enumerate(steps) if MISSING not in step]
    for at, (own, place) in enumerate(steps):
        if MISSING in (own, place):
            where = "first" if at < paired[0] else "last" if at > paired[-1] else "inside"
            evidence[f"{'added' if own == MISSING else 'dropped'}_{where}"] += 1
            point = heard.points[place] if own == MISSING else hypothesis.points[own]
            evidence["direction"] += heard.sounds.kind.item(point) == DIRECTION
            evidence["repeated"] += own == MISSING and heard.plain[place] in said
        elif said[own] == heard.plain[place]:
            evidence["same_character"] += 1
        else:
            for name, value in _substitution_evidence(hypothesis, at).items():
                evidence[name] += value
    evidence["share_changed"] = 1 - evidence["same_character"] / len(steps)
    evidence["same_character"] = log(1 + evidence["same_character"])
    return evidence


def _substitution_evidence(hypothesis: Hypothesis, step: int) -> Evidence:
    (own, place), log_chance, sounds = hypothesis.steps[step], hypothesis.log_chances[step], hypothesis.heard.sounds
    points = hypothesis.points.item(own), hypothesis.heard.points.item(place)
    meant, written = hypothesis.said[own], hypothesis.heard.plain[place]
    keeps_tone = sounds.tone.item(points[0]) == sounds.tone.item(points[1])
    # A recogniser that is unsure writes a common character.
    evidence = {
        "written_rarity": rarity(written, sounds.language.code) / 2,
        "meant_rarity": rarity(meant, sounds.language.code) / 2,
        "written_in_names": fondness_of_names(written) / 2,
        "meant_in_names": fondness_of_names(meant) / 2,
    }
    if log_chance > log(SAME_SYLLABLE) - 0.01:
        is_first_reading = sounds.readings.item(points[0], 0) == sounds.readings.item(points[1], 0)
        return evidence | {"other_reading" if not is_first_reading else "same_tone" if keeps_tone else "other_tone": 1}
    return evidence | {
        "near_sound" if log_chance > NEAR_SOUND else "far_sound": 1,
        "sound_chance": max(log_chance, -10) - NEAR_SOUND,
        "slip_keeps_tone": keeps_tone,
        "direction": DIRECTION in map(sounds.kind.item, points),
    }


def word_evidence(hypothesis: Hypothesis) -> Evidence:
    """How likely the heard units are without the list: as ordinary words, or as a name that is not listed."""
    heard, said, written = hypothesis.heard, hypothesis.said, hypothesis.written
    code, (start, end) = heard.sounds.language.code, hypothesis.units
    counts, as_written, as_said = get_word_list(code).counts, word_paths(written, code), word_paths(said, code)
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
    """Whether a name is likely to start and end where the hypothesis does."""
    heard, (start, end) = hypothesis.heard, hypothesis.units
    paths = word_paths(heard.plain, heard.sounds.language.code)
    is_first, is_last = start == 0 or heard.pauses[start], end == len(heard) or heard.pauses[end]
    cuts = (0 if is_first else paths.cost_of_cut(start), 0 if is_last else paths.cost_of_cut(end))
    before, after = "" if is_first else paths.words[start - 1], "" if is_last else paths.words[end]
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
    """Also scaled to the size of the other evidence, so that fitting shrinks all weights alike."""
    return max(min(log_ratio, most), least) / 4
