"""What speaks for and against a hypothesis, as named numbers."""

import re
from collections import defaultdict
from functools import cache, lru_cache
from math import log

from tongyin.hotwords.alignment import MISSING
from tongyin.hotwords.channel import SAME_SYLLABLE
from tongyin.hotwords.hypotheses import Hypothesis
from tongyin.sound.characters import DIRECTION, get_character_sounds
from tongyin.sound.word_paths import WordPaths, get_word_list
from tongyin.sound.words import character_counts

Evidence = dict[str, float]

NEAR_SOUND = -5.5  # the least log probability of a slip that is a near sound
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
    heard, sounds, said = hypothesis.heard, hypothesis.heard.sounds, hypothesis.said
    code, steps = sounds.language.code, hypothesis.steps
    evidence: Evidence = defaultdict(float, base=1.0, exact=hypothesis.is_exact)
    paired = [at for at, step in enumerate(steps) if MISSING not in step]
    for at, ((own, place), log_chance) in enumerate(zip(steps, hypothesis.log_chances, strict=True)):
        if MISSING in (own, place):
            where = "first" if at < paired[0] else "last" if at > paired[-1] else "inside"
            evidence[f"{'added' if own == MISSING else 'dropped'}_{where}"] += 1
            evidence["direction"] += (
                sounds.kind[heard.points[place] if own == MISSING else hypothesis.points[own]] == DIRECTION
            )
        elif said[own] == heard.plain[place]:
            evidence["same_character"] += 1
        else:
            meant, written = hypothesis.points[own], heard.points[place]
            if log_chance > log(SAME_SYLLABLE) - 0.01:
                same_tone = sounds.tone[meant] == sounds.tone[written]
                is_first = sounds.readings[meant, 0] == sounds.readings[written, 0]
                evidence["other_reading" if not is_first else "same_tone" if same_tone else "other_tone"] += 1
            else:
                evidence["near_sound" if log_chance > NEAR_SOUND else "far_sound"] += 1
                evidence["sound_chance"] += max(log_chance, -10) - NEAR_SOUND
                evidence["slip_keeps_tone"] += sounds.tone[meant] == sounds.tone[written]
                evidence["slip_in_first"] += own == 0
                evidence["direction"] += DIRECTION in (sounds.kind[meant], sounds.kind[written])
            evidence["written_rarity"] += _rarity(heard.plain[place], code)
            evidence["meant_rarity"] += _rarity(said[own], code)
    evidence["log_length"] = log(len(said))
    evidence["same_character"] = log(1 + evidence["same_character"])
    return evidence


def word_evidence(hypothesis: Hypothesis) -> Evidence:
    """How likely the heard units are without the list: as ordinary words, or as a name that is not listed."""
    heard, said, written = hypothesis.heard, hypothesis.said, hypothesis.written
    code, (start, end) = heard.sounds.language.code, hypothesis.units
    counts, paths = get_word_list(code).counts, _paths(written, code)
    changed = [
        (own, place) for own, place in hypothesis.steps if MISSING in (own, place) or said[own] != heard.plain[place]
    ]
    in_words, in_said_words = _paths(heard.plain, code).word_counts, _paths(said, code).word_counts
    sound = heard.sounds.syllable_surprise[heard.sounds.readings[heard.points[start:end], 0]].sum()
    return {
        "word_surprise": log(max(-paths.log_probability, 1)),
        "sound_surprise": log(sound),
        "written_is_word": written in counts,
        "written_count": log(counts.get(written, 1)),
        "meant_is_word": said in counts,
        "meant_count": log(counts.get(said, 1)),
        "word_gain": max(min(_paths(said, code).log_probability - paths.log_probability, 12), -12) / 4,
        "breaks_word": max((log(1 + in_words[place]) for _, place in changed if place != MISSING), default=0) / 2,
        "mends_word": max((log(1 + in_said_words[own]) for own, _ in changed if own != MISSING), default=0) / 2,
        "two_units": len(said) <= 2,
    }


def context_evidence(hypothesis: Hypothesis) -> Evidence:
    """Whether a name is likely to start and end where the hypothesis does."""
    heard, (start, end) = hypothesis.heard, hypothesis.units
    paths = _paths(heard.plain, heard.sounds.language.code)
    is_first, is_last = start == 0 or heard.pauses[start], end == len(heard) or heard.pauses[end]
    cuts = (0 if is_first else paths.cost_of_cut(start), 0 if is_last else paths.cost_of_cut(end))
    opens = is_first or bool(_BEFORE_A_NAME.search(heard.plain, max(start - 3, 0), start))
    closes = is_last or bool(_AFTER_A_NAME.match(heard.plain, end))
    return {
        "starts_clause": is_first,
        "ends_clause": is_last,
        "opened": opens,
        "closed": closes,
        "opened_and_closed": opens and closes,
        "cuts_word": sum(cut > 0.01 for cut in cuts),
        "cost_of_cuts": min(sum(cuts), 20) / 4,
        "log_rest": log(1 + min(len(heard) - (end - start), 20)),
    }


@lru_cache(maxsize=2000)
def _paths(plain: str, language: str) -> WordPaths:
    return WordPaths(plain, get_word_list(language))


@cache
def _rarity(character: str, language: str) -> float:
    """Among the characters of its syllable. A recogniser that is unsure writes a common one."""
    sounds = get_character_sounds(language)
    total = sounds.syllable_counts[sounds.number(sounds.language.main_reading(character))]
    return min(max(log(total / (character_counts(language)[character] + 1)), 0), 8) / 2
