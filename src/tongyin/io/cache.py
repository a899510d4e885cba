"""What is slow to build and the same each time is kept on disk. A cache that is lost or damaged is only built again."""

import marshal
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import TypeVar

from tongyin.io.outputs import Output

# What is kept depends on nothing but these, and on its own key.
_SOURCES = ("backends", "corrector", "nn", "phonetics", "text")
_LIBRARIES = ("onnxruntime", "opencc", "pycantonese", "pypinyin", "ToJyutping")
GRAPHS_KEPT = 4

Table = TypeVar("Table")


def cache_folder(name: str) -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE, "tongyin", name)


def kept_table(build: Callable[..., Table]) -> Callable[..., Table]:
    """Keep on disk, and in memory, the results of a function from strings to built-in containers."""

    @wraps(build)
    def load(*given: str) -> Table:
        path = cache_folder("tables") / f"{build.__name__.strip('_')}-{zlib.crc32(ascii(given).encode()):08x}"
        return marshal.loads(_kept(path, given, lambda: marshal.dumps(build(*given))))  # type: ignore[arg-type]

    return cache(load)


def kept_graph(model: Path, key: object, build: Callable[[], bytes]) -> bytes:
    """Return a model's graph, which is kept for the few models that were last built."""
    path = cache_folder("graphs") / f"{zlib.crc32(bytes(model.resolve())):08x}"
    content = _kept(path, (str(model.resolve()), state_of(model), key), build)
    with suppress(OSError):
        for old in sorted(path.parent.iterdir(), key=lambda each: -each.stat().st_mtime_ns)[GRAPHS_KEPT:]:
            old.unlink()
    return content


def state_of(folder: Path) -> tuple[tuple[str, int, int, int], ...]:
    """Return a value that changes whenever one of the folder's files does."""
    files = ((path.name, path.stat()) for path in sorted(folder.iterdir()) if path.is_file())
    return tuple((name, status.st_size, status.st_mtime_ns, status.st_ctime_ns) for name, status in files)


def _kept(path: Path, key: object, build: Callable[[], bytes]) -> bytes:
    def heading(content: bytes) -> bytes:
        return ascii((_installation(), key, zlib.crc32(content))).encode() + b"\n"

    with suppress(OSError), path.open("rb") as file:
        first_line = file.readline()
        content = file.read()
        if first_line == heading(content):
            return content
    content = build()
    with suppress(OSError):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)  # a graph is as private as its weights
        with Output(path).writing() as written:
            written.writelines([heading(content), content])
    return content


@cache
def _installation() -> int:
    package = Path(__file__).parents[1]
    versions = [str(marshal.version)]
    for library in _LIBRARIES:
        with suppress(PackageNotFoundError):
            versions.append(version(library))
    total = zlib.crc32(" ".join(versions).encode())
    for path in (path for name in _SOURCES for path in sorted((package / name).rglob("*.*"))):
        if path.suffix != ".pyc":
            total = zlib.crc32(path.read_bytes(), total)
    return total
