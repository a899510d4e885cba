"""A list of names."""

from collections.abc import Iterable
from os import PathLike

from tongyin.formats.files import StrPath
from tongyin.hotwords.files import read_hotwords


class Hotwords:
    def __init__(
        self, entries: StrPath | Iterable[str] = (), *, language: str = "cmn", encoding: str = "utf-8"
    ) -> None:
        self.language = language
        self._names = read_hotwords(entries, encoding) if isinstance(entries, str | PathLike) else list(entries)

    def names(self) -> list[str]:
        return list(self._names)


HotwordSource = Hotwords | StrPath | Iterable[str]


def as_hotwords(source: HotwordSource | None, language: str, encoding: str = "utf-8") -> Hotwords | None:
    if source is None or isinstance(source, Hotwords):
        return source
    return Hotwords(source, language=language, encoding=encoding)
