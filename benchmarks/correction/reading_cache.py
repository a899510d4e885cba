"""A back end with a detector that keeps its answers on disk, so that fitting weights again is quick."""

import hashlib
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from tongyin.backends.backend import Backend
from tongyin.corrector.language_model import DETECTOR_OUTPUTS
from tongyin.nn.windows import Window

LEVELS_A_NAT = 7  # a byte for each logit reaches 36 nats below the best
MOST_LOG_ODDS = 16  # of the detector


class CachedBackend:
    def __init__(self, backend: Backend, path: Path, has_detector: bool = True) -> None:
        """Without `has_detector`, it answers as another BERT would."""
        self._backend = backend
        self._columns = slice(None if has_detector else -len(DETECTOR_OUTPUTS))
        self._store = sqlite3.connect(path, timeout=60, check_same_thread=False)
        self._lock = Lock()
        self._store.execute("create table if not exists readings (key blob primary key, levels blob)")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._backend, name)

    def logits(self, windows: Sequence[Window]) -> np.ndarray:
        with self._lock:
            return self._logits(windows)

    def _logits(self, windows: Sequence[Window]) -> np.ndarray:
        new = [window for window in windows if self._saved(window) is None]
        if new:
            logits, detected = np.split(self._backend.logits(new), [-len(DETECTOR_OUTPUTS)], axis=1)
            nats = np.hstack([logits.max(axis=1, keepdims=True) - logits, MOST_LOG_ODDS - detected])
            levels = np.rint(nats * LEVELS_A_NAT).clip(0, 255).astype(np.uint8)
            parts = np.split(levels, np.cumsum([len(window.read) for window in new])[:-1])
            with self._store:
                rows = zip(map(_key, new), map(np.ndarray.tobytes, parts), strict=True)
                self._store.executemany("replace into readings values (?, ?)", rows)
        saved = [
            np.frombuffer(self._saved(window) or b"", np.uint8).reshape(len(window.read), -1) for window in windows
        ]
        return MOST_LOG_ODDS - np.concatenate(saved)[:, self._columns] / np.float32(LEVELS_A_NAT)

    def _saved(self, window: Window) -> bytes | None:
        row = self._store.execute("select levels from readings where key = ?", [_key(window)]).fetchone()
        return row[0] if row else None


def _key(window: Window) -> bytes:
    return hashlib.sha1(b"".join(array.tobytes() for array in (*window.choices, window.read))).digest()
