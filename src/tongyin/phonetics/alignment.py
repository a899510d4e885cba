"""Line up what was said with what was heard, allowing for wrong, dropped and added units."""

from dataclasses import dataclass

import numpy as np

FORBIDDEN = -1024.0
MISSING = -1  # in a step, for the side that has no unit

Steps = list[tuple[int, int]]  # places in what was said, and in what was heard


@dataclass
class Aligner:
    """Aligns many spoken forms with one heard text at once, by dynamic programming as for an edit distance.

    Scores are multiples of 1/4, so that their sums are exact.
    """

    forms: np.ndarray  # [forms, width]: rows of `gain`, padded at the end
    lengths: np.ndarray  # of each form
    gain: np.ndarray  # [said units, heard places]: the score of hearing the one as the other
    dropped: np.ndarray  # [said units, 1]
    added: np.ndarray  # [heard places + 1]: the summed score of taking all units before a place for insertions
    edges: np.ndarray  # [heard places + 1]: where a form may start or end

    def table(self, whole: bool) -> np.ndarray:
        """Return the best score of each prefix of each form, ending at each place, as [width + 1, forms, heard + 1].

        A form may start at any edge, unless it must be the `whole` text.
        """
        table = np.empty((len(self.forms.T) + 1, len(self.forms), len(self.added)))
        table[0] = self.added if whole else FORBIDDEN * ~self.edges
        for above, row, units in zip(table, table[1:], self.forms.T, strict=False):
            best = above + self.dropped[units]
            np.maximum(best[:, 1:], above[:, :-1] + self.gain[units], out=best[:, 1:])
            row[:] = np.maximum.accumulate(best - self.added, axis=1) + self.added
        return table

    def scores(self, table: np.ndarray) -> np.ndarray:
        """Return the best score of each complete form, ending at each place, as [forms, heard + 1]."""
        return table[self.lengths, np.arange(len(self.lengths))] + FORBIDDEN * ~self.edges

    def steps(self, table: np.ndarray, form: int, end: int, whole: bool) -> Steps:
        """Trace the best alignment of a form back from the place `end`, and return its steps from first to last."""
        scores = table[:, form]
        units = self.forms[form]
        said = int(self.lengths[form])
        heard = end
        steps = []
        while said or (whole and heard):
            score = scores[said, heard]
            unit = units[said - 1]
            if said and heard and score == scores[said - 1, heard - 1] + self.gain[unit, heard - 1]:
                said -= 1
                heard -= 1
                steps.append((said, heard))
            elif said and score == scores[said - 1, heard] + self.dropped[unit, 0]:
                said -= 1
                steps.append((said, MISSING))
            else:
                heard -= 1
                steps.append((MISSING, heard))
        return steps[::-1]
