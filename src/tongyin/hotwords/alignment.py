"""What it scores to line up a listed name with a heard text."""

import numpy as np

from tongyin.hotwords.spoken import Spoken
from tongyin.sound.alignment import FORBIDDEN, MISSING, Aligner, Steps
from tongyin.sound.characters import DIRECTION, LETTER, NUMERAL
from tongyin.sound.confusion_matrix import SoundChannel

# Scores are rough log odds against chance. They choose an alignment and a shortlist, and are not the final word.
SAME_CHARACTER = 6.5
ANY_SYLLABLE = 5.5
SAME_SOUND = 4.0  # the least that a usual reading of the same syllable scores
RARE_READING = -3.0
UNLIKE = -2.5
SKIPPED = -3.0
JOINING_WORDS = "的嘅与或"  # 北京的大学 is a phrase, and no mistake for 北京大学


class NameAligner(Aligner):
    def __init__(self, forms: np.ndarray, heard: Spoken, channel: SoundChannel) -> None:
        """`forms` is [forms, width]: code points, and then zeros."""
        sounds, (said, unit_of) = channel.sounds, np.unique(forms, return_inverse=True)
        self._log_chance = channel.between(said, heard.points, RARE_READING)
        said_kind, heard_kind = sounds.kind[said][:, None], sounds.kind[heard.points]
        gain = np.maximum(np.round(4 * (self._log_chance + ANY_SYLLABLE)) / 4, UNLIKE)
        contrasts = (said_kind == heard_kind) & (said_kind >= DIRECTION)
        # These carry meaning, so they come from a like sound or not at all.
        is_meant = (heard_kind >= DIRECTION) | np.array([unit in JOINING_WORDS for unit in heard.plain])
        too_far = (is_meant | (said_kind >= NUMERAL)) & (gain <= 0)
        too_far |= (np.maximum(said_kind, heard_kind) == LETTER) & (gain < SAME_SOUND)
        gain[contrasts | too_far] = FORBIDDEN
        gain[sounds.plain[said][:, None] == sounds.plain[heard.points]] = SAME_CHARACTER
        dropped = np.where(said_kind >= NUMERAL, FORBIDDEN, SKIPPED)
        added = np.append(0, np.where(is_meant, FORBIDDEN, SKIPPED).cumsum())
        super().__init__(unit_of.reshape(forms.shape), (forms > 0).sum(axis=1), gain, dropped, added, heard.edges)

    def log_chances(self, form: int, steps: Steps) -> list[float]:
        """Of the syllable heard at each step, given the one that was said and a wrong character."""
        return [0.0 if MISSING in step else self._log_chance.item(self.forms[form, step[0]], step[1]) for step in steps]
