"""Line up many listed forms with one heard text at once, allowing for wrong, dropped and added syllables."""

import numpy as np

from tongyin.hotwords.channel import SoundChannel
from tongyin.hotwords.spoken import Spoken
from tongyin.sound.characters import DIRECTION, LETTER, NUMERAL

# Scores are rough log odds against chance. They choose an alignment and a shortlist, and are not the final word.
SAME_CHARACTER = 6.5
ANY_SYLLABLE = 5.5
SAME_SOUND = 4.0  # the least that a usual reading of the same syllable scores
RARE_READING = -3.0
UNLIKE = -2.5
SKIPPED = -3.0
FORBIDDEN = -1024.0
JOINING_WORDS = "的嘅与或"  # 北京的大学 is a phrase, and no mistake for 北京大学
MISSING = -1  # in a step, for the side that has no unit

Steps = list[tuple[int, int]]  # places in the form, and in the heard text


class Aligner:
    def __init__(self, forms: np.ndarray, heard: Spoken, channel: SoundChannel) -> None:
        """`forms` is [forms, width]: code points, and then zeros."""
        sounds = channel.sounds
        said, unit_of = np.unique(forms, return_inverse=True)
        sounds.learn(said)
        self._unit_of, self._lengths, self._edges = unit_of.reshape(forms.shape), (forms > 0).sum(axis=1), heard.edges
        said_penalty, heard_penalty = (RARE_READING * ~sounds.usual[points] for points in (said, heard.points))
        hearing = (channel.log_chance[sounds.readings[heard.points]] + heard_penalty[..., None]).max(axis=1)
        self._log_chance = (hearing.T[sounds.readings[said]] + said_penalty[..., None]).max(axis=1)

        said_kind, heard_kind = sounds.kind[said][:, None], sounds.kind[heard.points]
        gain = np.maximum(np.round(4 * (self._log_chance + ANY_SYLLABLE)) / 4, UNLIKE)  # sums of these are exact
        contrasts = (said_kind == heard_kind) & (said_kind >= DIRECTION)
        # These carry meaning, so they come from a like sound or not at all.
        is_meant = (heard_kind >= DIRECTION) | np.array([unit in JOINING_WORDS for unit in heard.plain])
        too_far = (is_meant | (said_kind >= NUMERAL)) & (gain <= 0)
        too_far |= (np.maximum(said_kind, heard_kind) == LETTER) & (gain < SAME_SOUND)
        gain[contrasts | too_far] = FORBIDDEN
        gain[sounds.plain[said][:, None] == sounds.plain[heard.points]] = SAME_CHARACTER
        self._gain = gain
        self._dropped = np.where(said_kind >= NUMERAL, FORBIDDEN, SKIPPED)
        self._added = np.append(0, np.where(is_meant, FORBIDDEN, SKIPPED).cumsum())

    def table(self, whole: bool) -> np.ndarray:
        """[width + 1, forms, heard + 1]: the best score of each form's first units, ending at each place."""
        table = np.empty((len(self._unit_of.T) + 1, len(self._unit_of), len(self._added)))
        table[0] = self._added if whole else FORBIDDEN * ~self._edges
        for above, row, units in zip(table, table[1:], self._unit_of.T, strict=False):
            best = above + self._dropped[units]
            np.maximum(best[:, 1:], above[:, :-1] + self._gain[units], out=best[:, 1:])
            row[:] = np.maximum.accumulate(best - self._added, axis=1) + self._added
        return table

    def scores(self, table: np.ndarray) -> np.ndarray:
        """[forms, heard + 1]: of the whole form, ending at each place."""
        return table[self._lengths, np.arange(len(self._lengths))] + FORBIDDEN * ~self._edges

    def steps(self, table: np.ndarray, form: int, end: int, whole: bool) -> Steps:
        scores, units, steps = table[:, form], self._unit_of[form], []
        said, heard = int(self._lengths[form]), end
        while said or (whole and heard):
            score, unit = scores[said, heard], units[said - 1]
            if said and heard and score == scores[said - 1, heard - 1] + self._gain[unit, heard - 1]:
                said, heard = said - 1, heard - 1
                steps.append((said, heard))
            elif said and score == scores[said - 1, heard] + self._dropped[unit, 0]:
                said -= 1
                steps.append((said, MISSING))
            else:
                heard -= 1
                steps.append((MISSING, heard))
        return steps[::-1]

    def log_chances(self, form: int, steps: Steps) -> list[float]:
        """Of the syllable heard at each step, given the one that was said and a wrong character."""
        return [
            0.0 if MISSING in step else self._log_chance.item(self._unit_of[form, step[0]], step[1]) for step in steps
        ]
