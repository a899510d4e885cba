"""A workbook is read as a spreadsheet shows it, or the cell is named."""

import zipfile
from datetime import date, datetime, time

import openpyxl
import pytest

from tongyin import TongyinError
from tongyin.tasks.datasets import read_dataset

ROWS = [("天气预报", "weather"), ("会下雨吗", "weather"), ("放首歌", "music")]


@pytest.fixture
def sheet():
    sheet = openpyxl.Workbook().active
    for row in [("text", "label"), *ROWS]:
        sheet.append(row)
    return sheet


@pytest.fixture
def read(sheet, tmp_path):
    def rows():
        sheet.parent.save(tmp_path / "a.xlsx")
        return [(example.text, example.label) for example in read_dataset(tmp_path / "a.xlsx").examples]

    return rows


def test_what_is_hidden_is_left_out_by_name(sheet, read, caplog):
    sheet.insert_cols(1)
    for row, value in enumerate(["label", "old", "old", "old"], 1):
        sheet.cell(row, 1, value)
    sheet.column_dimensions["A"].hidden = sheet.row_dimensions[3].hidden = True
    assert read() == [ROWS[0], ROWS[2]]
    assert "hidden column A (label)" in caplog.text and "from row 3" in caplog.text


@pytest.mark.parametrize(("value", "problem"), [("#N/A", "shows the error #N/A"), ("=C3", "holds a formula")])
@pytest.mark.parametrize("cell", ["A3", "B3"])
def test_a_cell_with_no_value_is_named(sheet, read, cell, value, problem):
    sheet[cell] = value
    with pytest.raises(TongyinError, match=f"cell {cell} {problem}"):
        read()


def test_such_cells_may_stand_in_other_columns_named_or_not(sheet, read):
    sheet["C1"] = "note"
    sheet["C2"] = "#N/A"
    sheet["C3"] = "=LEN(A3)"
    sheet["E4"] = "备注"
    assert read() == ROWS


@pytest.mark.parametrize("total", [("合计", 3), ("行数", "=COUNTA(B2:B4)"), ("Total", "=SUBTOTAL(103,Table1[label])")])
def test_a_total_is_no_example(sheet, read, caplog, total):
    sheet.append(total)
    assert read() == ROWS
    assert "5" in caplog.text and "total" in caplog.text


def test_no_sheet_is_skipped_in_silence(sheet, read, caplog):
    other = sheet.parent.create_sheet("More")
    other.append(("叫我起床", "alarm"))
    assert read() == ROWS
    assert "the sheet More" in caplog.text
    other.insert_rows(1)
    other["A1"] = "text"
    other["B1"] = "label"
    with pytest.raises(TongyinError, match=r"several sheets \(Sheet, More\)"):
        read()


def test_a_merged_label_belongs_to_each_of_its_rows(sheet, read):
    sheet.merge_cells("B2:B3")
    assert read() == ROWS


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        ("甲_x000D_\n乙", "General", "甲\r\n乙"),
        (1, "00", "01"),
        (0.5, "0%", "50%"),
        (1234.5, "#,##0.00", "1,234.50"),
        (0.1 + 0.2, "General", "0.3"),
        (True, "General", "TRUE"),
        (date(2024, 3, 1), "yyyy-mm-dd", "2024-03-01"),
        (date(2024, 3, 1), "mm-dd-yy", "2024-03-01"),
        (date(2024, 3, 1), 'm"月"d"日";@', "3月1日"),
        (datetime(2024, 3, 1, 8, 5), "yy/m/d h:mm", "24/3/1 8:05"),
        (time(8, 5, 9), "hh:mm:ss", "08:05:09"),
    ],
)
def test_a_cell_is_read_as_it_is_shown(sheet, read, value, number_format, shown):
    sheet["A2"] = value
    sheet["A2"].number_format = number_format
    assert read()[0] == (shown, "weather")


def rewritten(sheet, path, member, old, new):
    sheet.parent.save(path.with_name("plain.xlsx"))
    with zipfile.ZipFile(path.with_name("plain.xlsx")) as source, zipfile.ZipFile(path, "w") as target:
        assert old.encode() in source.read(member)
        for name in source.namelist():
            target.writestr(
                name, source.read(name).replace(old.encode(), new.encode() if name == member else old.encode())
            )
    return path


@pytest.mark.parametrize("reference", ["", 'r=""'])
def test_a_cell_with_no_reference_follows_the_one_before(sheet, tmp_path, reference):
    path = rewritten(sheet, tmp_path / "a.xlsx", "xl/worksheets/sheet1.xml", 'r="B3"', reference)
    assert [(example.text, example.label) for example in read_dataset(path).examples] == ROWS


def test_a_date_in_a_chinese_excels_own_format_is_not_read_as_a_number(sheet, tmp_path):
    sheet["B2"] = 45352
    sheet["B2"].number_format = "mm-dd-yy"
    with pytest.raises(TongyinError, match="cell B2 holds a date"):
        read_dataset(rewritten(sheet, tmp_path / "a.xlsx", "xl/styles.xml", 'numFmtId="14"', 'numFmtId="58"'))


def test_a_date_that_is_shown_in_the_users_language_is_named(sheet, read):
    sheet["B2"] = date(2024, 3, 1)
    sheet["B2"].number_format = "d-mmm"
    with pytest.raises(TongyinError, match="cell B2 holds a date"):
        read()


def test_a_sheet_past_the_limit_is_refused_before_it_is_held(sheet, read):
    for row in range(1, 400):
        sheet.cell(row, 16_384, "x")
    with pytest.raises(TongyinError, match="5,000,000 cells"):
        read()
