"""The networks: for labels, for correction, and for pretraining."""

import re
from typing import Any

import torch
from torch import nn

from tongyin.model.architectures import ARCHITECTURES, BERT, SHARING_POSITIONS, Architecture
from tongyin.model.encoder import encode
from tongyin.model.packing import Packed
from tongyin.model.probe import Probe
from tongyin.model.sound_embedding import MASKED_SOUND, SoundEmbedding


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
        """What transformers calls a weight."""
        return re.sub(r"^bert\.", f"{self.bert.base_model_prefix}.", name)

    def keep_layers(self, layers: int) -> None:
        """Drop the upper layers."""
        whole = self.bert.config.num_hidden_layers
        stacks = (each for each in self.bert.modules() if isinstance(each, nn.ModuleList) and len(each) == whole)
        if (stack := next(stacks, None)) is not None:  # ALBERT has one layer, which it repeats
            del stack[layers:]
        self.bert.config.num_hidden_layers = layers

    def share_positions(self, markers: list[int] | None) -> None:
        setattr(self.bert.config, SHARING_POSITIONS, markers)

    @property
    def parallel_sound(self) -> SoundEmbedding | None:
        """The sound embedding if every token gets one. One that only stood in for masked tokens is None here."""
        return self.sound if self.sound is not None and self.sound.parallel else None

    def embed(self, batch: Packed, sounds: torch.Tensor | None = None) -> torch.Tensor:
        """Each position is the expected embedding over its choices. `sounds` overrides the tokens' own readings."""
        embedded = self.bert.get_input_embeddings()(batch.ids)
        if self.sound is not None:
            embedded = embedded + self.sound(self.sound.of_token[batch.ids] if sounds is None else sounds[:, None])
        return (embedded * batch.weights[..., None]).sum(dim=1)

    def hidden(self, batch: Packed, sounds: torch.Tensor | None = None, layers: int | None = None) -> torch.Tensor:
        return encode(self.bert, self.embed(batch, sounds), batch, layers, self.gradient_checkpointing)

    def head(self, hidden: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError

    def outputs(self, batch: Packed) -> tuple[torch.Tensor, torch.Tensor]:
        """Logits [len(batch.read), outputs], and the hidden states that they come from."""
        hidden = self.hidden(batch)
        return self.head(hidden).float(), hidden

    def forward(self, batch: Packed) -> torch.Tensor:
        return self.outputs(batch)[0]


class TaskNetwork(Network):
    """Its head is the one that transformers has for the architecture, so that an export needs no custom code."""

    def __init__(self, bert: Any, sound: SoundEmbedding | None, outputs: int, per_token: bool) -> None:
        super().__init__(bert, sound)
        config, kind = bert.config, self.architecture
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
        self.bert.pooler, self.cls = None, whole.cls
        self.register_buffer("answers", answers, persistent=False)
        if self.sound is not None:  # in pretraining, a masked token's sound is mostly masked with it
            self.sound.of_token[answers[-1]] = MASKED_SOUND

    def outputs(self, batch: Packed) -> tuple[torch.Tensor, torch.Tensor]:
        if (probe := self.probe) is None:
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
        """For each row of `hidden`: logits [tokens], and logits [sounds, parts] if there is a sound head."""
        hidden = self.cls["predictions"].get_submodule("transform")(hidden)
        tokens = self.decoder(hidden).float()
        if self.sound is None or self.sound_head is None:
            return tokens, None
        return tokens, torch.where(self.sound.of_part(), self.sound_head(hidden).float()[..., None], -torch.inf)
