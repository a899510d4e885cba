import pickle

import numpy as np
import pytest

import tongyin
from tongyin.corrector.edits import Draft
from tongyin.corrector.grammar import particle_fits, pronoun_fits
from tongyin.corrector.loading import corrector_parts
from tongyin.corrector.passages import passages_of
from tongyin.corrector.ranking import Reading
from tongyin.corrector.stand_ins import stand_in_edits
from tongyin.inference.loading import open_corrector
from tongyin.tasks.correct import Edit, correction_of
from tongyin.tasks.examples import Example
from tongyin.text.script import traditional_places


@pytest.fixture(scope="module")
def model(corrector):
    return tongyin.load(corrector)


@pytest.fixture(scope="module")
def untrained(base):
    return corrector_parts(base)[1]


def proposed(corrector, text, kind):
    (passages,) = corrector.passages([text])
    candidates = Reading(list(passages), corrector.generator, corrector.config.weights).candidates()
    return {(each.start, each.written, each.meant) for each in candidates if each.kind == kind}


def test_a_repeated_word_and_a_swap_are_candidates(untrained):
    assert (4, "下午", "") in proposed(untrained, "明天下午下午开会", "extra")
    assert (4, "论讨", "讨论") in proposed(untrained, "明天开会论讨", "swapped")


@pytest.mark.parametrize("pause", ["\n", " ", "，"])
def test_a_word_that_is_said_again_after_a_pause_is_no_repeat(untrained, pause):
    assert "下午" not in {written for _, written, _ in proposed(untrained, f"明天下午{pause}下午开会", "extra")}


@pytest.mark.parametrize("text", ["我们明天讨论讨论", "很好很好的天气", "明天，好的好的"])
def test_a_word_that_is_doubled_on_purpose_is_no_repeat(untrained, text):
    assert {len(written) for _, written, _ in proposed(untrained, text, "extra")} <= {1}


def test_a_part_of_a_repeated_word_is_never_extra(untrained):
    assert {start for start, _, _ in proposed(untrained, "我们讨论讨论天气", "extra")} == {0, 1, 6, 7}


def test_a_character_may_be_missing_before_punctuation_but_not_at_a_line_break(untrained):
    assert {start for start, _, _ in proposed(untrained, "开会讨。", "missing")} == {1, 2, 3}
    assert {start for start, _, _ in proposed(untrained, "开会\n讨论", "missing")} == {1, 3}


def test_spaced_text_is_corrected_and_keeps_its_spaces(model):
    assert model.restore(["今 天 天 汽 很 好", "我 去 图 馆"]) == ["今 天 天 气 很 好", "我 去 图书 馆"]


def test_keeping_the_length_leaves_missing_and_extra_characters(corrector):
    results = tongyin.correct(["我去图馆", "今天天气很很好", "开会讨伦"], model=corrector, keep_length=True)
    assert [result.corrected for result in results] == ["我去图馆", "今天天气很很好", "开会讨论"]


def test_alternatives_share_what_the_edit_leaves(base):
    edits = tongyin.Model(*open_corrector(base, threshold=0)).predict("今天天汽很好")[0].edits
    assert any(edit.alternatives for edit in edits)
    for edit in edits:
        assert edit.replacement not in edit.alternatives
        assert edit.score + sum(edit.alternatives.values()) <= 1 + 1e-9


def test_each_text_may_bring_its_own_hot_words(corrector):
    model = tongyin.Model(*open_corrector(corrector, hotwords=["张三丰"], keep=["请找"]))
    own = Example("请找章三风", hotwords=tongyin.Hotwords(["张三峰"]))
    assert [result.corrected for result in model.predict([own, "请找章三风"])] == ["请找张三峰", "请找张三丰"]


def test_later_edits_point_into_the_original_text():
    draft = Draft("找三丰丰开会讨伦")
    draft.apply([Edit(1, 1, "", "张张", 1), Edit(3, 4, "丰", "", 1)])
    assert (draft.text, np.flatnonzero(draft.protected).tolist()) == ("找张张三丰开会讨伦", [1, 2])
    draft.apply([Edit(0, 1, "找", "请", 1), Edit(5, 6, "开", "来", 1), Edit(8, 9, "伦", "论", 1)])
    assert draft.correction(0).corrected == "请张张三丰来会讨论"


@pytest.mark.parametrize(
    ("text", "scripts"),
    [
        ("這個問題我们明天再讨伦", "TTTTTSSSSSS"),
        ("开会之后開會討伦", "SSSTTTTT"),
        ("台灣后里", "TTTT"),
        ("乾隆年间", "SSSS"),
    ],
)
def test_each_place_takes_the_script_of_its_neighbours(text, scripts):
    assert "".join("T" if place else "S" for place in traditional_places(text)) == scripts


