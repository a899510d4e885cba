"""The two networks: one for a task, and one for pretraining."""

import torch
from torch import nn
from torch.nn import functional
from transformers import BertModel

from tongyin.model.encoder import encode
from tongyin.model.packing import Packed
from tongyin.model.sound_embedding import SoundEmbedding


class Network(nn.Module):
    """BERT with an optional sound embedding. Its weights have the names that transformers gives them."""

    def __init__(self, bert: BertModel, sound: SoundEmbedding | None) -> None:
        super().__init__()
        self.bert = bert
        self.sound = sound

    def hidden(self, batch: Packed, sounds: torch.Tensor | None = None, layers: int | None = None) -> torch.Tensor:
        """Each position is the expected embedding over its choices. `sounds` overrides the tokens' own readings."""
        embedded = self.bert.embeddings.word_embeddings(batch.ids)
        if self.sound is not None:
            sound_ids = self.sound.of_token[batch.ids] if sounds is None else sounds[:, None]
            embedded = embedded + functional.embedding(sound_ids, self.sound.weight)
        return encode(self.bert, (embedded * batch.weights[..., None]).sum(dim=1), batch, layers)


class TaskNetwork(Network):
    def __init__(self, bert: BertModel, sound: SoundEmbedding | None, outputs: int, per_token: bool) -> None:
        super().__init__(bert, sound)
        if per_token:
            bert.pooler = None
        self.dropout = nn.Dropout(bert.config.hidden_dropout_prob)
        self.classifier = nn.Linear(bert.config.hidden_size, outputs)
        nn.init.normal_(self.classifier.weight, std=bert.config.initializer_range)
        nn.init.zeros_(self.classifier.bias)

    def forward(self, batch: Packed) -> torch.Tensor:
        """Logits [len(batch.read), outputs]."""
        hidden = self.hidden(batch)
        if self.bert.pooler is not None:
            hidden = self.bert.pooler(hidden[:, None])
        return self.classifier(self.dropout(hidden)).float()


class LanguageNetwork(Network):
    """Predicts the token, and optionally its sound, at the positions that are read and nowhere else."""

    def __init__(
        self, bert: BertModel, sound: SoundEmbedding | None, token_head: nn.Module, sound_head: nn.Linear | None
    ) -> None:
        super().__init__(bert, sound)
        self.cls = nn.ModuleDict({"predictions": token_head})
        self.sound_head = sound_head

    @torch.no_grad()
    def add_sound_head(self, counts: torch.Tensor) -> None:
        """Start each syllable's output as the mean output of its tokens, weighted by their `counts`."""
        assert self.sound is not None
        decoder = self.cls["predictions"].get_submodule("decoder")
        sounds, of_token, weights = len(self.sound.weight), self.sound.of_token, counts + 1e-3
        totals = torch.zeros(sounds).index_add(0, of_token, weights).clamp(min=1e-3)
        self.sound_head = nn.Linear(self.bert.config.hidden_size, sounds)
        for name in ("weight", "bias"):
            rows = decoder.get_parameter(name).reshape(len(weights), -1) * weights[:, None]
            means = torch.zeros(sounds, rows.shape[1]).index_add(0, of_token, rows) / totals[:, None]
            self.sound_head.get_parameter(name).copy_(means.squeeze(1))

    def forward(self, batch: Packed, sounds: torch.Tensor | None) -> tuple[torch.Tensor, torch.Tensor | None]:
        head = self.cls["predictions"]
        hidden = head.get_submodule("transform")(self.hidden(batch, sounds))
        sound_logits = None if self.sound_head is None else self.sound_head(hidden).float()
        return head.get_submodule("decoder")(hidden).float(), sound_logits
