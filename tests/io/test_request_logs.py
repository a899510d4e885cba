import json

import pytest

from tongyin import TongyinError
from tongyin.io.reading import read_rows


def request(text, **options):
    row = {"text": text, "served_at": "2027-03-10T09:00:00+00:00", "served_by": "home", "served": {"text": text}}
    return (json.dumps(row, **{"ensure_ascii": False} | options) + "\n").encode()


CUT_IN_A_CHARACTER = request("坏的")[:12]
BAD = [
    CUT_IN_A_CHARACTER,
    CUT_IN_A_CHARACTER + b"\n",
    request("坏的")[:-2] + b"\n",
    b"\0" * 50,
    request("坏\0的"),
    request("坏\ud800", ensure_ascii=True),
]


@pytest.mark.parametrize("bad", BAD)
@pytest.mark.parametrize("line", [1, 2, 3])
def test_a_bad_line_of_a_request_log_costs_only_that_line(tmp_path, caplog, bad, line):
    lines = [request("开灯"), request("关灯\\u0000")]
    lines.insert(line - 1, bad)
    path = tmp_path / "requests.log"
    path.write_bytes(b"".join(lines))
    table = read_rows(path)
    assert [table.text(row, "text") for row in table.rows] == ["开灯", "关灯\\u0000"]
    assert f"requests.log, line {line}: this request is cut short" in caplog.text


def test_a_bad_line_of_any_other_file_is_refused(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text('{"text": "a"}\n{"text": "b\n')
    with pytest.raises(TongyinError, match="line 2"):
        read_rows(path)
