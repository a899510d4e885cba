"""Networks from and to folders of weights, and rows for new tokens."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import nn
from transformers import AutoModel, BertConfig, BertForPreTraining, BertModel
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES
from transformers.utils import logging as transformers_logging

from tongyin.errors import TongyinError
from tongyin.io.outputs import Output
from tongyin.nn.architectures import Probe, is_frozen, read_config, require_bert, require_token_head
from tongyin.nn.networks import (
    NO_SOUND,
    CorrectionNetwork,
    LanguageNetwork,
    Network,
    SoundEmbedding,
    TaskNetwork,
    token_counts,
)
from tongyin.nn.tokens import Tokenizer
from tongyin.phonetics.languages import Language
from tongyin.storage.checksums import seal
from tongyin.storage.manifest import CONFIG_FILE, WEIGHTS_FILE

# A larger table of word embeddings is frozen unless it grows. To train XLM-R's would take 2 GB and most of each step.
MOST_TRAINED_TOKENS = 100_000


@contextmanager
def _quietly() -> Iterator[None]:
    """Keep transformers from listing every head that it adds or drops, which is expected here."""
    verbosity = transformers_logging.get_verbosity()
    had_bars = transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if had_bars:
            transformers_logging.enable_progress_bar()


def load_base(folder: Path, need_token_head: bool = False) -> LanguageNetwork:
    """Load any encoder. A BERT comes with its language-model head, and with what `pretrain` may have added."""
    config = read_config(folder)
    if is_frozen(config):
        raise TongyinError(f"{folder} is a classifier, with no language-model head. Start from a pretrained model.")
    if need_token_head:
        require_bert(folder, "A language-model head")
    if config["model_type"] != "bert":
        return LanguageNetwork(_other_encoder(folder, config["model_type"]), None, None)
    model, missing = _pretrained(BertForPreTraining, folder)
    _require_whole(folder, [name for name in missing if name.startswith(("bert.encoder", "bert.embeddings"))])
    if need_token_head:
        require_token_head(folder, config, model.state_dict(), missing)
    added = _read_tensors(folder, lambda name: name.startswith(("sound", "detection")))
    network = LanguageNetwork(model.bert, _sound_embedding(added, model.config), model.cls.predictions)
    network.sound_head = _head(added, "sound_head")
    network.detection_head = _head(added, "detection_head")
    return network


def _other_encoder(folder: Path, kind: str) -> Any:
    if kind not in MODEL_FOR_MASKED_LM_MAPPING_NAMES or read_config(folder).get("is_encoder_decoder"):
        raise TongyinError(f"{folder} is {kind}, which is not an encoder such as BERT, XLM-R, ELECTRA or DistilBERT.")
    model, missing = _pretrained(AutoModel, folder)
    _require_whole(folder, [name for name in missing if not name.startswith("pooler")])
    words = model.get_input_embeddings().weight
    words.requires_grad_(len(words) <= MOST_TRAINED_TOKENS)
    return model


def _pretrained(kind: Any, folder: Path) -> tuple[Any, list[str]]:
    """Return the model as transformers loads it, and the names of the weights that the folder lacks."""
    try:
        with _quietly():
            model, report = kind.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    except (OSError, RuntimeError, ValueError, EOFError, SafetensorError, UnpicklingError) as error:
        raise TongyinError(f"{folder} is damaged or is not an encoder that transformers can read: {error}") from None
    for tensor in (*model.parameters(), *model.buffers()):
        tensor.data = tensor.data.clone()  # it was mapped from the file, and would change with it
    return model, sorted(report["missing_keys"])


def _require_whole(folder: Path, lost: list[str]) -> None:
    if lost:
        raise TongyinError(f"{folder} is damaged: it lacks {lost[0]} and {len(lost) - 1} other weights.")


def _read_tensors(folder: Path, is_wanted: Callable[[str], bool]) -> dict[str, torch.Tensor]:
    """Return copies of the wanted tensors, which stay as they are if the file changes.

    The file is opened again for each one, or all of it would be in memory.
    """
    if not (folder / WEIGHTS_FILE).exists():
        return {}

    def read(name: str) -> torch.Tensor:
        with safe_open(folder / WEIGHTS_FILE, "pt") as file:
            tensor = file.get_tensor(name)
            return tensor.to(torch.float32 if tensor.is_floating_point() else tensor.dtype, copy=True)

    with safe_open(folder / WEIGHTS_FILE, "pt") as file:
        names = file.keys()
    return {name: read(name) for name in names if is_wanted(name)}


def _head(weights: dict[str, torch.Tensor], name: str) -> nn.Linear | None:
    if f"{name}.weight" not in weights:
        return None
    outputs, width = weights[f"{name}.weight"].shape
    head = nn.Linear(width, outputs)
    head.load_state_dict({part: weights[f"{name}.{part}"] for part in ("weight", "bias")})
    return head


def _sound_embedding(weights: dict[str, torch.Tensor], config: BertConfig) -> SoundEmbedding | None:
    if "sound.weight" not in weights:
        return None
    return SoundEmbedding(weights["sound.of_token"], weights["sound.weight"], **config.sound)


def load_task_network(folder: Path, outputs: int, per_token: bool) -> TaskNetwork:
    kind = read_config(folder)["model_type"]
    if kind != "bert":
        network = TaskNetwork(_other_encoder(folder, kind), None, outputs, per_token)
        head = {network.stored_name(name): name for name in network.state_dict() if not name.startswith("bert.")}
        weights = _read_tensors(folder, head.__contains__)
        network.load_state_dict({name: weights[stored] for stored, name in head.items()}, strict=False)
        return network.eval()
    weights = _read_tensors(folder, lambda _: True)
    config = BertConfig.from_json_file(folder / CONFIG_FILE)
    if not weights:
        raise FileNotFoundError(f"there is no {WEIGHTS_FILE}")
    sound = _sound_embedding(weights, config)
    with torch.device("meta"):  # random weights would only be thrown away
        network = TaskNetwork(BertModel(config), sound, outputs, per_token)
    network.load_state_dict(weights, assign=True)
    # Index buffers that are never saved, and that the packed encoder has no use for.
    network.bert.embeddings.position_ids = None
    network.bert.embeddings.token_type_ids = None
    return network.eval()


def load_correction_network(folder: Path, answers: np.ndarray, probe: Probe | None = None) -> CorrectionNetwork:
    network = CorrectionNetwork(load_base(folder, need_token_head=True), torch.from_numpy(answers))
    network.probe = probe
    return network.eval()


def distinct_weights(network: nn.Module) -> dict[str, torch.Tensor]:
    """Return each tensor once. The decoder is tied to the word embeddings, and safetensors refuses shared memory."""
    by_address: dict[int, tuple[str, torch.Tensor]] = {}
    for name, tensor in network.state_dict().items():
        by_address.setdefault(tensor.data_ptr(), (name, tensor))
    return dict(by_address.values())


def save_tensors(tensors: dict[str, torch.Tensor], path: Path, metadata: dict[str, str]) -> None:
    try:
        save_file(tensors, path, metadata)
    except SafetensorError as error:
        raise OSError(f"{path} could not be written: {error}") from None


def save_network(network: Network, folder: Path, halved: bool = False) -> None:
    """Write a network's configuration and weights. With `halved`, the weights are rounded to fp16."""
    sound = network.sound
    config = network.bert.config
    config.sound = None if sound is None else {"representation": sound.representation, "parallel": sound.parallel}
    config.to_json_file(folder / CONFIG_FILE)
    with Output(folder / WEIGHTS_FILE).replacing() as scratch:
        weights = {network.stored_name(name): tensor for name, tensor in distinct_weights(network).items()}
        if halved:
            weights = {name: each.half() if each.is_floating_point() else each for name, each in weights.items()}
        save_tensors(weights, scratch, {"format": "pt"})
        seal(folder / WEIGHTS_FILE, scratch)


