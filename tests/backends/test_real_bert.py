"""Run with TONGYIN_TEST_REAL_BERT=1. It downloads bert-base-chinese, which is 400 MB."""

import os

import pytest
from transformers import pipeline

import tongyin
from tongyin.storage.folders import find_model

pytestmark = pytest.mark.skipif(not os.environ.get("TONGYIN_TEST_REAL_BERT"), reason="set TONGYIN_TEST_REAL_BERT=1")


def test_masks_are_filled_as_transformers_fills_them():
    folder, text = find_model("bert-base-chinese"), "中国的首都是[MASK]京。"
    ((ours,),) = tongyin.fill(folder, text)
    theirs = {each["token_str"]: each["score"] for each in pipeline("fill-mask", str(folder))(text)}
    assert ours == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize("backend", ["onnx", "torch"])
def test_an_error_is_corrected_and_right_text_is_kept(backend):
    right = "她说“再等等……”——然后走了"
    results = tongyin.correct(["今天天汽很好", right], backend=backend)
    assert [result.corrected for result in results] == ["今天天气很好", right]
