"""Which row is the header, and which rows are data."""

import pytest
from samples import write

from tongyin import TongyinError
from tongyin.tasks.datasets import read_dataset, read_inputs


def rows_of(path, **options):
    return [(example.text, example.label) for example in read_dataset(path, **options).examples]


def lines(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


ROWS = [(f"第{number}句", "正确" if number % 2 else "错误") for number in range(45)]


@pytest.mark.parametrize("at", [0, 1, 4, 19, 39])
def test_a_row_that_looks_like_a_header_is_data_when_the_columns_are_named(tmp_path, at):
    rows = [*ROWS[:at], ("内容", "正确"), *ROWS[at:]]
    assert rows_of(write(tmp_path / "a.csv", lines(rows)), columns="text,label") == rows


@pytest.mark.parametrize("header", ["text,label", "文本,标签", "Title\n\nSentence,Intent", "source,target"])
def test_a_real_header_is_no_data_when_the_columns_are_named(tmp_path, header):
    assert rows_of(write(tmp_path / "a.csv", f"{header}\n{lines(ROWS)}"), columns="text,label") == ROWS


@pytest.mark.parametrize("at", [1, 4, 10])
def test_data_is_never_dropped_as_titles(tmp_path, at):
    rows = [*ROWS[:at], ("内容", "类别"), *ROWS[at:]]
    with pytest.raises(TongyinError, match="--columns text,label"):
        read_dataset(write(tmp_path / "a.csv", lines(rows)))
    assert rows_of(write(tmp_path / "b.csv", "text,kind\n" + lines(rows)), columns="label=kind") == rows


@pytest.mark.parametrize("above", ["Exported,2024-03-01\nBy,CRM\n", "导出时间,2024\n\n", "意图表,\n"])
def test_notes_above_the_header_are_skipped(tmp_path, above):
    header = "text,label\n" if above.isascii() else "文本,标签\n"
    assert rows_of(write(tmp_path / "a.csv", above + header + lines(ROWS))) == ROWS


def test_a_row_of_group_names_may_stand_above_a_header_with_one_known_name(tmp_path):
    assert [e.text for e in read_inputs(write(tmp_path / "a.csv", "Who,,What\nid,user,text\n1,2,你好\n"))] == ["你好"]


def test_a_text_that_equals_the_name_of_its_only_column_is_kept(tmp_path):
    assert [e.text for e in read_inputs(write(tmp_path / "a.csv", "内容\n你好\n内容\n"))] == ["你好", "内容"]


def test_files_joined_end_to_end_and_a_total_lose_only_those_rows(tmp_path, caplog):
    content = f"\ufefftext,label\n{lines(ROWS[:5])}\ufeffText,Label\n{lines(ROWS[5:])}合计,45\n"
    assert rows_of(write(tmp_path / "a.csv", content)) == ROWS
    repeated, total = caplog.messages
    assert "line 7: the header is repeated" in repeated and "line 48: the last row is a total" in total


def test_a_trailing_separator_does_not_hide_a_split_text(tmp_path):
    with pytest.raises(TongyinError, match="line 3: 4 cells for 2 columns"):
        read_dataset(write(tmp_path / "a.csv", "text,label,\n你好,a,\n你,好,b,\n"))


@pytest.mark.parametrize("labels", [("L_1", "L_2"), ("B-1", "I-1"), ("O", "S_2")])
@pytest.mark.parametrize("name", ["a.tsv", "a.txt"])
def test_classes_named_like_tags_make_a_classifier(tmp_path, name, labels):
    rows = [(text, labels[at % 2]) for at, (text, _) in enumerate(ROWS)]
    assert rows_of(write(tmp_path / name, "text\tlabel\n" + lines(rows, "\t"))) == rows


def test_classes_named_like_tags_need_their_columns_named_if_there_is_no_header(tmp_path):
    path = write(tmp_path / "a.tsv", "你好\tL_1\n再见\tL_2\n")
    with pytest.raises(TongyinError, match="--columns text,label"):
        read_dataset(path)
    assert rows_of(path, columns="text,label") == [("你好", "L_1"), ("再见", "L_2")]


@pytest.mark.parametrize(
    ("above", "line"),
    [("", "{n} {} {}"), ("", "{n}\t{}\tNN\t{}"), ("# id = 7\n", "s7 {n} {} {}"), ("token\ttag\n", "{}\t{}")],
)
def test_conll_finds_its_token_behind_an_index(tmp_path, above, line):
    tagged = enumerate(zip("去北京3", ["O", "B-LOC", "I-LOC", "O"], strict=True), 1)
    content = above + "".join(line.format(*pair, n=n) + "\n" for n, pair in tagged)
    (example,) = read_dataset(write(tmp_path / "a.txt", content)).examples
    assert (example.text, example.spans) == ("去北京3", ((1, 3, "LOC"),))


def test_prose_that_starts_like_a_header_is_read_by_lines(tmp_path):
    texts = ["内容，我不太清楚", "你好，再见", "下雨了，快走"]
    assert [e.text for e in read_inputs(write(tmp_path / "a.txt", "\n".join(texts)))] == texts


def test_quotes_in_a_tsv_that_never_quotes_swallow_no_rows(tmp_path):
    rows = [('"你好', "a"), ("下雨", "b"), ('再见"', "a")]
    assert rows_of(write(tmp_path / "a.tsv", "text\tlabel\n" + lines(rows, "\t"))) == rows


def test_a_spreadsheets_error_is_no_label_in_a_csv_either(tmp_path):
    with pytest.raises(TongyinError, match="line 3: label is #N/A"):
        read_dataset(write(tmp_path / "a.csv", "text,label\n你好,a\n再见,#N/A\n"))


@pytest.mark.parametrize("above", [[], ["打电话给张伟", "明天天气"]])
def test_a_text_file_that_may_be_a_table_is_refused_and_both_remedies_work(tmp_path, above):
    def texts_in(name, header):
        content = "\n".join([*above, header, "放首歌,快点", "你好,再见"])
        return [example.text for example in read_inputs(write(tmp_path / name, content))]

    with pytest.raises(TongyinError, match="may be a table with the header '内容,备注'"):
        texts_in("a.txt", "内容,备注")
    assert texts_in("a.csv", "内容,备注") == ["放首歌", "你好"]
    assert texts_in("a.txt", "内容，备注") == [*above, "内容，备注", "放首歌,快点", "你好,再见"]


@pytest.mark.parametrize("content", ["序号,内容\n1,放首歌\n2,你好\n", "note,text\n快点,放首歌\n再见,你好\n"])
def test_a_text_file_with_numbers_or_latin_names_is_a_table(tmp_path, content):
    assert [example.text for example in read_inputs(write(tmp_path / "a.txt", content))] == ["放首歌", "你好"]


def test_a_last_example_that_looks_like_a_total_is_kept(tmp_path):
    rows = [("你好", "1"), ("合起来", "2"), ("总计", "2")]
    assert rows_of(write(tmp_path / "a.csv", lines([("text", "label"), *rows]))) == rows


def test_a_class_may_be_named_like_a_note(tmp_path):
    for name in ("license_plate", "sources", "weather", "README", "LICENSE"):
        write(tmp_path / f"{name}.txt", "你好\n")
    assert sorted(label for _, label in rows_of(tmp_path)) == ["license_plate", "sources", "weather"]
