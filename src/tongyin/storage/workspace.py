"""A run works in a folder beside `--out`, and takes its place only when the model is whole.

Each change of state is one rename, so the next run can tell where a killed one stood.
"""

import json
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tongyin.errors import TongyinError
from tongyin.io.files import StrPath, checked_path, paths_among
from tongyin.io.outputs import copy_access, denied_by, old_name, sync
from tongyin.storage.checksums import (
    CHECKSUMS_FILE,
    broken_seals,
    checksum,
    is_saved,
    saved_checksums,
    verify_checksums,
    write_checksums,
)
from tongyin.storage.identity import Identity, differences, digest
from tongyin.storage.manifest import (
    CARD_FILE,
    CURVES,
    KEPT_STEP,
    MANIFEST,
    PARTS,
    RUN_FILE,
    Manifest,
    loading_from,
)
from tongyin.storage.migrations import FORMAT_VERSION, settings_of_stopped_run
from tongyin.storage.part_migrations import files_saved_without_checksums

log = logging.getLogger(__name__)

# A tokenizer would take these for its own, whoever wrote them.
_TOKENIZER_FILES = ("vocab.txt", "tokenizer_config.json", "tokenizer.json", "added_tokens.json")


def require_replaceable(out: StrPath) -> None:
    """Refuse an output path unless it is new, an empty folder or a model."""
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
    """Return whether `source` is a path to the folder or to something in it, by whatever link or letter case."""
    if not (isinstance(source, str | os.PathLike) and os.path.exists(source) and folder.exists()):  # noqa: PTH110
        return False
    path = Path(source).resolve()
    return any(each.exists() and each.samefile(folder) for each in (path, *path.parents))


def inherit_access(old: Path, new: Path) -> None:
    """Give the new model the old one's owner and permissions. A new file gets those of the old manifest."""
    for path in [*new.rglob("*"), new]:
        twin = old / path.relative_to(new)
        if path.is_dir():
            like = old
        elif twin.is_file():
            like = twin
        else:
            like = old / MANIFEST
        if like.exists():
            copy_access(like, path)


def move_users_files(old: Path, new: Path) -> None:
    """Move what the user put beside the old model, such as a report. This may be cut short and run again."""
    saved = _saved_files(old)
    for path in sorted(old.glob("*")):
        if path.name in saved:
            continue
        target = new / path.name
        is_edited_card = path.name == CARD_FILE and CARD_FILE in _listed(old)  # it still describes the old model
        if target.exists() or path.name in _TOKENIZER_FILES or is_edited_card:
            target = old_name(target, old)
            log.warning("Your %s from the replaced model is now %s.", path.name, target)
        path.rename(target)


def _saved_files(folder: Path) -> set[str]:
    """Return the names of what tongyin wrote in a folder, less a card that has been edited since."""
    listed = _listed(folder)
    card = folder / CARD_FILE
    names = {MANIFEST, CHECKSUMS_FILE, *(name.partition("/")[0] for name in listed)}
    if CARD_FILE in listed and card.is_file() and checksum(card) != listed[CARD_FILE]:
        names.remove(CARD_FILE)
    manifest = None
    with suppress(TongyinError):
        manifest = Manifest.load(folder)
    if manifest and "recipe" in manifest.training and not manifest.export:
        names |= {path.parent.name for path in folder.glob(f"{KEPT_STEP}*/{MANIFEST}")}
        if all(path.name.startswith("events.out.") for path in folder.glob(f"{CURVES}/*")):
            names.add(CURVES)
    if not listed:
        names |= files_saved_without_checksums(manifest, _TOKENIZER_FILES)
    return names


def _listed(folder: Path) -> dict[str, str]:
    """Return a folder's checksums, or none if they are damaged, since damage must not prevent its replacement."""
    with suppress(TongyinError):
        return saved_checksums(folder)
    return {}


@dataclass(frozen=True)
class Workspace:
    """The working folder of a run, and the paths inside it."""

    folder: Path
    is_done: bool = False  # the run that was to be resumed had finished, so there is nothing to do

    @classmethod
    def beside(cls, out: Path) -> "Workspace":
        return cls(out.with_name(out.name + ".partial"))

    @property
    def model(self) -> Path:
        return self.folder / "model"

    @property
    def frozen(self) -> Path:
        """Return where a frozen classifier waits until the run has decided whether to keep it."""
        return self.folder / "frozen"

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint.safetensors"

    @property
    def record(self) -> Path:
        return self.folder / RUN_FILE

    def fixed_settings(self) -> dict[str, Any]:
        """Return the settings that the run must keep because an earlier release started it."""
        if not (self.record.exists() and self.checkpoint.exists()):
            return {}
        return settings_of_stopped_run(json.loads(self.record.read_text(encoding="utf-8"))["format_version"])

    @property
    def corpus(self) -> Path:
        """Return where the tokenised text is kept."""
        return self.folder / "corpus"

    @property
    def finished(self) -> Path:
        return self.folder / "finished"

    @property
    def scrap(self) -> Path:
        """Return where the working folder stands while it is being made or removed."""
        return self.folder.with_name(f".{self.folder.name}.scrap")


def copy_parts(model: Path, to: Path) -> None:
    for name in PARTS:
        if is_saved(model, name):
            shutil.copyfile(model / name, to / name)


