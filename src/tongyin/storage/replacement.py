"""What may be replaced by a new model, and which of the old folder's files live on beside it."""

import logging
import os
from contextlib import suppress
from itertools import count
from pathlib import Path

from tongyin.errors import TongyinError
from tongyin.formats.files import StrPath
from tongyin.storage.checksums import CHECKSUMS_FILE, checksum, saved_checksums
from tongyin.storage.layout import CARD_FILE, CONFIG_FILE, CURVES, GRAPH_FILE, KEPT_STEP, MANIFEST, PARTS, WEIGHTS_FILE
from tongyin.storage.manifest import Manifest

log = logging.getLogger(__name__)

# Loading would take these for the new model's own, whoever wrote them.
_READ_BY_LOADING = (
    *PARTS, MANIFEST, CHECKSUMS_FILE, CONFIG_FILE, GRAPH_FILE, WEIGHTS_FILE, "vocab.txt", "tokenizer_config.json",
    "tokenizer.json", "added_tokens.json",
)  # fmt: skip


def require_replaceable(out: StrPath) -> None:
    """Only an empty folder or a model is ever replaced."""
    path = Path(out).resolve()
    if path.exists() and not path.is_dir():
        raise TongyinError(f"{out} is a file. --out names a folder.")
    if path == Path.cwd().resolve() or path.is_mount():
        raise TongyinError(
            f"{out} is the working folder or a mount point, which cannot be replaced. Name one inside it."
        )
    if path.is_dir() and any(path.iterdir()) and not (path / MANIFEST).exists():
        raise TongyinError(f"{out} holds other files and is not a tongyin model. Name a new or empty folder.")


def holds(folder: Path, source: object) -> bool:
    """Whether `source` is a path to something in the folder, or to the folder, by whatever link or letter case."""
    if not (isinstance(source, str | os.PathLike) and os.path.exists(source) and folder.exists()):  # noqa: PTH110
        return False
    path = Path(source).resolve()
    return any(each.exists() and each.samefile(folder) for each in (path, *path.parents))


def move_users_files(old: Path, new: Path) -> None:
    """What the user put beside the old model, such as a report, stays. It may be cut short and run again."""
    saved = _saved_files(old)
    for path in sorted(old.glob("*")):
        if path.name in saved or (path.name.startswith(KEPT_STEP) and (path / MANIFEST).exists()):
            continue
        target = new / path.name
        # An edited card still describes the old model.
        if target.exists() or (path.name == CARD_FILE and CARD_FILE in _listed(old)):
            names = (f"{path.stem}.old{number or ''}{path.suffix}" for number in count())
            target = next(new / name for name in names if not ((new / name).exists() or (old / name).exists()))
            log.warning("Your %s from the replaced model is now %s.", path.name, target)
        path.rename(target)


def _saved_files(folder: Path) -> set[str]:
    """The names of what tongyin wrote there, less a card that has been edited since."""
    listed, card = _listed(folder), folder / CARD_FILE
    names = {*_READ_BY_LOADING, CURVES, *(name.partition("/")[0] for name in listed)}
    if CARD_FILE in listed and card.is_file() and checksum(card) != listed[CARD_FILE]:
        names.remove(CARD_FILE)
    with suppress(TongyinError):  # before there were checksums, only this export had a card
        if not listed and (manifest := Manifest.load(folder)) and manifest.export.get("format") == "transformers":
            names.add(CARD_FILE)
    return names


def _listed(folder: Path) -> dict[str, str]:
    """Damage is a reason to write a folder again, and must not stand in the way."""
    with suppress(TongyinError):
        return saved_checksums(folder)
    return {}
