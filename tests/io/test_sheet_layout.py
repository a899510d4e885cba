from io import BytesIO

import pytest

from tongyin.io.tables.sheets import read_layout


@pytest.mark.parametrize("reference", ["", 'r=""', 'r="C1"'])
def test_a_cell_with_no_reference_follows_the_one_before(reference):
    sheet = f'<sheetData><row r="1"><c r="B1"/><c {reference}><f>1+1</f></c></row></sheetData>'
    assert read_layout(BytesIO(sheet.encode())).formulas == {(1, 3)}
