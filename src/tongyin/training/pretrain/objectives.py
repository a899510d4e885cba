"""From sequences to the tensors of a step, and what each kind of recipe minimises on them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from random import Random
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch.nn import functional

from tongyin.errors import TongyinError
from tongyin.io.synonyms import Synonyms
from tongyin.nn.encoder import Packed, joined, pack_on_host, split_evenly
from tongyin.nn.hardware import Hardware
from tongyin.nn.networks import NO_SOUND, LanguageNetwork, Network, SoundEmbedding, token_counts
from tongyin.nn.tokens import Tokenizer
from tongyin.nn.transfer import to_device
from tongyin.nn.windows import Choices, Windower
from tongyin.phonetics.languages import get_language
from tongyin.phonetics.noise import RATES, substitutions
from tongyin.text.script import is_han
from tongyin.training.engine.processes import Processes
from tongyin.training.pretrain.masking import Masked, Masker
from tongyin.training.pretrain.recipe import Recipe

# Enough clean text for the student to keep reading it as the teacher does.
CLEAN_SHARE = 0.2

Pass = TypeVar("Pass")


class SeededSequence(NamedTuple):
    """A sequence has a generator of its own, so that it is treated alike whichever process reads it."""

    ids: np.ndarray
    random: np.random.Generator


@dataclass(frozen=True)
class Batch(Generic[Pass]):
    passes: list[Pass]
    targets: dict[str, int]  # for each loss, the number of terms in its sum
    tokens: int  # of text, without markers


@dataclass(frozen=True)
class MaskedPass:
    packed: Packed
    sounds: torch.Tensor  # [tokens, parts]
    # Rows of the output by number: selecting them with a mask would make the host wait for the GPU.
    chosen: torch.Tensor
    judged: torch.Tensor
    tokens: torch.Tensor  # the right one for each chosen row
    verdicts: torch.Tensor  # the right one for each judged row


@dataclass(frozen=True)
class DenoisingPass:
    clean: Packed
    noisy: Packed


@dataclass(frozen=True)
class Packer:
    windower: Windower
    tokens_per_pass: int
    device: torch.device

    def passes(self, sequences: Sequence[np.ndarray]) -> list[slice]:
        return split_evenly([len(ids) + 2 for ids in sequences], self.tokens_per_pass)

    def pack(self, sequences: Sequence[np.ndarray], reads: Sequence[np.ndarray]) -> Packed:
        windows = [self.windower.window([Choices.certain(ids)], at) for ids, at in zip(sequences, reads, strict=True)]
        return pack_on_host(windows, self.device)


def _tokens_in(sequences: Sequence[SeededSequence]) -> int:
    return sum(len(ids) for ids, _ in sequences)


@dataclass(frozen=True)
class MaskedBatcher:
    """Makes batches for masked-token prediction. It touches neither the network nor a GPU, so workers can run it."""

    packer: Packer
    masker: Masker

    def __call__(self, sequences: Sequence[SeededSequence]) -> Batch[MaskedPass]:
        masks = [self.masker.mask(ids, random) for ids, random in sequences]
        chosen = sum(len(mask.chosen) for mask in masks)
        judged = sum(len(mask.judged) for mask in masks)
        passes = [self._pass(masks[part]) for part in self.packer.passes([mask.ids for mask in masks])]
        return Batch(passes, {"token": chosen, "sound": chosen, "detection": judged}, _tokens_in(sequences))

    def _pass(self, masks: list[Masked]) -> MaskedPass:
        reads = [np.concatenate([mask.chosen, mask.judged]) + 1 for mask in masks]
        counts = [len(rows) for mask in masks for rows in (mask.chosen, mask.judged)]
        is_chosen = np.repeat([True, False] * len(masks), counts)
        special = np.full_like(masks[0].sounds[:1], NO_SOUND)  # of [CLS] and [SEP]
        return MaskedPass(
            packed=self.packer.pack([mask.ids for mask in masks], reads),
            sounds=joined([part for mask in masks for part in (special, mask.sounds, special)]),
            chosen=torch.from_numpy(np.flatnonzero(is_chosen)),
            judged=torch.from_numpy(np.flatnonzero(~is_chosen)),
            tokens=joined([mask.original[mask.chosen] for mask in masks]),
            verdicts=joined([mask.verdicts for mask in masks]),
        )


class DenoisingBatcher:
    def __init__(self, packer: Packer, tokenizer: Tokenizer, language: str) -> None:
        self._packer = packer
        self._tokenizer = tokenizer
        self._noises = substitutions(language)
        self._characters = [token if len(token) == 1 and is_han(token) else " " for token in tokenizer.vocabulary]

    def __call__(self, sequences: Sequence[SeededSequence]) -> Batch[DenoisingPass]:
        clean = [ids for ids, _ in sequences]
        noisy = [self._noisy(ids, Random(int(random.integers(2**63)))) for ids, random in sequences]
        everywhere = [np.arange(len(ids) + 2) for ids in clean]
        passes = []
        for part in self._packer.passes(clean):
            as_written = self._packer.pack(clean[part], everywhere[part])
            with_errors = self._packer.pack(noisy[part], everywhere[part])
            passes.append(DenoisingPass(as_written, with_errors))
        return Batch(passes, {"denoising": sum(map(len, everywhere))}, _tokens_in(sequences))

    def _noisy(self, ids: np.ndarray, random: Random) -> np.ndarray:
        text = "".join(self._characters[index] for index in ids.tolist())
        rate = 0 if random.random() < CLEAN_SHARE else random.uniform(*RATES)
        noisy = random.choice(self._noises).apply(text, rate, random).text
        known = self._tokenizer.ids
        unknown = self._tokenizer.unknown_id
        pairs = zip(ids.tolist(), text, noisy, strict=True)
        return np.array([index if right == shown else known.get(shown, unknown) for index, right, shown in pairs])


@dataclass(kw_only=True)
class Objective(ABC):
    network: LanguageNetwork
    tokenizer: Tokenizer
    language: str
    recipe: Recipe
    counts: np.ndarray
    synonyms: Synonyms | None
    hardware: Hardware
    processes: Processes
    prepare: Callable[[Sequence[SeededSequence]], Batch] = field(init=False)

    @abstractmethod
    def rate_of(self, name: str) -> float: ...

    @abstractmethod
    def _summed_losses(self, one_pass: Any) -> dict[str, torch.Tensor]: ...

    def losses(self, batch: Batch) -> Iterator[dict[str, torch.Tensor]]:
        """Yield the losses of each pass. Summed over passes and processes, each loss is the batch's mean."""
        targets = self.processes.totals([batch.targets])
        for one_pass in to_device(batch.passes, self.hardware.device):
            sums = self._summed_losses(one_pass)
            yield {name: loss / max(targets[name], 1) for name, loss in sums.items()}

    def _set_up_sound(self) -> None:
        """Give the network the sound embedding of the recipe.

        A base's own sound embedding is kept even by a recipe that asks for none, since its layers depend on it.
        """
        network = self.network
        asked = self.recipe.sound
        vocabulary = self.tokenizer.vocabulary
        if not (asked.is_parallel or asked.is_mixed):
            network.sound = network.parallel_sound
            return
        if network.sound is None:
            words = network.bert.embeddings.word_embeddings.weight
            language = get_language(self.language)
            network.sound = SoundEmbedding.for_vocabulary(vocabulary, words, language, asked.representation)
            network.sound.start_from_homophones(vocabulary, words, asked.start_from_homophones)
        if network.sound.representation != asked.representation:
            raise TongyinError(
                f'The base has representation = "{network.sound.representation}", so the recipe must too.'
            )
        network.sound.parallel = asked.is_parallel

    def _packer(self) -> Packer:
        windower = Windower(self.recipe.sequence_length, self.tokenizer.cls_id, self.tokenizer.sep_id)
        return Packer(windower, self.recipe.tokens_per_pass or self.hardware.tokens_per_pass, self.hardware.device)


