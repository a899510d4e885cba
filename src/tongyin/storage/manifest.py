"""The files of a model folder, and the manifest that says which it holds. Saved models depend on these names."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, get_origin

from safetensors import SafetensorError

from tongyin.defaults import LANGUAGES
from tongyin.errors import TongyinError
from tongyin.storage.migrations import FORMAT_VERSION, migrated_manifest
from tongyin.text.normalising import Normaliser

MANIFEST = "tongyin.json"
CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"
PICKLED_WEIGHTS_FILE = "pytorch_model.bin"  # in place of that, in some bases
FROZEN_WEIGHTS_FILE = "int8.safetensors"
GRAPH_FILE = "model.onnx"
INT8_GRAPH_FILE = "int8.onnx"  # beside the weights that it was built from
EXITS_FILE = "exits.safetensors"
RESTORER_FILE = "restorer.safetensors"
NAMES_FILE = "names.json"
SYLLABLES_FILE = "syllables.safetensors"
CORRECTOR_FILE = "corrector.json"
SCOPE_FILE = "scope.safetensors"
SLOT_VALUES_FILE = "slot-values.json"
COMMANDS_FILE = "commands.json"
CARD_FILE = "README.md"
CURVES = "tensorboard"
KEPT_STEP = "step-"

# In the working folder of a run.
RUN_FILE = "run.json"
SEALS_FILE = "checksums.tsv"

# What a model may have beside its network and its vocabulary.
PARTS = (RESTORER_FILE, NAMES_FILE, SYLLABLES_FILE, CORRECTOR_FILE, SCOPE_FILE, SLOT_VALUES_FILE, COMMANDS_FILE)


def graph_files(first: str, exits: Sequence[int]) -> list[str]:
    """Return the names of a graph's files. It has one for each stretch of layers between exits."""
    return [first, *(first.replace(".onnx", f"-after-{layer}.onnx") for layer in exits)]


def shards_of(folder: Path, weights_file: str) -> list[str]:
    """Return the files that a large base's weights are split into, or none if the folder has no index of them."""
    index = folder / f"{weights_file}.index.json"
    if not index.exists():
        return []
    with loading_from(folder):
        return sorted(set(json.loads(index.read_text(encoding="utf-8"))["weight_map"].values()))


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The content of tongyin.json, which says what a model is and which parts its folder holds."""

    task: str | None  # None for a pretrained base
    language: str
    vocabulary_size: int
    labels: list[str] = field(default_factory=list)
    slot_labels: list[str] = field(default_factory=list)  # beside the intents in `labels`
    slot_layers: list[list[str]] = field(default_factory=list)  # slots that share words are in different layers
    implied_values: list[list[str]] = field(default_factory=list)  # each as its slot and its value
    pairs: bool = False
    spell_out: bool = False
    restores: bool = False
    fitted: bool = False  # whether training fitted a corrector's evidence weights, or they are the defaults
    detector: bool = False  # whether a fitted corrector's BERT was left as it was, so that any detector still reads it
    syllables: bool = False
    scope: bool = False
    slot_values: bool = False
    commands: bool = False
    frozen: bool = False  # whether the layers are the base's own, which the folder holds in int8 alone
    int8: bool = False  # whether fine-tuned weights run in int8, which agreed with them on dev data
    # Training no longer sets these two, but saved models have them.
    int8_graph: bool = False  # whether the folder holds that graph ready
    exits: list[int] = field(default_factory=list)  # the layers after which a text may leave
    normaliser: Normaliser | None = None
    markers: str = "none"
    export: dict[str, Any] = field(default_factory=dict)  # its format, and how well it agreed with the original
    training: dict[str, Any] = field(default_factory=dict)  # a record for people; prediction does not depend on it

    def __post_init__(self) -> None:
        """Check the type of each field, since people edit the file by hand."""
        for each in fields(self):
            value = getattr(self, each.name)
            container = get_origin(each.type)
            expected: Any = container if container in (list, dict) else each.type
            if not isinstance(value, expected):
                raise TypeError(f"{MANIFEST} has {value!r:.40} for {each.name}")
        if not all(isinstance(label, str) for label in self.labels + self.slot_labels):
            raise TypeError(f"{MANIFEST} has a label that is not a string")
        if self.language not in LANGUAGES:
            raise ValueError(f"{MANIFEST} has the language {self.language!r:.40}")

    def bare(self) -> "Manifest":
        """Return the manifest of the network alone, with nothing before or after it."""
        return replace(
            self.for_other_weights(),
            restores=False,
            fitted=False,
            syllables=False,
            scope=False,
            slot_values=False,
            commands=False,
            spell_out=False,
            detector=False,
            normaliser=None,
            markers="none",
        )

    def for_other_weights(self) -> "Manifest":
        """Return it without what is true only of the very weights that it was saved with."""
        return replace(self, frozen=False, int8=False, int8_graph=False, exits=[])

    def files(self) -> list[str]:
        """Return the files that loading needs beside the tokenizer's, for a folder with no checksums to list them."""
        is_graph = self.export.get("format") == "onnx"
        weights = FROZEN_WEIGHTS_FILE if self.frozen else WEIGHTS_FILE
        network = graph_files(GRAPH_FILE, self.exits) if is_graph else [CONFIG_FILE, weights]
        if not self.vocabulary_size:  # templates have no network
            network = []
        parts = {
            RESTORER_FILE: self.restores,
            SYLLABLES_FILE: self.syllables,
            CORRECTOR_FILE: self.fitted,
            SCOPE_FILE: self.scope,
            SLOT_VALUES_FILE: self.slot_values,
            COMMANDS_FILE: self.commands,
            EXITS_FILE: self.exits,
            **dict.fromkeys(graph_files(INT8_GRAPH_FILE, self.exits), self.int8_graph),
        }
        return network + [name for name, is_used in parts.items() if is_used]

    def save(self, folder: Path) -> None:
        content = {"format_version": FORMAT_VERSION, "tongyin_version": version("tongyin"), **asdict(self)}
        (folder / MANIFEST).write_text(json.dumps(content, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Manifest | None":
        """Read a folder's manifest, or return None if tongyin did not write the folder."""
        if not (folder / MANIFEST).exists():
            return None
        with loading_from(folder):
            content = dict(json.loads((folder / MANIFEST).read_text(encoding="utf-8")))
            written_by = content.pop("tongyin_version")
            saved_format = content.pop("format_version")
            if saved_format > FORMAT_VERSION:
                raise TongyinError(f"{folder} was saved by tongyin {written_by}, in a newer format. Upgrade tongyin.")
            if content.get("normaliser"):
                content["normaliser"] = Normaliser(**content["normaliser"])
            return cls(**migrated_manifest(content, saved_format))

    @classmethod
    def of(cls, folder: Path) -> "Manifest":
        """Read the manifest of a folder that this run wrote, which must have one."""
        manifest = cls.load(folder)
        assert manifest is not None
        return manifest


@contextmanager
def loading_from(folder: Path) -> Iterator[None]:
    """Turn the many ways in which a damaged folder fails into one message."""
    try:
        yield
    except TongyinError:
        raise
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, AttributeError, SafetensorError) as error:
        cause = str(error).splitlines()[0] if str(error) else type(error).__name__
        raise TongyinError(f"{folder} is damaged or incomplete ({cause}). Copy it again, or train it again.") from None
