"""The user's forced replacements, which are made before anything else reads the text."""

from collections.abc import Iterable, Mapping

from tongyin.tasks.correct import Edit
from tongyin.text.addresses import ADDRESS
from tongyin.text.terms import GAP, Terms


class Forced(Edit):
    """An edit that a rule made."""


class Rules:
    """A longer term wins over a shorter one, so a kept term that holds more than a rule's is an exception to it."""

    def __init__(self, replacements: Mapping[str, str]) -> None:
        self._replacements = {GAP.sub("", wrong): right for wrong, right in replacements.items()}
        self._wrong = Terms(self._replacements)

    def edits(self, text: str, kept: Iterable[tuple[int, int]]) -> list[Edit]:
        """`kept` are the spans of the kept terms. No rule reaches into a web address."""
        if not self._replacements:
            return []
        addresses = {at for found in ADDRESS.finditer(text) for at in range(*found.span())}
        within = bytearray(len(text) + 1)  # whether each offset lies between two characters of a kept term
        for start, end in kept:
            within[start + 1 : end] = b"\1" * (end - start - 1)
        edits: list[Edit] = []
        for start, end in self._wrong.find(text):
            is_exception = within[start] or within[end] or not addresses.isdisjoint(range(start, end))
            if not is_exception and not (edits and start < edits[-1].end):
                written = text[start:end]
                right = self._replacements[GAP.sub("", written)]
                edits.append(Forced(start, end, written, _spaced_like(written, right), 1.0))
        return edits


def _spaced_like(written: str, right: str) -> str:
    if len(GAP.sub("", written)) != len(right):
        return right
    for gap in GAP.finditer(written):
        right = right[: gap.start()] + gap[0] + right[gap.start() :]
    return right
