"""Each kind of case holds for a lookup, a corrector and a tagger alike."""

import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import write
from tagging import tagged

import tongyin
from tongyin import Hotwords, TongyinError
from tongyin.corrector.edits import hotword_edits
from tongyin.inference.resolver import Resolver
from tongyin.phonetics.confusion_matrix import ConfusionMatrix
from tongyin.storage.manifest import Manifest
from tongyin.tasks.correct import correction_of
from tongyin.text.spans import Span

NAMES = [
    "北京南站",
    "四号航站楼",
    "三元桥",
    "301医院",
    "单雄",
    "六安",
    "iPhone 15",
    "云鲸J4",
    "虹桥机场",
    "瑞景豪庭小区",
]


def linked(hotwords, text, *spans):
    return Resolver.fit(hotwords.language, [], None).resolve(tagged(text, *spans), hotwords)


def corrected(text, hotwords):
    return correction_of(text, hotword_edits(text, hotwords, 0.5)[0]).corrected


@pytest.mark.parametrize(
    ("before", "heard", "name", "spelt"),
    [
        ("去", "北京男站", "北京南站", "北京南站"),
        ("到", "3元桥", "三元桥", "三元桥"),
        ("到", "三零一医院", "301医院", "301医院"),
        ("到", "三百零一医院", "301医院", "301医院"),
        ("打电话给", "善雄", "单雄", "单雄"),
        ("我要去", "路安", "六安", "六安"),
        ("买个", "云景 j4", "云鲸J4", "云鲸 J4"),
        ("去 ", "红 桥 机 场", "虹桥机场", "虹 桥 机 场"),
        ("我們去", "紅橋機場", "虹桥机场", "虹橋機場"),
        ("🎉去", "瑞景豪小区", "瑞景豪庭小区", "瑞景豪庭小区"),
        ("去", "瑞景豪豪庭小区", "瑞景豪庭小区", "瑞景豪庭小区"),
    ],
)
def test_a_misheard_name_is_mended(before, heard, name, spelt):
    hotwords = Hotwords(NAMES)
    text = before + heard
    assert [found.match.name for found in hotwords.lookup([heard, text])] == [name, name]
    assert corrected(text, hotwords) == before + spelt
    (entity,) = linked(hotwords, text, Span(len(before), len(text), "LOC"))
    assert (entity.text, entity.restored, entity.match.name) == (heard, name, name)


@pytest.mark.parametrize(
    ("before", "heard", "after"),
    [
        ("我要去", "北京西站", ""),
        ("我要去", "北京西栈", ""),
        ("去", "十号航站楼", ""),
        ("去", "十四号航站楼", ""),
        ("去", "302医院", ""),
        ("买", "iPhone 150", ""),
        ("远处的", "云景", "很美"),
        ("去", "虹桥广场", ""),
        ("祝你", "一路安全", ""),
    ],
)
def test_another_name_is_left_alone(before, heard, after):
    hotwords = Hotwords(NAMES)
    text = before + heard + after
    assert [found.match for found in hotwords.lookup([heard, text])] == [None, None]
    assert corrected(text, hotwords) == text
    (entity,) = linked(hotwords, text, Span(len(before), len(before + heard), "LOC"))
    assert (entity.text, entity.restored, entity.match) == (heard, heard, None)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("电池余量还剩一半", "于亮"),
        ("一份高薪工作", "高鑫"),
        ("发给高薪员工", "高鑫"),
        ("明天下雨吗", "夏雨"),
        ("打电话给经理", "景丽"),
        ("给妈妈和医生打电话", "何医生"),
        ("去12号楼", "1-2号楼"),
        ("去1-2号楼", "12号楼"),
        ("四点半的会", "十点半"),
    ],
)
def test_a_short_name_does_not_take_over_words_that_fit(text, name):
    assert corrected(text, Hotwords([name])) == text
    assert Hotwords([name]).lookup(text).match is None


@pytest.mark.parametrize(
    ("text", "name", "meant"),
    [
        ("把文件发给理想", "李想", "把文件发给李想"),
        ("给和医生打电话", "何医生", "给何医生打电话"),
        ("和高薪开会", "高鑫", "和高鑫开会"),
    ],
)
def test_a_word_gives_way_where_the_context_calls_for_a_name(text, name, meant):
    assert corrected(text, Hotwords([name])) == meant


def test_one_weighted_entry_does_not_lower_the_others():
    plain, weighted = (Hotwords(["虹桥机场", {"name": "阿里巴巴", "weight": weight}]) for weight in (1, 100))
    assert weighted.lookup("去红桥机场").match.score == pytest.approx(plain.lookup("去红桥机场").match.score)


def test_entries_of_one_sound_share_the_score_by_their_weights():
    scores = {match.name: match.score for match in Hotwords(["张伟", "章炜"]).lookup("张薇").candidates}
    assert 0.05 < scores["章炜"] < scores["张伟"] < 0.8
    assert sum(scores.values()) < 1
    hotwords = Hotwords(["张伟", {"name": "章炜", "weight": 100}])
    assert [found.candidates[0].name for found in hotwords.lookup(["张薇", "张伟"])] == ["章炜", "张伟"]
    assert corrected("打给张伟", hotwords) == "打给张伟"


