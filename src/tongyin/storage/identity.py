"""What makes a run the same run. It rests on content, so that files may be moved and tongyin upgraded in between."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tongyin.storage.manifest import FROZEN_WEIGHTS_FILE, WEIGHTS_FILE

# By the name that a user knows it by: a setting, or the digest of some input.
Identity = Mapping[str, str | float | None]

_DIGEST_PREFIX = "sha256:"


def digest(items: Iterable[Any]) -> str:
    """Of values that JSON can hold."""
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
    shards = "model-*-of-*.safetensors", "pytorch_model-*-of-*.bin"
    patterns = WEIGHTS_FILE, "pytorch_model.bin", *shards, FROZEN_WEIGHTS_FILE
    return digest_of_files(path for pattern in patterns for path in sorted(folder.glob(pattern)))


def flattened(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A key of a nested table becomes `table.key`."""
    nested = {name: value for name, value in settings.items() if isinstance(value, dict)}
    inner = {f"{name}.{key}": value for name, table in nested.items() for key, value in table.items()}
    return {name: value for name, value in settings.items() if name not in nested} | inner


def differences(stopped: Identity, wanted: Identity) -> list[str]:
    """What only one of them names was added or dropped by another version, and is no difference."""
    return [
        f"different {name}" if str(value).startswith(_DIGEST_PREFIX) else f"{name} {value}, not {wanted[name]}"
        for name, value in stopped.items()
        if wanted.get(name, value) != value
    ]
