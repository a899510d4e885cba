import bz2
import json
import re
from xml.sax.saxutils import escape

import pytest
from samples import write

import tongyin
from tongyin import TongyinError
from tongyin.corpus.documents import read_documents

CHAT_HEAD = "@UTF8\n@Begin\n@Languages:\tyue , eng\n"


@pytest.fixture
def build(tmp_path):
    def run(*sources, **options):
        found = tongyin.build_corpus(sources, tmp_path / "out.txt", **options)
        lines = (tmp_path / "out.txt").read_text(encoding="utf-8").splitlines()
        return list(filter(None, lines)), dict(found[0].dropped)

    return run


def dump(*pages):
    body = "".join(
        f"<page><ns>{ns}</ns><revision><text>{escape(text)}</text></revision></page>\n" for ns, text in pages
    )
    return f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.10/">\n{body}</mediawiki>'


def extracted(*texts):
    return "".join(json.dumps({"id": "1", "revid": "2", "title": "題", "text": text}) + "\n" for text in texts)


@pytest.mark.parametrize(
    ("utterance", "text"),
    [
        ("<我要> [/] 我要 食 xxx 飯 .", "我要食飯"),
        ("+< 我 [//] 佢 &-um 飲 iced lemon+tea@s:eng +...", "佢飲iced lemon tea"),
        ("<好 <靚 啊> [/] 靚> [>] &=laughs (.) 喎: ! \x150_3734\x15", "好靚喎"),
        ("0係 果果 [: 蘋果] [* p] # 嚟\n\t嘅 [=! 笑] .\n%mor:\tn|ping4gwo2\n\ty|ge3", "蘋果嚟嘅"),
    ],
)
def test_chat_markup_goes(build, tmp_path, utterance, text):
    (line,), _ = build(write(tmp_path / "a.cha", f"{CHAT_HEAD}*CHI:\t{utterance}\n@End\n"))
    assert re.fullmatch(f"{text}[.。!！]", line)


def test_a_bad_chat_line_is_reported_and_the_rest_is_read(build, tmp_path, caplog):
    lines, dropped = build(write(tmp_path / "a.cha", f"{CHAT_HEAD}*CHI:\t我要 食\n*CHI:\t唔 > 啱 .\n*MOT:\t飯\n"))
    assert (lines, dropped) == (["我要食飯"], {"bad record": 1})
    assert "a.cha, line 5" in caplog.text


def test_an_endless_utterance_is_reported_and_the_rest_is_read(build, tmp_path, caplog):
    lines, _ = build(write(tmp_path / "a.cha", f"{CHAT_HEAD}*CHI:\t{'9' * 20_000}\n*CHI:\t食 飯\n"))
    assert lines == ["食飯"]
    assert "line 4: an utterance has at most 10,000" in caplog.text


def test_utterances_are_joined_within_a_file_and_most_punctuation_is_widened(build, tmp_path):
    folder = tmp_path / "chat"
    folder.mkdir()
    for name in "甲乙":
        write(folder / f"{name}.cha", CHAT_HEAD + "".join(f"*CHI:\t{name} {n + 1} 個 .\n" for n in range(1000)))
    write(folder / "other.cha", "@UTF8\n@Languages:\teng\n*CHI:\thello .\n")
    lines, dropped = build(folder, language="yue")
    assert dropped == {"file in another language": 1}
    assert all(("甲" in line) != ("乙" in line) and len(line) < 265 for line in lines)
    assert sum(len(line) <= 256 for line in lines) <= 2
    assert "".join(lines).count("。") / 2000 == pytest.approx(0.8, abs=0.03)
    assert build(folder, language="yue")[0] == lines != build(folder, language="yue", seed=1)[0]


@pytest.mark.parametrize(
    ("markup", "lines"),
    [
        ("蛋撻（{{未知模板}}）每日賣{{formatnum:300}}個。", ["蛋撻每日賣300個。"]),
        ("{{資料框\n|名=甲\n}}\n'''蛋撻'''係[[香港|港式]][[點心]]<ref>書</ref>。[[Category:食]]", ["蛋撻係港式點心。"]),
        ("[[File:a.jpg|thumb|[[圖]]說]]\n{|\n|甲||乙\n|}\n* {{lang|en|tart}}&amp;-{撻}-<!-- 註 -->", ["tart&撻"]),
        ("重{{convert|3|kg}}。好食。面積係<math>x</math>。", ["好食。"]),
        ("== 歷史 ==\n好耐以前\n，有人整。\n== 參考 ==\n{{reflist}}", ["歷史：好耐以前，有人整。"]),
    ],
)
def test_a_dump_leaves_no_markup_and_no_holes(build, tmp_path, markup, lines):
    assert build(write(tmp_path / "a.xml", dump((0, markup))))[0] == lines


def test_a_compressed_dump_gives_only_its_articles(build, tmp_path):
    content = dump((0, "#REDIRECT [[甲]]"), (4, "規則。"), (0, "文章。"))
    (tmp_path / "dump.bz2").write_bytes(bz2.compress(content.encode("utf-16")))
    assert build(tmp_path / "dump.bz2") == (["文章。"], {"redirect": 1, "page that is no article": 1})
    (tmp_path / "dump.bz2").write_bytes(bz2.compress(content.encode())[:-20])
    with pytest.raises(TongyinError, match="cut short"):
        build(tmp_path / "dump.bz2")
    assert (tmp_path / "out.txt").read_text(encoding="utf-8") == "文章。\n"


