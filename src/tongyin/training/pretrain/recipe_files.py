"""Recipes as TOML files that extend one another, checked when they are read."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from tongyin.errors import TongyinError
from tongyin.formats.files import StrPath, read_lines
from tongyin.training.pretrain.recipe import Recipe

SHIPPED = {path.stem: path for path in sorted((Path(__file__).parent / "recipes").glob("*.toml"))}
MOST_BYTES = 100_000

Keys = dict[str, Any]


def read_recipe(name: StrPath) -> Recipe:
    """A shipped recipe, a file, or several joined by `+`. Where two set one key, the later one holds."""
    try:
        table = _merged([str(name)], Path(), ())
    except OSError as error:
        raise TongyinError(f"The recipe {error.filename!s:.200} cannot be read: {error.strerror}.") from None
    try:
        return Recipe.model_validate(table)
    except ValidationError as error:
        raise TongyinError(f"{name}: {_described(error.errors()[0])}") from None


def _merged(names: Sequence[str], folder: Path, extended_by: tuple[Path, ...]) -> Keys:
    merged: Keys = {}
    for name in names:
        for part in [name] if (folder / name).is_file() else name.split("+"):
            merged = _overlay(merged, _read(_find(part, folder), extended_by))
    return merged


def _find(name: str, folder: Path) -> Path:
    path = SHIPPED.get(name.casefold(), folder / name)
    if not path.is_file():
        raise TongyinError(f"A recipe must be {', '.join(SHIPPED)} or a TOML file, and {path} is none of these.")
    return path


def _read(path: Path, extended_by: tuple[Path, ...]) -> Keys:
    if path.resolve() in extended_by:
        raise TongyinError(f"{path} extends itself.")
    if path.stat().st_size > MOST_BYTES:
        raise TongyinError(f"{path} is too large for a recipe; the limit is {MOST_BYTES:,} bytes.")
    try:
        table = tomllib.loads("\n".join(read_lines(path)))
        parents = table.pop("extends", [])
        parents = parents if isinstance(parents, list) else [parents]
        if not all(isinstance(parent, str) for parent in parents):
            raise TongyinError("extends must be a recipe's name or a list of names.")
        _check_each_key(table)
    except (ValueError, RecursionError) as error:
        raise TongyinError(f"{path}: {str(error).removeprefix(f'{path} ')}") from None
    if "batch_size" in table:  # or the recipe that it extends would overrule it on a processor
        table.setdefault("cpu_batch_size", table["batch_size"])
    return _overlay(_merged(parents, path.parent, (*extended_by, path.resolve())), table)


def _overlay(under: Keys, over: Keys) -> Keys:
    return under | {key: under.get(key, {}) | value if type(value) is dict else value for key, value in over.items()}


def _check_each_key(table: Keys) -> None:
    """Rules between keys wait until the files are merged, since another file may set the other key."""
    try:
        Recipe.model_validate(table)
    except ValidationError as error:
        if faults := [fault for fault in error.errors() if fault["type"] != "value_error"]:
            raise TongyinError(_described(faults[0])) from None


def _described(fault: ErrorDetails) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "value_error":
        return f"{fault['ctx']['error']}."
    if fault["type"] == "extra_forbidden":
        table: Any = Recipe.model_fields[str(fault["loc"][0])].annotation if len(fault["loc"]) > 1 else Recipe
        return f"{key} is not a key. The keys there are {', '.join(table.model_fields)}."
    rule = "should be a table" if fault["type"] == "model_type" else fault["msg"].removeprefix("Input ")
    return f"{key} {rule}, not {fault['input']!r:.100}."
