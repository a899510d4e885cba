"""What each kind of recipe minimises."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from random import Random
from typing import Protocol

import numpy as np
import torch
from torch.nn import functional

from tongyin.model.hardware import Hardware
from tongyin.model.networks import LanguageNetwork, Network
from tongyin.model.packing import pack, split_evenly
from tongyin.model.sound_embedding import NO_SOUND, SoundEmbedding, token_counts
from tongyin.sound.languages import get_language
from tongyin.text.script import is_han
from tongyin.text.tokens import Tokenizer
from tongyin.text.windows import Choices, Window, Windower
from tongyin.training.masking import Masker
from tongyin.training.noisy_copies import RATES, substitutions
from tongyin.training.recipe import Recipe

# Enough clean text for the student to keep reading it as the teacher does.
CLEAN_SHARE = 0.2
# The sound embedding and its head are new, and move this much faster so that a short run still learns them.
NEW_WEIGHTS_SPEED = 10


class Objective(Protocol):
    def rate_of(self, name: str) -> float: ...

    def losses(self, sequences: Sequence[np.ndarray], random: np.random.Generator) -> Iterator[torch.Tensor]: ...


class _OnSequences:
    def __init__(
        self, network: LanguageNetwork, tokenizer: Tokenizer, language: str, recipe: Recipe, hardware: Hardware
    ) -> None:
        self._network, self._tokenizer, self._recipe, self._hardware = network, tokenizer, recipe, hardware
        self._windower = Windower(recipe.sequence_length, tokenizer.cls_id, tokenizer.sep_id)
        words = network.bert.embeddings.word_embeddings.weight
        self._sound = network.sound or SoundEmbedding.for_vocabulary(
            tokenizer.vocabulary, words, get_language(language)
        )
        network.sound = self._sound

    def _window(self, ids: np.ndarray, read: np.ndarray) -> Window:
        return self._windower.window([Choices.certain(ids)], read)

    def _parts(self, sequences: Sequence[np.ndarray]) -> list[slice]:
        return split_evenly([len(ids) + 2 for ids in sequences], self._hardware.tokens_per_pass)


class MaskedObjective(_OnSequences):
    """PmBERT's: the token and the sound of each chosen position are both predicted."""

    def __init__(
        self, network: LanguageNetwork, tokenizer: Tokenizer, language: str, recipe: Recipe, hardware: Hardware
    ) -> None:
        super().__init__(network, tokenizer, language, recipe, hardware)
        counts = token_counts(tokenizer.vocabulary, len(self._sound.of_token))
        if network.sound_head is None:
            network.add_sound_head(counts)
        self._masker = Masker(recipe.masking, self._sound.of_token.numpy(), counts.double().numpy(), tokenizer.mask_id)

    def rate_of(self, name: str) -> float:
        return self._recipe.learning_rate * (NEW_WEIGHTS_SPEED if name.startswith("sound") else 1)

    def losses(self, sequences: Sequence[np.ndarray], random: np.random.Generator) -> Iterator[torch.Tensor]:
        def joined(arrays: list[np.ndarray]) -> torch.Tensor:
            return torch.from_numpy(np.concatenate(arrays)).to(self._hardware.device)

        masks = [self._masker.mask(ids, random) for ids in sequences]
        total = sum(len(mask.chosen) for mask in masks)
        for part in self._parts(sequences):
            batch = pack([self._window(mask.ids, mask.chosen + 1) for mask in masks[part]], self._hardware.device)
            sounds = joined([np.pad(mask.sounds, 1, constant_values=NO_SOUND) for mask in masks[part]])
            wanted = joined([ids[mask.chosen] for ids, mask in zip(sequences[part], masks[part], strict=True)])
            token_logits, sound_logits = self._network(batch, sounds)
            token_loss = functional.cross_entropy(token_logits, wanted, reduction="sum")
            sound_loss = functional.cross_entropy(sound_logits, self._sound.of_token[wanted], reduction="sum")
            yield (token_loss + sound_loss) / total


class DenoisingObjective(_OnSequences):
    """The lower layers learn to give, on noisy text, what the base gave on clean text. The rest stay as they are."""

    def __init__(
        self, network: LanguageNetwork, tokenizer: Tokenizer, language: str, recipe: Recipe, hardware: Hardware
    ) -> None:
        self._layers = min(recipe.layers, network.bert.config.num_hidden_layers)
        self._teacher = Network(deepcopy(network.bert), deepcopy(network.sound)).requires_grad_(False).eval()
        del self._teacher.bert.encoder.layer[self._layers :]
        self._teacher.to(hardware.device)
        super().__init__(network, tokenizer, language, recipe, hardware)
        self._noises = substitutions(language)

    def rate_of(self, name: str) -> float:
        lower = tuple(f"bert.encoder.layer.{layer}." for layer in range(self._layers))
        # The word embeddings are also the decoder's, which this objective does not train.
        return self._recipe.learning_rate * name.startswith(("sound.", *lower))

    def losses(self, sequences: Sequence[np.ndarray], random: np.random.Generator) -> Iterator[torch.Tensor]:
        self._network.eval()  # dropout would be a difference that no learning removes
        total = sum(len(ids) + 2 for ids in sequences)
        noisy = [self._noisy(ids, Random(int(random.integers(2**63)))) for ids in sequences]
        for part in self._parts(sequences):
            clean_batch, noisy_batch = (
                pack([self._window(ids, np.arange(len(ids) + 2)) for ids in side[part]], self._hardware.device)
                for side in (sequences, noisy)
            )
            wanted = self._teacher.hidden(clean_batch).float()
            given = self._network.hidden(noisy_batch, layers=self._layers).float()
            yield (given - wanted).square().mean(dim=1).sum() / total

    def _noisy(self, ids: np.ndarray, random: Random) -> np.ndarray:
        tokens = (self._tokenizer.vocabulary[index] for index in ids)
        text = "".join(token if len(token) == 1 and is_han(token) else " " for token in tokens)
        rate = 0 if random.random() < CLEAN_SHARE else random.uniform(*RATES)
        noisy = random.choice(self._noises).apply(text, rate, random).text
        known, unknown = self._tokenizer.ids, self._tokenizer.unknown_id
        return np.array([i if a == b else known.get(b, unknown) for i, a, b in zip(ids, text, noisy, strict=True)])


OBJECTIVES = {"masked": MaskedObjective, "denoise": DenoisingObjective}
