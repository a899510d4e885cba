"""Open a saved model."""

from tongyin.errors import TongyinError, require_torch
from tongyin.inference.encoding import ExampleEncoder
from tongyin.inference.folders import Manifest, find_model, marker_kind, reading
from tongyin.inference.predictor import Model
from tongyin.sound.names import Names
from tongyin.sound.restoration import Restorer
from tongyin.sound.syllable_classifier import SyllableClassifier
from tongyin.tasks.datasets import TASKS
from tongyin.text.files import StrPath
from tongyin.text.markers import markers_for
from tongyin.text.tokens import Tokenizer


def load(model: StrPath, *, markers: bool | None = None) -> Model:
    """Open what `train` saved, from a folder or by its hub name. Word markers are as in training, unless set here."""
    folder = find_model(model)
    manifest = Manifest.load(folder)
    if manifest is None or manifest.task is None:
        raise TongyinError(
            f"{model} is not a model that `tongyin train` wrote. If it is a pretrained BERT, train from it with --base."
        )
    require_torch()
    from tongyin.inference.torch_backend import TorchBackend, load_task_network

    with reading(folder):
        task = TASKS[manifest.task]
        network = load_task_network(folder, len(task.outputs(manifest.labels)), task.per_token)
        tokenizer = Tokenizer.load(folder, manifest.spell_out)
        if len(tokenizer.vocabulary) != manifest.vocabulary_size:
            raise ValueError("vocab.txt has the wrong length")
        restorer = Restorer.load(folder) if manifest.restores else None
        names = Names.load(folder, manifest.language) if manifest.restores and task.per_token else None
        syllables = SyllableClassifier.load(folder, manifest.language) if manifest.syllables else None
    backend = TorchBackend(network)
    marking = markers_for(tokenizer, manifest.language, marker_kind(folder, markers))
    encoder = ExampleEncoder(tokenizer, backend.positions, task.per_token, restorer, names, marking)
    return Model(manifest, encoder, backend, syllables)
