"""The hot words for requests that bring none."""

import logging
import time
from collections.abc import Collection
from threading import Lock

from tongyin.errors import TongyinError
from tongyin.formats.files import StrPath
from tongyin.hotwords.index import Hotwords

log = logging.getLogger(__name__)


class DefaultList:
    """Only whoever starts the server names the file. A client can ask for no more than to have it read again."""

    def __init__(self, path: StrPath | None, languages: Collection[str], encoding: str = "utf-8") -> None:
        self._path, self._languages, self._encoding = path, languages, encoding
        self._lock = Lock()
        self._read_at = float("-inf")
        self._by_language = {} if path is None else self._read(path)

    def get(self, language: str) -> Hotwords | None:
        return self._by_language.get(language)

    def reload(self) -> int:
        """Returns the number of entries. The old list serves until the new one is whole."""
        if self._path is None:
            raise TongyinError("This server has no file of hot words to reload. Start it with --hotwords FILE.")
        asked_at = time.monotonic()
        with self._lock:
            if self._read_at <= asked_at:  # those who waited together share one reading
                started = time.monotonic()
                try:
                    self._by_language, self._read_at = self._read(self._path), started
                except (TongyinError, OSError) as error:
                    log.error("The hot words were not reloaded: %s", error)  # it quotes the file, so no client gets it
                    raise TongyinError("The list cannot be read: see the log. The old list is still in use.") from None
            return max(map(len, self._by_language.values()))

    def _read(self, path: StrPath) -> dict[str, Hotwords]:
        return {each: Hotwords(path, language=each, encoding=self._encoding) for each in self._languages}
