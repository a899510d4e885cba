import csv
import gzip
import io
import json
import zipfile
from itertools import pairwise

import openpyxl
import pytest
from document_samples import DOCUMENTS, MARKDOWN, SRT, cues, use_corrector, workbook_cells, write_workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

from tongyin import TongyinError
from tongyin.documents import stretches
from tongyin.documents.correcting import correct_file
from tongyin.io.documents import markdown


@pytest.mark.parametrize("name", DOCUMENTS)
@pytest.mark.parametrize(("mark", "ending"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_only_prose_changes(corrected, name, mark, ending):
    document = mark + DOCUMENTS[name].replace("\n", ending)
    assert corrected(name, document) == document.replace("汽", "气")


@pytest.mark.parametrize("name", ["a.md", "a.srt", "a.vtt", "a.ass", "a.lrc", "a.json", "a.jsonl"])
def test_a_file_with_no_suffix_is_known_by_its_content(corrected, name):
    assert corrected("document", DOCUMENTS[name]) == DOCUMENTS[name].replace("汽", "气")


@pytest.mark.parametrize("name", ["a.srt", "a.csv", "a.json"])
def test_compressed_files(corrected, name):
    packed = corrected(f"{name}.gz", gzip.compress(DOCUMENTS[name].encode()))
    assert gzip.decompress(packed).decode() == DOCUMENTS[name].replace("汽", "气")


@pytest.mark.parametrize(
    ("option", "codec", "mark"),
    [("gb18030", "gb18030", ""), ("utf-16", "utf-16-be", "\ufeff"), ("utf-16", "utf-16-le", "\ufeff"),
     ("utf-8-sig", "utf-8", "\ufeff"), ("utf-8-sig", "utf-8", "")],
)  # fmt: skip
def test_the_encoding_stays(corrected, option, codec, mark):
    text = mark + "汽𠮶\r\n去图馆"
    assert corrected("a.txt", text.encode(codec), encoding=option) == f"{mark}气𠮶\r\n去图书馆".encode(codec)


def test_big5_keeps_its_second_spellings_and_leaves_out_what_it_lacks(corrected, caplog):
    ten = b"\xa2\xcc"  # 十, which is written back as A451
    assert corrected("a.txt", ten + "很很好我地".encode("cp950"), encoding="cp950", rules={"我地": "我哋"}) == (
        ten + "很好我地".encode("cp950")
    )
    assert "line 1: the edit '我地' → '我哋' was left out, since cp950 cannot write it" in caplog.text


def test_escapes_are_replaced_by_escapes(corrected):
    line = json.dumps({"text": "𠮶天汽\ud800图馆"})
    assert corrected("a.jsonl", line) == json.dumps({"text": "𠮶天气\ud800图书馆"})
    assert corrected("a.jsonl", r'{"text":"\u6C7D\u4F26"}') == r'{"text":"\u6C14\u8BBA"}'


@pytest.mark.parametrize(
    "shape",
    [
        lambda parts: {"text": "".join(parts),
                       "segments": [{"text": p, "words": [{"word": c} for c in p]} for p in parts]},
        lambda parts: {"segments": [{"text": f" {p}"} for p in parts], "word_segments": [{"word": p} for p in parts]},
        lambda parts: {"words": [{"word": part} for part in parts], "text": " ".join(parts)},
        lambda parts: {"transcription": [{"text": p, "tokens": [{"text": "[_BEG_]"}, {"text": p}]} for p in parts]},
        lambda parts: {"text": "".join(parts), "chunks": [{"timestamp": [0, 1], "text": part} for part in parts]},
        lambda parts: [{"start": 0, "end": 1, "text": part, "words": [{"word": part}]} for part in parts],
    ],
)  # fmt: skip
def test_every_copy_of_a_transcript_agrees(corrected, shape):
    def characters(result):
        return result.replace('{"word": ""}, ', "").replace('"图书"', '"图"}, {"word": "书"')

    heard = ["天汽很很好", "去图馆"] * 30
    said = ["天气很好", "去图书馆"] * 30
    result = corrected("a.json", json.dumps(shape(heard), ensure_ascii=False))
    assert characters(result) == json.dumps(shape(said), ensure_ascii=False)


def test_text_that_no_segment_holds_is_corrected_too(corrected):
    transcript = '{"text": "今天天汽很好。明天开会讨伦", "segments": [{"text": "今天天汽很好。"}]}'
    assert corrected("a.json", transcript) == transcript.replace("汽", "气").replace("伦", "论")


def test_a_row_with_offsets_keeps_its_length(corrected):
    rows = '{"text": "图馆天汽", "entities": [{"start": 2, "end": 4}]}\n{"text": "图馆", "entities": []}'
    assert corrected("a.jsonl", rows) == rows.replace("汽", "气").replace('"图馆"', '"图书馆"')


def test_context_runs_across_cues_and_groups_of_cues(corrected, monkeypatch):
    read = []
    use_corrector(monkeypatch, lambda text: read.append(text) or ())
    lines = [f"第{at:02}句的开头和结尾" for at in range(40)]
    corrected("a.srt", cues(*(f"<i>{line}</i>\nin English" for line in lines)))
    assert 1 < len(read) < len(lines) / 2
    squeezed = ["".join(text.split()) for text in read]
    assert all(any(one[-4:] + other[:4] in text for text in squeezed) for one, other in pairwise(lines))


def test_a_word_runs_on_across_the_lines_of_lrc_and_ass(corrected):
    lyrics = "[00:01.00]我们明天再讨\n[00:03.00]仑这个问题\n"
    assert corrected("a.lrc", lyrics, rules={"讨仑": "讨论"}) == lyrics.replace("仑", "论")
    events = "[Events]\n" + "".join(f"Dialogue: 0,0:00:01.00,0:00:02.00,,,0,0,0,,{text}\n" for text in ("再讨", "仑甲"))
    edited = corrected("a.ass", events, rules={"讨仑": "讨论", "甲": "{a}"})
    assert edited == events.replace("仑甲", r"论\{a\}")


def test_an_edit_leaves_the_markup_within_it(corrected):
    assert corrected("a.srt", cues("上海", "<b>京</b>")) == cues("上京", "<b>海</b>")
    assert corrected("a.md", "**很**很好，图**馆**，`图`馆，`图馆`") == "**很**好，图书**馆**，`图`书馆，`图馆`"


def test_a_cue_is_never_emptied(corrected):
    assert corrected("a.srt", cues("嗯嗯\n嗯好"), rules={"嗯": ""}) == cues("嗯\n好")


@pytest.mark.parametrize("spoil", [lambda s: s.replace("\n\n", "\n"), lambda s: s.replace("\n", "\r\r\n"), str.rstrip])
def test_subtitles_as_editors_leave_them(corrected, spoil):
    assert corrected("a.srt", spoil(SRT)) == spoil(SRT).replace("汽", "气")


def test_markdown_is_read_alike_wherever_it_is_cut(corrected, monkeypatch):
    for lines in range(3, 12):
        monkeypatch.setattr(markdown, "LINES_AT_ONCE", lines)
        assert corrected("a.md", MARKDOWN) == MARKDOWN.replace("汽", "气")


@pytest.mark.parametrize("name", DOCUMENTS)
def test_long_prose_is_corrected_in_pieces(corrected, monkeypatch, name):
    monkeypatch.setattr(stretches, "LONGEST_PIECE", 2)
    document = DOCUMENTS[name].replace("https://example.org/讨伦", "").replace("https://example.org/伦", "")
    assert corrected(name, document) == document.replace("汽", "气")


def test_a_replacement_is_written_in_the_formats_own_syntax(corrected):
    rules = {"甲": '=a,"b"<*\\'}
    table = corrected("a.csv", 'id,text\n1,甲和甲\n2,"乙甲"\n3,5"甲\n', rules=rules)
    new = rules["甲"]
    assert list(csv.reader(io.StringIO(table)))[1:] == [["1", f"'{new}和{new}"], ["2", f"乙{new}"], ["3", f'5"{new}']]
    assert json.loads(corrected("a.jsonl", '{"text": "甲"}', rules=rules)) == {"text": new}
    assert corrected("a.md", "甲", rules=rules) == r'=a,"b"\<\*\\'
    assert corrected("a.vtt", "WEBVTT\n\n0:01.0 --> 0:02.0\n甲", rules=rules).endswith('=a,"b"&lt;*\\')


def test_columns_can_be_named(corrected):
    assert corrected("a.csv", "汽,汽\n汽,汽\n", columns="_,text") == "汽,气\n汽,气\n"
    assert corrected("a.jsonl", '{"text": "汽", "said": "汽"}', columns="text=said") == '{"text": "汽", "said": "气"}'


def test_a_workbook_keeps_all_but_its_prose(corrected, tmp_path, caplog):
    path = write_workbook(tmp_path / "book.xlsx")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("xl/media/image1.png", b"\x89PNG\xff")
    expected = workbook_cells(path)
    expected["Sheet"][1][1] = "=天气 <好>"
    expected["二"][1][0] = "去图书馆"
    correct_file(path, path, rules={"天": "=天", "天汽 <好>": "=天气 <好>"})
    assert workbook_cells(path) == expected
    cell = openpyxl.load_workbook(path).active["B2"]
    assert (cell.font.bold, cell.data_type) == (True, "s")
    assert zipfile.ZipFile(path).read("xl/media/image1.png") == b"\x89PNG\xff"
    assert "stay as they are: 说明" in caplog.text


def test_a_cell_keeps_its_fonts(corrected, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["text"])
    book.active.append([CellRichText("天", TextBlock(InlineFont(b=True), "汽"), "很很好")])
    path = tmp_path / "book.xlsx"
    book.save(path)
    correct_file(path, path)
    cell = openpyxl.load_workbook(path, rich_text=True).active["A2"].value
    assert cell == CellRichText("天", TextBlock(InlineFont(b=True), "气"), "很好")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.srt", SRT.replace("00:00:03,000 --> ", "00:00:03,000 -> "), "line 11: a cue's times"),
        ("a.srt", SRT.replace("00:00:03,000 --> 00:00:04,000", "没有时间"), "line 11: a cue's times"),
        ("a.srt", "只是文字\n", "line 1: this is not an SRT file"),
        ("a.vtt", "00:01.000 --> 00:02.000\n汽\n", "line 1: a WebVTT file starts"),
        ("a.vtt", "WEBVTT\n\n00:01.000 --> 0x\n汽\n", "line 3: a cue's times"),
        ("a.vtt", "WEBVTT\n\n0:01.0 --> 0:02.0\n汽\n\n0:0x --> 0:04.0\n汽\n", "line 6: a cue's times"),
        ("a.json", '{\n"text": "汽",\n"segments": [}', "line 3: not valid JSON"),
        ("a.json", '{"a": "汽"}', "no text column"),
        ("a.jsonl", '{"text": "汽"}\n{"text": "汽}\n', "line 2: not valid JSON"),
        ("a.jsonl", '{"text": "汽"}\n{"text": ["汽"]}\n', "line 2: text holds several values"),
        ("a.csv", 'id,text\n1,汽\n2,"汽\n3,汽\n', "line 3: a quote is not closed"),
        ("a.csv", "id,text\n1,汽\n2,汽,好\n", "line 3: 3 cells for 2 columns"),
        ("a.csv", "甲,乙\n1,汽\n", "--columns"),
        ("a.xlsx", "汽", "not a readable xlsx"),
        ("a.txt", "好\n汽".encode("gbk"), "--encoding"),
        ("a.docx", "汽", "cannot be written back"),
        ("a.ttml", "汽", "--format text"),
        ("a.ass", "汽", r"line 1: .* starts with \[Script Info"),
        ("a.ass", "[Events]\nDialogue: 0,0:00:01.00,汽", "line 2: a Dialogue line has these fields"),
    ],
)
def test_a_broken_file_is_named_and_the_old_output_stays(corrected, tmp_path, name, content, message):
    (tmp_path / f"out-{name}").write_text("old")
    with pytest.raises(TongyinError, match=message) as error:
        corrected(name, content)
    assert name in str(error.value)
    assert (tmp_path / f"out-{name}").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    "transcript",
    [
        {"key": "a", "text": "天汽好。", "raw_text": "天 汽 好", "words": ["天", "汽", "好", "。"]},
        {"key": "a", "text": "天汽好。", "sentence_info": [{"sentence": "天汽好。", "start": 0, "end": 900}]},
        {"text": "天汽好。", "stamp_sents": [{"text_seg": "天 汽 好", "punc": "。", "start": 0, "end": 900}]},
        {"text": "天汽好", "tokens": ["天", "汽", "好"], "timestamps": [0.1, 0.3, 0.5]},
        {"result": [{"word": "天汽", "start": 0, "end": 1}, {"word": "好", "start": 1, "end": 2}], "text": "天汽 好"},
        {"text": "天汽好", "entities": [{"start": 0, "end": 2, "label": "A", "text": "天汽"}]},
    ],
)
@pytest.mark.parametrize(("name", "frame"), [("a.json", "{}"), ("a.json", "[{}]"), ("a.jsonl", "{0}\n{0}\n")])
def test_every_copy_of_a_word_agrees(corrected, transcript, name, frame):
    document = frame.format(json.dumps(transcript, ensure_ascii=False))
    assert corrected(name, document) == document.replace("汽", "气")


