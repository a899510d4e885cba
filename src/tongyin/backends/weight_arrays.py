"""A network's weights as NumPy arrays, and those of any known encoder under BERT's names."""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from tongyin.errors import require_torch
from tongyin.nn.architectures import require_known
from tongyin.storage.manifest import FROZEN_WEIGHTS_FILE, PICKLED_WEIGHTS_FILE, WEIGHTS_FILE, shards_of

WORDS = "bert.embeddings.word_embeddings.weight"


class WeightArrays(Mapping[str, np.ndarray]):
    """A folder's weights, read one at a time. Only bfloat16 and torch's own file format need torch."""

    def __init__(self, folder: Path, prefix: str | None = None) -> None:
        """An encoder that was saved with no head gets the `prefix` that its names would have under one."""
        self._files: dict[str, Path] = {}
        self._loaded: dict[str, np.ndarray] = {}
        for path in _weight_files(folder):
            names = _names_that_numpy_reads(path)
            if names is not None:
                self._files |= dict.fromkeys(names, path)
                continue
            require_torch()
            from tongyin.backends.torch_backend import read_arrays

            self._loaded |= read_arrays(path)
        # Google's own checkpoints still have TensorFlow's names for these two.
        self._names = {
            stored.replace(".gamma", ".weight").replace(".beta", ".bias"): stored
            for stored in self._files | self._loaded
        }
        if prefix and not any(name.startswith(f"{prefix}.") for name in self._names):
            self._names = {f"{prefix}.{name}": stored for name, stored in self._names.items()}

    def __getitem__(self, name: str) -> np.ndarray:
        stored = self._names[name]
        if stored in self._loaded:
            return self._loaded[stored]
        with safe_open(self._files[stored], "np") as file:  # closed each time, or the whole file would stay in memory
            return file.get_tensor(stored)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _weight_files(folder: Path) -> list[Path]:
    for name in (FROZEN_WEIGHTS_FILE, WEIGHTS_FILE, PICKLED_WEIGHTS_FILE):
        found = [name] if (folder / name).exists() else shards_of(folder, name)
        if found:
            return [folder / each for each in found]
    raise FileNotFoundError(f"there is no {WEIGHTS_FILE}")


def _names_that_numpy_reads(path: Path) -> list[str] | None:
    if path.suffix != ".safetensors":
        return None
    with safe_open(path, "np") as file:
        names = file.keys()
        return None if any(file.get_slice(name).get_dtype() == "BF16" for name in names) else names


class BertWeights:
    """Weights that are saved under their own architecture's names, looked up by BERT's."""

    def __init__(self, stored: Mapping[str, np.ndarray], config: Mapping[str, Any], mask_id: int | None = None) -> None:
        """A language model names its `mask_id`, whose sound is masked too."""
        self._added: dict[str, np.ndarray] = {}
        self._stored = ChainMap(self._added, stored)  # type: ignore[arg-type]
        self._mask_id = mask_id
        self.architecture = require_known(config, "ONNX")
        self.config = {**config, **{ours: config[theirs] for ours, theirs in self.architecture.settings.items()}}
        self._first_position = self.architecture.first_position(config.get("pad_token_id"))
        self.positions: int = config["max_position_embeddings"] - self._first_position

    def stored_name(self, name: str) -> str:
        kind = self.architecture
        if name.startswith("classifier.") and f"{kind.pooler}.weight" in self._stored:
            return name.replace("classifier", kind.text_classifier)
        for ours, theirs in {"bert.pooler.dense": kind.pooler, "bert.": f"{kind.prefix}.", **kind.parts}.items():
            name = name.replace(ours, theirs)
        return name

    def __contains__(self, name: str) -> bool:
        return self.stored_name(name) in self._stored

    def __getitem__(self, name: str) -> np.ndarray:
        return self.as_stored(name).astype(np.float32, copy=False)

    def as_stored(self, name: str) -> np.ndarray:
        return self._stored[self.stored_name(name)]

    def add(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Hold more arrays, under their stored names, in memory."""
        self._added |= arrays

    def position_rows(self) -> np.ndarray:
        return self["bert.embeddings.position_embeddings.weight"][self._first_position :]

    def segment_rows(self) -> np.ndarray | None:
        """Return an embedding for each side of a pair. RoBERTa has one row for both, and DistilBERT has none."""
        name = "bert.embeddings.token_type_embeddings.weight"
        return self[name].take([0, 1], axis=0, mode="clip") if name in self else None

    def word_rows(self) -> np.ndarray:
        """Return the word embeddings with each token's sound embedding added, since a token has only one sound."""
        if not (self.config.get("sound") or {}).get("parallel"):
            return self[WORDS]
        of_token = self._stored["sound.of_token"].copy()
        if self._mask_id is not None:
            of_token[self._mask_id] = 1  # the masked sound, as in pretraining
        return self[WORDS] + self["sound.weight"][of_token].sum(axis=1)
