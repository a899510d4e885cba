"""`correct`: fix wrong, missing, extra and swapped characters, with or without a trained model."""

from collections.abc import Iterable
from dataclasses import replace

from tongyin.correction.rule_files import RuleSource, read_rules
from tongyin.correction.rules import Rules
from tongyin.defaults import DEFAULT_BASE
from tongyin.formats.files import StrPath
from tongyin.hotwords.files import read_terms
from tongyin.hotwords.index import HotwordSource, as_hotwords
from tongyin.inference.corrector_loading import check_correction_options, corrector_parts
from tongyin.inference.predictor import Model, as_examples
from tongyin.tasks.correct import Correction
from tongyin.text.terms import Terms

TermSource = StrPath | Iterable[str] | None


def correct(
    texts: str | Iterable[str],
    *,
    model: StrPath = DEFAULT_BASE,
    language: str | None = None,
    source: str = "typed",
    keep: TermSource = None,
    rules: RuleSource | None = None,
    hotwords: HotwordSource | None = None,
    threshold: float | None = None,
    encoding: str = "utf-8",
    keep_length: bool = False,
    backend: str | None = None,
) -> list[Correction]:
    """One result for each text, in order.

    `keep` holds terms never to touch, as a list or a file with one a line. `rules` are replacements always to make, as
    a file or a dict. `hotwords` is a `Hotwords`, its rows or its file, and stands in place of a trained corrector's
    list. With `keep_length`, no character is added or removed. A pretrained BERT stays loaded between calls.
    """
    examples = as_examples(texts)
    corrector = open_corrector(
        model, language=language, source=source, keep=keep, rules=rules, hotwords=hotwords, threshold=threshold,
        encoding=encoding, keep_length=keep_length, backend=backend,
    )  # fmt: skip
    return list(corrector.stream(examples))


def open_corrector(
    model: StrPath = DEFAULT_BASE,
    *,
    language: str | None = None,
    source: str = "typed",
    keep: TermSource = None,
    rules: RuleSource | None = None,
    hotwords: HotwordSource | None = None,
    threshold: float | None = None,
    encoding: str = "utf-8",
    keep_length: bool = False,
    backend: str | None = None,
) -> Model:
    check_correction_options(source, threshold)
    kept, forced = Terms(read_terms(keep, encoding)), Rules(read_rules(rules, encoding, keep_length))
    manifest, corrector = corrector_parts(model, language=language, source=source, backend=backend)
    if hotwords is not None:
        corrector = replace(corrector, hotwords=as_hotwords(hotwords, manifest.language, encoding))
    return Model(manifest, replace(corrector, keep=kept, rules=forced, threshold=threshold, keep_length=keep_length))
