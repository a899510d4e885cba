"""Plain text as a table: a file with a text on each line, or a folder with such a file for each class."""

import re
from collections.abc import Sequence
from pathlib import Path

from tongyin.errors import TongyinError, place
from tongyin.formats.files import Reread, files_in, read_lines, require_holdable, suffix_of
from tongyin.formats.names import Format
from tongyin.formats.tables.table import Origin, Row, Table
from tongyin.formats.text_file import TextFile


def read_plain(file: TextFile, found: Format = Format.TEXT) -> Table:
    """Every line is a row, an empty one too. The rows of a pipe can be read only once."""
    rows = Reread(lambda: (Row(number, {"text": line}) for number, line in enumerate(file.last_pass(), 1)))
    return Table(file.path, ["text"], {"text": "text"}, rows, found)


def mostly_hold(separator: str, lines: Sequence[str]) -> bool:
    return sum(separator in line.strip() for line in lines) >= 0.8 * len(lines) > 0


def read_class_folder(folder: Path, encoding: str) -> Table:
    """A file's name is its label, less a prefix that all share: `train_music.txt` is `music`, as in SMP2017."""
    # A class may well be called license or sources, and a note about the data is named in capitals.
    classes = (path for path in folder.glob("*.txt") if path.stem in ("license", "licence", "sources"))
    files = sorted({*files_in(folder), *classes})
    if len(files) < 2 or any(path.parent != folder or suffix_of(path) != ".txt" for path in files):
        raise TongyinError(
            f"{folder} is a folder. Name a file, or a folder that holds only a .txt file for each class."
        )
    stems = [path.name[: path.name.lower().rindex(".txt")] for path in files]
    if {"train", "dev", "test"} & set(map(str.casefold, stems)):
        raise TongyinError(f"{folder} holds the parts of a data set, not its classes. Name one of its files.")
    require_holdable(folder, unpacked=sum(path.stat().st_size for path in files))
    prefixes = {stem[: found.end()] if (found := re.search("[_-](?=.)", stem)) else "" for stem in stems}
    prefix = prefixes.pop() if len(prefixes) == 1 else ""
    rows: list[Row] = []
    places = []
    for path, stem in zip(files, stems, strict=True):
        require_holdable(path)
        lines = {number: line for number, line in enumerate(read_lines(path, encoding), 1) if line.strip()}
        if 2 * sum("\t" in line.strip() for line in lines.values()) > len(lines):
            raise TongyinError(
                f"{path} looks like a table, not the texts of one class. Name it in place of its folder."
            )
        for number, line in lines.items():
            rows.append(Row(len(rows) + 1, {"text": line, "label": stem.removeprefix(prefix)}))
            places.append((path, number))
    origin = _Folder(folder)
    origin.places = places
    return Table(origin, ["text", "label"], {"text": "text", "label": "label"}, rows, Format.CLASS_FOLDER)


class _Folder(Origin):
    """Rows are counted through all of its files."""

    places: list[tuple[Path, int]]

    def place(self, row: int) -> str:
        return place(*self.places[row - 1])
