"""Chinese text models that keep working when speech recognition or a pinyin keyboard picks the wrong character."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tongyin.errors import TongyinError

if TYPE_CHECKING:
    from tongyin.evaluation.results import Evaluation
    from tongyin.evaluation.sweep import evaluate
    from tongyin.inference.loading import load
    from tongyin.inference.predictor import Model
    from tongyin.sound.mining import confusions
    from tongyin.tasks.classify import Classification
    from tongyin.tasks.ner import Entity, Tagging
    from tongyin.tasks.noisy_files import noise
    from tongyin.training.pretrain import Pretraining, pretrain
    from tongyin.training.train import train

__all__ = [
    "Classification",
    "Entity",
    "Evaluation",
    "Model",
    "Pretraining",
    "Tagging",
    "TongyinError",
    "confusions",
    "evaluate",
    "load",
    "noise",
    "pretrain",
    "train",
]

# Each is imported on first use, so that `import tongyin` and `tongyin --help` are instant.
_MODULES = {
    "Classification": "tasks.classify",
    "Entity": "tasks.ner",
    "Evaluation": "evaluation.results",
    "Model": "inference.predictor",
    "Pretraining": "training.pretrain",
    "Tagging": "tasks.ner",
    "confusions": "sound.mining",
    "evaluate": "evaluation.sweep",
    "load": "inference.loading",
    "noise": "tasks.noisy_files",
    "pretrain": "training.pretrain",
    "train": "training.train",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'tongyin' has no attribute {name!r}")
    return getattr(import_module(f"tongyin.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
