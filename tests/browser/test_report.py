import shutil

import pytest
from playwright.sync_api import expect

import tongyin

LONG_PATH = "experiments/2025_assistant_intents_with_real_recogniser_errors/checkpoints"


@pytest.fixture(scope="module")
def report_of(tmp_path_factory):
    def report(models, data):
        path = tmp_path_factory.mktemp("report") / "report.html"
        tongyin.evaluate(models, data, noise=[0, 0.5], report=path)
        return path.as_uri()

    return report


@pytest.fixture(scope="module")
def comparison(report_of, int8_classifier, plain_classifier, intents, tmp_path_factory):
    # The folders have one name, so only their paths tell them apart.
    root = tmp_path_factory.mktemp("runs") / LONG_PATH
    folders = {"plain_baseline": plain_classifier, "with_restoration": int8_classifier}
    return report_of([shutil.copytree(folder, root / name / "model") for name, folder in folders.items()], intents)


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_no_column_is_off_the_screen_even_with_long_model_paths(page, off_screen, comparison):
    page.goto(comparison)
    expect(page.locator("body")).to_contain_text("with_restoration")
    expect(page.locator(".wrong").first).to_be_visible()
    assert not off_screen("th, td, figure, p, li, h1, h2")


@pytest.mark.parametrize("screen", ["phone"])
def test_a_correctors_report_shows_what_was_written_and_what_it_became(page, off_screen, report_of, corrector, pairs):
    page.goto(report_of([corrector], pairs))
    expect(page.locator("body")).to_contain_text("伦 → 论")
    assert "entities" not in page.locator("body").inner_text().lower()
    assert not off_screen("th, td, figure, p, li, h1, h2")


@pytest.mark.parametrize("screen", ["phone"])
def test_no_label_or_figure_is_broken_across_lines(page, comparison):
    page.goto(comparison)
    lines = """cells => cells.map(cell => {
        const range = document.createRange();
        range.selectNode(cell.firstChild);
        return range.getClientRects().length;
    })"""
    assert set(page.locator(".labels tbody th, .labels td").evaluate_all(lines)) == {1}
