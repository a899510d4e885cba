"""Open a trained corrector, or a pretrained BERT as one."""

from dataclasses import replace
from pathlib import Path
from threading import Lock

from tongyin.backends.onnx_graph import LanguageHead
from tongyin.backends.opening import open_backend, open_tokenizer
from tongyin.corrector.corrector import Corrector
from tongyin.corrector.generation import CandidateGenerator
from tongyin.corrector.language_model import LanguageModel, answer_ids, detector_for
from tongyin.corrector.weights import SOURCES, CorrectorConfig, Weights
from tongyin.errors import TongyinError, require_choice
from tongyin.io.cache import state_of
from tongyin.io.files import StrPath
from tongyin.names.index import as_hotwords
from tongyin.nn.architectures import require_bert
from tongyin.nn.tokens import Tokenizer
from tongyin.storage.folders import find_model, language_of
from tongyin.storage.manifest import Manifest, loading_from
from tongyin.tasks.correct import Correct
from tongyin.tasks.datasets import TASKS

_LOADING = Lock()
_LOADED: dict[object, tuple[LanguageModel, dict[str, CandidateGenerator]]] = {}


def corrector_parts(
    model: StrPath,
    *,
    language: str | None = None,
    source: str = "typed",
    threshold: float | None = None,
    backend: str | None = None,
) -> tuple[Manifest, Corrector]:
    """Open a trained corrector, or any BERT with a language-model head. A trained one ignores `source`.

    Unless the `backend` is torch, it runs in int8.
    """
    check_correction_options(source, threshold)
    folder = find_model(model)
    saved = Manifest.load(folder)
    language = language_of(folder, language)
    if saved and saved.task is not None and not (saved.task in TASKS and TASKS[saved.task].edits_text):
        raise TongyinError(
            f"{model} was trained for {saved.task} and has no language-model head, so it cannot correct. "
            "Name a pretrained BERT or a model trained with --task correct."
        )
    with loading_from(folder):
        require_bert(folder, "Correction")
        if saved is None:
            generator = _pretrained_generator(folder.resolve(), state_of(folder), backend, language)
            size = len(generator.model.tokenizer.vocabulary)
            manifest = Manifest(task=None, language=language, vocabulary_size=size)
            config = CorrectorConfig(None)
        else:
            manifest = saved
            config = CorrectorConfig.load(folder) if saved.fitted else CorrectorConfig(None)
            generator = CandidateGenerator(_language_model(folder, saved, backend), language, config)
        if not manifest.fitted:
            config = replace(config, weights=Weights.default(source, language, generator.model.has_detector()))
    manifest = replace(manifest, task=Correct.name, language=language)
    hotwords = as_hotwords(config.hotwords or None, language)
    return manifest, Corrector(generator, config, threshold=threshold, hotwords=hotwords)


def _language_model(folder: Path, saved: Manifest | None, backend: str | None) -> LanguageModel:
    tokenizer = open_tokenizer(folder, saved)
    manifest = saved or Manifest(task=None, language="cmn", vocabulary_size=len(tokenizer.vocabulary))
    head = language_head(folder, manifest, tokenizer)
    return LanguageModel(tokenizer, open_backend(folder, manifest, tokenizer, head, backend))


def _pretrained_generator(folder: Path, state: object, backend: str | None, language: str) -> CandidateGenerator:
    """Return a generator of candidates for a pretrained BERT.

    The last pretrained BERT stays loaded, and serves every language and source.
    """
    key = (folder, state, backend)
    with _LOADING:
        if key not in _LOADED:
            _LOADED.clear()
            _LOADED[key] = _language_model(folder, None, backend), {}
        model, generators = _LOADED[key]
        if language not in generators:
            generators[language] = CandidateGenerator(model, language, CorrectorConfig(None))
        return generators[language]


def language_head(folder: Path, manifest: Manifest, tokenizer: Tokenizer) -> LanguageHead:
    """Return the head to run a corrector with, and the detector where that applies.

    Fine-tuning changes what the detector's neurons do, and a graph has its detector built in.
    """
    wants_detector = (manifest.detector or not manifest.fitted) and manifest.export.get("format") != "onnx"
    return LanguageHead(answer_ids(tokenizer), detector_for(folder) if wants_detector else None)


def check_correction_options(source: str, threshold: float | None) -> None:
    require_choice("The source", source, SOURCES)
    if threshold is not None and not 0 <= threshold <= 1:
        raise TongyinError(f"The threshold is a probability from 0 to 1, such as 0.8, not {threshold:g}.")
