"""Pretraining recipes: small TOML files, checked when they are read."""

import tomllib
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError, require_choice, require_positive
from tongyin.text.files import StrPath, read_lines

SHIPPED = Path(__file__).parent / "recipes"


def _require_shares(**groups: tuple[float, ...]) -> None:
    for name, shares in groups.items():
        if not all(share >= 0 for share in shares) or sum(shares) > 1:
            raise TongyinError(f"{name.replace('_and_', ' + ')} must be from 0 to 1.")


@dataclass(frozen=True, kw_only=True)
class Masking:
    rate: float = 0.45
    masked: float = 0.8
    homophone: float = 0.1
    token_only: float = 0.1
    sound_only: float = 0.1

    def __post_init__(self) -> None:
        require_positive(rate=self.rate)
        _require_shares(
            rate=(self.rate,),
            masked_and_homophone=(self.masked, self.homophone),
            token_only_and_sound_only=(self.token_only, self.sound_only),
        )


@dataclass(frozen=True, kw_only=True)
class Recipe:
    objective: str = "masked"
    sequence_length: int = 128
    batch_size: int = 16
    learning_rate: float = 1e-4
    warmup: float = 0.1
    weight_decay: float = 0.01
    layers: int = 4  # how many `denoise` teaches
    masking: Masking = field(default_factory=Masking)

    def __post_init__(self) -> None:
        require_choice("objective", self.objective, ("masked", "denoise"))
        require_positive(batch_size=self.batch_size, learning_rate=self.learning_rate, layers=self.layers)
        _require_shares(weight_decay=(self.weight_decay,))
        if not 0 <= self.warmup < 1:
            raise TongyinError("warmup must be at least 0 and below 1.")
        if self.sequence_length < 3:
            raise TongyinError("sequence_length must be at least 3.")


def read_recipe(name: StrPath) -> Recipe:
    """A shipped recipe by name, or a file. A key that a file leaves out has its value in `pmbert`."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}
    path = shipped.get(str(name), Path(name))
    if not path.is_file():
        raise TongyinError(f"The recipe must be {', '.join(shipped)} or a TOML file, and {name} is none of these.")
    source = "\n".join(read_lines(path))
    try:
        return _build(Recipe, tomllib.loads(source))
    except (TongyinError, tomllib.TOMLDecodeError) as error:
        raise TongyinError(f"{path}: {error}") from None


def _build(kind: Any, table: dict[str, Any]) -> Any:
    types: dict[str, Any] = {each.name: each.type for each in fields(kind)}
    values = {}
    for key, value in table.items():
        require_choice("A key", key, types)
        wanted = dict if is_dataclass(types[key]) else types[key]
        if type(value) is not wanted and (type(value), wanted) != (int, float):
            expected = {dict: "a table", int: "a whole number", float: "a number", str: "text"}[wanted]
            raise TongyinError(f"{key} must be {expected}, not {value!r}.")
        values[key] = _build(types[key], value) if wanted is dict else value
    return kind(**values)
