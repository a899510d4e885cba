"""A real browser. `make test` installs one; without it these tests fail, and are never skipped."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True},
}
THIS_MACHINE_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"

expect.set_options(timeout=20_000)


# Not for the session: while Playwright is open, its event loop makes `asyncio.run` fail in other tests.
@pytest.fixture(scope="module")
def browser():
    """The system's Chromium, or else the one that `playwright install` fetched."""
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("google-chrome")
        yield playwright.chromium.launch(executable_path=path, args=[THIS_MACHINE_ONLY, "--disable-gpu"])


@pytest.fixture
def screen():
    return "desktop"


@pytest.fixture
def page(browser, screen):
    """A fresh tab, which fails the test if a script throws or if the page asks another host for anything.

    It is a desktop's, unless the test has `@pytest.mark.parametrize("screen", ["desktop", "phone"])`.
    """
    faults = []
    local = ("http://127.0.0.1:", "file:", "data:", "blob:")
    with browser.new_context(**SCREENS[screen], permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        yield page
    assert not faults


@pytest.fixture
def off_screen(page):
    """The text of each element under a selector that reaches past the side of the screen."""
    beyond = """(elements, width) => elements
        .filter(each => each.getBoundingClientRect().left < -1 || each.getBoundingClientRect().right > width + 1)
        .map(each => each.textContent.trim().slice(0, 40))"""
    return lambda selector="body *": page.locator(selector).evaluate_all(beyond, page.viewport_size["width"])
