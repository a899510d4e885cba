"""What may be replaced by a new model, and which of the old folder's files live on beside it."""

import logging
import os
from contextlib import suppress
from pathlib import Path

from tongyin.errors import TongyinError
from tongyin.formats.files import StrPath
from tongyin.formats.outputs import copy_access, old_name
from tongyin.storage.checksums import CHECKSUMS_FILE, checksum, saved_checksums
from tongyin.storage.layout import CARD_FILE, CURVES, KEPT_STEP, MANIFEST, NAMES_FILE, PARTS
from tongyin.storage.manifest import Manifest

log = logging.getLogger(__name__)

# A tokenizer would take these for its own, whoever wrote them.
_TOKENIZER_FILES = ("vocab.txt", "tokenizer_config.json", "tokenizer.json", "added_tokens.json")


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


def inherit_access(old: Path, new: Path) -> None:
    """The new model belongs to whoever the old one did, and is open to the same people."""
    for path in [*new.rglob("*"), new]:
        twin = old / path.relative_to(new)
        like = old if path.is_dir() else twin if twin.is_file() else old / MANIFEST
        if like.exists():
            copy_access(like, path)


def move_users_files(old: Path, new: Path) -> None:
    """What the user put beside the old model, such as a report, stays. It may be cut short and run again."""
    saved = _saved_files(old)
    for path in sorted(old.glob("*")):
        if path.name in saved:
            continue
        target = new / path.name
        # An edited card still describes the old model.
        if target.exists() or path.name in _TOKENIZER_FILES or (path.name == CARD_FILE and CARD_FILE in _listed(old)):
            target = old_name(target, old)
            log.warning("Your %s from the replaced model is now %s.", path.name, target)
        path.rename(target)


def _saved_files(folder: Path) -> set[str]:
    """The names of what tongyin wrote there, less a card that has been edited since."""
    listed, card, manifest = _listed(folder), folder / CARD_FILE, None
    names = {MANIFEST, CHECKSUMS_FILE, *(name.partition("/")[0] for name in listed)}
    if CARD_FILE in listed and card.is_file() and checksum(card) != listed[CARD_FILE]:
        names.remove(CARD_FILE)
    with suppress(TongyinError):
        manifest = Manifest.load(folder)
    if manifest and "recipe" in manifest.training and not manifest.export:
        names |= {path.parent.name for path in folder.glob(f"{KEPT_STEP}*/{MANIFEST}")}
        if all(path.name.startswith("events.out.") for path in folder.glob(f"{CURVES}/*")):
            names.add(CURVES)
    if not listed:  # from before checksums, when only this export had a card
        names |= {*_TOKENIZER_FILES, *(manifest.files() if manifest else PARTS)}
        names |= {NAMES_FILE} if manifest and manifest.restores else set()
        names |= {CARD_FILE} if manifest and manifest.export.get("format") == "transformers" else set()
    return names


def _listed(folder: Path) -> dict[str, str]:
    """Damage is a reason to write a folder again, and must not stand in the way."""
    with suppress(TongyinError):
        return saved_checksums(folder)
    return {}