# The mean of its homophones alone is a worse start than noise: it is like no row that the base has read.
HOMOPHONE_PULL = 0.3
UNSEEN_COUNT = 0.1


@torch.no_grad()
def grow(
    network: LanguageNetwork,
    tokenizer: Tokenizer,
    grown: Tokenizer,
    language: Language,
    counts: Mapping[str, int] | None = None,
) -> None:
    """Add rows to the network for the tokens that `grown` has and `tokenizer` lacks.

    A new token starts as what the base read in its place: its other form, or [UNK] drawn towards its homophones.
    The tokens that take one token's place share its probability, in proportion to their `counts`.
    """
    added = grown.vocabulary[len(tokenizer.vocabulary) :]
    if not added:
        return
    size = len(tokenizer.vocabulary)
    words = network.bert.get_input_embeddings()
    characters = [token.removeprefix("##") for token in added]
    read_as: list[list[int]] = [tokenizer.tokenize(each).ids.tolist() if len(each) == 1 else [] for each in characters]
    sources = torch.tensor([ids[0] if ids else tokenizer.unknown_id for ids in read_as])
    shares = torch.tensor([(counts or {}).get(token, 0) + UNSEEN_COUNT for token in added])
    shares /= torch.zeros(size).index_add(0, sources, shares)[sources]
    pull = HOMOPHONE_PULL * (sources == tokenizer.unknown_id)[:, None]
    # Changed in place, and each once, so that the decoder stays tied to the embeddings.
    tables = [words.weight.requires_grad_()]
    if network.cls:
        tables += [*network.decoder.parameters(), network.cls["predictions"].get_parameter("bias")]
    for table in dict.fromkeys(tables):
        old = table.data[:size]
        shift = shares.log() if old.ndim == 1 else pull * _sound_shifts(old, tokenizer.vocabulary, characters, language)
        table.data = torch.cat([old, old[sources] + shift])
    words.num_embeddings = size + len(added)
    network.bert.config.vocab_size = words.num_embeddings
    if network.sound is not None:
        _grow_sounds(network.sound, tokenizer.vocabulary, added, language)


