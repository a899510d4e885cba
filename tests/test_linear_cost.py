"""Four times the input costs about four times the work. Steps are counted, so a busy machine changes nothing."""

import sys

import pytest
from document_samples import corrector_with
from hypothesis import given, settings
from hypothesis import strategies as st

from tongyin import Hotwords
from tongyin.tasks.datasets import read_dataset
from tongyin.text.normalising import comparable

NAMES = Hotwords(["301医院", "1-2号楼", "张伟", "虹桥机场"])
RULES = corrector_with(lambda _: (), ["帐号中心"], {"帐号": "账号", "3": "三"})


def steps(work, text):
    count = 0

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        work(text)
    finally:
        sys.settrace(before)
    return count


def apply_rules(text):
    return RULES.predict(text)


def place_slots(text):
    slots = [{"label": "place", "value": "虹桥机场"}] * (len(text) // 50)
    heard = "".join(f"{text[at : at + 50]}红桥机场" for at in range(0, len(text), 50))
    return read_dataset([{"text": heard, "label": "go", "slots": slots}])


@pytest.mark.parametrize("work", [NAMES.lookup, NAMES.find, apply_rules, comparable, place_slots])
@settings(max_examples=6)
@given(
    st.lists(st.sampled_from(["3", "01", "1-", "2:", "十", "章伟", "帐号", "帐号中心", " "]), min_size=1, max_size=3)
)
def test_work_is_linear_on_repetitive_input(work, pieces):
    text = "".join(pieces) * 1200
    work(text[:50])  # tables are built on first use
    assert steps(work, text[:1200]) <= 6 * steps(work, text[:300])
