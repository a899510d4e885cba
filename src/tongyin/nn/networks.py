"""The networks for labels, for correction and for pretraining, and PmBERT's sound embedding."""

import re
from collections.abc import Sequence
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from tongyin.nn.architectures import ARCHITECTURES, BERT, SHARING_POSITIONS, Architecture, Probe
from tongyin.nn.encoder import Packed, encode
from tongyin.phonetics.languages import Language
from tongyin.phonetics.words import character_counts

NO_SOUND = 0
MASKED_SOUND = 1


def token_counts(vocabulary: Sequence[str], rows: int) -> torch.Tensor:
    """Return how common each token is in simplified text, for an embedding table that may have spare rows."""
    counts = torch.zeros(rows)
    counts[: len(vocabulary)] = torch.tensor([character_counts("cmn")[token] for token in vocabulary])
    return counts


def sound_ids(vocabulary: Sequence[str], rows: int, language: Language, representation: str) -> torch.Tensor:
    """Return each token's sound as [rows, parts]. No two parts share an id, so that one table holds them all."""
    readings = [language.sound_parts(token, representation) if len(token) == 1 else () for token in vocabulary]
    units = sorted({unit for reading in readings for unit in enumerate(reading)})
    ids = {unit: index for index, unit in enumerate(units, MASKED_SOUND + 1)}
    silent = [NO_SOUND] * max(1, *map(len, readings))
    table = [[ids[unit] for unit in enumerate(reading)] or silent for reading in readings]
    return torch.tensor(table + [silent] * (rows - len(table)))