def test_words_that_a_cell_quotes_stay_as_quoted(corrected):
    table = 'text,entities\n天汽和天汽,"[{""start"": 0, ""end"": 2, ""label"": ""A"", ""text"": ""天汽""}]"\n'
    assert corrected("a.csv", table) == table.replace("和天汽", "和天气")


@pytest.mark.parametrize(
    "document",
    [
        "".join(f"{'  ' * depth}- 天汽\n" for depth in range(14)) + "\n天汽\n",
        "天汽\n\n$$\n伦 = 1\n\n伦 = 2\n$$\n\n天汽\n",
        "若a<b则天汽好，若c>d则天汽差\n",
    ],
)
def test_all_of_markdowns_prose_is_corrected_and_none_of_its_maths(corrected, document):
    assert corrected("a.md", document) == document.replace("汽", "气")


def test_a_cue_may_start_with_a_time(corrected):
    document = "1\n00:00:01,000 --> 00:00:02,000\n2:01:09.5是天汽好\n"
    assert corrected("a.srt", document) == document.replace("汽", "气")


def test_a_character_that_is_cut_between_tokens_is_named_by_its_line(corrected):
    halves = b'{"text": "\xe6\xb1"},\n{"text": "\xbd"}'
    with pytest.raises(TongyinError, match=r"line 2.*token") as refusal:
        corrected(
            "a.json", '{"transcription": [{"text": "天汽", "tokens": [{"text": "天"},\n'.encode() + halves + b"]}]}"
        )
    assert "gb18030" not in str(refusal.value)


