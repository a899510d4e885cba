import gzip
import json
import random

import pytest
from document_samples import DOCUMENTS, cues, use_corrector, workbook_cells, write_workbook
from playwright.sync_api import expect

from tongyin.documents.correcting import correct_file

SUBTITLES = cues("今天天汽很很好", "去图馆听周杰伦", ending="\r\n")


def visit(page, url):
    page.goto(url)
    expect(page.get_by_role("status")).not_to_be_empty()


def reload(page):
    page.reload()
    expect(page.get_by_role("status")).not_to_be_empty()


@pytest.fixture
def review(page, tmp_path, monkeypatch):
    """Correct a document, open its page, and return the file that the command wrote."""
    use_corrector(monkeypatch)

    def open_page(name, content=None, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content)
        correct_file(tmp_path / name, tmp_path / f"out-{name}", review=tmp_path / f"{name}.html", **options)
        visit(page, (tmp_path / f"{name}.html").as_uri())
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
    expect(edits.first).to_have_accessible_name("line 3, 00:00:01,000: 汽")
    expect(edits.first).to_contain_text("90%")
    edits.first.get_by_role("radio", name="器 5%").check()
    edits.last.get_by_role("radio", name="Reject").check()
    expect(page.get_by_role("status")).to_have_text("3 accepted, 1 rejected")
    assert off_screen() == []
    reload(page)
    expected = SUBTITLES.replace("汽很", "器").replace("图馆", "图书馆")
    assert saved(page, tmp_path).read_bytes() == expected.encode("gbk")

    keep = saved(page, tmp_path, "Save keep-list")
    assert keep.read_text(encoding="gbk").startswith("旧词\n")
    again = review("talk.srt", encoding="gbk", keep=keep)
    assert again.read_bytes() == expected.replace("器", "气").encode("gbk")


def test_the_keyboard_is_enough(page, review, tmp_path):
    review("a.txt", "天汽\n讨伦\n图馆\n天汽".encode())
    for key in ["j", "r", "a", "r", "k", "a", "ArrowRight", "ArrowUp", "ArrowDown", "a"]:
        page.keyboard.press(key)
    with page.expect_download() as download:
        page.keyboard.press("s")
    assert download.value.path().read_bytes().decode() == "天汽\n讨论\n图书馆\n天器"
    page.get_by_label("Order").select_option("score")
    expect(page.locator(".where").first).to_have_text("line 2")


def test_the_place_and_the_last_step_outlive_a_reload(page, review):
    review("a.txt", "天汽\n讨伦\n图馆".encode())
    for key in "jr":
        page.keyboard.press(key)
    reload(page)
    page.keyboard.press("j")
    expect(page.get_by_role("group", name="line 3").get_by_role("radio").first).to_be_focused()
    page.keyboard.press("Control+z")
    expect(page.get_by_role("status")).to_have_text("3 accepted, 0 rejected")


def type_into(page, line, text, close=True):
    page.locator(".text").nth(line).click()
    page.get_by_role("textbox").fill(text)
    if close:
        page.keyboard.press("Enter")


def shown(page):
    """Each line as it reads without what is struck out."""
    kept = "[...line.childNodes].filter(node => node.localName !== 'del').map(node => node.textContent).join('')"
    return page.locator(".text").evaluate_all(f"lines => lines.map(line => {kept})")


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
def test_the_whole_document_is_shown_and_a_missed_error_can_be_typed(page, review, tmp_path, encoding):
    review("a.srt", cues("今天<i>天汽</i>好", "我以经出门了", "再见").encode(encoding), encoding=encoding)
    expect(page.locator(".text")).to_have_text(["今天天汽气好", "我以经出门了", "再见"])
    type_into(page, 1, "那我已经出门")
    type_into(page, 0, "今天天气真好")
    expect(page.get_by_role("status")).to_have_text("1 accepted, 0 rejected, 2 lines typed")
    assert saved(page, tmp_path).read_bytes() == cues("今天<i>天气真</i>好", "那我已经出门", "再见").encode(encoding)
    page.get_by_role("button", name="Drop my typing").first.click()
    assert shown(page) == ["今天天气好", "那我已经出门", "再见"]


@pytest.mark.parametrize(
    ("name", "content", "wanted"),
    [
        ("a.csv", "id,text\n1,你好\n", 'id,text\n1,"\'=<你>,""&好"\n'),
        ("a.jsonl", '{"text": "\\u4f60\\u597d"}', '{"text": "=<\\u4f60>,\\"&\\u597d"}'),
        ("a.vtt", "WEBVTT\n\n0:01.000 --> 0:02.000\n你好", 'WEBVTT\n\n0:01.000 --> 0:02.000\n=&lt;你&gt;,"&amp;好'),
    ],
)
def test_typed_text_is_spelt_as_its_format_needs(page, review, tmp_path, name, content, wanted):
    review(name, content.encode())
    type_into(page, 0, '=<你>,"&好')
    assert saved(page, tmp_path).read_bytes().decode() == wanted


