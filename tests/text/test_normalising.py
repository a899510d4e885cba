import pytest
from hypothesis import given
from hypothesis import strategies as st

from tongyin.text.normalising import SPOKEN, Normaliser


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("導航到 虹橋機場。", "导航到虹桥机场"),
        ("去 3 号门，谢谢！", "去三号门谢谢"),
        ("定15分钟", "定十五分钟"),
        ("下午2点25分", "下午两点二十五分"),
        ("第2个，2号线", "第二个二号线"),
        ("2024年", "二〇二四年"),
        ("105路", "一百零五路"),
        ("200米", "二百米"),
        ("音量50%", "音量百分之五十"),
        ("调到98.6", "调到九十八点六"),
        ("拨打13800", "拨打一万三千八百"),
        ("拨打１３８００１", "拨打一三八零零一"),
        ("G101次", "G一零一次"),
    ],
)
def test_a_recognisers_habits_are_undone(written, said):
    assert SPOKEN(written).text == SPOKEN(said).text


def test_latin_words_stay_apart():
    assert SPOKEN("放 let it, go 吧").text == "放let it go吧"


@given(st.text("导航機場 ，。.%0123５a两二\n🎉", max_size=20))
def test_every_character_knows_where_it_came_from(text):
    read, starts, ends = SPOKEN(text)
    assert len(read) == len(starts) == len(ends)
    assert list(starts) == sorted(starts)
    assert all(0 <= start < end <= len(text) for start, end in zip(starts, ends, strict=True))
    assert [text[start] for c, start in zip(read, starts, strict=True) if c in "导航a🎉"] == [
        c for c in text if c in "导航a🎉"
    ]


def test_punctuated_text_keeps_its_punctuation_unless_it_is_a_log():
    texts = ["北京、上海和广州", "他说，不去了"]
    assert Normaliser.fit(texts, are_logs=False)("廣州、深圳3日").text == "广州、深圳3日"
    assert Normaliser.fit(texts, are_logs=True)("廣州、深圳3日").text == "广州深圳三日"
    assert Normaliser.fit(["聽日返學", "幾點開門"], are_logs=False)("几点开门？").text == "幾點開門"
