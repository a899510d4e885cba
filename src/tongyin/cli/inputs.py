"""Texts from the command line, or from `--input`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from tongyin.errors import TongyinError

if TYPE_CHECKING:
    from tongyin.tasks.examples import Example


def read_arguments(text: list[str] | None, file: str | None, encoding: str, columns: str | None) -> "Iterable[Example]":
    from tongyin.tasks.datasets import read_inputs

    if bool(text) == (file is not None):
        raise TongyinError("Give either texts or --input FILE.")
    return [] if file is None else read_inputs(file, encoding, columns)
