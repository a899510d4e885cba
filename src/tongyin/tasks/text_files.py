"""Examples from plain text: a file with one on each line, or a folder with such a file for each class."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tongyin.errors import TongyinError, error_at
from tongyin.formats.files import check_text, files_in, read_lines, require_holdable
from tongyin.tasks.examples import Example


def text_lines(path: Path, encoding: str) -> Iterator[Example]:
    for number, line in enumerate(read_lines(path, encoding), 1):
        try:
            yield Example(check_text(line), line=number)
        except TongyinError as error:
            raise error_at(path, number, str(error)) from None


def read_class_files(folder: Path, encoding: str) -> list[Example]:
    """A file's name is its label, less a prefix that all share: `train_music.txt` is `music`, as in SMP2017."""
    files = files_in(folder)
    if len(files) < 2 or any(path.parent != folder or path.suffix.lower() != ".txt" for path in files):
        raise TongyinError(
            f"{folder} is a folder. Name a file, or a folder that holds only a .txt file for each class."
        )
    if {"train", "dev", "test"} & {path.stem.casefold() for path in files}:
        raise TongyinError(f"{folder} holds the parts of a data set, not its classes. Name one of its files.")
    require_holdable(folder, unpacked=sum(path.stat().st_size for path in files))
    prefixes = {path.stem[: found.end()] if (found := re.search("[_-](?=.)", path.stem)) else "" for path in files}
    prefix = prefixes.pop() if len(prefixes) == 1 else ""
    examples = []
    for path in files:
        lines = [line for line in text_lines(path, encoding) if line.text.strip()]
        if 2 * sum("\t" in line.text.strip() for line in lines) > len(lines):
            raise TongyinError(
                f"{path} looks like a table, not the texts of one class. Name it in place of its folder."
            )
        examples += [replace(line, label=path.stem.removeprefix(prefix)) for line in lines]
    return examples
