import json
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import INTENTS, TAGGED, write

import tongyin
from tongyin.phonetics.confusions import read_confusions
from tongyin.phonetics.languages import get_language
from tongyin.phonetics.noise import ERROR_SHARES, Noise
from tongyin.tasks.datasets import read_dataset
from tongyin.text.script import is_traditional
from tongyin.text.spans import Span

ALL_KINDS = Noise(errors=list(ERROR_SHARES))


def test_homophones_sound_alike_at_the_asked_rate():
    text = "今天天气预报说是有雨" * 300
    sounds = get_language("cmn")
    noisy = Noise().apply(text, 0.2, Random(0))
    changed = [(right, wrong) for right, wrong in zip(text, noisy.text, strict=True) if right != wrong]
    assert len(changed) == noisy.errors == pytest.approx(0.2 * len(text), rel=0.1)
    assert all(sounds.everyday_readings(a).keys() & sounds.everyday_readings(b).keys() for a, b in changed)


def test_other_text_is_left_alone_and_the_script_is_kept():
    assert ALL_KINDS.apply("USB 3.0，🎉！", 1, Random(0)).text == "USB 3.0，🎉！"
    assert is_traditional(Noise().apply("這個問題還沒有發現" * 20, 1, Random(0)).text)


@settings(max_examples=200)
@given(st.integers(), st.floats(0, 1))
def test_entities_stay_apart_and_in_place(seed, rate):
    spans = [Span(1, 3, "LOC"), Span(3, 5, "LOC")]
    noisy = ALL_KINDS.apply("(广州深圳)好", rate, Random(seed), spans)
    first, second = noisy.spans
    assert 1 == first.start < first.end <= second.start < second.end <= noisy.text.index(")")
    assert second.start - first.end <= 1
    assert noisy.text.index(")") - second.end <= 1


def test_a_noisy_file_is_seeded_and_keeps_its_labels(intents, tmp_path):
    outputs = [tmp_path / f"{name}.csv" for name in "abc"]
    for out, seed in zip(outputs, (1, 1, 2), strict=True):
        assert 0.2 < tongyin.noise(intents, out, rate=0.3, seed=seed) < 0.4
    assert outputs[0].read_bytes() == outputs[1].read_bytes() != outputs[2].read_bytes()
    assert [example.label for example in read_dataset(outputs[0]).examples] == [label for _, label in INTENTS]


def test_other_columns_are_kept(tmp_path):
    source = write(tmp_path / "a.jsonl", '{"id": 7, "sentence1": "是是", "sentence2": "在在", "note": "是"}\n')
    tongyin.noise(source, tmp_path / "b.jsonl", rate=1, confusions=write(tmp_path / "list", "是 市\n在 再\n"))
    assert json.loads((tmp_path / "b.jsonl").read_text()) == {
        "id": 7,
        "sentence1": "市市",
        "sentence2": "再再",
        "note": "是",
    }


def test_tagged_files_stay_readable(tagged, tmp_path):
    tongyin.noise(tagged, tmp_path / "noisy.csv", rate=0.5, errors="drop,insert")
    assert [len(e.spans) for e in read_dataset(tmp_path / "noisy.csv").examples] == [len(spans) for _, spans in TAGGED]
    conll = write(tmp_path / "a.conll", "广 B-LOC\n州 I-LOC\n深 B-LOC\n圳 I-LOC\n")
    tongyin.noise(conll, tmp_path / "b.conll", rate=1)
    assert (tmp_path / "b.conll").read_text().split()[1::2] == ["B-LOC", "I-LOC"] * 2


def test_the_input_is_never_overwritten(intents):
    with pytest.raises(tongyin.TongyinError, match="also an input"):
        tongyin.noise(intents, intents)


