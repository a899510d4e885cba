"""A short run of the fuzzer. `python -m benchmarks.reliability.fuzz` is the long one."""

from benchmarks.reliability import fuzz


def test_every_damaged_file_ends_in_a_result_or_our_own_error(tmp_path):
    assert list(fuzz.findings(files=25, seed=0, folder=tmp_path)) == []


def test_the_fuzzer_reports_a_crash_and_a_parser_that_never_ends(tmp_path, monkeypatch):
    monkeypatch.setattr(fuzz, "MOST_SECONDS", 0.01)
    assert "FileNotFoundError" in fuzz.fault_of(lambda path: path.read_text(), tmp_path / "absent")
    assert "TooSlow" in fuzz.fault_of(lambda _: all(True for _ in iter(int, 1)), tmp_path)
