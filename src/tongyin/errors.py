"""The one exception that a user's mistake raises."""

from collections.abc import Collection
from importlib.util import find_spec
from os import PathLike

_TRAINING_PACKAGES = ("torch", "transformers")


class TongyinError(ValueError):
    """A mistake in the caller's files or arguments. The message says what is wrong and where."""


def place(path: str | PathLike[str], line: int) -> str:
    """Name a place in data, as in `data.csv, line 3`. Data that has no lines names its rows itself."""
    return path.place(line) if hasattr(path, "place") else f"{path}, line {line}"


def error_at(path: str | PathLike[str], line: int, message: str) -> TongyinError:
    return TongyinError(f"{place(path, line)}: {message}")


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise TongyinError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def require_positive(**values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not 0 < value < float("inf"):
            raise TongyinError(f"{name.replace('_', ' ')} must be above 0, not {value}.")


def require_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise TongyinError(f"The seed must be from 0 to {2**32 - 1}, not {seed}.")


def require_extra(extra: str, *packages: str) -> None:
    """Call this before importing `packages`, which are named as they are imported and which `extra` installs."""
    missing = [package for package in packages if not find_spec(package)]
    if missing:
        from tongyin.installation import install_line

        raise TongyinError(
            f"This needs {' and '.join(missing)}, from tongyin's {extra} extra. Install it with: {install_line(extra)}"
        )


def has_torch() -> bool:
    return all(map(find_spec, _TRAINING_PACKAGES))


def require_torch() -> None:
    require_extra("train", *_TRAINING_PACKAGES)


def require_cantonese() -> None:
    require_extra("cantonese", "pycantonese", "ToJyutping")
