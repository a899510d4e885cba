"""The other ways of using pinyin that PmBERT is compared with. Each is plain fine-tuning with one part replaced."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import nn

from tongyin.nn.encoder import Packed
from tongyin.nn.networks import NO_SOUND, SoundEmbedding, TaskNetwork, token_counts
from tongyin.phonetics.languages import get_language
from tongyin.training.finetune.fine_tuning import FineTuning
from tongyin.training.finetune.objective import Pass, TaskObjective
from tongyin.training.pretrain.masking import Replacements

ATTACKED_SHARE = 0.15


class PinyinNetwork(TaskNetwork):
    """As it stands, pinyin is added at the embedding. A syllable starts from its homophones."""

    sound: SoundEmbedding

    def start(self, vocabulary: list[str]) -> None:
        self.sound.start_from_homophones(vocabulary, self.bert.embeddings.word_embeddings.weight, 1.0)

    def sides(self, batch: Packed) -> tuple[torch.Tensor, torch.Tensor]:
        ids = batch.ids[:, 0]
        return self.bert.embeddings.word_embeddings(ids), self.sound(self.sound.of_token[ids])


class PinyinOnly(PinyinNetwork):
    """PERT's input. PERT itself is pretrained on pinyin; here each syllable starts as the mean of its characters."""

    def start(self, vocabulary: list[str]) -> None:
        words = self.bert.embeddings.word_embeddings.weight.detach()
        self.sound.weight.data = self.sound.means(words, (token_counts(vocabulary, len(words)) + 1).sqrt())

    def embed(self, batch: Packed, sounds: torch.Tensor | None = None) -> torch.Tensor:
        return torch.where(self.sound.of_token[batch.ids[:, 0]] == NO_SOUND, *self.sides(batch))


class Concatenated(PinyinNetwork):
    def start(self, vocabulary: list[str]) -> None:
        super().start(vocabulary)
        width = self.bert.config.hidden_size
        self.fuse = nn.Linear(2 * width, width, bias=False)
        self.fuse.weight.data = torch.eye(width).repeat(1, 2)  # a random projection would undo BERT's pretraining

    def embed(self, batch: Packed, sounds: torch.Tensor | None = None) -> torch.Tensor:
        return self.fuse(torch.cat(self.sides(batch), dim=1))


class FusedAfter(Concatenated):
    """A tagger gets each token's pinyin, and a classifier the mean over its window."""

    def embed(self, batch: Packed, sounds: torch.Tensor | None = None) -> torch.Tensor:
        return self.sides(batch)[0]

    def hidden(self, batch: Packed, sounds: torch.Tensor | None = None, layers: int | None = None) -> torch.Tensor:
        heard = self.sides(batch)[1]
        window_of = (batch.positions == 0).cumsum(0) - 1
        if self.bert.pooler is None:
            heard = heard[batch.read]
        else:
            heard = torch.zeros_like(heard[batch.read]).index_add(0, window_of, heard) / window_of.bincount()[:, None]
        return self.fuse(torch.cat([super().hidden(batch), heard], dim=1))


def _with_pinyin(kind: type[PinyinNetwork]) -> type[FineTuning]:
    class WithPinyin(FineTuning):
        def network(self) -> TaskNetwork:
            plain = super().network()
            vocabulary = self.job.tokenizer.vocabulary
            words = plain.bert.embeddings.word_embeddings.weight
            sound = SoundEmbedding.for_vocabulary(vocabulary, words, get_language(self.job.language))
            network = kind(plain.bert, sound, plain.classifier.out_features, self.task.per_token)
            network.start(vocabulary)
            return network

    return WithPinyin


class WithoutPinyin(FineTuning):
    def network(self) -> TaskNetwork:
        network = super().network()
        network.sound = None
        return network


@dataclass
class AdversarialObjective(TaskObjective):
    """After Adv-BERT (Sun et al., 2020): the tokens with the largest gradients get a typing error, here a homophone."""

    replacements: Replacements

    def loss(self, one_pass: Pass) -> torch.Tensor:
        embedded: list[torch.Tensor] = []
        words = self.network.bert.embeddings.word_embeddings
        with words.register_forward_hook(lambda _, __, out: embedded.append(out)):
            clean = super().loss(one_pass)
        (gradient,) = torch.autograd.grad(clean, embedded, retain_graph=True)
        packed = one_pass.packed
        ids = packed.ids[:, 0].cpu().numpy().copy()
        wrong = self.replacements.draw(ids, "homophone", np.random.default_rng(torch.initial_seed()))
        sizes = gradient[:, 0].norm(dim=1).cpu().numpy() * (wrong != ids)
        starts = np.flatnonzero(packed.positions.cpu().numpy() == 0)
        for window in np.split(np.arange(len(ids)), starts[1:]):
            worst = window[np.argsort(-sizes[window])[: max(1, round(ATTACKED_SHARE * len(window)))]]
            ids[worst] = wrong[worst]
        attacked = replace(packed, ids=torch.from_numpy(ids[:, None]).to(packed.ids.device))
        return (clean + super().loss(replace(one_pass, packed=attacked))) / 2


class Adversarial(FineTuning):
    def objective_type(self) -> Callable[..., TaskObjective]:
        vocabulary = self.job.tokenizer.vocabulary
        return partial(
            AdversarialObjective, replacements=Replacements(vocabulary, self.job.language, np.zeros(len(vocabulary)))
        )


TUNINGS: dict[str, type[FineTuning]] = {
    "plain": FineTuning,
    "adversarial": Adversarial,
    "pinyin only": _with_pinyin(PinyinOnly),
    "pinyin added": _with_pinyin(PinyinNetwork),
    "pinyin concatenated": _with_pinyin(Concatenated),
    "pinyin fused after": _with_pinyin(FusedAfter),
    "without pinyin": WithoutPinyin,
}
