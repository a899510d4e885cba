"""CSCD-NS sentences as unpunctuated subtitles: corrected as one SRT file, and with each cue alone."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.datasets.error_sets import cscd, sample
from benchmarks.harness import parser, print_header, print_row
from tongyin.documents.correcting import correct_file
from tongyin.tasks.correct import differences
from tongyin.tasks.examples import Example

# An editor ends a cue with a clause. A recogniser with a length limit ends it anywhere.
CUTS = {"At each clause": r"\w+", "Every 10 characters at most": r"\w{1,10}"}


def cues(pairs: Sequence[Example], pattern: str) -> Iterator[tuple[str, str]]:
    for pair in pairs:
        for cue in re.finditer(pattern, pair.text):
            yield cue[0], pair.label[slice(*cue.span())]


def corrected(written: Sequence[str], as_subtitles: bool) -> list[str]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "talk.srt" if as_subtitles else "talk.txt")
        blocks = (f"{at}\n00:00:00,000 --> 00:00:01,000\n{cue}\n\n" for at, cue in enumerate(written, 1))
        path.write_text("".join(blocks) if as_subtitles else "\n".join(written), encoding="utf-8")
        correct_file(path, path)
        lines = path.read_text(encoding="utf-8").split("\n")
    return lines[2::4] if as_subtitles else lines


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--size", type=int, default=200, help="sentences")
    arguments.add_argument("--tuning", action="store_true", help="use the rows that are not scored")
    options = arguments.parse_args()
    pairs = sample(cscd(options.data, options.tuning), options.size)
    print_header(["Cues end", "Read", "Errors", "Mended", "Wrong edits"])
    for name, pattern in CUTS.items():
        written, meant = zip(*cues(pairs, pattern), strict=True)
        for as_subtitles in (False, True):
            gold, made = (
                {
                    (at, change)
                    for at, pair in enumerate(zip(written, side, strict=True))
                    for change in differences(*pair)
                }
                for side in (meant, corrected(written, as_subtitles))
            )
            print_row(
                name, "Across cues" if as_subtitles else "Each alone", len(gold), len(gold & made), len(made - gold)
            )


if __name__ == "__main__":
    main()
