"""Tell whether two runs are the same run.

Only content counts, so that files may be moved and tongyin upgraded before a run is resumed.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tongyin.storage.manifest import FROZEN_WEIGHTS_FILE, PICKLED_WEIGHTS_FILE, WEIGHTS_FILE

# By the name that a user knows it by: a setting, or the digest of some input.
Identity = Mapping[str, str | float | None]

_DIGEST_PREFIX = "sha256:"


def digest(items: Iterable[Any]) -> str:
    """Return a short hash of values that JSON can hold."""
    total = hashlib.sha256()
    for item in items:
        total.update(json.dumps(item, sort_keys=True).encode() + b"\n")
    return _DIGEST_PREFIX + total.hexdigest()[:16]


def digest_of_files(paths: Iterable[Path]) -> str:
    def checksum(path: Path) -> str:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    return digest(map(checksum, paths))


def digest_of_model(folder: Path) -> str:
    """Return a short hash of a model's weights, in whichever files they are."""
    shards = "model-*-of-*.safetensors", "pytorch_model-*-of-*.bin"
    patterns = WEIGHTS_FILE, PICKLED_WEIGHTS_FILE, *shards, FROZEN_WEIGHTS_FILE
    return digest_of_files(path for pattern in patterns for path in sorted(folder.glob(pattern)))


def flattened(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings as one flat table, in which a key of a nested table becomes `table.key`."""
    nested = {name: value for name, value in settings.items() if isinstance(value, dict)}
    inner = {f"{name}.{key}": value for name, table in nested.items() for key, value in table.items()}
    return {name: value for name, value in settings.items() if name not in nested} | inner


def differences(stopped: Identity, wanted: Identity) -> list[str]:
    """Describe how a stopped run differs from the wanted one.

    A setting that only one of them names was added or dropped by another version, and is no difference.
    """
    found = []
    for name, value in stopped.items():
        if wanted.get(name, value) != value:
            is_digest = str(value).startswith(_DIGEST_PREFIX)
            found.append(f"different {name}" if is_digest else f"{name} {value}, not {wanted[name]}")
    return found
