"""What a pretraining recipe can set, and the TOML files that set it. The defaults are BERT's own."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from tongyin.errors import TongyinError
from tongyin.io.files import StrPath, read_lines
from tongyin.phonetics.languages import Representation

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
    representation: Representation = "syllable"
    token_only: Share = 0.1
    sound_only: Share = 0.1
    stand_ins: Share = 0.5
    start_from_homophones: NonNegativeFloat = 0.0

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
    pack_documents: bool = False  # a batch then counts full sequences, and takes more of the short ones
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
        """Return the settings that a resumed run must share with the one that stopped."""
        settings = self.model_dump()
        # These only fit a step to the machine, so they may change.
        for key in ("tokens_per_pass", "gradient_checkpointing", "workers"):
            settings[key] = Recipe.model_fields[key].default
        # Only keys that both runs have are compared, so packing is part of a key that every run has.
        if settings.pop("pack_documents"):
            settings["sequence_length"] = f"{self.sequence_length} packed"
        return settings


SHIPPED = {path.stem: path for path in sorted((Path(__file__).parent / "recipes").glob("*.toml"))}
MOST_BYTES = 100_000

Keys = dict[str, Any]


def read_recipe(name: StrPath) -> Recipe:
    """Read a shipped recipe, a file, or several joined by `+`. Where two set one key, the later one holds."""
    try:
        table = _merged([str(name)], Path(), ())
    except OSError as error:
        raise TongyinError(f"The recipe {error.filename!s:.200} cannot be read: {error.strerror}.") from None
    try:
        return Recipe.model_validate(table)
    except ValidationError as error:
        raise TongyinError(f"{name}: {_described(error.errors()[0])}") from None


def _merged(names: Sequence[str], folder: Path, extended_by: tuple[Path, ...]) -> Keys:
    merged: Keys = {}
    for name in names:
        for part in [name] if (folder / name).is_file() else name.split("+"):
            merged = _overlay(merged, _read(_find(part, folder), extended_by))
    return merged


def _find(name: str, folder: Path) -> Path:
    path = SHIPPED.get(name.casefold(), folder / name)
    if not path.is_file():
        raise TongyinError(f"A recipe must be {', '.join(SHIPPED)} or a TOML file, and {path} is none of these.")
    return path


def _read(path: Path, extended_by: tuple[Path, ...]) -> Keys:
    if path.resolve() in extended_by:
        raise TongyinError(f"{path} extends itself.")
    if path.stat().st_size > MOST_BYTES:
        raise TongyinError(f"{path} is too large for a recipe; the limit is {MOST_BYTES:,} bytes.")
    try:
        table = tomllib.loads("\n".join(read_lines(path)))
        parents = table.pop("extends", [])
        parents = parents if isinstance(parents, list) else [parents]
        if not all(isinstance(parent, str) for parent in parents):
            raise TongyinError("extends must be a recipe's name or a list of names.")
        _check_each_key(table)
    except (ValueError, RecursionError) as error:
        raise TongyinError(f"{path}: {str(error).removeprefix(f'{path} ')}") from None
    if "batch_size" in table:  # or the recipe that it extends would overrule it on a processor
        table.setdefault("cpu_batch_size", table["batch_size"])
    return _overlay(_merged(parents, path.parent, (*extended_by, path.resolve())), table)


def _overlay(under: Keys, over: Keys) -> Keys:
    merged = dict(under)
    for key, value in over.items():
        is_table = isinstance(value, dict)
        merged[key] = under.get(key, {}) | value if is_table else value
    return merged


def _check_each_key(table: Keys) -> None:
    """Check each key of one file by itself.

    Rules between keys wait until the files are merged, since another file may set the other key.
    """
    try:
        Recipe.model_validate(table)
    except ValidationError as error:
        faults = [fault for fault in error.errors() if fault["type"] != "value_error"]
        if faults:
            raise TongyinError(_described(faults[0])) from None


def _described(fault: ErrorDetails) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "value_error":
        return f"{fault['ctx']['error']}."
    if fault["type"] == "extra_forbidden":
        table: Any = Recipe.model_fields[str(fault["loc"][0])].annotation if len(fault["loc"]) > 1 else Recipe
        return f"{key} is not a key. The keys there are {', '.join(table.model_fields)}."
    rule = "should be a table" if fault["type"] == "model_type" else fault["msg"].removeprefix("Input ")
    return f"{key} {rule}, not {fault['input']!r:.100}."
