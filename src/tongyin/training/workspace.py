"""A run works in a folder beside `--out`, and takes its place only when the model is whole."""

import hashlib
import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from tongyin.errors import TongyinError
from tongyin.inference.correction.corrector import CORRECTOR_FILE
from tongyin.inference.folders import FORMAT_VERSION, GRAPH_FILE, MANIFEST
from tongyin.inference.weight_arrays import WEIGHTS_FILE
from tongyin.sound.names import NAMES_FILE
from tongyin.sound.restoration import RESTORER_FILE
from tongyin.sound.syllable_classifier import SYLLABLES_FILE
from tongyin.text.files import StrPath, write_text

log = logging.getLogger(__name__)

CURVES = "tensorboard"
KEPT_STEP = "step-"
# What a model may have beside its network and its vocabulary.
PARTS = (RESTORER_FILE, NAMES_FILE, SYLLABLES_FILE, CORRECTOR_FILE)


@dataclass(frozen=True)
class Workspace:
    folder: Path

    @property
    def model(self) -> Path:
        return self.folder / "model"

    @classmethod
    def beside(cls, out: Path) -> "Workspace":
        return cls(out.with_name(out.name + ".partial"))

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint.safetensors"


def digest(content: object) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()[:16]


def copy_parts(model: Path, to: Path) -> None:
    for name in PARTS:
        if (model / name).exists():
            shutil.copyfile(model / name, to / name)


def check_out(out: StrPath) -> Path:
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
    return path


@contextmanager
def workspace(out: Path, run: dict[str, str], resume: bool) -> Iterator[Workspace]:
    """`run` names the data and settings, which a resumed run must share with the one that stopped."""
    space = Workspace.beside(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with _lock(out):
        _prepare(space, out, {"format": str(FORMAT_VERSION), **run}, resume)
        try:
            yield space
        except BaseException:
            if space.checkpoint.exists():
                log.warning("The last checkpoint is in %s. Add --resume to go on from it.", space.folder)
            else:
                shutil.rmtree(space.folder)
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


def _prepare(space: Workspace, out: Path, run: dict[str, str], resume: bool) -> None:
    record, replaced = space.folder / "run.json", space.folder / "replaced"
    if replaced.exists() and not out.exists():  # killed between the two renames of `_publish`
        replaced.rename(out)
    if space.checkpoint.exists():
        if not resume:
            raise TongyinError(
                f"{space.folder} holds a stopped run. Add --resume to go on, or delete it to start again."
            )
        before = json.loads(record.read_text(encoding="utf-8"))
        if changed := [name for name in run if before.get(name) != run[name]]:
            raise TongyinError(
                f"The run in {space.folder} had a different {' and '.join(changed)}. "
                "Resume it as it was started, or delete it to start again."
            )
        return
    if resume:
        log.warning("There is no checkpoint in %s, so the run starts from the beginning.", space.folder)
    if record.exists():
        shutil.rmtree(space.folder)
    elif space.folder.exists() and any(space.folder.iterdir()):
        raise TongyinError(f"{space.folder} is needed as a working folder but holds other files. Move it away.")
    space.folder.mkdir(exist_ok=True)
    write_text(record, json.dumps(run))
    space.model.mkdir()


def _publish(space: Workspace, out: Path) -> None:
    if out.exists():
        # What the user put beside the old model, such as a report, stays.
        ours = {*PARTS, GRAPH_FILE, WEIGHTS_FILE, CURVES, *(path.name for path in space.model.iterdir())}
        ours |= {path.parent.name for path in out.glob(f"{KEPT_STEP}*/{MANIFEST}")}
        shutil.copytree(out, space.model, True, lambda at, _: ours if Path(at) == out else (), dirs_exist_ok=True)
        out.rename(space.folder / "replaced")
    space.model.rename(out)
    shutil.rmtree(space.folder)
