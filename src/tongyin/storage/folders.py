"""Find a model's folder, and read the settings that a base brings with it."""

import json
import re
from pathlib import Path

from tongyin.defaults import LANGUAGES
from tongyin.errors import TongyinError, require_choice
from tongyin.io.files import StrPath, checked_path
from tongyin.storage.checksums import is_saved, verify_checksums
from tongyin.storage.manifest import CONFIG_FILE, Manifest, loading_from


def language_of(base: Path, asked: str | None) -> str:
    """Return the language that was asked for, or else the base's. A base with a sound embedding fits only its own."""
    manifest = Manifest.load(base)
    language = asked or (manifest.language if manifest else "cmn")
    require_choice("The language", language, LANGUAGES)
    if manifest and language != manifest.language and _has_sounds(base):
        raise TongyinError(f"{base} was trained with --language {manifest.language}, so it cannot be a {asked} base.")
    return language


def _has_sounds(folder: Path) -> bool:
    if not is_saved(folder, CONFIG_FILE):  # an ONNX export
        return False
    with loading_from(folder):
        return bool(json.loads((folder / CONFIG_FILE).read_text(encoding="utf-8")).get("sound"))


def marker_kind(model: Path, asked: bool | None) -> str:
    """Return the kind of markers that the model was trained with, unless they are asked for or turned off."""
    manifest = Manifest.load(model)
    kind = manifest.markers if manifest else "none"
    if asked is False:
        return "none"
    return "plain" if asked and kind == "none" else kind


def find_model(model: StrPath) -> Path:
    """Return the folder itself, or the downloaded copy of a hub model, after checking that it is undamaged."""
    folder = checked_path(model)
    if folder.is_file():
        raise TongyinError(f"{model} is a file. A model is a folder or a hub name.")
    if not folder.is_dir():
        if not isinstance(model, str) or not re.fullmatch(r"\w[\w.-]*(/(?!\.+(/|$))[\w.-]+)*", model, re.ASCII):
            raise TongyinError(f"The model folder {model} does not exist.")
        from tongyin.storage.hub import fetch_model

        folder = fetch_model(model)
    verify_checksums(folder)
    return folder
