"""How often `correct` edits subtitles that people wrote with care. Each edit is printed, to be read."""

import tempfile
from pathlib import Path

import tongyin
from benchmarks.harness import parser, print_header, print_row
from tongyin.text.script import HAN_RUN


def subtitle_files(data: Path, part: str) -> list[Path]:
    files = sorted((data / "course-subtitles").glob("*.srt"))
    return files[::2] if part == "tune" else files[1::2]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--part", choices=("tune", "score"), default="score")
    arguments.add_argument("--sources", nargs="+", default=["typed", "speech"])
    options = arguments.parse_args()
    for source in options.sources:
        corrections: list[tongyin.Correction] = []
        with tempfile.TemporaryDirectory() as folder:
            for path in subtitle_files(options.data, options.part):
                tongyin.correct_file(path, Path(folder, path.name), source=source, on_correction=corrections.append)
        edits = [(each.text, edit) for each in corrections for edit in each.edits]
        for text, edit in edits:
            before = text[max(edit.start - 12, 0) : edit.start]
            after = text[edit.end : edit.end + 12]
            print(f"{edit.score:.2f} {before}[{edit.original}→{edit.replacement}]{after}".replace("\n", " "))
        characters = sum(len(run) for each in corrections for run in HAN_RUN.findall(each.text))
        print_header(["Source", "Chinese characters", "Edits", "In 10,000 characters"])
        print_row(source, characters, len(edits), 10_000 * len(edits) / characters)


if __name__ == "__main__":
    main()