def _sound_shifts(rows: torch.Tensor, old: Sequence[str], added: Sequence[str], language: Language) -> torch.Tensor:
    """Return, for each added character, the mean row of its homophones less that of all Han characters."""
    homophones: dict[str, list[int]] = defaultdict(list)
    for index, token in enumerate(old):
        reading = language.main_reading(token) if len(token) == 1 else None
        if reading:
            homophones[reading].append(index)
    weights = (token_counts(old, len(old)) + 1).sqrt()

    def mean(ids: list[int]) -> torch.Tensor:
        return weights[ids] @ rows[ids] / weights[ids].sum().clamp(min=1)

    centre = mean([index for ids in homophones.values() for index in ids])
    groups = (homophones.get(language.main_reading(each)) if len(each) == 1 else None for each in added)
    return torch.stack([mean(ids) - centre if ids else torch.zeros_like(centre) for ids in groups])


def _grow_sounds(sound: SoundEmbedding, old: Sequence[str], added: Sequence[str], language: Language) -> None:
    """Give each added token the sound of an old one. A sound that no old token has gets no vector."""

    def parts(token: str) -> tuple[str, ...]:
        return language.sound_parts(token, sound.representation) if len(token) == 1 else ()

    rows = sound.of_token[: len(old)].tolist()
    of_reading = dict(zip(map(parts, old), rows, strict=True))
    silent = [NO_SOUND] * sound.of_token.shape[1]
    sound.of_token = torch.tensor(rows + [of_reading.get(parts(token), silent) for token in added])
