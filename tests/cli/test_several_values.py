import pytest

import tongyin


@pytest.mark.parametrize(
    "arguments",
    [
        "data.csv --text a b --out m",
        "--out m data.csv --text a b",
        "--out m --text a b data.csv",
        "--text a b --out m data.csv",
        "--text=a b --resume data.csv --out m",
        "--text a data.csv --out=m --text b",
        "--out m --text a b -- data.csv",
    ],
)
def test_an_option_with_several_values_may_stand_anywhere(command, monkeypatch, arguments):
    calls = []
    monkeypatch.setattr(tongyin, "train", lambda data, out, text, **_: calls.append((data, out, list(text))))
    command("train", *arguments.split())
    assert calls == [(["data.csv"], "m", ["a", "b"])]