def test_a_workbook_of_plain_strings_is_corrected(corrected):
    book = openpyxl.Workbook()
    plain = io.BytesIO()
    book.active.append(["text"])
    saved = io.BytesIO()
    book.save(saved)
    row = '<row r="2"><c r="A2" t="str"><v>天汽</v></c></row></sheetData>'.encode()
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(plain, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"</sheetData>", row))
    assert openpyxl.load_workbook(io.BytesIO(corrected("a.xlsx", plain.getvalue()))).active["A2"].value == "天气"


@pytest.mark.parametrize(
    "text",
    [
        r"{\p1}m 0 0 l 100 0{\p0}汽",
        r"汽{\an7\p4\pos(1,2)}m 0 0 {\c&HFF&}l 100 0",
        r"{\p1}m 100 0{\b1\p0}汽{\p2}m 100 0{\p0}",
        r"{\pos(100,1)\pbo1}汽{\p1\p0}汽",
    ],
)
def test_a_drawing_is_no_text_and_a_time_may_be_negative(corrected, text):
    events = f"[Events]\nDialogue: 0,-0:00:01.00,0:00:02.00,,,0,0,0,,{text}\n"
    assert corrected("a.ass", events, rules={"100": "一百"}) == events.replace("汽", "气")


@pytest.mark.parametrize(
    ("name", "document"),
    [
        ("a.srt", cues("天汽\n\n2024", "天汽\n\n2024\n天汽", "天汽\n\n4")),
        ("a.srt", cues("天汽\n12:30 -> 13:00 天汽")),
        ("a.srt", "讨伦的字幕\n\n" + cues("天汽")),
        ("a.vtt", "WEBVTT\n\n0:01.0 --> 0:02.0\n天汽\n\n2024\n天汽\n\n伦\n0:02.0 --> 0:03.0\n天汽"),
        ("a.lrc", "[编曲:周杰伦]\n[作词：伦][ti:讨伦[伦]]\n[ar:周杰伦][00:09.00]天汽[笑汽]\n[00:10.00][男:天汽]"),
        ("lyrics", "[编曲:周杰伦]\n[00:09.00]天汽"),
    ],
)
def test_subtitles_and_lyrics_are_read_as_players_read_them(corrected, name, document):
    assert corrected(name, document) == document.replace("汽", "气")