def check_out(out: StrPath, *inputs: object, base: StrPath | None = None) -> Path:
    """Refuse, before any work, an output folder that cannot be replaced or that holds something the run reads.

    `base` is the model that the run starts from. An input that is no path, such as None or a table, is passed over.
    """
    path = checked_path(out).resolve()
    sources = [("the base", base), *(("the input", source) for source in inputs)]
    for folder in (path, Workspace.beside(path).folder) if path.name else ():
        for role, source in sources:
            if holds(folder, source):
                raise TongyinError(
                    f"{folder} holds {role} {source}, and the new model would replace that folder. "
                    "Name another folder with --out."
                )
    require_replaceable(out)
    return path


@contextmanager
def workspace(out: Path, run: Identity, resume: bool, *sources: object) -> Iterator[Workspace]:
    """Give a run its working folder, and move the model that it writes there to `out` when it ends.

    The body writes a model unless the space `is_done`. A resumed run must share `run` with the one that stopped.
    A new model is as private as its `sources`.
    """
    space = Workspace.beside(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with _lock(out):
        shutil.rmtree(space.scrap, ignore_errors=True)
        if space.record.exists() and space.finished.exists():
            _publish(space, out)
        if resume and not space.checkpoint.exists() and _made_by(out, run):
            log.info("This run has finished already.")
            yield replace(space, is_done=True)
            return
        if resume and not space.folder.exists() and _made_by_other(out, run):
            raise TongyinError(
                f"There is no stopped run to resume, and {out} is the finished model of a run with other settings or "
                f"data. To train it further, pass --base {out} and another --out. To replace it, leave out --resume."
            )
        denied = denied_by([out] if (out / MANIFEST).exists() else paths_among(sources))
        _prepare(space, run, resume, denied)
        try:
            yield space
            _sign(space.model, run)
            write_checksums(space.model)
            for path in [*space.model.rglob("*"), space.model]:
                sync(path)
            space.finished.touch()
        except BaseException:
            if space.checkpoint.exists():
                log.warning("The last checkpoint is in %s. Add --resume to go on from it.", space.folder)
            else:
                _discard(space)
            raise
        _publish(space, out)


@contextmanager
def _lock(out: Path) -> Iterator[None]:
    lock = FileLock(out.with_name(f".{out.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise TongyinError(f"Another run is writing {out}. Wait for it, or name another folder.") from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows cannot remove an open file
            Path(lock.lock_file).unlink()
        lock.release()


def _made_by(model: Path, run: Identity) -> bool:
    """Return whether this run wrote the model. A damaged one does not count, so that running again mends it."""
    with suppress(TongyinError):
        manifest = Manifest.load(model)
        verify_checksums(model)
        return manifest is not None and manifest.training.get("run") == digest([run])
    return False


def _made_by_other(model: Path, run: Identity) -> bool:
    with suppress(TongyinError):
        manifest = Manifest.load(model)
        return manifest is not None and manifest.training.get("run") != digest([run])
    return False


def _sign(model: Path, run: Identity) -> None:
    manifest = Manifest.of(model)
    replace(manifest, training=manifest.training | {"run": digest([run])}).save(model)


def _prepare(space: Workspace, run: Identity, resume: bool, denied: int) -> None:
    """Make the working folder ready: check the stopped run that it holds, or start it afresh."""
    if space.checkpoint.exists():
        _check_resumable(space, run, resume)
        for half_written in list(space.folder.rglob(".*")):
            half_written.unlink()
        return
    if resume:
        log.warning("There is no checkpoint in %s, so the run starts from the beginning.", space.folder)
    if space.folder.exists() and not space.record.exists() and any(space.folder.iterdir()):
        raise TongyinError(f"{space.folder} is needed as a working folder but holds other files. Move it away.")
    new = Workspace(space.scrap)
    for folder in (new.folder, new.model):
        folder.mkdir(0o777 & ~denied)
    if space.folder.exists():
        space.folder.rename(new.folder / "stopped")
        shutil.rmtree(new.folder / "stopped")
    new.record.write_text(json.dumps({"format_version": FORMAT_VERSION, "run": run}, indent=2) + "\n", encoding="utf-8")
    new.folder.rename(space.folder)


def _check_resumable(space: Workspace, run: Identity, resume: bool) -> None:
    if not resume:
        raise TongyinError(f"{space.folder} holds a stopped run. Add --resume to go on, or delete it to start again.")
    with loading_from(space.folder):
        record = json.loads(space.record.read_text(encoding="utf-8"))
        if record["format_version"] > FORMAT_VERSION:
            raise TongyinError(f"{space.folder} was saved in a newer format. Upgrade tongyin.")
        changed = differences(dict(record["run"]), run)
    if changed:
        raise TongyinError(
            f"The run in {space.folder} had {'; '.join(changed[:4])}. "
            "Resume it as it was started, or delete it to start again."
        )
    broken = broken_seals(space.folder)
    if broken:
        raise TongyinError(f"{space.folder} is damaged: {broken[0]} fails its checksum. Delete it to start again.")
    space.model.mkdir(exist_ok=True)  # copying may lose an empty folder


def _publish(space: Workspace, out: Path) -> None:
    """Put the finished model in the place of `out`. This may be cut short anywhere and run again."""
    replaced = space.folder / "replaced"
    if space.model.exists():
        if out.exists():
            inherit_access(out, space.model)
            out.rename(replaced)
        space.model.rename(out)
        sync(out.parent)
    move_users_files(replaced, out)
    _discard(space)


def _discard(space: Workspace) -> None:
    shutil.rmtree(space.folder.rename(space.scrap))