def test_typing_changes_every_copy_in_a_transcript(page, review, tmp_path):
    out = review("a.json", DOCUMENTS["a.json"].encode())
    type_into(page, 0, "昨天天")
    assert saved(page, tmp_path).read_bytes() == out.read_bytes().replace("今".encode(), "昨".encode())


@pytest.mark.parametrize(
    ("text", "message"), [("", "empty line"), ("好🎉", "gbk, cannot write 🎉"), ("a-->b", "arrow")]
)
def test_text_that_the_file_cannot_take_stays_in_the_editor(page, review, text, message):
    review("a.srt", cues("你好").encode("gbk"), encoding="gbk")
    type_into(page, 0, text)
    expect(page.get_by_role("alert")).to_contain_text(message)
    page.keyboard.press("Escape")
    expect(page.locator(".text")).to_have_text("你好")


def test_accepting_all_can_be_undone_and_a_second_tab_loses_nothing(page, review, tmp_path):
    review("a.txt", "天汽\n讨伦\n图馆".encode())
    other = page.context.new_page()
    visit(other, page.url)
    page.get_by_role("radio", name="器").check()
    expect(other.get_by_role("radio", name="器")).to_be_checked()
    other.get_by_role("group", name="line 2").get_by_role("radio", name="Reject").check()
    expect(page.get_by_role("status")).to_have_text("2 accepted, 1 rejected")
    for button in ("Reject all", "Accept all", "Undo", "Undo", "Undo", "Redo"):
        page.get_by_role("button", name=button).click()
    assert saved(page, tmp_path).read_bytes().decode() == "天器\n讨伦\n图书馆"


def test_a_long_document_has_pages_and_the_keys_cross_them(page, review):
    review("a.txt", ("天汽\n" + "你好\n" * 700 + "讨伦").encode())
    expect(page.locator(".text")).to_have_count(300)
    for key in "jj":
        page.keyboard.press(key)
    expect(page.get_by_role("navigation")).to_contain_text("601 to 702 of 702")


def test_the_keep_list_stops_a_rule_that_was_rejected(page, review, tmp_path):
    text, rules = "好,我登陆了\n用 chat gpt 写", {"登陆": "登录", "chat gpt": "ChatGPT", "好,我": "好我"}
    assert review("a.txt", text.encode(), rules=rules).read_text(encoding="utf-8") == "好我登录了\n用 ChatGPT 写"
    page.get_by_role("button", name="Reject all").click()
    keep = saved(page, tmp_path, "Save keep-list")
    assert review("a.txt", rules=rules, keep=keep).read_text(encoding="utf-8") == text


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
    text = "</script><b id=x>汽{{ review.js }}<!--"
    review("<i>.jsonl", json.dumps({"text": text}).encode(), rules={"js": "<u>"})
    expect(page.get_by_role("heading")).to_have_text("out-<i>.jsonl")
    expect(page.locator(".text")).to_have_text(text.replace("汽", "汽气").replace("js", "js<u>"))
    expect(page.locator("#x, i, u")).to_have_count(0)


def press(page, button):
    page.get_by_role("button", name=button, exact=True).click()


def test_a_choice_with_the_editor_open_is_saved(page, review, tmp_path):
    review("a.txt", "天汽\n讨伦".encode())
    for choose, wanted in [
        (lambda: page.get_by_role("radio", name="Reject").first.check(), "天汽\n讨论"),
        (lambda: page.get_by_role("radio", name="器").check(), "天器\n讨论"),
        (lambda: press(page, "Reject all"), "天汽\n讨伦"),
        (lambda: press(page, "Undo"), "天器\n讨论"),
    ]:
        page.locator(".text").first.click()
        choose()
        assert saved(page, tmp_path).read_text(encoding="utf-8") == "\n".join(shown(page)) == wanted


def test_an_edit_that_is_typed_back_is_rejected_and_rejecting_all_keeps_the_typing(page, review, tmp_path):
    review("a.txt", "天汽很很好，去图馆，上海京\n讨伦".encode())
    type_into(page, 0, "天汽很很好，去图馆，上海京")
    expect(page.get_by_role("status")).to_have_text("1 accepted, 4 rejected")
    assert "天汽" in saved(page, tmp_path, "Save keep-list").read_text(encoding="utf-8").split()
    type_into(page, 1, "再讨论吧")
    press(page, "Reject all")
    expect(page.get_by_role("status")).to_have_text("0 accepted, 5 rejected, 1 line typed")
    assert saved(page, tmp_path).read_text(encoding="utf-8") == "天汽很很好，去图馆，上海京\n再讨伦吧"


def test_typing_outlives_a_reload_and_another_run(page, review, tmp_path):
    review("a.srt", cues("天汽", "讨伦", "你好").encode())
    page.get_by_role("radio", name="Reject").first.check()
    keep = saved(page, tmp_path, "Save keep-list")
    type_into(page, 1, "再讨论", close=False)
    reload(page)
    type_into(page, 2, "你-->好", close=False)
    reload(page)
    expect(page.get_by_role("textbox")).to_have_value("你-->好")
    page.keyboard.press("Escape")
    review("a.srt", keep=keep)
    expect(page.get_by_role("status")).to_have_text("1 accepted, 0 rejected, 1 line typed")
    assert saved(page, tmp_path).read_text(encoding="utf-8") == cues("天汽", "再讨论", "你好")
    press(page, "Start again")
    assert shown(page) == ["天汽", "讨论", "你好"]


