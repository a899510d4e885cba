"""Open a trained corrector, or a pretrained BERT as one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tongyin.backends.opening import LanguageHead, open_backend, open_tokenizer
from tongyin.correction.config import CorrectorConfig
from tongyin.correction.corrector import Corrector
from tongyin.correction.generation import CandidateGenerator
from tongyin.correction.language_model import LanguageModel, answer_ids
from tongyin.correction.weights import SOURCES, Weights
from tongyin.errors import TongyinError, require_choice
from tongyin.formats.files import StrPath
from tongyin.hotwords.index import HotwordSource, as_hotwords
from tongyin.inference.predictor import Model
from tongyin.model.architectures import require_bert
from tongyin.storage.folders import find_model, language_of
from tongyin.storage.manifest import Manifest, reading


def load_corrector(model: StrPath, **options: Any) -> Model:
    return Model(*corrector_parts(model, **options))


def corrector_parts(
    model: StrPath,
    *,
    language: str | None = None,
    source: str = "typed",
    keep: Sequence[str] = (),
    hotwords: HotwordSource | None = None,
    threshold: float | None = None,
    keep_length: bool = False,
    backend: str | None = None,
) -> tuple[Manifest, Corrector]:
    """A trained corrector, or any BERT with a language-model head. A trained one has its own idea of the source.

    `hotwords` stand in place of a trained list. Unless the `backend` is torch, it runs in int8.
    """
    check_correction_options(source, threshold)
    folder = find_model(model)
    saved, language = Manifest.load(folder), language_of(folder, language)
    if saved and saved.task not in (None, "correct"):
        raise TongyinError(
            f"{model} was trained for {saved.task} and has no language-model head, so it cannot correct. "
            "Name a pretrained BERT or a model trained with --task correct."
        )
    with reading(folder):
        require_bert(folder, "Correction")
        tokenizer = open_tokenizer(folder, saved)
        manifest = saved or Manifest(task=None, language=language, vocabulary_size=len(tokenizer.vocabulary))
        config = CorrectorConfig.load(folder) if manifest.fitted else CorrectorConfig(Weights.default(source, language))
        manifest = replace(manifest, task="correct", language=language)
        head = LanguageHead(answer_ids(tokenizer))
        language_model = LanguageModel(tokenizer, open_backend(folder, manifest, tokenizer, head, backend))
    names = as_hotwords((config.hotwords or None) if hotwords is None else hotwords, language)
    generator = CandidateGenerator(language_model, language, config)
    return manifest, Corrector(generator, config, keep, threshold, keep_length, names)


def check_correction_options(source: str, threshold: float | None) -> None:
    require_choice("The source", source, SOURCES)
    if threshold is not None and not 0 <= threshold <= 1:
        raise TongyinError(f"The threshold is a probability from 0 to 1, such as 0.8, not {threshold:g}.")
