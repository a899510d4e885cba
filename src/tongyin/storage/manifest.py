"""The manifest that says what a model folder holds."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from tongyin.errors import TongyinError
from tongyin.storage.layout import MANIFEST

FORMAT_VERSION = 2


@dataclass(frozen=True, kw_only=True)
class Manifest:
    task: str | None  # None for a pretrained base
    language: str
    vocabulary_size: int
    labels: list[str] = field(default_factory=list)
    pairs: bool = False
    spell_out: bool = False
    restores: bool = False
    fitted: bool = False  # whether training fitted a corrector's evidence weights, or they are the defaults
    syllables: bool = False
    markers: str = "none"
    export: dict[str, Any] = field(default_factory=dict)  # its format, and how well it agreed with the original
    training: dict[str, Any] = field(default_factory=dict)  # a record for people; prediction does not depend on it

    def save(self, folder: Path) -> None:
        content = {"format_version": FORMAT_VERSION, "tongyin_version": version("tongyin"), **asdict(self)}
        (folder / MANIFEST).write_text(json.dumps(content, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Manifest | None":
        """None for a folder that tongyin did not write."""
        if not (folder / MANIFEST).exists():
            return None
        with reading(folder):
            content = dict(json.loads((folder / MANIFEST).read_text(encoding="utf-8")))
            written_by = content.pop("tongyin_version")
            if (saved_format := content.pop("format_version")) > FORMAT_VERSION:
                raise TongyinError(f"{folder} was saved by tongyin {written_by}, in a newer format. Upgrade tongyin.")
            return cls(**(_from_format_1(content) if saved_format == 1 else content))


def _from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """There, `restores` stood for `fitted` in a corrector."""
    return content | {"restores": False, "fitted": content["restores"]} if content["task"] == "correct" else content


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Turn the many ways in which a damaged folder fails into one message."""
    try:
        yield
    except TongyinError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        cause = str(error).splitlines()[0] if str(error) else type(error).__name__
        raise TongyinError(f"{folder} is damaged or incomplete ({cause}). Copy it again, or train it again.") from None
