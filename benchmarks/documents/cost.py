"""The time and memory of `correct --out`: for an hour's subtitles, and for large files with little Chinese in them."""

import json
from collections.abc import Iterator
from itertools import accumulate, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.datasets.error_sets import aishell
from benchmarks.harness import parser, print_header, print_row, run_tongyin

CHARACTERS_IN_AN_HOUR = 15_000
MEGABYTES = (5, 50)


def subtitles(data: Path) -> Iterator[str]:
    heard = [pair.text for pair in aishell(data, tuning=False)]
    totals = takewhile(CHARACTERS_IN_AN_HOUR.__ge__, accumulate(map(len, heard)))
    for number, (_, text) in enumerate(zip(totals, heard, strict=False), 1):
        yield f"{number}\n00:00:00,000 --> 00:00:01,000\n{text}\n\n"


def records(megabytes: int) -> Iterator[str]:
    """One record in a thousand is Chinese, so that the cost is that of the file and not of the model."""
    for number in range(1000 * megabytes):
        text = "nothing to correct" if number % 1000 else "今天天汽很好"
        yield json.dumps({"text": text, "log": "x" * 960}) + "\n"


def main() -> None:
    data = parser(__doc__).parse_args().data
    documents = {"hour.srt": subtitles(data)} | {f"{size}-MB.jsonl": records(size) for size in MEGABYTES}
    print_header(["File", "Seconds", "Peak memory, MB"])
    for name, lines in documents.items():
        with TemporaryDirectory() as folder:
            path = Path(folder, name)
            with path.open("w", encoding="utf-8") as file:
                file.writelines(lines)
            cost = run_tongyin("correct", "--input", path, "--out", path, "--source", "speech")
        print_row(name, 60 * cost.minutes, round(1000 * cost.gigabytes))


if __name__ == "__main__":
    main()
