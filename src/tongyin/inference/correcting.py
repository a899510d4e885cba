"""`correct`: fix wrong characters, with or without a trained model."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from os import PathLike

from tongyin.defaults import DEFAULT_BASE
from tongyin.errors import TongyinError
from tongyin.formats.files import StrPath
from tongyin.hotwords.files import read_hotwords, read_terms
from tongyin.inference.corrector_loading import check_correction_options, load_corrector
from tongyin.inference.predictor import Model, as_examples
from tongyin.tasks.correct import Correction

Terms = StrPath | Iterable[str] | None


def correct(
    texts: str | Iterable[str],
    *,
    model: StrPath = DEFAULT_BASE,
    language: str | None = None,
    source: str = "typed",
    keep: Terms = None,
    hotwords: Terms = None,
    threshold: float | None = None,
    encoding: str = "utf-8",
) -> list[Correction]:
    """One result for each text, in order. `keep` and `hotwords` are files with one term a line, or lists of terms.

    The default model stays loaded between calls that have the same options.
    """
    examples = as_examples(texts)
    return list(open_corrector(model, language, source, keep, hotwords, threshold, encoding).stream(examples))


def open_corrector(
    model: StrPath,
    language: str | None,
    source: str,
    keep: Terms,
    hotwords: Terms,
    threshold: float | None,
    encoding: str,
) -> Model:
    check_correction_options(source, threshold)
    kept = read_terms(keep, encoding) if isinstance(keep, str | PathLike) else _listed(keep)
    hot = read_hotwords(hotwords, encoding) if isinstance(hotwords, str | PathLike) else _listed(hotwords)
    # Only the default is kept: a folder may be trained anew between calls.
    loader = _load_again if model == DEFAULT_BASE else load_corrector
    return loader(model, language=language, source=source, keep=tuple(kept), hotwords=tuple(hot), threshold=threshold)


_load_again: Callable[..., Model] = lru_cache(maxsize=1)(load_corrector)


def _listed(terms: Iterable[str] | None) -> list[str]:
    listed = list(terms or ())
    if not all(isinstance(term, str) for term in listed):
        raise TongyinError("Each term must be a string.")
    return list(filter(None, listed))
