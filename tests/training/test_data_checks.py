from pathlib import Path

import pytest
from samples import INTENTS, write_intents

import tongyin
from tongyin.nn.tokens import Tokenizer
from tongyin.tasks.datasets import TASKS, Dataset
from tongyin.tasks.examples import Example
from tongyin.training.data_checks import warn_of_data_problems


def examples(rows):
    return [Example(text, label=label, line=line) for line, (text, label) in enumerate(rows, 2)]


@pytest.fixture
def warnings_for(vocabulary, caplog):
    def warn(rows, dev=(), language="cmn"):
        data = Dataset(Path("a.csv"), TASKS["classify"], examples(rows))
        warn_of_data_problems(data, examples(dev), Tokenizer(vocabulary), language)
        return caplog.text

    return warn


def test_good_data_gets_no_warning(warnings_for):
    assert not warnings_for(INTENTS, dev=[("后天下雪吗", "weather")])


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ([("天气怎么样", "music")], "another answer, such as lines 2 and 62"),
        ([("去北京", "map")] * 2, "'map' (2)"),
        ([("曱甴曱甴", "music")] * 5, "cannot read 5% of the text, such as 曱 甴"),
        ([("佢哋唔喺度", "music")] * 5, "--language yue"),
        ([("play some music for me", "music")] * 80, "not Chinese"),
        ([("音楽をかけてください", "music")] * 20, "not Chinese"),
    ],
)
def test_each_spoiler_is_named(warnings_for, more, message):
    assert message in warnings_for(INTENTS + more)


def test_rows_shared_with_dev_data(warnings_for):
    assert "1 of the 2 dev rows" in warnings_for(INTENTS, dev=[("后天下雪吗", "weather"), INTENTS[0]])


def test_mandarin_trained_as_cantonese(warnings_for):
    assert "looks like Mandarin" in warnings_for(INTENTS * 6, language="yue")


def test_train_warns_before_it_trains(train_tiny, intents, caplog):
    train_tiny(intents, dev=intents, plain=True, epochs=1)
    assert "60 of the 60 dev rows" in caplog.text


def test_swapped_columns_are_refused(tmp_path):
    swapped = write_intents(tmp_path / "a.csv", [(label, text) for text, label in INTENTS])
    with pytest.raises(tongyin.TongyinError, match=r"a label of its own.*--columns"):
        tongyin.train(swapped, tmp_path / "out", base=tmp_path / "none")