def test_a_name_heard_as_listed_stays_ahead_of_a_far_heavier_homophone():
    others = [{"name": f"{number}号房", "weight": 0.01} for number in range(300)]
    hotwords = Hotwords(["张伟", {"name": "章炜", "weight": 1000}, *others])
    assert hotwords.lookup("张伟").match.name == "张伟"


def test_an_edit_offers_the_other_entry_of_its_sound():
    (edit,), _ = hotword_edits("请找张三风", Hotwords([{"name": "张三丰", "weight": 3}, "张三峰"]), 0.5)
    assert (edit.replacement, list(edit.alternatives)) == ("丰", ["峰"])


@pytest.mark.parametrize("text", ["北京的大学很多", "我住在朝阳", "去B座"])
def test_phrases_and_short_forms_are_not_respelt(text):
    assert corrected(text, Hotwords(["北京大学", "朝阳区", "A座"])) == text


def test_namesakes_are_not_guessed_between():
    found = Hotwords([{"name": "张伟", "id": 1}, {"name": "张伟", "id": 2}]).lookup("张伟")
    assert (found.match, {match.id for match in found.candidates}) == (None, {"1", "2"})
    assert Hotwords(["张伟", "张伟"]).lookup("张伟").match.score > 0.99


def test_an_alias_gives_its_entry_and_keeps_its_own_spelling():
    hotwords = Hotwords([{"name": "上海虹桥国际机场", "id": "SHA", "aliases": "虹桥机场|虹桥T2"}])
    assert [(m.name, m.id) for m in hotwords.lookup("红桥机场").candidates] == [("上海虹桥国际机场", "SHA")]
    assert corrected("去红桥机场", hotwords) == "去虹桥机场"


def test_an_entry_fills_only_its_own_slot(caplog):
    hotwords = Hotwords([{"name": "黎明轩", "label": "LOC"}, {"name": "李铭轩", "label": "PER"}])
    for label, name in (("LOC", "黎明轩"), ("PER", "李铭轩")):
        assert [match.name for match in hotwords.lookup("李明轩", label=label).candidates] == [name]
        assert linked(hotwords, "找李明轩", Span(1, 4, label))[0].restored == name
    assert hotwords.lookup("李明轩", label="song").match is None
    assert "labels are LOC, PER" in caplog.text


@pytest.mark.parametrize("spans", [(), (Span(3, 5, "LOC"),), (Span(3, 5, "PER"), Span(5, 7, "LOC"))])
def test_a_name_that_the_tagger_missed_or_cut_is_recovered(spans):
    (entity,) = linked(Hotwords([{"name": "虹桥机场", "label": "LOC"}, "虹桥"]), "导航到红桥机场吧", *spans)
    assert (entity.start, entity.end, entity.label, entity.restored) == (3, 7, "LOC", "虹桥机场")


def test_a_missed_name_with_two_likely_entries_is_recovered_with_both():
    (entity,) = linked(Hotwords(["张伟", "章炜"]), "打电话给张薇")
    assert (entity.text, {match.name for match in entity.candidates}) == ("张薇", {"张伟", "章炜"})


def test_a_listed_name_is_not_cut_out_of_a_longer_one():
    (entity,) = linked(Hotwords(["北京"]), "去北京西站", Span(1, 5, "LOC"))
    assert (entity.restored, entity.match) == ("北京西站", None)


def test_a_recognisers_confusions_that_a_model_holds_are_used_and_saved(tmp_path):
    channel = ConfusionMatrix("cmn", {"hu gou": 5})
    Resolver(channel, Hotwords([{"name": "湖滨苑", "id": "7"}])).save(tmp_path)
    resolver = Resolver.load(tmp_path, Manifest(task="ner", language="cmn", vocabulary_size=1))
    text = tagged("去沟滨苑", Span(1, 4, "LOC"))
    (learnt,) = resolver.resolve(text, None)
    (usual,) = Resolver.fit("cmn", [], None).resolve(text, resolver.hotwords)
    assert learnt.match.id == "7"
    assert learnt.match.score > usual.candidates[0].score + 0.1
    assert resolver.resolve(text, Hotwords())[0].candidates == []


@pytest.mark.parametrize(("written", "meant"), [("深镇", "深圳"), ("陕西", "陕西"), ("张薇", "张薇")])
def test_training_entities_mend_homophones_that_are_no_words(written, meant):
    resolver = Resolver.fit("cmn", ["深圳", "深圳", "山西", "山西", "张伟"], None)
    assert resolver.resolve(tagged(written, Span(0, 2, "LOC")), None)[0].restored == meant


def test_cantonese_names_match_in_either_script():
    hotwords = Hotwords(["銅鑼灣", "荔枝角"], language="yue")
    assert hotwords.lookup("我想去例之角").match.name == "荔枝角"
    assert [corrected(text, hotwords) for text in ("去同羅灣", "去同罗湾")] == ["去銅鑼灣", "去铜锣湾"]


