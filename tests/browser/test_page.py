import re
from pathlib import Path

import pytest
from home import HOME, NAMES
from live_server import LiveServer, wait_until
from logged import HOTWORDS, write_rows
from playwright.sync_api import expect

import tongyin
from tongyin.serving.routes import create_app

BOTH_SCREENS = pytest.mark.parametrize("screen", ["desktop", "phone"])
ON_A_PHONE = pytest.mark.parametrize("screen", ["phone"])
STALE = re.compile("stale")
ROOMS = {"intents": {"air": {"data": [{"sentences": ["通风"], "requires_context": {"area": {"slot": True}}}]}}}


@pytest.fixture(scope="module")
def models(int8_classifier, tagger, corrector):
    folders = {"intents": int8_classifier, "names": tagger, "spelling": corrector}
    return {name: tongyin.load(folder) for name, folder in folders.items()}


@pytest.fixture(scope="module")
def server(models):
    with LiveServer(create_app(models)) as server:
        yield server


class Tab:
    def __init__(self, page, url):
        self.page, self.answers, self.alert = page, page.locator("#answers"), page.get_by_role("alert")
        self.box, self.slider = page.get_by_label("Text", exact=True), page.get_by_role("slider")
        page.goto(url)
        self.wait()

    def wait(self):
        expect(self.answers).not_to_have_class(STALE)
        expect(self.answers).not_to_be_empty()

    def enter(self, field, value):
        field.fill(value)
        self.wait()

    def card(self, name):
        return self.page.get_by_role("region", name=name)

    def tagged_text(self):
        """The text that the tagger's answer is for, without the labels that stand in it."""
        without_labels = "text => [...text.childNodes].map(node => (node.firstChild ?? node).textContent).join('')"
        return self.card("names").locator(".text").first.evaluate(without_labels)


@pytest.fixture
def tab(page, server):
    return Tab(page, server.url)


@BOTH_SCREENS
def test_each_model_answers_for_the_text_as_typed(tab, off_screen):
    assert tab.slider.input_value() == "0"
    assert tab.tagged_text() == tab.box.input_value()
    tab.enter(tab.box, "明天会下雨吗")
    expect(tab.card("intents").locator(".chosen")).to_have_text(re.compile(r"weather\d+%"))
    tab.enter(tab.box, "😀他住在深圳")
    expect(tab.card("names").locator("mark")).to_have_text("深圳LOC")
    expect(tab.card("names").locator(".score")).to_have_text(re.compile(r"深圳 LOC\d+%"))
    assert not off_screen()


