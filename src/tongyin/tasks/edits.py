"""The changes between two spellings of a text. A change is a span whose label is what should stand there."""

from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from tongyin.text.spans import Span


def with_changes(text: str, changes: Sequence[Span]) -> str:
    pieces, done = [], 0
    for start, end, replacement in changes:
        pieces += [text[done:start], replacement]
        done = end
    return "".join([*pieces, text[done:]])


def kind_of(change: Span) -> str:
    return "extra" if not change.label else "missing" if change.start == change.end else "wrong"


def differences(source: str, target: str) -> list[Span]:
    """What turns `source` into `target`, a character at a time. Each span's label is what should stand there."""
    if len(source) == len(target):
        in_place = [Span(at, at + 1, right) for at, right in enumerate(target) if right != source[at]]
        if len(in_place) <= Levenshtein.distance(source, target):
            return in_place
    return [
        Span(op.src_pos, op.src_pos + (op.tag != "insert"), "" if op.tag == "delete" else target[op.dest_pos])
        for op in Levenshtein.editops(source, target)
    ]
