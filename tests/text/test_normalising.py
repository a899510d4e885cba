import pytest
from hypothesis import given
from hypothesis import strategies as st

from tongyin.text.normalising import SPOKEN, Normaliser, comparable, numbers_in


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
        ("下午2:15", "下午两点十五分"),
        ("０８：００", "八点"),
        ("3:05分", "三点零五分"),
        ("1,200元", "一千二百元"),
        ("3 万 5 千", "三万五千"),
        ("周一，3点", "周一三点"),
    ],
)
def test_a_recognisers_habits_are_undone(written, said):
    assert SPOKEN(written).text == SPOKEN(said).text


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("2:15", "25"),
        ("3:10", "30"),
        ("1,200元", "一两百元"),
        ("20，5", "25"),
        ("二十、五", "二十五"),
        ("20 5", "25"),
        ("20%5", "25%"),
        ("调到.5", "调到5"),
        ("10~5", "10、5"),
        ("1-2号楼", "12号楼"),
    ],
)
def test_different_numbers_stay_different(one, other):
    assert comparable(one) != comparable(other)


@given(st.data())
def test_two_lists_of_numbers_never_normalise_alike(data):
    # Few digits, and pieces that join up, so that two different texts come near each other.
    numbers = st.lists(
        st.sampled_from([1, 2, 5, 10, 12, 15, 20, 25, 100, 125, 200, 1200, 125125]), min_size=1, max_size=3
    )
    separators = st.sampled_from([":", "：", "，", "、", ", ", " ", "~", ".", "-", "/", "。", ";"])
    one = data.draw(numbers)
    other = data.draw(numbers)
    texts = [f"要{data.draw(separators).join(map(str, each))}个" for each in (one, other)]
    assert one == other or comparable(texts[0]) != comparable(texts[1])


@given(st.integers(0, 99_999))
def test_a_number_is_the_same_in_digits_and_as_it_is_said(number):
    assert numbers_in(SPOKEN(f"{number:,}元").text) == numbers_in(f"{number:,}元") == [str(number)]


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("三零一医院，幺二零", ["301", "120"]),
        ("4:30或四点半或8:00", ["4.30", "4.30", "8"]),
        ("一百二和3萬和一亿两千万", ["120", "30000", "120000000"]),
        ("二十六度半，26.5", ["26.5", "26.5"]),
        ("1-2号楼", ["1", "2"]),
        ("万达和百度", []),
    ],
)
def test_the_numbers_of_a_text(text, numbers):
    assert numbers_in(text) == numbers


def test_latin_words_stay_apart():
    assert SPOKEN("放 let it, go 吧").text == "放let it go吧"


@given(st.text("导航機場 ，。.,:%0123５a两二\n🎉", max_size=20))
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
