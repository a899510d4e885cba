"""Model folders: finding one, and the manifest that says what it holds."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from tongyin.defaults import DEFAULT_BASE
from tongyin.errors import TongyinError, require_choice
from tongyin.layout import CONFIG_FILE, MANIFEST, WEIGHTS_FILE
from tongyin.sound.languages import LANGUAGES
from tongyin.text.files import StrPath

FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class Manifest:
    task: str | None  # None for a pretrained base
    language: str
    vocabulary_size: int
    labels: list[str] = field(default_factory=list)
    pairs: bool = False
    spell_out: bool = False
    restores: bool = False  # for a corrector: whether training fitted its weights, or they are the defaults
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
            if content.pop("format_version") > FORMAT_VERSION:
                raise TongyinError(f"{folder} was saved by tongyin {written_by}, in a newer format. Upgrade tongyin.")
            return cls(**content)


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


def language_of(base: Path, asked: str | None) -> str:
    """A base that tongyin saved has a language, and if it has a sound embedding, that fits no other."""
    manifest = Manifest.load(base)
    language = asked or (manifest.language if manifest else "cmn")
    require_choice("The language", language, LANGUAGES)
    if manifest and language != manifest.language and _has_sounds(base):
        raise TongyinError(f"{base} was trained with --language {manifest.language}, so it cannot be a {asked} base.")
    return language


def _has_sounds(folder: Path) -> bool:
    if not (folder / CONFIG_FILE).exists():  # an ONNX export
        return False
    with reading(folder):
        return bool(json.loads((folder / CONFIG_FILE).read_text(encoding="utf-8")).get("sound"))


def marker_kind(model: Path, asked: bool | None) -> str:
    """The markers that the model was trained with, unless they are asked for or turned off."""
    manifest = Manifest.load(model)
    kind = manifest.markers if manifest else "none"
    if asked is False:
        return "none"
    return "plain" if asked and kind == "none" else kind


def find_model(model: StrPath) -> Path:
    """The folder itself, or the downloaded copy of a hub model."""
    if Path(model).is_dir():
        return Path(model)
    if Path(model).exists():
        raise TongyinError(f"{model} is a file. A model is a folder or a hub name.")
    if not isinstance(model, str) or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", model, re.ASCII):
        raise TongyinError(f"The model folder {model} does not exist.")
    from huggingface_hub import snapshot_download

    # The hub knows the default by its short name too, but would download and keep it twice.
    repository = DEFAULT_BASE if DEFAULT_BASE.endswith(f"/{model}") else model

    def fetch(*patterns: str, **options: Any) -> Path:
        return Path(snapshot_download(repository, allow_patterns=["*.json", "vocab.txt", *patterns], **options))

    def is_whole(folder: Path) -> bool:
        return any((folder / name).exists() for name in (WEIGHTS_FILE, "pytorch_model.bin"))

    failure: Exception | None = None
    # The cache first, so that a second run needs no network; older repositories have only the .bin file.
    for pattern, cached in (("*.safetensors", True), ("*.safetensors", False), ("pytorch_model.bin", False)):
        try:
            if is_whole(folder := fetch(pattern, local_files_only=cached)):
                return folder
        except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
            failure = error
            if not cached:
                break
    cause = type(failure).__name__ if failure else "no weights there"
    raise TongyinError(
        f"{model} is not a folder here and could not be fetched from the Hugging Face hub ({cause}). "
        "Check the name and the network, or give the path of a model folder."
    )
