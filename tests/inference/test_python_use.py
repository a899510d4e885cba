"""Models in a notebook: data frames, pickles and other processes."""

import multiprocessing
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from samples import INTENTS, weights

import tongyin

TEXTS = ["明天会下鱼吗", "播放音乐"]


def test_any_sequence_of_texts_and_any_table_with_a_text_column(int8_classifier):
    model = tongyin.load(int8_classifier)
    columns = {"id": [1, 2], "Text": TEXTS}
    expected = model.predict(TEXTS)
    for texts in (
        pd.Series(TEXTS, [7, 3]),
        np.array(TEXTS),
        iter(TEXTS),
        pa.array(TEXTS),
        pd.DataFrame(columns),
        pa.table(columns),
    ):
        assert model.predict(texts) == expected
    assert list(expected.to_pandas()["label"]) == ["weather", "music"]
    with pytest.raises(tongyin.TongyinError, match="no text column"):
        model.predict(pd.DataFrame({"a": TEXTS, "b": TEXTS}))
    with pytest.raises(tongyin.TongyinError, match="index 1"):
        model.predict(pd.Series(["你好", None]))


def test_a_table_trains_to_the_same_weights_as_its_file(train_tiny, intents):
    frame = pd.DataFrame(INTENTS, columns=["text", "label"])
    ours, theirs = (weights(train_tiny(data, epochs=1, plain=True)) for data in (frame, intents))
    assert all(ours[name].equal(theirs[name]) for name in theirs)


@pytest.mark.parametrize("kind", ["classifier", "assistant", "corrector", "int8_classifier"])
def test_a_model_pickles(kind, request):
    model = tongyin.load(request.getfixturevalue(kind))
    expected = model.predict(TEXTS)
    assert pickle.loads(pickle.dumps(model)).predict(TEXTS) == expected


def test_a_model_answers_in_another_process(int8_classifier):
    model = tongyin.load(int8_classifier)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(model.predict, [TEXTS]) == model.predict(TEXTS)
