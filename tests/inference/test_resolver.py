"""The text as heard competes with everything that training remembered."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from logged import PEOPLE, PLACES
from tagging import tagged

import tongyin
from tongyin import Hotwords
from tongyin.inference.resolver import Resolver
from tongyin.storage.manifest import Manifest
from tongyin.tasks.examples import Slot
from tongyin.text.normalising import alters_number
from tongyin.text.spans import Span


def remembering(heard, meant):
    return Resolver.fit("cmn", [meant] * 9, heard_slots=[(heard, Slot("LOC", meant))] * 9)


def restored(resolver, heard, hotwords=None):
    listed = None if hotwords is None else Hotwords(hotwords)
    return resolver.resolve(tagged(heard, Span(0, len(heard), "LOC")), listed)[0].restored


@pytest.mark.parametrize(
    ("heard", "meant"),
    [("十点", "四点"), ("10点", "四点"), ("下午十点半", "下午四点半"), ("十四度", "四十度"), ("周一", "周日"),
     ("十号楼", "四号楼"), ("章伟", "张伟"), ("王方", "王芳"), ("泰康", "太康"), ("陕西", "山西"), ("客厅", "餐厅")],
)  # fmt: skip
def test_a_value_that_is_valid_as_heard_is_never_replaced(heard, meant):
    assert restored(remembering(heard, meant), heard) == heard


def test_a_habitual_mishearing_that_means_nothing_is_mended():
    assert restored(remembering("红桥鸡场", "虹桥机场"), "红桥鸡场") == "虹桥机场"


@pytest.mark.parametrize(
    ("values", "heard", "wanted"),
    [
        ("座椅 儿童锁", "做椅", "座椅"),
        ("二十三度 最低", "二十伞度", "二十三度"),
        ("买 赎回", "卖", "卖"),
        ("一挡 最低", "亿挡", "亿挡"),
        ("邵律师 张伟", "少律师", "少律师"),
    ],
)
def test_a_misheard_usual_value_is_mended_unless_it_is_a_word_a_number_or_among_names(values, heard, wanted, tmp_path):
    Resolver.fit("cmn", command_slots=[Slot("LOC", value) for value in values.split()] * 3).save(tmp_path)
    resolver = Resolver.load(tmp_path, Manifest(task="nlu", language="cmn", vocabulary_size=1))
    assert restored(resolver, heard) == wanted


@pytest.mark.parametrize("hotwords", [[], ["孙丽"]])
def test_no_training_name_is_offered_beside_a_list(hotwords):
    resolver = remembering("欧羊鲸鲸", "欧阳晶晶")
    assert restored(resolver, "欧羊鲸鲸") == "欧阳晶晶"
    assert restored(resolver, "欧羊鲸鲸", hotwords) == "欧羊鲸鲸"


def test_a_name_across_a_word_boundary_is_at_most_a_candidate():
    resolver = Resolver.fit("cmn")
    hotwords = Hotwords(["何医生"])
    (entity,) = resolver.resolve(tagged("给妈妈和医生打电话", Span(3, 6, "PER")), hotwords)
    assert (entity.match, entity.restored) == (None, "和医生")
    assert resolver.resolve(tagged("打电话给和医生", Span(4, 7, "PER")), hotwords)[0].restored == "何医生"


NUMBERS = st.one_of(
    st.integers(0, 60).map(str), st.sampled_from(["四", "十", "十四", "四十", "一", "七", "十一", "十七"])
)


@given(NUMBERS, NUMBERS, st.sampled_from(["{}点", "{}度", "{}号楼", "第{}首", "人民路{}号"]), st.booleans())
def test_a_restored_number_is_the_one_that_was_heard(heard, meant, frame, is_listed):
    heard = frame.format(heard)
    meant = frame.format(meant)
    answer = restored(remembering(heard, meant), heard, [meant] if is_listed else None)
    assert answer == heard or (answer == meant and not alters_number(heard, meant))


@pytest.fixture(scope="module")
def model(assistant):
    return tongyin.load(assistant)


@given(
    st.sampled_from(["打电话给{}", "给{}打电话", "导航到{}", "{}怎么走"]),
    st.sampled_from([*PEOPLE.values(), *PLACES.values()]),
    st.lists(st.sampled_from(["孙丽", "张薇", "浦东机场"]), unique=True),
)
def test_an_answer_holds_no_name_from_outside_its_own_text_and_list(model, frame, heard, hotwords):
    for entity in model.predict(frame.format(heard), hotwords=hotwords)[0].entities:
        assert {entity.restored, *(each.name for each in entity.candidates)} <= {entity.text, *hotwords}


@pytest.mark.parametrize(
    ("key", "best", "others"), [("score", 0.95, 0.02), ("score", 0.9, 0.0), ("confidence", 0.95, 0.02),
                                ("confidence", 228.4, 224.1), ("score", -0.05, -3.9)]
)  # fmt: skip
def test_the_best_hypothesis_stays_on_top_however_it_is_scored(model, key, best, others):
    rivals = [{"text": text, key: others} for text in ("导航到虹桥机场", "我要去虹桥机场", "虹桥机场怎么走")]
    request = {"text": "有没有大风", "hypotheses": [{"text": "有没有大风", key: best}, *rivals]}
    assert model.predict([request])[0].label == "weather"