class SoundEmbedding(nn.Module):
    """A vector for each sound, which is added to the embeddings of the tokens that have it.

    `of_token` is saved with the weights, so a newer pinyin dictionary cannot change a trained model.
    With `parallel`, every token gets its sound. Without, a sound only stands in for a masked token in pretraining.
    """

    of_token: torch.Tensor

    def __init__(self, of_token: torch.Tensor, weight: torch.Tensor, representation: str, parallel: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight)
        self.representation = representation
        self.parallel = parallel
        self.register_buffer("of_token", of_token)

    @classmethod
    def for_vocabulary(
        cls, vocabulary: Sequence[str], words: torch.Tensor, language: Language, representation: str = "syllable"
    ) -> "SoundEmbedding":
        """Make an embedding whose vectors are all zero, so that the model starts out equal to its base."""
        of_token = sound_ids(vocabulary, len(words), language, representation)
        sounds = max(int(of_token.max()), MASKED_SOUND) + 1
        return cls(of_token, torch.zeros(sounds, words.shape[1]), representation, parallel=True)

    def forward(self, sounds: torch.Tensor) -> torch.Tensor:
        """Return the sum of the vectors for the parts along the last axis."""
        return functional.embedding(sounds, self.weight, padding_idx=NO_SOUND).sum(dim=-2)

    def of_part(self) -> torch.Tensor:
        """Return whether each part can have each sound, as [parts, sounds]."""
        possible = self.of_token.new_zeros((self.of_token.shape[1], len(self.weight)), dtype=torch.bool)
        return possible.scatter(1, self.of_token.T, True)

    def means(self, rows: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        """Return, for each sound, the weighted mean of the rows of its tokens."""
        sums = torch.zeros(len(self.weight), rows.shape[1])
        totals = torch.zeros(len(self.weight))
        for part in self.of_token.T:
            sums.index_add_(0, part, rows * weights[:, None])
            totals.index_add_(0, part, weights)
        return sums / totals.clamp(min=1e-9)[:, None]

    @torch.no_grad()
    def start_from_homophones(self, vocabulary: Sequence[str], words: torch.Tensor, scale: float) -> None:
        """Point each sound at what sets its characters apart from Han characters at large."""
        weights = (token_counts(vocabulary, len(words)) + 1).sqrt() * (self.of_token[:, 0] != NO_SOUND)
        centred = words - weights @ words / weights.sum().clamp(min=1)
        self.weight.copy_(scale * self.means(centred, weights))


class Network(nn.Module):
    """An encoder with an optional sound embedding. It is `bert` whatever its kind, as checkpoints name it so."""

    def __init__(self, bert: Any, sound: SoundEmbedding | None) -> None:
        super().__init__()
        self.bert = bert
        self.sound = sound
        self.gradient_checkpointing = False

    @property
    def architecture(self) -> Architecture | None:
        return ARCHITECTURES.get(self.bert.config.model_type)

    @property
    def positions(self) -> int:
        """The most tokens in a window."""
        config = self.bert.config
        if self.architecture:
            return config.max_position_embeddings - self.architecture.first_position(config.pad_token_id)
        return min(getattr(config, "max_position_embeddings", 512), 514) - 2  # some of these reserve two rows

    def stored_name(self, name: str) -> str:
        """Return what transformers calls a weight."""
        return re.sub(r"^bert\.", f"{self.bert.base_model_prefix}.", name)

    def keep_layers(self, layers: int) -> None:
        """Drop the upper layers."""
        whole = self.bert.config.num_hidden_layers
        stacks = (each for each in self.bert.modules() if isinstance(each, nn.ModuleList) and len(each) == whole)
        stack = next(stacks, None)
        if stack is not None:  # ALBERT has one layer, which it repeats
            del stack[layers:]
        self.bert.config.num_hidden_layers = layers

    def freeze_layers(self, layers: int) -> None:
        """Freeze the lowest layers and the embeddings. Layers that are not built as BERT's are left to learn."""
        if layers and self.architecture and not self.architecture.parts:
            below = ("sound.", "bert.embeddings", *(f"bert.encoder.layer.{layer}." for layer in range(layers)))
            for name, parameter in self.named_parameters():
                parameter.requires_grad_(parameter.requires_grad and not name.startswith(below))

    def share_positions(self, markers: list[int] | None) -> None:
        setattr(self.bert.config, SHARING_POSITIONS, markers)

    @property
    def parallel_sound(self) -> SoundEmbedding | None:
        """The sound embedding if every token gets one. One that only stood in for masked tokens is None here."""
        return self.sound if self.sound is not None and self.sound.parallel else None

    def embed(self, batch: Packed, sounds: torch.Tensor | None = None) -> torch.Tensor:
        """Return each position's expected embedding over its choices. `sounds` overrides the tokens' own readings."""
        embedded = self.bert.get_input_embeddings()(batch.ids)
        if self.sound is not None:
            embedded = embedded + self.sound(self.sound.of_token[batch.ids] if sounds is None else sounds[:, None])
        return (embedded * batch.weights[..., None]).sum(dim=1)

    def hidden(self, batch: Packed, sounds: torch.Tensor | None = None, layers: int | None = None) -> torch.Tensor:
        return encode(self.bert, self.embed(batch, sounds), batch, layers, self.gradient_checkpointing)

    def head(self, hidden: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError

    def outputs(self, batch: Packed) -> tuple[torch.Tensor, torch.Tensor]:
        """Return logits [len(batch.read), outputs], and the hidden states that they come from."""
        hidden = self.hidden(batch)
        return self.head(hidden).float(), hidden

    def forward(self, batch: Packed) -> torch.Tensor:
        return self.outputs(batch)[0]


class TaskNetwork(Network):
    """A classifier or a tagger. Its head is the one that transformers has, so that an export needs no custom code."""

    def __init__(self, bert: Any, sound: SoundEmbedding | None, outputs: int, per_token: bool) -> None:
        super().__init__(bert, sound)
        config = bert.config
        kind = self.architecture
        if per_token or kind is not BERT:
            bert.pooler = None
        self.pooler = None if per_token or kind in (None, BERT) else self._new_layer(config.hidden_size)
        self.dropout = nn.Dropout(getattr(config, "hidden_dropout_prob", 0.1))
        self.classifier = self._new_layer(outputs)

    def _new_layer(self, outputs: int) -> nn.Linear:
        layer = nn.Linear(self.bert.config.hidden_size, outputs)
        nn.init.normal_(layer.weight, std=getattr(self.bert.config, "initializer_range", 0.02))
        nn.init.zeros_(layer.bias)
        return layer

    def head(self, hidden: torch.Tensor) -> torch.Tensor:
        if self.bert.pooler is not None:
            hidden = self.bert.pooler(hidden[:, None])
        elif self.pooler is not None and self.architecture:
            hidden = getattr(nn.functional, self.architecture.pooler_activation)(self.pooler(hidden))
        return self.classifier(self.dropout(hidden))

    def stored_name(self, name: str) -> str:
        module, _, rest = name.partition(".")
        if self.pooler is None or self.architecture is None or module not in ("pooler", "classifier"):
            return super().stored_name(name)
        return f"{self.architecture.pooler if module == 'pooler' else self.architecture.text_classifier}.{rest}"


class CorrectionNetwork(Network):
    """A language model that answers only with the tokens `answers`. A `probe`'s outputs follow its logits."""

    answers: torch.Tensor
    probe: Probe | None = None

    def __init__(self, whole: "LanguageNetwork", answers: torch.Tensor) -> None:
        super().__init__(whole.bert, whole.parallel_sound)
        self.bert.pooler = None
        self.cls = whole.cls
        self.register_buffer("answers", answers, persistent=False)
        if self.sound is not None:  # in pretraining, a masked token's sound is mostly masked with it
            self.sound.of_token[answers[-1]] = MASKED_SOUND

    def outputs(self, batch: Packed) -> tuple[torch.Tensor, torch.Tensor]:
        probe = self.probe
        if probe is None:
            return super().outputs(batch)
        probed = torch.tensor(probe.biases, device=batch.read.device).float().repeat(len(batch.read), 1)

        def watch(layer: int, neurons: torch.Tensor) -> None:
            read, weights = (torch.from_numpy(each).to(neurons.device) for each in probe.of_layer(layer))
            probed.add_((neurons[:, read, None] * weights).sum(dim=1))

        hidden = encode(self.bert, self.embed(batch), batch, watch=watch)
        return torch.cat([self.head(hidden).float(), probed], dim=1), hidden

    def head(self, hidden: torch.Tensor) -> torch.Tensor:
        transform, decoder = (self.cls["predictions"].get_submodule(name) for name in ("transform", "decoder"))
        weight, bias = (decoder.get_parameter(name).index_select(0, self.answers) for name in ("weight", "bias"))
        return nn.functional.linear(transform(hidden), weight, bias)


class LanguageNetwork(Network):
    """The heads of pretraining: for a position's token, for its sound, and for whether a word was swapped."""

    def __init__(self, bert: Any, sound: SoundEmbedding | None, token_head: nn.Module | None) -> None:
        """Only BERT is read with its `token_head`."""
        super().__init__(bert, sound)
        self.cls = nn.ModuleDict({} if token_head is None else {"predictions": token_head})
        self.sound_head: nn.Linear | None = None
        self.detection_head: nn.Linear | None = None

    @property
    def decoder(self) -> nn.Module:
        return self.cls["predictions"].get_submodule("decoder")

    @torch.no_grad()
    def add_sound_head(self, counts: torch.Tensor) -> None:
        """Start each sound's output as the mean output of its tokens, weighted by their `counts`."""
        assert self.sound is not None
        self.sound_head = nn.Linear(self.bert.config.hidden_size, len(self.sound.weight))
        for name in ("weight", "bias"):
            rows = self.decoder.get_parameter(name).reshape(len(counts), -1)
            self.sound_head.get_parameter(name).copy_(self.sound.means(rows, counts + 1e-3).squeeze(1))

    def add_detection_head(self, classes: int) -> None:
        self.detection_head = nn.Linear(self.bert.config.hidden_size, classes)
        nn.init.zeros_(self.detection_head.weight)
        nn.init.zeros_(self.detection_head.bias)

    def masked_logits(self, hidden: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor | None]:
        """Return, for each row of `hidden`, logits [tokens], and logits [parts, sounds] if there is a sound head."""
        hidden = self.cls["predictions"].get_submodule("transform")(hidden)
        tokens = self.decoder(hidden).float()
        if self.sound is None or self.sound_head is None:
            return tokens, None
        return tokens, torch.where(self.sound.of_part(), self.sound_head(hidden).float()[:, None], -torch.inf)