@dataclass(kw_only=True)
class MaskedObjective(Objective):
    """The network predicts each chosen token. PmBERT adds its sound, and MarkBERT a verdict at each marker."""

    def __post_init__(self) -> None:
        self._set_up_sound()
        network = self.network
        recipe = self.recipe
        if network.sound is None or not recipe.sound.is_predicted:
            network.sound_head = None
        elif network.sound_head is None:
            network.add_sound_head(token_counts(self.tokenizer.vocabulary, len(network.sound.of_token)))
        if not recipe.detects:
            network.detection_head = None
        elif network.detection_head is None or network.detection_head.out_features != recipe.detection.classes:
            network.add_detection_head(recipe.detection.classes)
        sounds = None if network.sound is None else network.sound.of_token.numpy()
        masker = Masker(recipe, self.tokenizer, self.language, self.counts, sounds, self.synonyms)
        self.prepare = MaskedBatcher(self._packer(), masker)

    def rate_of(self, name: str) -> float:
        if name.startswith("bert.pooler"):
            return 0
        is_new = name.startswith(("sound", "detection"))
        return self.recipe.learning_rate * (self.recipe.new_weights_rate_factor if is_new else 1)

    def _summed_losses(self, one_pass: MaskedPass) -> dict[str, torch.Tensor]:
        network = self.network
        hidden = network.hidden(one_pass.packed, one_pass.sounds)
        token_logits, sound_logits = network.masked_logits(hidden.index_select(0, one_pass.chosen))
        answers = {"token": (token_logits, one_pass.tokens)}
        if network.sound is not None and sound_logits is not None:
            # Each part gets a row, since a loss over three dimensions has no deterministic kernel on a GPU.
            answers["sound"] = sound_logits.flatten(0, 1), network.sound.of_token[one_pass.tokens].flatten()
        if network.detection_head is not None:
            verdicts = one_pass.verdicts.clamp(max=self.recipe.detection.classes - 1)
            answers["detection"] = network.detection_head(hidden.index_select(0, one_pass.judged)).float(), verdicts
        return {name: functional.cross_entropy(*pair, reduction="sum") for name, pair in answers.items()}