def test_both_forms_of_wikiextractor_output_are_cleaned_alike(build, tmp_path):
    page = "質數（），又叫素數（英文：；），係數（，1號）。\n定義.\n"
    page += "假設 formula_1 係整數。A &amp; B\n，好[[多。好少。\n參考."
    assert (
        build(write(tmp_path / "wiki_00", extracted(page, "")))[0]
        == build(write(tmp_path / "wiki_01", f'<doc id="1" title="題">\n題\n\n{page}\n</doc>\n'))[0]
    )
    lines, dropped = build(tmp_path / "wiki_00")
    assert lines == ["質數，又叫素數，係數（1號）。", "定義：A & B", "好少。"]
    assert dropped == dict.fromkeys(
        ["sentence with a formula or template", "sentence with markup", "heading with no text", "empty page"], 1
    )


def test_long_lines_are_cut_and_duplicates_go(build, tmp_path, caplog):
    long = "".join(f"第{n}句。" for n in range(300)) + "長" * 600
    records = [json.dumps({"text": text}) for text in ("你好", long, " 你好\u200b")]
    lines, dropped = build(write(tmp_path / "a.jsonl", "\n".join(["{broken", *records])))
    assert "".join(lines) == "你好" + long
    assert max(map(len, lines)) == 512 and lines[1].endswith("。")
    assert dropped == {"bad record": 1, "duplicate": 1}
    assert "a.jsonl, line 1" in caplog.text


@pytest.mark.parametrize("name", ["out.txt", "out.jsonl", "out.csv"])
def test_documents_keep_their_borders(tmp_path, name):
    sentences = [f"第{number}句" for number in range(2500)]
    sources = [
        write(tmp_path / "list.txt", "\n".join(sentences)),
        write(tmp_path / "pages.xml", dump((0, "貓係動物。\n\n佢食魚。"), (0, "狗識吠。"))),
        write(tmp_path / "parted.txt", "早晨\n第1句\n食飯未\n\n第2句\n\n再見"),
    ]
    tongyin.build_corpus(sources, tmp_path / name)
    documents = [["貓係動物。", "佢食魚。"], ["狗識吠。"], ["早晨", "食飯未"], ["再見"]]
    assert list(read_documents([tmp_path / name])) == [*([each] for each in sentences), *documents]


def test_a_list_of_sentences_gets_no_blank_lines_and_a_long_document_is_split(tmp_path):
    lines = "".join(f"第{number}句\n" for number in range(2500))
    out = tmp_path / "out.txt"
    tongyin.build_corpus(write(tmp_path / "a.txt", lines), out)
    assert out.read_text(encoding="utf-8") == lines
    tongyin.build_corpus([{"text": lines}], out)
    assert list(map(len, read_documents([out]))) == [500] * 5


def test_the_script_changes_only_on_request(build, tmp_path):
    path = write(tmp_path / "a.txt", "条鱼仲识郁\n")
    assert build(path)[0] == ["条鱼仲识郁"]
    assert build(path, script="traditional")[0] == ["條魚仲識郁"]


def test_the_command_takes_a_corpus_by_name_and_prints_what_it_gave(command, tmp_path):
    status, out = command("corpus", "hkcancor", "--out", tmp_path / "out.txt", "--language", "yue")
    text = (tmp_path / "out.txt").read_text(encoding="utf-8")
    assert status == 0 and len(text) > 150_000
    assert re.search(rf"hkcancor +{len(list(filter(None, text.splitlines()))):,} ", out)
    assert "hkcancor, cantomap" in command("corpus", "hkcancour", "--out", tmp_path / "out.txt")[0]


def test_a_link_with_a_colon_keeps_its_text(build, tmp_path):
    markup = "睇[[星球大戰:新希望]]同[[Re:從零]]，查[[wikt:字|字典]]。[[分類:戲]][[檔案:a.png|圖]][[en:Star Wars]]"
    assert build(write(tmp_path / "a.xml", dump((0, markup))))[0] == ["睇星球大戰:新希望同Re:從零，查字典。"]


@pytest.mark.parametrize("form", [lambda page: dump((0, page)), extracted])
@pytest.mark.parametrize(
    ("start", "options", "line"),
    [
        ("这个", {}, "这个软件好。"),
        ("這個", {}, "這個軟體好。"),
        ("這個", {"script": "simplified"}, "这个软件好。"),
        ("", {"language": "yue"}, "軟體好。"),
    ],
)
def test_a_rule_goes_and_its_variant_suits_the_script(build, tmp_path, form, start, options, line):
    page = "-{H|zh-hans:甲;zh-hant:乙}--{T|题}-" + start + "-{A|zh-hans:软件; zh-tw:軟體;}--{R|好}-。"
    assert build(write(tmp_path / "wiki", form(page)), **options)[0] == [line]
