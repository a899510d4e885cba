"""Open a saved model."""

from tongyin.errors import TongyinError, require_torch
from tongyin.inference.encoding import ExampleEncoder
from tongyin.inference.folders import Manifest, find_model, reading
from tongyin.inference.predictor import Model
from tongyin.sound.names import Names
from tongyin.sound.restoration import Restorer
from tongyin.tasks.datasets import TASKS
from tongyin.text.files import StrPath
from tongyin.text.tokens import Tokenizer


def load(model: StrPath) -> Model:
    """Open what `train` saved, from a folder or by its hub name."""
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
    backend = TorchBackend(network)
    return Model(manifest, ExampleEncoder(tokenizer, backend.positions, task.per_token, restorer, names), backend)