def test_markdown_is_shown_as_it_is_and_its_emphasis_stays_valid(page, review, tmp_path):
    typed_and_saved = {
        "这是**重要的事情**我们再说": ("这是**重要的事情，**我们再说", "这是**重要的事情**，我们再说"),
        "删掉**这个**词和*那个*字": ("删掉****词和**字", "删掉词和字"),
        "**小心** 地滑": ("**小心！** 地滑", "**小心！** 地滑"),
        "~~旧的~~ `**a**`": ("~~ 旧的~~ `****`", " ~~旧的~~ `****`"),
        "[错子和一段比二十个字还要长得多的链接文字在这里](http://a)": ("[错字](http://a)", "[错字](http://a)"),
        "<div>错子</div>": ("<div>错字</div>", "<div>错字</div>"),
    }
    review("a.md", "\n\n".join(["# **天汽**", *typed_and_saved]).encode())
    assert shown(page) == ["# **天气**", *typed_and_saved]
    for line, (typed, _) in enumerate(typed_and_saved.values(), 1):
        type_into(page, line, typed)
    wanted = ["# **天气**", *(text for _, text in typed_and_saved.values())]
    assert saved(page, tmp_path).read_text(encoding="utf-8").split("\n\n") == shown(page) == wanted


def test_the_place_is_kept_on_a_later_page(page, review):
    review("a.txt", ("天汽\n" + "你好\n" * 305 + "讨伦").encode())
    press(page, "Later lines")
    page.keyboard.press("j")
    expect(page.get_by_role("group", name="line 307").get_by_role("radio").first).to_be_focused()
    type_into(page, 2, "您好")
    page.keyboard.press("u")
    expect(page.get_by_role("navigation")).to_contain_text("301 to 307")
    type_into(page, 2, "您好")
    press(page, "Earlier lines")
    page.keyboard.press("u")
    expect(page.locator('[data-line="302"] .text')).to_be_in_viewport()
    assert shown(page)[2] == "你好"


HEARD = ["今天天汽很很好", "去图馆讨伦🎉", "到上海京看天汽", "没有错字"]
WRITERS = {
    "a.srt": lambda texts: cues(*texts),
    "a.md": lambda texts: "\n\n".join(texts),
    "a.json": lambda texts: json.dumps({"text": "".join(texts), "segments": [{"text": text} for text in texts]}),
}


def mistyped(text, chance):
    at = chance.randrange(len(text))
    return (
        text[:at] + chance.choice(["", "汽", "器", "很", "书", "，", "𠮶字"]) + text[at + chance.randrange(2) :] or "字"
    )


@pytest.mark.parametrize("name", WRITERS)
def test_after_random_steps_the_file_and_the_footer_are_what_is_shown(page, review, name):
    review(name, WRITERS[name](HEARD).encode())
    chance = random.Random(name)

    def click(selector):
        """A script's click is many times as quick as the pointer's, which the other tests use."""
        pick = "(elements, share) => elements[Math.floor(share * elements.length)].click()"
        page.locator(selector).evaluate_all(pick, chance.random())

    def type_in_a_line():
        line = chance.randrange(len(HEARD))
        text = chance.choice([HEARD[line], mistyped(shown(page)[line], chance), mistyped(HEARD[line], chance)])
        click(f'[data-line="{line}"] .type')
        page.get_by_role("textbox").fill(text)
        assert shown(page)[line] == text

    def reject_all():
        click("#reject-all")
        assert page.get_by_role("status").text_content().startswith("0 accepted")

    def reload_and_compare():
        before = shown(page)
        reload(page)
        assert shown(page) == before

    def undo_and_redo():
        before = shown(page)
        if page.locator("#undo").is_enabled():
            click("#undo")
            click("#redo")
        assert shown(page) == before

    selectors = [".type", "input", "input[value='-1']", "#undo", "#redo", "#accept-all", ".restore"]
    clicks = [lambda selector=selector: click(selector) for selector in selectors]
    for step in range(60):
        chance.choice([*clicks, *[type_in_a_line] * 4, reject_all, reload_and_compare, undo_and_redo])()
        options = page.locator("input:checked").evaluate_all("radios => radios.map(radio => radio.value)")
        rejected = options.count("-1")
        counts = f"{len(options) - rejected} accepted, {rejected} rejected"
        assert page.get_by_role("status").text_content().startswith(counts)
        assert page.locator("#save-keep").is_enabled() == bool(rejected)
        if step % 6 == 5:  # Chromium drops downloads that come too fast.
            wanted = WRITERS[name](shown(page))
            with page.expect_download() as download:
                click("#save")
            written = download.value.path().read_text(encoding="utf-8")
            assert json.loads(written) == json.loads(wanted) if name == "a.json" else written == wanted
