"""Open what the server is asked to serve, and open templates again when their files change."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tongyin.assistant.templates import template_files
from tongyin.errors import TongyinError
from tongyin.inference.loading import load_parts, load_templates, templates_in
from tongyin.inference.predictor import Model
from tongyin.io.files import StrPath
from tongyin.storage.checksums import checksum_of_model
from tongyin.storage.folders import find_model
from tongyin.storage.identity import digest

log = logging.getLogger(__name__)

WATCH_SECONDS = 1.0
TEMPLATE_SUFFIXES = (".json", ".yaml", ".yml")


@dataclass(frozen=True)
class Opened:
    model: Model
    checksum: str
    responses: Any = None  # that section of the templates


def open_folder(model: StrPath, **options: Any) -> Opened:
    folder = find_model(model)
    return Opened(_warmed(Model(*load_parts(folder, **options))), checksum_of_model(folder))


def _warmed(model: Model) -> Model:
    """Predict once, since the first answer builds tables that no request should wait for."""
    model.predict([("你好", "你好") if model.pairs else "你好"], hotwords=["你好"])
    return model


class WatchedTemplates:
    """Files and folders of templates, on top of the built-in ones if there are any. They must suit the `hotwords`."""

    def __init__(
        self,
        paths: Sequence[StrPath],
        encoding: str,
        hotwords: StrPath | None = None,
        built_in: Mapping[str, Any] | None = None,
    ) -> None:
        self._paths = [Path(path) for path in paths]
        self._encoding = encoding
        self._hotwords = hotwords
        self._built_in = built_in
        self._opened_version: dict[Path, tuple[int, int]] = {}

    def open(self) -> Opened:
        self._opened_version = self._version()
        sources: list[Any] = self._paths
        if self._built_in:
            # A folder of custom sentences may have none yet.
            filled = [path for path in self._paths if path.is_file() or template_files(path, self._encoding)]
            sources = [self._built_in, *filled]
        templates = templates_in(sources, self._encoding)
        if templates is None:
            raise TongyinError(f"{sources[0]} is a model's folder, where templates are needed.")
        model = load_templates(templates, self._hotwords, self._encoding)
        return Opened(_warmed(model), digest([templates.document]), templates.document.get("responses"))

    async def follow(self, on_change: Callable[[Opened], None]) -> None:
        """Open the templates again on each change. They are polled, since a share or a mount may send no notice."""
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            try:
                if await asyncio.to_thread(self._version) != self._opened_version:
                    on_change(await asyncio.to_thread(self.open))
                    log.info("The templates changed, and were loaded again.")
            except Exception as error:  # whatever a half-written file does, the next change must be seen
                cause = error if isinstance(error, TongyinError | OSError) else repr(error)
                log.error("The last good templates stay in service, since the new ones have a fault. %s", cause)

    def _version(self) -> dict[Path, tuple[int, int]]:
        """Return the time and the size of each file that may hold templates."""
        inside = (file for path in self._paths for file in path.rglob("*") if file.suffix.lower() in TEMPLATE_SUFFIXES)
        statuses = {file: file.stat() for file in (*self._paths, *inside) if file.is_file()}
        return {file: (status.st_mtime_ns, status.st_size) for file, status in statuses.items()}
