import gzip
import json

import pytest
from document_samples import DOCUMENTS, cues, use_corrector, workbook_cells, write_workbook
from playwright.sync_api import expect

from tongyin.documents.correcting import correct_file

SUBTITLES = cues("今天天汽很很好", "去图馆听周杰伦", ending="\r\n")


@pytest.fixture
def review(page, tmp_path, monkeypatch):
    """Correct a document, open its page, and return the file that the command wrote."""
    use_corrector(monkeypatch)

    def open_page(name, content=None, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content)
        correct_file(tmp_path / name, tmp_path / f"out-{name}", review=tmp_path / f"{name}.html", **options)
        page.goto((tmp_path / f"{name}.html").as_uri())
        return tmp_path / f"out-{name}"

    return open_page


def saved(page, tmp_path, button="Save file"):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    download.value.save_as(path := tmp_path / "saved" / download.value.suggested_filename)
    return path


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_a_person_chooses_and_saves(page, review, off_screen, tmp_path, screen):
    review("talk.srt", SUBTITLES.encode("gbk"), encoding="gbk", keep=["旧词"])
    edits = page.get_by_role("group")
    expect(edits.first).to_contain_text("line 3, 00:00:01,000")
    expect(edits.first).to_contain_text("90%")
    edits.first.get_by_role("radio", name="器 5%").check()
    edits.last.get_by_role("radio", name="Reject").check()
    expect(page.get_by_role("status")).to_have_text("3 accepted, 1 rejected")
    assert off_screen() == []
    page.reload()
    expected = SUBTITLES.replace("汽很", "器").replace("图馆", "图书馆")
    assert saved(page, tmp_path).read_bytes() == expected.encode("gbk")

    keep = saved(page, tmp_path, "Save keep-list")
    assert keep.read_text(encoding="gbk").startswith("旧词\n")
    again = review("talk.srt", encoding="gbk", keep=keep)
    assert again.read_bytes() == expected.replace("器", "气").encode("gbk")


def test_the_keyboard_is_enough(page, review, tmp_path):
    review("a.txt", "天汽\n讨伦\n图馆\n天汽".encode())
    for key in ["j", "r", "a", "r", "k", "a", "ArrowRight", "Tab"]:
        page.keyboard.press(key)
    with page.expect_download() as download:
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
    assert download.value.path().read_bytes().decode() == "天汽\n讨论\n图书馆\n天器"
    page.get_by_label("Order").select_option("score")
    expect(page.get_by_role("group").first).to_contain_text("line 2")


def test_all_accepted_is_the_output_and_all_rejected_the_input(page, review, tmp_path):
    table = "id,text\n1,甲和甲\n".encode()
    for name, content in {"a.json": DOCUMENTS["a.json"].encode(), "a.csv.gz": gzip.compress(table)}.items():
        unpack = gzip.decompress if name.endswith(".gz") else bytes
        out = review(name, content, rules={"甲": "=a,b"})
        assert unpack(saved(page, tmp_path).read_bytes()) == unpack(out.read_bytes()) != unpack(content)
        page.get_by_role("button", name="Reject all").click()
        assert unpack(saved(page, tmp_path).read_bytes()) == unpack(content)


def test_a_workbook_is_saved_as_a_workbook(page, review, tmp_path):
    expected = workbook_cells(write_workbook(tmp_path / "book.xlsx"))
    review("book.xlsx")
    page.get_by_role("group", name="二!A2").get_by_role("radio", name="Reject").check()
    expected["Sheet"][1][1] = "天气 <好>"
    assert workbook_cells(saved(page, tmp_path)) == expected


def test_text_stays_text(page, review):
    text = "</script><b id=x>汽{{ js }}<!--"
    review("<i>.jsonl", json.dumps({"text": text}).encode(), rules={"js": "<u>"})
    expect(page.get_by_role("heading")).to_have_text("out-<i>.jsonl")
    expect(page.locator(".context").first).to_have_text(text.replace("汽", "汽气"))
    expect(page.locator("#x, i, u")).to_have_count(0)