def test_both_scripts_in_one_text(model):
    assert model.restore("明天下午開會討論。明天下午開會討論。开会讨伦") == [
        "明天下午開會討論。明天下午開會討論。开会讨论"
    ]


def test_a_long_text_without_punctuation_is_cut_between_lines(untrained):
    text = "明天下午开会\n" * 5
    passages = passages_of(text, untrained.model.tokenizer, 16, np.zeros(len(text), dtype=bool))
    assert [len(passage) for passage in passages] == [12, 12, 6]


@pytest.mark.parametrize(
    ("text", "at", "fitting"),
    [
        ("他跑的很快", 2, "得"),
        ("她认真的看书", 3, "地"),
        ("美丽地花园", 2, "的"),
        ("我们对数据做了仔细地分析。", 9, "的"),
        ("我们对数据做了仔细的分析。", 9, ""),
        ("我们仔细地分析了数据", 4, ""),
        ("我的书", 1, ""),
        ("买的很多东西", 1, ""),
    ],
)
def test_the_grammar_of_the_three_particles(text, at, fitting):
    assert "".join(particle for particle in "的地得" if particle_fits(text, at, particle)) == fitting


@pytest.mark.parametrize(
    ("text", "corrected"),
    [
        ("食左飯未", "食咗飯未"), ("我 地 走 啦", "我 哋 走 啦"),
        ("好食既野", "好食嘅嘢"), ("距地去左邊度", "佢哋去咗邊度"),
        *((text, text) for text in ["左手邊", "我地鐵站等你", "既然", "街口轉左", "呢度既平又靚", "睇野生動物"]),
    ],
)  # fmt: skip
def test_cantonese_stand_ins(text, corrected):
    assert (
        correction_of(text, [edit for edit in stand_in_edits(text, "yue") if edit.score > 0.75]).corrected == corrected
    )


def test_stand_ins_are_mended_in_cantonese_only_and_not_in_kept_terms(base):
    def corrected(**options):
        return tongyin.correct("我地食左飯", model=base, threshold=0.9, **options)[0].corrected

    assert (corrected(language="yue", keep=["我地"]), corrected()) == ("我地食咗飯", "我地食左飯")


def test_a_corrector_can_be_pickled(model):
    assert pickle.loads(pickle.dumps(model)).restore("开会讨伦") == ["开会讨论"]


def test_groups_that_are_corrected_side_by_side_keep_their_order(model, monkeypatch):
    monkeypatch.setattr("tongyin.corrector.corrector.TOKENS_AT_ONCE", 1)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert model.restore(["开会讨伦", "我去图馆", "今天天汽很好"]) == ["开会讨论", "我去图书馆", "今天天气很好"]


@pytest.mark.parametrize(
    ("text", "meant", "fits"),
    [
        ("她是第一个站出来反对国王的人。", "他", False),
        ("他是第一个来的。", "她", False),
        ("我妈妈很忙，他没有来。", "她", True),
        ("我妈妈和爸爸很忙，他没有来。", "她", False),
    ],
)
def test_a_pronoun_fits_only_the_person_who_was_named(text, meant, fits):
    assert pronoun_fits(text, text.index("他" if meant == "她" else "她"), meant) == fits


def test_an_accepted_second_spelling_is_not_respelt(untrained):
    assert "他" not in {meant for _, _, meant in proposed(untrained, "还有其它的", "wrong")}
    assert "他" in {meant for _, _, meant in proposed(untrained, "还有它的", "wrong")}


def test_a_hot_word_is_not_written_beside_a_word_that_rules_it_out(base):
    hotwords = [{"name": "虹桥机场", "unless_near": "Poem|小说"}]
    texts = ["我在红桥机场", "小说里的红桥机场", "poem 红桥机场"]
    results = tongyin.correct(texts, model=base, hotwords=hotwords, threshold=0.5)
    assert ["虹桥" in result.corrected for result in results] == [True, False, False]


@pytest.mark.parametrize("address", ["https://x.cn/{}", "www.x.cn/?q={}", "/home/me/{}.txt"])
def test_an_address_is_left_alone(model, address):
    (result,) = model.predict(f"{address.format('红桥机场')} 我在红桥机场", hotwords=["虹桥机场"])
    assert result.corrected.startswith(address.format("红桥机场"))
    assert result.corrected.endswith("虹桥机场")


def test_one_loaded_network_serves_every_call(base):
    calls = [{}, {"source": "speech"}, {"language": "yue"}, {"threshold": 0.9}]
    assert len({id(corrector_parts(name, **options)[1].model) for options in calls for name in (base, str(base))}) == 1
