"""What a pretraining recipe can set. The defaults are BERT's own masked language modelling."""

from dataclasses import dataclass, field

from tongyin.defaults import LANGUAGES
from tongyin.encoding.markers import MARKER_TOKENS
from tongyin.errors import TongyinError, require_choice, require_positive
from tongyin.sound.languages import REPRESENTATIONS

SOUND_USES = ("none", "confusion set", "mixed", "mixed+out", "parallel", "parallel+out")
REPLACEMENTS = ("random", "homophone", "homophone evenly")


def _require_shares(table: object, *sums: str) -> None:
    """Each of `sums` names a key, or keys joined by ` + `."""
    for keys in sums:
        shares = [getattr(table, key) for key in keys.split(" + ")]
        if not all(share >= 0 for share in shares) or sum(shares) > 1 + 1e-9:
            raise TongyinError(f"{keys} must be from 0 to 1.")


def _require_least(table: object, **least: int) -> None:
    for key, bound in least.items():
        if not getattr(table, key) >= bound:
            raise TongyinError(f"{key} must be at least {bound}.")


@dataclass(frozen=True, kw_only=True)
class Masking:
    rate: float = 0.15
    masked: float = 0.8
    replaced: float = 0.1
    replacement: str = "random"
    whole_words: float = 0.0

    def __post_init__(self) -> None:
        require_positive(rate=self.rate)
        require_choice("replacement", self.replacement, REPLACEMENTS)
        _require_shares(self, "rate", "masked + replaced", "whole_words")


@dataclass(frozen=True, kw_only=True)
class Sound:
    use: str = "none"
    representation: str = "syllable"
    token_only: float = 0.1
    sound_only: float = 0.1
    stand_ins: float = 0.5
    start_from_homophones: float = 0.0

    def __post_init__(self) -> None:
        require_choice("use", self.use, SOUND_USES)
        require_choice("representation", self.representation, REPRESENTATIONS)
        _require_shares(self, "token_only + sound_only", "stand_ins", "start_from_homophones")

    @property
    def is_parallel(self) -> bool:
        return self.use.startswith("parallel")

    @property
    def is_mixed(self) -> bool:
        return self.use.startswith("mixed")

    @property
    def is_predicted(self) -> bool:
        return self.use.endswith("+out")


@dataclass(frozen=True, kw_only=True)
class Marking:
    kind: str = "none"
    unmarked: float = 0.3

    def __post_init__(self) -> None:
        require_choice("kind", self.kind, MARKER_TOKENS)
        _require_shares(self, "unmarked")


@dataclass(frozen=True, kw_only=True)
class Detection:
    swapped: float = 0.0
    by_sound: bool = True
    by_synonym: bool = True
    classes: int = 3
    normal_in_loss: float = 0.15

    def __post_init__(self) -> None:
        _require_shares(self, "swapped", "normal_in_loss")
        if self.classes not in (2, 3):
            raise TongyinError(f"classes must be 2 or 3, not {self.classes}.")
        if not (self.by_sound or self.by_synonym):
            raise TongyinError("by_sound and by_synonym cannot both be false. For no detection, set swapped = 0.")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    objective: str = "masked"
    language: str = ""  # that of the base
    grow_vocabulary: bool = False
    sequence_length: int = 128
    batch_size: int = 256
    cpu_batch_size: int = 16
    learning_rate: float = 1e-4
    warmup: float = 0.1
    weight_decay: float = 0.01
    dropout: float = 0.1
    tokens_per_pass: int = 0  # chosen for the device
    gradient_checkpointing: bool = False
    keep_every: int = 0
    layers: int = 4  # how many `denoise` teaches
    masking: Masking = field(default_factory=Masking)
    sound: Sound = field(default_factory=Sound)
    markers: Marking = field(default_factory=Marking)
    detection: Detection = field(default_factory=Detection)

    def __post_init__(self) -> None:
        require_choice("objective", self.objective, ("masked", "denoise"))
        if self.language:
            require_choice("language", self.language, LANGUAGES)
        require_positive(learning_rate=self.learning_rate)
        _require_shares(self, "weight_decay")
        _require_least(
            self, sequence_length=3, batch_size=1, cpu_batch_size=1, tokens_per_pass=0, keep_every=0, layers=1
        )
        for key in ("warmup", "dropout"):
            if not 0 <= getattr(self, key) < 1:
                raise TongyinError(f"{key} must be at least 0 and below 1.")
        if self.objective == "denoise" and (self.has_markers or self.sound.use not in ("none", "parallel")):
            raise TongyinError('objective "denoise" needs markers.kind "none", and sound.use "none" or "parallel".')

    @property
    def has_markers(self) -> bool:
        return self.markers.kind != "none"

    @property
    def detects(self) -> bool:
        """A swap is detected at its marker, so without markers there is none."""
        return self.has_markers and self.detection.swapped > 0