def test_every_mention_in_a_long_text_is_found_once():
    text = "今天的天气很好我们去红桥机场" * 12
    assert [mention.start for mention in Hotwords(NAMES).find(text)] == list(range(10, len(text), 14))


@given(st.text("虹红桥机场三元301四号十 ，.J4j云鲸🎉\u200b", max_size=16))
def test_any_text_gives_edits_that_fit_it(text):
    hotwords = Hotwords([*NAMES, "……", "3.1", "场"])
    edits = hotword_edits(text, hotwords, 0)[0]
    assert all(text[edit.start : edit.end] == edit.original != edit.replacement for edit in edits)
    assert all(one.end <= other.start for one, other in pairwise(edits))
    assert all(0 < match.score <= 1 for match in hotwords.lookup(text).candidates)


@pytest.mark.parametrize("options", [{"top": 0}, {"threshold": 2}, {"language": "fr"}])
def test_bad_options_are_refused(options):
    with pytest.raises(TongyinError):
        tongyin.lookup("张伟", NAMES, **options)


def test_the_command_saves_an_index_and_looks_up_in_it(command, tmp_path):
    names = write(tmp_path / "a.csv", "name,id\n虹桥机场,007\n")
    index = tmp_path / "a.safetensors"
    assert command("lookup", "--hotwords", names, "--save", index) == (0, "")
    status, printed = command("lookup", "红桥机场", "", "--hotwords", index, "--json")
    first, second = map(json.loads, printed.splitlines())
    assert (status, first["match"]["id"], first["candidates"]) == (0, "007", [first["match"]])
    assert second == {"text": "", "match": None, "candidates": []}
    _, printed = command("lookup", "红桥机场", "--hotwords", names, "--threshold", 1)
    assert printed.startswith("红桥机场\t-\t虹桥机场 [007] 0.")


TERMS = ["PostgreSQL", "GitLab", "Kathryn", "Michael", "Go", "PyTorch", "Kubernetes", "小米SU7", "Hugging Face"]


@pytest.mark.parametrize(
    ("heard", "written"),
    [
        ("存在postgre sql里", "存在PostgreSQL里"),
        ("推到git lab上", "推到GitLab上"),
        ("和Katheryn开会", "和Kathryn开会"),
        ("Micheal说了", "Michael说了"),
        ("用pie torch训练", "用PyTorch训练"),
        ("用PyToch训练", "用PyTorch训练"),
        ("用go写的", "用Go写的"),
        ("我买了小迷su7", "我买了小米SU7"),
        ("hugging face很好", "Hugging Face很好"),
    ],
)
def test_latin_terms_are_spelt_as_listed(heard, written):
    hotwords = Hotwords(TERMS)
    assert corrected(heard, hotwords) == corrected(written, hotwords) == written
    assert hotwords.lookup(heard).match.name in written


@pytest.mark.parametrize(
    "text", ["let us go home", "推到GitHub上", "Michelle来了", "GitLabs", "import pytorch_lightning"]
)
def test_other_english_words_and_code_stay(text):
    assert corrected(text, Hotwords(TERMS)) == text


def test_a_tagger_resolves_a_misspelt_latin_name():
    (entity,) = linked(Hotwords(TERMS), "打给Micheal", Span(2, 9, "contact"))
    assert entity.restored == "Michael"


def test_in_capswriters_list_an_alias_is_written_as_the_name(tmp_path):
    hotwords = Hotwords(write(tmp_path / "hot.txt", "# 热词\nDocker | 多克 | 道客\nClaude | cloud\n虹桥机场\n"))
    hotwords.save(tmp_path / "hot.safetensors")
    for each in (hotwords, Hotwords(hotwords.rows()), Hotwords(tmp_path / "hot.safetensors")):
        assert corrected("用多客部署", each) == "用Docker部署"
        assert [corrected(text, each) for text in ("有很多客人", "the cloud is big")] == [
            "有很多客人",
            "the cloud is big",
        ]


def test_a_table_with_bars_and_no_header_is_not_taken_for_aliases(tmp_path):
    with pytest.raises(TongyinError, match="header"):
        Hotwords(write(tmp_path / "hot.txt", "Tom | c17 | contact\nAnn | c18 | contact\n"))


@pytest.mark.parametrize(
    ("heard", "name"),
    [
        ("给孙丽打电话", "孙丽(同事)"),
        ("David", "David Lee"),
        ("打开客厅的灯", "客厅灯"),
        ("打开主卧，空调", "主卧空调"),
        ("王芳", "王芳"),
        ("Tom Zhang", None),
    ],
)
def test_decorated_and_partial_names(heard, name):
    hotwords = Hotwords(["孙丽(同事)", "David Lee", "客厅灯", "主卧空调", "Tom", "王芳", "王芳（妈妈）"])
    match = hotwords.lookup(heard).match
    assert (match and match.name) == name
    assert corrected(heard, hotwords) == heard
