"""Look texts up in a list of names, with no model."""

from collections.abc import Iterable

from tongyin.errors import TongyinError
from tongyin.hotwords.index import HotwordSource, as_hotwords
from tongyin.hotwords.matches import DEFAULT_TOP, Lookup


def lookup(
    texts: str | Iterable[str],
    hotwords: HotwordSource,
    *,
    label: str | None = None,
    top: int = DEFAULT_TOP,
    threshold: float | None = None,
    language: str | None = None,
    encoding: str = "utf-8",
) -> list[Lookup]:
    """One result for each text, in order. To index a list once and use it often, make it a `Hotwords`."""
    if (listed := as_hotwords(hotwords, language, encoding)) is None:
        raise TongyinError("A lookup needs hot words: a file, or a list of names.")
    return listed.lookup([texts] if isinstance(texts, str) else list(texts), label=label, top=top, threshold=threshold)
