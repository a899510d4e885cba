"""Recipes as TOML files that extend one another, checked when they are read."""

import tomllib
from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError, require_choice
from tongyin.formats.files import StrPath, read_lines
from tongyin.training.pretrain.recipe import Recipe

SHIPPED = {path.stem: path for path in sorted((Path(__file__).parent / "recipes").glob("*.toml"))}
MOST_BYTES = 100_000
_KINDS = {dict: "a table", int: "a whole number", float: "a number", str: "text", bool: "true or false"}

Table = dict[str, Any]


def read_recipe(name: StrPath) -> Recipe:
    """A shipped recipe, a file, or several joined by `+`. Where two set one key, the later one holds."""
    try:
        table = _merged([str(name)], Path(), ())
    except OSError as error:
        raise TongyinError(f"The recipe {error.filename!s:.200} cannot be read: {error.strerror}.") from None
    try:
        return _build(Recipe, table)
    except TongyinError as error:
        raise TongyinError(f"{name}: {error}") from None


def _merged(names: Sequence[str], folder: Path, extended_by: tuple[Path, ...]) -> Table:
    merged: Table = {}
    for name in names:
        for part in [name] if (folder / name).is_file() else name.split("+"):
            merged = _overlay(merged, _read(_find(part, folder), extended_by))
    return merged


def _find(name: str, folder: Path) -> Path:
    path = SHIPPED.get(name.casefold(), folder / name)
    if not path.is_file():
        raise TongyinError(f"A recipe must be {', '.join(SHIPPED)} or a TOML file, and {path} is none of these.")
    return path


def _read(path: Path, extended_by: tuple[Path, ...]) -> Table:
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
        _check_types(Recipe, table)
    except (ValueError, RecursionError) as error:
        raise TongyinError(f"{path}: {str(error).removeprefix(f'{path} ')}") from None
    if "batch_size" in table:  # or the recipe that it extends would overrule it on a processor
        table.setdefault("cpu_batch_size", table["batch_size"])
    return _overlay(_merged(parents, path.parent, (*extended_by, path.resolve())), table)


def _overlay(under: Table, over: Table) -> Table:
    return under | {key: under.get(key, {}) | value if type(value) is dict else value for key, value in over.items()}


def _check_types(kind: Any, table: Table, within: str = "") -> None:
    types: Table = {each.name: each.type for each in fields(kind)}
    for key, value in table.items():
        require_choice(f"A key{within}", key, types)
        wanted = dict if is_dataclass(types[key]) else types[key]
        if type(value) is not wanted and (type(value), wanted) != (int, float):
            raise TongyinError(f"{key}{within} must be {_KINDS[wanted]}, not {value!r}.")
        if wanted is dict:
            _check_types(types[key], value, f" in [{key}]")


def _build(kind: Any, table: Table) -> Any:
    types: Table = {each.name: each.type for each in fields(kind)}
    return kind(**{key: _build(types[key], value) if type(value) is dict else value for key, value in table.items()})
