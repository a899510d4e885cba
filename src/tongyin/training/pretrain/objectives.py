"""What each kind of recipe minimises."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from tongyin.encoding.tokens import Tokenizer
from tongyin.encoding.windows import Windower
from tongyin.errors import TongyinError
from tongyin.formats.synonyms import Synonyms
from tongyin.model.hardware import Hardware
from tongyin.model.networks import LanguageNetwork, Network
from tongyin.model.sound_embedding import SoundEmbedding, token_counts
from tongyin.sound.languages import get_language
from tongyin.training.engine.prefetch import to_device
from tongyin.training.engine.processes import Processes
from tongyin.training.pretrain.batches import (
    Batch,
    DenoisingBatcher,
    DenoisingPass,
    MaskedBatcher,
    MaskedPass,
    Packer,
    SeededSequence,
)
from tongyin.training.pretrain.masking import Masker
from tongyin.training.pretrain.recipe import Recipe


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
        """For this process's share of a batch. Summed over passes and processes, each loss is the batch's mean."""
        targets = self.processes.totals([batch.targets])
        for one_pass in batch.passes:
            sums = self._summed_losses(to_device(one_pass, self.hardware.device))
            yield {name: loss / max(targets[name], 1) for name, loss in sums.items()}

    def _set_up_sound(self) -> None:
        """A base's own sound embedding is kept even by a recipe that asks for none, since its layers depend on it."""
        network, asked, vocabulary = self.network, self.recipe.sound, self.tokenizer.vocabulary
        if not (asked.is_parallel or asked.is_mixed):
            network.sound = network.parallel_sound
            return
        if network.sound is None:
            words, language = network.bert.embeddings.word_embeddings.weight, get_language(self.language)
            network.sound = SoundEmbedding.for_vocabulary(vocabulary, words, language, asked.representation)
            network.sound.start_from_homophones(vocabulary, words, asked.start_from_homophones)
        if network.sound.representation != asked.representation:
            raise TongyinError(
                f'The base has representation = "{network.sound.representation}", so the recipe must too.'
            )
        network.sound.parallel = asked.is_parallel

    def _packer(self) -> Packer:
        windower = Windower(self.recipe.sequence_length, self.tokenizer.cls_id, self.tokenizer.sep_id)
        return Packer(windower, self.recipe.tokens_per_pass or self.hardware.tokens_per_pass)


@dataclass(kw_only=True)
class MaskedObjective(Objective):
    """The token at each chosen position; its sound too, in PmBERT; and the verdict at each marker, in MarkBERT."""

    def __post_init__(self) -> None:
        self._set_up_sound()
        network, recipe = self.network, self.recipe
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
            answers["sound"] = sound_logits, network.sound.of_token[one_pass.tokens]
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
        return self.recipe.learning_rate * name.startswith(("sound.", *lower))

    def _summed_losses(self, one_pass: DenoisingPass) -> dict[str, torch.Tensor]:
        self.network.eval()  # dropout would be a difference that no learning removes
        wanted = self._teacher.hidden(one_pass.clean).float()
        given = self.network.hidden(one_pass.noisy, layers=self._layers).float()
        return {"denoising": (given - wanted).square().mean(dim=1).sum()}


OBJECTIVES: dict[str, type[Objective]] = {"masked": MaskedObjective, "denoise": DenoisingObjective}
