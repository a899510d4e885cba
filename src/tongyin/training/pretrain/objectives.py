"""What each kind of recipe minimises."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from random import Random

import numpy as np
import torch
from torch.nn import functional

from tongyin.encoding.tokens import Tokenizer
from tongyin.encoding.windows import Choices, Windower
from tongyin.errors import TongyinError
from tongyin.formats.synonyms import Synonyms
from tongyin.model.hardware import Hardware
from tongyin.model.networks import LanguageNetwork, Network
from tongyin.model.packing import Packed, pack, split_evenly
from tongyin.model.sound_embedding import NO_SOUND, SoundEmbedding, token_counts
from tongyin.noising.augmentation import RATES, substitutions
from tongyin.sound.languages import get_language
from tongyin.text.script import is_han
from tongyin.training.engine.processes import Processes
from tongyin.training.pretrain.masking import Masked, Masker
from tongyin.training.pretrain.recipe import Recipe

# Enough clean text for the student to keep reading it as the teacher does.
CLEAN_SHARE = 0.2
# The sound embedding and the added heads are new, and move this much faster so that a short run still learns them.
NEW_WEIGHTS_SPEED = 10

# A sequence with a generator of its own, so that it is treated alike whichever process reads it.
Drawn = tuple[np.ndarray, np.random.Generator]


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

    @abstractmethod
    def rate_of(self, name: str) -> float: ...

    @abstractmethod
    def losses(self, batch: Sequence[Drawn]) -> Iterator[dict[str, torch.Tensor]]:
        """For this process's share of a batch. Summed over passes and processes, each loss is the batch's mean."""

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

    def _pack(self, sequences: Sequence[np.ndarray], reads: Sequence[np.ndarray]) -> Packed:
        windower = Windower(self.recipe.sequence_length, self.tokenizer.cls_id, self.tokenizer.sep_id)
        windows = [windower.window([Choices.certain(ids)], read) for ids, read in zip(sequences, reads, strict=True)]
        return pack(windows, self.hardware.device)

    def _passes(self, sequences: Sequence[np.ndarray]) -> list[slice]:
        limit = self.recipe.tokens_per_pass or self.hardware.tokens_per_pass
        return split_evenly([len(ids) + 2 for ids in sequences], limit)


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
        self._masker = Masker(recipe, self.tokenizer, self.language, self.counts, sounds, self.synonyms)

    def rate_of(self, name: str) -> float:
        if name.startswith("bert.pooler"):
            return 0
        return self.recipe.learning_rate * (NEW_WEIGHTS_SPEED if name.startswith(("sound", "detection")) else 1)

    def losses(self, batch: Sequence[Drawn]) -> Iterator[dict[str, torch.Tensor]]:
        masks = [self._masker.mask(ids, random) for ids, random in batch]
        counts = {"chosen": sum(len(mask.chosen) for mask in masks), "judged": sum(len(mask.judged) for mask in masks)}
        totals = self.processes.totals([counts])
        for part in self._passes([mask.ids for mask in masks]):
            sums = self._summed_losses(masks[part])
            yield {n: loss / max(totals["judged" if n == "detection" else "chosen"], 1) for n, loss in sums.items()}

    def _summed_losses(self, masks: list[Masked]) -> dict[str, torch.Tensor]:
        def joined(arrays: list[np.ndarray]) -> torch.Tensor:
            return torch.from_numpy(np.concatenate(arrays)).to(self.hardware.device)

        network = self.network
        batch = self._pack([m.ids for m in masks], [np.concatenate([m.chosen, m.judged]) + 1 for m in masks])
        sounds = joined([np.pad(mask.sounds, [(1, 1), (0, 0)], constant_values=NO_SOUND) for mask in masks])
        is_chosen = joined([np.repeat([True, False], [len(mask.chosen), len(mask.judged)]) for mask in masks])
        hidden, wanted = network.hidden(batch, sounds), joined([mask.original[mask.chosen] for mask in masks])
        token_logits, sound_logits = network.masked_logits(hidden[is_chosen])
        answers = {"token": (token_logits, wanted)}
        if network.sound is not None and sound_logits is not None:
            answers["sound"] = sound_logits, network.sound.of_token[wanted]
        if network.detection_head is not None:
            verdicts = joined([mask.verdicts for mask in masks]).clamp(max=self.recipe.detection.classes - 1)
            answers["detection"] = network.detection_head(hidden[~is_chosen]).float(), verdicts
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
        self._noises = substitutions(self.language)

    def rate_of(self, name: str) -> float:
        lower = tuple(f"bert.encoder.layer.{layer}." for layer in range(self._layers))
        # The word embeddings are also the decoder's, which this objective does not train.
        return self.recipe.learning_rate * name.startswith(("sound.", *lower))

    def losses(self, batch: Sequence[Drawn]) -> Iterator[dict[str, torch.Tensor]]:
        self.network.eval()  # dropout would be a difference that no learning removes
        clean = [ids for ids, _ in batch]
        noisy = [self._noisy(ids, Random(int(random.integers(2**63)))) for ids, random in batch]
        total = self.processes.totals([{"positions": sum(len(ids) + 2 for ids in clean)}])["positions"]
        for part in self._passes(clean):
            everywhere = [np.arange(len(ids) + 2) for ids in clean[part]]
            wanted = self._teacher.hidden(self._pack(clean[part], everywhere)).float()
            given = self.network.hidden(self._pack(noisy[part], everywhere), layers=self._layers).float()
            yield {"denoising": (given - wanted).square().mean(dim=1).sum() / total}

    def _noisy(self, ids: np.ndarray, random: Random) -> np.ndarray:
        tokens = (self.tokenizer.vocabulary[index] for index in ids)
        text = "".join(token if len(token) == 1 and is_han(token) else " " for token in tokens)
        rate = 0 if random.random() < CLEAN_SHARE else random.uniform(*RATES)
        noisy = random.choice(self._noises).apply(text, rate, random).text
        known, unknown = self.tokenizer.ids, self.tokenizer.unknown_id
        return np.array([i if a == b else known.get(b, unknown) for i, a, b in zip(ids, text, noisy, strict=True)])


OBJECTIVES: dict[str, type[Objective]] = {"masked": MaskedObjective, "denoise": DenoisingObjective}
