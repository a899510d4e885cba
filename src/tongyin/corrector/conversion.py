"""`--script`: write a corrected text in one script throughout, as further edits into the caller's text."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np

from tongyin.corrector.edits import Conversion
from tongyin.corrector.rules import Forced
from tongyin.tasks.correct import Correction, Edit, correction_of
from tongyin.text.script import in_script


def converted(correction: Correction, script: str, language: str, kept: np.ndarray) -> Correction:
    """Return the correction with further edits that put it all in one script.

    What a rule wrote stays as it is, and so do the characters of the caller's text that `kept` marks.
    """
    text = correction.text
    wanted = in_script(correction.corrected, script, language)
    edits: list[Edit] = []
    done = 0
    shift = 0  # from an offset in `text` to that in `wanted`
    for edit in [*correction.edits, Edit(len(text), len(text), "", "", 1)]:
        differing = [at for at in range(done, edit.start) if text[at] != wanted[at + shift] and not kept[at]]
        for start, end in _runs(differing):
            edits.append(Conversion(start, end, text[start:end], wanted[start + shift : end + shift], 1.0))
        replacement = wanted[edit.start + shift :][: len(edit.replacement)]
        edits.append(edit if isinstance(edit, Forced) else replace(edit, replacement=replacement))
        done = edit.end
        shift += len(edit.replacement) - len(edit.original)
    return correction_of(text, [edit for edit in edits if edit.original != edit.replacement])


def _runs(offsets: list[int]) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each run of consecutive offsets."""
    for _, run in groupby(enumerate(offsets), lambda numbered: numbered[1] - numbered[0]):
        own = [offset for _, offset in run]
        yield own[0], own[-1] + 1