@dataclass(kw_only=True)
class DenoisingObjective(Objective):
    """The lower layers learn to give, on noisy text, what the base gave on clean text. The rest stay as they are."""

    def __post_init__(self) -> None:
        network = self.network
        self._layers = min(self.recipe.layers, network.bert.config.num_hidden_layers)
        self._teacher = Network(deepcopy(network.bert), deepcopy(network.parallel_sound)).requires_grad_(False).eval()
        del self._teacher.bert.encoder.layer[self._layers :]
        self._teacher.to(self.hardware.device)
        self._set_up_sound()
        self.prepare = DenoisingBatcher(self._packer(), self.tokenizer, self.language)

    def rate_of(self, name: str) -> float:
        lower = tuple(f"bert.encoder.layer.{layer}." for layer in range(self._layers))
        # The word embeddings are also the decoder's, which this objective does not train.
        return self.recipe.learning_rate if name.startswith(("sound.", *lower)) else 0

    def _summed_losses(self, one_pass: DenoisingPass) -> dict[str, torch.Tensor]:
        self.network.eval()  # dropout would be a difference that no learning removes
        wanted = self._teacher.hidden(one_pass.clean).float()
        given = self.network.hidden(one_pass.noisy, layers=self._layers).float()
        return {"denoising": (given - wanted).square().mean(dim=1).sum()}


OBJECTIVES: dict[str, type[Objective]] = {"masked": MaskedObjective, "denoise": DenoisingObjective}
