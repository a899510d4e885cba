from random import Random

from hypothesis import given
from hypothesis import strategies as st

from tongyin.phonetics.error_counts import ErrorCounts
from tongyin.text.spans import Span

PAIRS = [
    ("选一个", "选第一个"),
    ("去红桥", "去虹桥"),
    ("嗯你好啊", "你好啊"),
    ("全然不同的话", "导航到虹桥机场去"),
] * 20
ERRORS = ErrorCounts(PAIRS)


def test_swapped_dropped_and_added_words_are_learnt():
    random = Random(0)
    written = {ERRORS.apply("第二个虹口", 0.3, random).text for _ in range(200)}
    assert written == {
        start + rank + place for start in ("", "嗯") for rank in ("第二个", "二个") for place in ("虹口", "红口")
    }
    assert ERRORS.confusions().weights == {"虹": {"红": 20}}


@given(st.integers(0, 1000), st.integers(0, 3), st.integers(1, 2))
def test_spans_follow_their_text(seed, start, length):
    text = "第虹第虹桥"
    noisy = ERRORS.apply(text, 0.5, Random(seed), [Span(start, start + length, "x")])
    ((first, last, _),) = noisy.spans
    covered = noisy.text[first:last]
    original = text[start : start + length]
    assert covered
    assert covered.replace("红", "虹").replace("第", "") == original.replace("第", "")
