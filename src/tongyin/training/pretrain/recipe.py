"""What a pretraining recipe can set. The defaults are BERT's own masked language modelling."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

Share = Annotated[float, Field(ge=0, le=1)]
ShareBelowOne = Annotated[float, Field(ge=0, lt=1)]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False)

    def _require_sum_within_one(self, *keys: str) -> Self:
        if sum(getattr(self, key) for key in keys) > 1 + 1e-9:
            raise ValueError(f"{' + '.join(keys)} must be from 0 to 1")
        return self


class Masking(Table):
    rate: Annotated[Share, Field(gt=0)] = 0.15
    masked: Share = 0.8
    replaced: Share = 0.1
    replacement: Literal["random", "homophone", "homophone evenly"] = "random"
    whole_words: Share = 0.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        return self._require_sum_within_one("masked", "replaced")


class Sound(Table):
    use: Literal["none", "confusion set", "mixed", "mixed+out", "parallel", "parallel+out"] = "none"
    representation: Literal["syllable", "syllable+tone", "initial+final", "initial+final+tone"] = "syllable"
    token_only: Share = 0.1
    sound_only: Share = 0.1
    stand_ins: Share = 0.5
    start_from_homophones: Share = 0.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        return self._require_sum_within_one("token_only", "sound_only")

    @property
    def is_parallel(self) -> bool:
        return self.use.startswith("parallel")

    @property
    def is_mixed(self) -> bool:
        return self.use.startswith("mixed")

    @property
    def is_predicted(self) -> bool:
        return self.use.endswith("+out")


class Marking(Table):
    kind: Literal["none", "plain", "part of speech"] = "none"
    unmarked: Share = 0.3
    positions: Literal["own", "shared"] = "own"


class Detection(Table):
    swapped: Share = 0.0
    by_sound: bool = True
    by_synonym: bool = True
    classes: Annotated[int, Field(ge=2, le=3)] = 3
    normal_in_loss: Share = 0.15

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.by_sound or self.by_synonym):
            raise ValueError("by_sound and by_synonym cannot both be false. For no detection, set swapped = 0")
        return self


class Recipe(Table):
    objective: Literal["masked", "denoise"] = "masked"
    language: Literal["cmn", "yue", ""] = ""  # that of the base
    grow_vocabulary: bool = False
    sequence_length: Annotated[int, Field(ge=3)] = 128
    batch_size: PositiveInt = 256
    cpu_batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 1e-4
    # The sound embedding and the added heads are new, and move faster so that a short run still learns them.
    new_weights_rate_factor: PositiveFloat = 10.0
    warmup: ShareBelowOne = 0.1
    weight_decay: Share = 0.01
    adam_epsilon: PositiveFloat = 1e-6
    dropout: ShareBelowOne = 0.1
    tokens_per_pass: NonNegativeInt = 0  # chosen for the device
    gradient_checkpointing: bool = False
    workers: Annotated[int, Field(ge=0, le=256)] | None = None  # chosen for the device
    keep_every: NonNegativeInt = 0
    layers: PositiveInt = 4  # how many `denoise` teaches
    masking: Masking = Masking()
    sound: Sound = Sound()
    markers: Marking = Marking()
    detection: Detection = Detection()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.objective == "denoise" and (self.has_markers or self.sound.use not in ("none", "parallel")):
            raise ValueError('objective "denoise" needs markers.kind "none", and sound.use "none" or "parallel"')
        return self

    @property
    def has_markers(self) -> bool:
        return self.markers.kind != "none"

    @property
    def detects(self) -> bool:
        """A swap is detected at its marker, so without markers there is none."""
        return self.has_markers and self.detection.swapped > 0

    def what_is_learnt(self) -> dict[str, object]:
        """With the keys that only fit a step to the machine at their defaults, since a resumed run may differ there."""
        machine = ("tokens_per_pass", "gradient_checkpointing", "workers")
        return self.model_dump() | {key: Recipe.model_fields[key].default for key in machine}
