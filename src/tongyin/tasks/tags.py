"""From spans to a tag for each token, and back."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from tongyin.text.spans import OUTSIDE, Span, Tokens, spans_from_tags, tags_from_spans

SCHEME = "BIOES"


def tag_names(labels: Sequence[str]) -> tuple[str, ...]:
    return (OUTSIDE, *(f"{prefix}-{label}" for label in labels for prefix in "BIES"))


def tag_indices(spans: Sequence[Span], tokens: Tokens, tags: Sequence[str]) -> np.ndarray:
    over_tokens, taken = [], 0
    for start, end, label in spans:
        first = max(int(np.searchsorted(tokens.ends, start, side="right")), taken)
        last = int(np.searchsorted(tokens.starts, end))
        if first < last:
            over_tokens.append(Span(first, last, label))
            taken = last
    return np.array([tags.index(tag) for tag in tags_from_spans(over_tokens, len(tokens.ids), SCHEME)], dtype=np.int64)


def best_spans(scores: np.ndarray, tokens: Tokens, tags: tuple[str, ...]) -> Iterator[tuple[Span, float]]:
    """The likeliest entities under the tags' log probabilities, each with the mean probability of its tags."""
    path, taken = best_valid_path(scores, tags), 0
    for first, last, label in spans_from_tags([tags[index] for index in path], SCHEME):
        # The tokens of one number share its offsets, so two entities could both claim it.
        start, end = max(int(tokens.starts[first]), taken), int(tokens.ends[last - 1])
        if start < end:
            yield Span(start, end, label), float(np.exp(scores[np.arange(first, last), path[first:last]]).mean())
            taken = end


@cache
def _transitions(outputs: tuple[str, ...]) -> np.ndarray:
    def allowed(before: str, after: str) -> bool:
        return after[0] in "IE" and after[2:] == before[2:] if before[0] in "BI" else after[0] in "OBS"

    return np.array([[0.0 if allowed(before, after) else -np.inf for after in outputs] for before in outputs])


def best_valid_path(scores: np.ndarray, outputs: tuple[str, ...]) -> list[int]:
    """Viterbi over well-formed tag sequences. Output 0, outside, stands before and after the text."""
    transitions = _transitions(outputs)
    arriving = transitions[0]
    came_from = []
    for row in scores:
        options = (arriving + row)[:, None] + transitions
        came_from.append(options.argmax(axis=0))
        arriving = options.max(axis=0)
    path = [0]
    for step in reversed(came_from):
        path.append(int(step[path[-1]]))
    return path[:0:-1]


def cuts_a_token(span: Span, tokens: Tokens) -> bool:
    return any(((tokens.starts < edge) & (edge < tokens.ends)).any() for edge in (span.start, span.end))
