"""Chinese text models that keep working when speech recognition or a pinyin keyboard picks the wrong character."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tongyin.errors import TongyinError

if TYPE_CHECKING:
    from tongyin.corpus.building import build_corpus
    from tongyin.corpus.ledger import CorpusSource
    from tongyin.evaluation.results import Evaluation
    from tongyin.evaluation.sweep import evaluate
    from tongyin.exporting.export import Export, export
    from tongyin.inference.correcting import correct
    from tongyin.inference.filling import fill
    from tongyin.inference.loading import load
    from tongyin.inference.predictor import Model
    from tongyin.serving.server import serve
    from tongyin.sound.mining import confusions
    from tongyin.tasks.classify import Classification
    from tongyin.tasks.correct import Correction, Edit
    from tongyin.tasks.ner import Entity, Tagging
    from tongyin.tasks.noisy_files import noise
    from tongyin.training.distillation import distill
    from tongyin.training.pretrain import Pretraining, pretrain
    from tongyin.training.train import train
    from tongyin.training.vocab import vocab

__all__ = [
    "Classification",
    "CorpusSource",
    "Correction",
    "Edit",
    "Entity",
    "Evaluation",
    "Export",
    "Model",
    "Pretraining",
    "Tagging",
    "TongyinError",
    "build_corpus",
    "confusions",
    "correct",
    "distill",
    "evaluate",
    "export",
    "fill",
    "load",
    "noise",
    "pretrain",
    "serve",
    "train",
    "vocab",
]

# Each is imported on first use, so that `import tongyin` and `tongyin --help` are instant.
_MODULES = {
    "Classification": "tasks.classify",
    "CorpusSource": "corpus.ledger",
    "Correction": "tasks.correct",
    "Edit": "tasks.correct",
    "Entity": "tasks.ner",
    "Evaluation": "evaluation.results",
    "Export": "exporting.export",
    "Model": "inference.predictor",
    "Pretraining": "training.pretrain",
    "Tagging": "tasks.ner",
    "build_corpus": "corpus.building",
    "confusions": "sound.mining",
    "correct": "inference.correcting",
    "distill": "training.distillation",
    "evaluate": "evaluation.sweep",
    "export": "exporting.export",
    "fill": "inference.filling",
    "load": "inference.loading",
    "noise": "tasks.noisy_files",
    "pretrain": "training.pretrain",
    "serve": "serving.server",
    "train": "training.train",
    "vocab": "training.vocab",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'tongyin' has no attribute {name!r}")
    return getattr(import_module(f"tongyin.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
