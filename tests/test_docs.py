import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
READMES = sorted(ROOT.glob("README*.md"))


def figures(page):
    """Of each table row that has some."""
    rows = (line.replace("*", "") for line in page.read_text(encoding="utf-8").splitlines() if line.startswith("|"))
    return [found for row in rows if (found := re.findall(r"(?<=\| )\d+\.\d+(?= \|)", row))]


@pytest.mark.parametrize("readme", READMES, ids=lambda page: page.name)
def test_a_readme_repeats_rows_of_the_benchmarks(readme):
    measured, shown = figures(ROOT / "docs/benchmarks.md"), figures(readme)
    assert shown
    assert [row for row in shown if not any(set(row) <= set(other) for other in measured)] == []


def test_links_lead_to_pages_and_headings():
    for page in [*READMES, *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            headings = re.findall("^#+ (.*)", (page.parent / (name or page.name)).read_text(encoding="utf-8"), re.M)
            assert anchor in ["", *(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)], page
