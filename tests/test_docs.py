import re
from pathlib import Path

import pytest

import tongyin

ROOT = Path(__file__).parents[1]
READMES = sorted(ROOT.glob("README*.md"))


def figures(text):
    """Return the figures of each table row that has some."""
    rows = [line.replace("*", "") for line in text.splitlines() if line.startswith("|")]
    found = [re.findall(r"(?<=\| )\d+\.\d+(?=%? \|)", row) for row in rows]
    return [row for row in found if row]


def code_blocks(page):
    return re.findall(r"```\w+\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


def is_taken_from(rows, measured):
    def is_part(row, whole):
        rest = iter(whole)
        return all(figure in rest for figure in row)

    later = iter(measured)
    return all(any(is_part(row, whole) for whole in later) for row in rows)


@pytest.mark.parametrize("readme", READMES, ids=lambda page: page.name)
def test_a_readme_repeats_rows_of_the_benchmarks(readme):
    """A README row has the figures of a measured row in the same order, and rows keep the order of their table."""
    measured = [row for page in sorted(ROOT.glob("docs/*.md")) for row in figures(page.read_text(encoding="utf-8"))]
    paragraphs = readme.read_text(encoding="utf-8").split("\n\n")
    tables = [rows for rows in map(figures, paragraphs) if rows]
    assert tables
    assert [rows for rows in tables if not is_taken_from(rows, measured)] == []


@pytest.mark.parametrize("readme", READMES, ids=lambda page: page.name)
def test_a_readmes_first_example_prints_what_it_shows(readme, command, tmp_path, monkeypatch):
    templates, names, session = code_blocks(readme)[:3]
    monkeypatch.chdir(tmp_path)
    Path("phone.yaml").write_text(templates, encoding="utf-8")
    Path("names.csv").write_text(names, encoding="utf-8")
    typed, shown = session.removeprefix("$ tongyin ").split("\n", 1)
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert command(*typed.split()) == (0, shown)


def test_the_assistants_page_does_what_it_shows(tmp_path, monkeypatch, capsys):
    page = ROOT / "docs/assistant.md"
    templates, names, program, shown = code_blocks(page)[:4]
    monkeypatch.chdir(tmp_path)
    Path("home.yaml").write_text(templates, encoding="utf-8")
    Path("devices.csv").write_text(names, encoding="utf-8")
    exec(program, {})
    assert capsys.readouterr().out == shown

    home = tongyin.load("home.yaml", hotwords="devices.csv")
    counts = {"None": 0, "One": 1, "Two": 2}
    rows = re.findall(r"^\| (\S+) \| (None|One|Two)\b.*\| (?:`(\w+)` )?\|$", page.read_text(encoding="utf-8"), re.M)
    assert len(rows) > 10
    for request, count, reason in rows:
        (result,) = home.predict(request)
        assert len(result.commands) == counts[count], request
        assert result.reason == (reason or None), request


def test_swapped_figures_would_be_noticed():
    measured = [["94.9", "84.6", "57.4"], ["94.6", "93.9", "91.3"]]
    assert is_taken_from([["94.9", "57.4"], ["94.6", "91.3"]], measured)
    assert not is_taken_from([["57.4", "94.9"]], measured)
    assert not is_taken_from(measured[::-1], measured)


def test_links_lead_to_pages_and_headings():
    for page in [*READMES, ROOT / "CONTRIBUTING.md", *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = (page.parent / (name or page.name)).read_bytes().decode("utf-8", "replace")
            headings = re.findall("^#+ (.*)", target, re.M)
            assert anchor in ["", *(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)], page