def test_confusions_are_mined_and_read_back(tmp_path):
    pairs = "source,target\n在见了朋友,再见了，朋友\n明天在说,明天再說\n"
    pairs += "我去图馆,我去图书馆\n完全不同的话,今天天气很好\n公式很大,攻势很大\n"
    mined = tongyin.confusions(write(tmp_path / "pairs.csv", pairs), tmp_path / "list.tsv")
    assert mined == {"再": {"在": 2}, "攻势": {"公式": 1}, "攻": {"公": 1}, "势": {"式": 1}}
    assert read_confusions(tmp_path / "list.tsv").weights == mined


@pytest.mark.parametrize("row", ["再", "再 在 -1", "再见 在", "再 zai"])
def test_a_bad_confusion_is_refused_with_its_line(tmp_path, row):
    with pytest.raises(tongyin.TongyinError, match=r"list\.txt, line 2"):
        read_confusions(write(tmp_path / "list.txt", f"是 市 3\n{row}\n"))


@pytest.mark.parametrize(
    "content",
    [
        "再 在 12\n是 事市",
        "Weight;Wrong;Right\n12;在;再\n;事市;是",
        ',right,wrong,count,note\n0,再,在,12,"常见, 口语"\n1,是,事市,,',
        "wrong,right,weight\n在,再,12\n事市,是,1\nTotal,,13",
        "right,wrong,freq\n再,在,12\n是,事市,",
        "id,right,wrong,freq\n0,再,在,12\n1,是,事市,",
        "wrong,meant,n\n在,再,12\n事市,是,",
        "错误：正确\n在：再：12\n事市：是",
        "错误  正确  次数\n在  再  12\n事市  是",
    ],
)
def test_a_header_says_which_column_of_confusions_is_which(tmp_path, content):
    assert read_confusions(write(tmp_path / "list.csv", content)).weights == {
        "再": {"在": 12},
        "是": {"事": 1, "市": 1},
    }


@pytest.mark.parametrize(
    "header",
    ["hypothesis,reference", "错别字,正确字", "ASR,Transcript", "# wrong,right", "Errors in March\n\n識別結果,正確",
     "错字,应为", "听成,正确"],
)  # fmt: skip
def test_a_list_with_the_wrong_side_first_is_read_the_right_way_round(tmp_path, header):
    path = write(tmp_path / "list.csv", f"{header}\n在,再\n权力,权利\n")
    assert read_confusions(path).weights == {"再": {"在": 1}, "权利": {"权力": 1}}


@pytest.mark.parametrize("header", ["before,after", "原词,替换", "输入,输出", "左边,右边,次数", "识别,人工标注"])
def test_an_unknown_header_of_confusions_is_refused(tmp_path, header):
    with pytest.raises(tongyin.TongyinError, match=r"line 1: .* right,wrong"):
        read_confusions(write(tmp_path / "list.csv", f"{header}\n在,再\n权力,权利\n"))


def test_bare_pairs_need_a_header_since_rules_are_written_the_other_way_round(tmp_path):
    with pytest.raises(tongyin.TongyinError, match=r"line 1: .* right,wrong"):
        read_confusions(write(tmp_path / "list.csv", "帐号,账号\n在,再\n"))


@pytest.mark.parametrize("entry", ["权利 权力", "正确 政确", "十四 事实"])
def test_a_first_entry_is_not_taken_for_a_header(tmp_path, entry):
    right, wrong = entry.split()
    assert read_confusions(write(tmp_path / "list", f"{entry}\n再 在 1\n")).weights == {
        right: {wrong: 1},
        "再": {"在": 1},
    }


@pytest.mark.parametrize("suffix", [".txt", ".csv", ".jsonl", ".xlsx", ".parquet", ".tsv.gz"])
def test_a_mined_list_reads_back_in_every_format(tmp_path, suffix):
    mined = tongyin.confusions([{"source": "公式很大", "target": "攻势很大"}], tmp_path / f"list{suffix}")
    assert read_confusions(tmp_path / f"list{suffix}").weights == mined
