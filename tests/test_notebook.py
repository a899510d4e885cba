import json
from pathlib import Path

NOTEBOOK = Path(__file__).parents[1] / "examples/quickstart.ipynb"


def test_the_notebook_goes_from_a_data_frame_to_a_report(base, tmp_path, monkeypatch):
    """Its cells run in this process, which has the libraries and the word lists loaded already."""
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in json.loads(NOTEBOOK.read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
        if "parameters" in cell["metadata"].get("tags", ()):
            names |= {"BASE": base, "EPOCHS": 1}
    assert [type(result).__name__ for result in names["results"]] == ["Interpretation"] * 3
    assert "Recogniser output" in (tmp_path / "report.html").read_text(encoding="utf-8")