@BOTH_SCREENS
def test_the_corrected_text_is_shown_and_can_be_copied(tab, page):
    tab.enter(tab.box, "明天下午开会讨伦")
    card = tab.card("spelling")
    expect(card.locator(".corrected")).to_have_text("明天下午开会讨论")
    expect(card.locator(".score")).to_have_text(re.compile(r"伦 → 论\d+%"))
    card.get_by_role("button", name="Copy").click()
    expect(card.get_by_role("button")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "明天下午开会讨论"


def test_copying_works_where_the_browser_withholds_its_clipboard(tab, page):
    page.evaluate("window.withheld = navigator.clipboard; delete Navigator.prototype.clipboard")
    tab.enter(tab.box, "开会讨伦")
    page.get_by_role("button", name="Copy").click()
    assert page.evaluate("withheld.readText()") == "开会讨论"


@ON_A_PHONE
def test_a_long_paste_is_answered_whole_or_refused_with_the_limit(tab, page, off_screen):
    text = "<img src=x onerror=fail()>" + "今天的天气很好" * 50 + "w" * 80
    tab.box.clear()
    page.keyboard.insert_text(text)
    tab.wait()
    assert tab.tagged_text() == text
    assert not off_screen()
    tab.box.fill("好" * 10_001)
    expect(tab.alert).to_contain_text("the limit is 10,000")
    expect(tab.answers).to_have_class(STALE)


@pytest.fixture(scope="module")
def home_server():
    calls = {"intents": {"call": {"data": [{"sentences": ["打电话给{contact}"]}]}}}
    model = tongyin.load([HOME, ROOMS, calls], hotwords=[*NAMES, {"name": "张伟", "id": "c1", "label": "contact"}])
    with LiveServer(create_app({"home": model})) as server:
        yield server


@pytest.fixture
def home(page, home_server):
    return Tab(page, home_server.url)


@BOTH_SCREENS
def test_commands_are_shown_with_their_values(home, page, off_screen):
    home.enter(home.box, "温度调到二十六度然后关闭风扇")
    expect(page.locator(".command")).to_have_text(["heattemperature 26", "offname 风扇"])
    assert not off_screen()


@BOTH_SCREENS
def test_a_refusal_comes_first_with_its_reason_and_keeps_the_match(home, page, off_screen):
    home.enter(home.box, "不要打电话给张伟")
    expect(home.card("home")).to_have_text(re.compile(r"^homeFollow upNo commandIt says not to.*✓ 张伟 id c1"))
    expect(page.locator(".command:not(.suggested)")).to_have_count(0)
    expect(page.locator(".score").filter(has_text=re.compile("^call"))).to_have_count(0)
    assert not off_screen()


def test_the_room_is_the_speakers(home, page):
    home.enter(home.box, "通风")
    expect(home.card("home")).to_contain_text("needs_context")
    room = page.get_by_label("Speaker's room")
    home.enter(room, "卧室")
    room.press("Enter")
    expect(page.locator(".command")).to_have_text("airarea 卧室")
    assert page.url.endswith("/")


@BOTH_SCREENS
def test_a_suggestion_is_shown_and_a_follow_up_settles_it(home, page, off_screen):
    home.enter(home.box, "打开风扇等等先别开")
    expect(page.locator(".suggested")).to_have_text("onname 风扇")
    expect(page.locator("mark.unexplained")).to_contain_text("先别开")
    page.get_by_role("button", name="Follow up").click()
    expect(page.locator("#after")).to_contain_text("After 打开风扇等等先别开")
    page.keyboard.insert_text("是")
    expect(page.locator(".command:not(.suggested)")).to_have_text("onname 风扇")
    assert not off_screen()
    page.get_by_role("button", name="Start afresh").click()
    expect(home.card("home")).to_contain_text("No command")


def test_a_time_holds_under_noise_since_both_texts_have_one_clock(page):
    model = tongyin.load(Path(tongyin.__file__).with_name("demo") / "requests.yaml")
    with LiveServer(create_app({"demo": model})) as server:
        tab = Tab(page, server.url)
        tab.enter(tab.box, "半小时后叫我起床")
        tab.enter(tab.slider, "25")
        expect(tab.card("What the models read").locator("mark").first).to_be_visible()
        expect(tab.card("demo").locator(".verdict")).to_have_text("✓ Held")
        expect(page.locator(".command")).to_have_text(re.compile(r"\d\d:\d\d:\d\d$"))


@ON_A_PHONE
def test_the_correction_of_a_paragraph_is_on_the_first_screen(tab):
    tab.enter(tab.box, "他住在成都，明天下午开会讨伦。" * 30)
    tab.enter(tab.slider, "5")
    expect(tab.card("spelling").get_by_role("heading", name="Corrected text")).to_be_in_viewport()
    expect(tab.card("spelling").locator(".corrected")).to_be_in_viewport()


def test_an_error_clears_before_the_slowest_model_has_answered(tab, page):
    tab.box.fill("好" * 10_001)
    expect(tab.alert).to_be_visible()
    held = []
    page.route(
        "**/trial", lambda r: held.append(r) if r.request.post_data_json.get("model") == "spelling" else r.continue_()
    )
    tab.box.fill("他住在成都")
    expect(tab.alert).to_be_hidden()
    wait_until(lambda: page.title() and held)
    held[0].continue_()


def test_an_empty_box_has_no_answer(tab):
    tab.box.fill(" \n")
    expect(tab.answers).to_be_empty()


def test_pinyin_that_is_still_being_composed_is_not_sent(tab, page):
    sent = []
    page.on("request", lambda request: sent.append(request.post_data_json["text"]))
    page.clock.install()
    tab.box.clear()
    page.context.new_cdp_session(page).send(
        "Input.imeSetComposition", {"text": "shen zhen", "selectionStart": 9, "selectionEnd": 9}
    )
    page.clock.run_for(1000)
    page.keyboard.insert_text("深圳")
    tab.wait()
    assert set(sent) == {"深圳"}


@BOTH_SCREENS
def test_a_stopped_server_makes_the_answer_stale_until_a_retry(page, models):
    with LiveServer(create_app(models)) as server:
        tab = Tab(page, server.url)
    tab.box.fill("他住在成都")
    expect(tab.alert).to_have_text("The server cannot be reached. The answer below is for an earlier text.")
    expect(tab.alert).to_be_in_viewport()
    expect(tab.answers).to_have_class(STALE)
    with LiveServer(create_app(models), server.port):
        page.get_by_role("button", name="Retry").click()
        tab.wait()
    assert tab.tagged_text() == "他住在成都"
    expect(tab.alert).to_be_hidden()
    expect(tab.box).to_be_focused()


def test_a_stalled_request_is_named_and_does_not_block_the_next(tab, page):
    held = []
    page.clock.install()
    page.route("**/trial", lambda route: held.append(route), times=1)
    tab.box.fill("他住在成都")
    wait_until(lambda: page.title() and held)  # Playwright runs handlers only during a call
    page.clock.run_for(5000)
    expect(page.get_by_role("status")).to_have_text("Working…")
    expect(tab.alert).to_be_hidden()
    expect(page.get_by_role("button", name="Copy")).to_be_disabled()
    expect(tab.answers).to_have_class(STALE)
    tab.enter(tab.box, "他住在南京")
    assert tab.tagged_text() == "他住在南京"
    expect(tab.alert).to_be_hidden()


def test_a_proxys_own_error_page_is_named_by_its_status(tab, page):
    page.route("**/trial", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"))
    tab.box.fill("他住在成都")
    expect(tab.alert).to_contain_text("status 502")


def test_text_and_answer_agree_after_going_back(tab, page):
    tab.enter(tab.box, "他住在成都")
    page.get_by_role("link", name="The API").click()
    page.wait_for_url("**/openapi.json")
    page.go_back()
    tab.wait()
    assert tab.box.input_value() == tab.tagged_text() == "他住在成都"


@BOTH_SCREENS
def test_the_slider_says_whether_each_answer_held(tab, page, models, off_screen):
    typed, verdicts = "明天下午开会讨论", set()
    tab.enter(tab.box, typed)
    expect(page.locator(".heading .verdict")).to_have_count(0)
    for rate in ("25", "100"):
        tab.enter(tab.slider, rate)
        noisy = tab.card("What the models read").locator(".text").text_content()
        assert noisy != typed
        before, after = models["spelling"].predict([typed, noisy])
        verdict = "✓ Held" if before.corrected == after.corrected else "✗ Changed"
        expect(tab.card("spelling").locator(".verdict")).to_have_text(verdict)
        verdicts.update(page.locator(".heading .verdict").all_text_contents())
    assert verdicts == {"✓ Held", "✗ Changed"}
    expect(tab.card("spelling")).to_contain_text(f"Without noise{typed}")
    assert not off_screen()


@BOTH_SCREENS
def test_hot_words_show_their_match_and_candidates(tab, page, off_screen):
    page.get_by_text("Hot words", exact=True).click()
    hotwords = page.get_by_label("Contacts, places or songs")
    hotwords.fill("深圳 10 ns\n\n虹桥机场\n张伟\n章炜\n")
    tab.enter(tab.box, "我想去深镇旅游")
    expect(tab.card("names").locator(".candidates")).to_contain_text(re.compile(r"✓ 深圳\d+%"))
    tab.enter(tab.box, "张薇")
    rows = tab.card("Hot-word lookup").locator(".score").all_text_contents()
    assert {re.sub(r"✓ |\d+%", "", row) for row in rows} == {"张伟", "章炜"}
    assert not off_screen()


@ON_A_PHONE
def test_an_assistant_and_several_labels_are_shown_by_their_fields(
    page, assistant, several_labels, tmp_path, off_screen
):
    models = {"assistant": tongyin.load(assistant), "topics": tongyin.load(several_labels)}
    with LiveServer(create_app(models, write_rows(tmp_path / "names.jsonl", HOTWORDS))) as server:
        tab = Tab(page, server.url)
        tab.enter(tab.box, "导航到红桥机场")
        shown = re.compile(r"Labelnavigate\d+%.*In scope\d+%.*红桥机场 → 虹桥机场 destination.*✓ 虹桥机场 id p0")
        expect(tab.card("assistant")).to_contain_text(shown)
        assert not off_screen()
        tab.enter(tab.box, "天气怎么样播放音乐")
        chosen = tab.card("topics").locator(".chosen > :first-child").all_text_contents()
        assert sorted(chosen) == ["music", "weather"]


def test_the_box_takes_a_table_and_an_unlisted_name_says_so(tab, page):
    page.get_by_text("Hot words", exact=True).click()
    hotwords = page.get_by_label("Contacts, places or songs")
    hotwords.fill("name,id\n\n深圳,sz")
    tab.enter(tab.box, "我想去深镇旅游")
    expect(tab.card("names").locator(".candidates")).to_contain_text("✓ 深圳 id sz")
    tab.enter(tab.box, "他住在成都")
    expect(tab.card("names").locator(".candidates")).to_have_text("No hot word matches")
    hotwords.fill("name,weight\n\n深圳,1\n成都,many")
    expect(tab.alert).to_contain_text("Hot words, line 4")


def test_the_box_is_read_as_a_file_is_or_the_cause_is_named(tab, page):
    page.get_by_text("Hot words", exact=True).click()
    hotwords = page.get_by_label("Contacts, places or songs")
    tab.enter(tab.box, "我想去深镇旅游")
    for typed in ("\ufeffname,id\n深圳,sz", '{"深圳": 10}', "name，id\n深圳，sz", '["深圳"]'):
        tab.enter(hotwords, typed)
        expect(tab.card("names").locator(".candidates")).to_contain_text("✓ 深圳")
    tab.enter(hotwords, "name,label\n深圳,city")
    expect(tab.card("names")).to_contain_text(re.compile("label city cannot match here. This model has .*LOC"))
    hotwords.fill("name,id\n深圳，sz")
    expect(tab.alert).to_contain_text(re.compile("^Hot words, line 2.*separator"))


def test_a_lost_match_has_not_held(tab, page):
    entity = {"start": 0, "end": 2, "text": "深圳", "restored": "深圳", "label": "LOC", "score": 1}
    results = [{"text": "深圳", "entities": [entity | {"match": match}]} for match in (None, {"id": "sz"})]
    show = "([result, without_noise]) => modelCard({name: 'm', result, without_noise}).textContent"
    assert "✗ Changed" in page.evaluate(show, results)


def test_each_card_comes_when_it_is_ready_and_keeps_the_focus(tab, page):
    held = []
    page.route(
        "**/trial", lambda r: held.append(r) if r.request.post_data_json.get("model") == "spelling" else r.continue_()
    )
    tab.box.fill("他住在成都。" * 9)
    expect(tab.card("names")).to_contain_text("more")
    expect(tab.card("names").locator(".score:visible")).to_have_count(5)
    expect(tab.card("spelling")).to_have_class(re.compile("old"))
    page.get_by_role("button", name="Copy").focus()
    wait_until(lambda: page.title() and held)
    held[0].continue_()
    tab.wait()
    expect(page.get_by_role("button", name="Copy")).to_be_focused()
    expect(page.get_by_role("button", name="Copy")).to_be_enabled()