@pytest.mark.parametrize(
    "transcript",
    [
        {"key": "a", "text": "天汽好。", "text_tn": "天汽好"},
        {"key": "a", "text": "天汽好。", "ctc_text": "天汽号", "timestamps": [{"token": each} for each in "天汽好"]},
        {"text": "天汽好", "time_stamps": [{"text": each, "start_time": 0} for each in "天汽好"]},
        {"text": "天汽", "words": [{"word": "天汽", "punctuatedWord": "天汽。"}], "turns": [{"words": ["天", "汽"]}]},
    ],
)
def test_a_copy_is_known_by_its_name_and_its_content(corrected, transcript):
    heard = json.dumps(transcript, ensure_ascii=False)
    others = ', "label": "天汽好", "ref_text": "天汽好", "audio": "天汽好.wav", "next_text": "汽车开走了"}'
    assert corrected("a.json", heard[:-1] + others) == heard[:-1].replace("汽", "气") + others


def test_an_edit_that_would_break_emphasis_is_left_out(corrected, caplog):
    rules = {"嗯": "", "要事": "要事，"}
    assert corrected("a.md", "**嗯**，**嗯好**，**要事**再说", rules=rules) == "**嗯**，**好**，**要事**再说"
    assert caplog.text.count("it would break the markup") == 2
