"""The examples in the docs, on the real bert-base-chinese. `make test-real` runs these, and `make test` does not."""

from pathlib import Path

import pytest

import tongyin
from tongyin.corrector.loading import corrector_parts
from tongyin.defaults import DEFAULT_BASE, DEMO_DATA

DOCS = Path(__file__).parents[2] / "docs"


def corrections_in_the_docs():
    section = (DOCS / "correction.md").read_text(encoding="utf-8").split("## What it finds")[1].split("\n\n")[1]
    rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in section.splitlines()[2:]]
    assert len(rows) > 5
    return rows


@pytest.mark.parametrize(("kind", "written", "corrected"), corrections_in_the_docs())
def test_each_documented_error_is_corrected_and_its_correction_is_left_alone(kind, written, corrected):
    results = tongyin.correct([written, corrected], language="yue" if "yue" in kind else None)
    assert [result.corrected for result in results] == [corrected, corrected]


def test_the_shipped_detector_fits_the_default_model():
    assert corrector_parts(DEFAULT_BASE)[1].model.has_detector()


def test_torch_and_int8_make_the_same_edit():
    for backend in ("onnx", "torch"):
        ((edit,),) = (result.edits for result in tongyin.correct("今天天汽很好", backend=backend))
        assert (edit.start, edit.end, edit.original, edit.replacement) == (3, 4, "汽", "气")


def test_a_slip_in_the_dictionary_is_mended_and_a_rare_word_stays():
    texts = ["他自已也不知道该怎么办。", "我们把平面划分成网格。"]
    assert [each.corrected for each in tongyin.correct(texts)] == ["他自己也不知道该怎么办。", texts[1]]


def test_a_mask_is_filled():
    ((mask,),) = tongyin.fill(DEFAULT_BASE, "中国的首都是北[MASK]。")
    assert next(iter(mask)) == "京"


def test_a_network_from_logs_gives_its_command_before_and_after_export(tmp_path):
    tongyin.train(DEMO_DATA / "logs.jsonl", tmp_path / "model", hotwords=DEMO_DATA / "names.csv", layers=2)
    for folder in (tmp_path / "model", tongyin.export(tmp_path / "model", tmp_path / "fast", int8=True).path):
        (result,) = tongyin.load(folder).predict("打电话给少律师")
        assert [(each.label, each.slots) for each in result.commands] == [("call", {"contact": "邵律师"})]
        assert result.entities[0].match.id == "c12"


def test_a_document_keeps_its_own_spellings_and_its_rare_words(tmp_path):
    written = "我住在青岚镇。青岚镇很美。明天去青兰镇看看。\n"
    written += "今天讲信息茧房。很多人困在信息检方里。\n我们需要一个注意力掩码。\n"
    (path := tmp_path / "talk.txt").write_text(written, encoding="utf-8")
    assert [tongyin.correct_file(path, path, source="speech").edits for _ in range(2)] == [2, 0]
    assert path.read_text(encoding="utf-8") == written.replace("青兰", "青岚").replace("检方", "茧房")


@pytest.mark.parametrize(
    "text",
    [
        "项目总投资约三干万元。", "全县共有四干多户居民。", "我们班长叫郭富成。", "新来的会计叫林俊洁。",
        "她是第一个站出来反对国王的人。", "导航到中楼乡", "我们仔细地分析了数据。",
        "它们也很快做到这一点。",
    ],
)  # fmt: skip
def test_amounts_names_and_right_text_stay_as_written(text):
    assert [tongyin.correct(text, source=source)[0].edits for source in ("typed", "speech")] == [[], []]


@pytest.mark.parametrize(
    ("written", "meant"), [("我们对数据做了仔细地分析。", "我们对数据做了仔细的分析。"), ("按图所记", "按图索骥")]
)
def test_a_particle_and_an_idiom_are_mended(written, meant):
    assert tongyin.correct(written)[0].corrected == meant


def corrected_lines(folder, lines, **options):
    path = folder / "lines.txt"
    path.write_text("\n".join(lines), encoding="utf-8")
    tongyin.correct_file(path, path, **options)
    return path.read_text(encoding="utf-8").split("\n")


def test_right_text_hides_no_typo(tmp_path):
    typos = ["他已经退居次为了。", "你的账单愈期了。"]
    right = ["今天的会议讨论了明年的工作计划，大家都提出了很好的建议。"] * 600
    assert corrected_lines(tmp_path, typos + right) == ["他已经退居次位了。", "你的账单逾期了。", *right]


def test_a_term_that_is_misheard_throughout_gets_no_other_error(tmp_path):
    heard = ["今天聊聊亦人公司。", "什么是亦人公司呢", "亦人公司就是一个人的公司", "做亦人公司需要有自己的互成合"]
    corrected = "".join(corrected_lines(tmp_path, heard, source="speech"))
    assert corrected.replace("一人", "亦人").replace("护城河", "互成合") == "".join(heard)


def test_a_name_takes_the_spelling_that_its_document_has(tmp_path):
    lines = ["郭富城是香港歌手。", "郭富城唱了很多歌。", "昨天郭富成开了演唱会。"]
    assert corrected_lines(tmp_path, lines)[-1] == "昨天郭富城开了演唱会。"
