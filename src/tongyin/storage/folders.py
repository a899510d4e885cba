"""Finding a model folder, and what a base brings with it."""

import json
import re
from pathlib import Path
from typing import Any

from tongyin.defaults import DEFAULT_BASE, LANGUAGES
from tongyin.errors import TongyinError, require_choice
from tongyin.formats.files import StrPath
from tongyin.storage.layout import CONFIG_FILE, WEIGHTS_FILE
from tongyin.storage.manifest import Manifest, reading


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
