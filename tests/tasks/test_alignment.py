import pytest

from tongyin.tasks.alignment import as_text, with_placed_slots
from tongyin.tasks.examples import Example, Slot
from tongyin.text.spans import Span


def placed(text, *values, transcript=None, language="cmn"):
    slots = tuple(Slot(f"slot{at}", value) for at, value in enumerate(values))
    example = with_placed_slots(Example(text, slots=slots, transcript=transcript, has_offsets=False), language)
    return [text[start:end] for start, end, _ in sorted(example.spans, key=lambda span: span.label)], example


@pytest.mark.parametrize(
    ("text", "values", "spans"),
    [
        ("导航到红桥机场", ["虹桥机场"], ["红桥机场"]),
        ("去 红 桥 機 場。", ["虹桥机场"], ["红 桥 機 場"]),
        ("到3元桥吧", ["三元桥"], ["3元桥"]),
        ("我要去虹机场了", ["虹桥机场"], ["虹机场"]),
        ("我要去虹桥的机场", ["虹桥机场"], ["虹桥的机场"]),
        ("从北京南站到北京", ["北京", "北京南站"], ["北京", "北京南站"]),
        ("打开wifi", ["WiFi"], ["wifi"]),
    ],
)
def test_values_are_placed_by_sound(text, values, spans):
    found, example = placed(text, *values)
    assert found == spans
    assert not example.is_partly_tagged


def test_cantonese_sounds():
    assert placed("我想去望角行街", "旺角", language="yue")[0] == ["望角"]


def test_a_value_that_is_not_there_is_not_placed_and_leaves_the_text_open():
    found, example = placed("今天天气很好", "虹桥机场")
    assert (found, example.is_partly_tagged) == ([], True)


def test_a_transcript_places_what_sound_alone_cannot():
    assert placed("带我去三个村吧", "森林豪庭")[0] == []
    assert placed("带我去生你好停吧", "森林豪庭", transcript="带我去森林豪庭吧")[0] == ["生你好停"]
    found, dropped = placed("导航到", "虹桥机场", transcript="导航到虹桥机场")
    assert (found, dropped.is_partly_tagged) == ([], False)


def test_offsets_move_into_the_transcript_and_give_the_value_meant():
    heard = Example("去红桥机场", spans=(Span(1, 5, "to"),), transcript="我要去虹桥机场")
    heard = with_placed_slots(heard, "cmn")
    assert heard.values == (Slot("to", "虹桥机场"),)
    assert as_text(heard, heard.transcript, "cmn").spans == (Span(3, 7, "to"),)
