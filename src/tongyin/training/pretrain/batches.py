"""From sequences to the tensors of a step. Nothing here touches the network or a GPU, so workers can do it."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Generic, TypeVar

import numpy as np
import torch

from tongyin.encoding.tokens import Tokenizer
from tongyin.encoding.windows import Choices, Windower
from tongyin.model.packing import Packed, pack, split_evenly
from tongyin.model.sound_embedding import NO_SOUND
from tongyin.noising.augmentation import RATES, substitutions
from tongyin.text.script import is_han
from tongyin.training.pretrain.masking import Masked, Masker

# Enough clean text for the student to keep reading it as the teacher does.
CLEAN_SHARE = 0.2

# A sequence with a generator of its own, so that it is treated alike whichever process reads it.
SeededSequence = tuple[np.ndarray, np.random.Generator]
Pass = TypeVar("Pass")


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

    def passes(self, sequences: Sequence[np.ndarray]) -> list[slice]:
        return split_evenly([len(ids) + 2 for ids in sequences], self.tokens_per_pass)

    def pack(self, sequences: Sequence[np.ndarray], reads: Sequence[np.ndarray]) -> Packed:
        windows = [self.windower.window([Choices.certain(ids)], at) for ids, at in zip(sequences, reads, strict=True)]
        return pack(windows, torch.device("cpu"))


def _tokens_in(sequences: Sequence[SeededSequence]) -> int:
    return sum(len(ids) for ids, _ in sequences)


@dataclass(frozen=True)
class MaskedBatcher:
    packer: Packer
    masker: Masker

    def __call__(self, sequences: Sequence[SeededSequence]) -> Batch[MaskedPass]:
        masks = [self.masker.mask(ids, random) for ids, random in sequences]
        chosen, judged = sum(len(mask.chosen) for mask in masks), sum(len(mask.judged) for mask in masks)
        passes = [self._pass(masks[part]) for part in self.packer.passes([mask.ids for mask in masks])]
        return Batch(passes, {"token": chosen, "sound": chosen, "detection": judged}, _tokens_in(sequences))

    def _pass(self, masks: list[Masked]) -> MaskedPass:
        def joined(arrays: list[np.ndarray]) -> torch.Tensor:
            return torch.from_numpy(np.concatenate(arrays))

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
        self._packer, self._tokenizer, self._noises = packer, tokenizer, substitutions(language)
        self._characters = [token if len(token) == 1 and is_han(token) else " " for token in tokenizer.vocabulary]

    def __call__(self, sequences: Sequence[SeededSequence]) -> Batch[DenoisingPass]:
        clean = [ids for ids, _ in sequences]
        noisy = [self._noisy(ids, Random(int(random.integers(2**63)))) for ids, random in sequences]
        everywhere = [np.arange(len(ids) + 2) for ids in clean]
        passes = [
            DenoisingPass(*(self._packer.pack(side[part], everywhere[part]) for side in (clean, noisy)))
            for part in self._packer.passes(clean)
        ]
        return Batch(passes, {"denoising": sum(map(len, everywhere))}, _tokens_in(sequences))

    def _noisy(self, ids: np.ndarray, random: Random) -> np.ndarray:
        text = "".join(self._characters[index] for index in ids.tolist())
        rate = 0 if random.random() < CLEAN_SHARE else random.uniform(*RATES)
        noisy = random.choice(self._noises).apply(text, rate, random).text
        known, unknown = self._tokenizer.ids, self._tokenizer.unknown_id
        pairs = zip(ids.tolist(), text, noisy, strict=True)
        return np.array([index if right == shown else known.get(shown, unknown) for index, right, shown in pairs])
