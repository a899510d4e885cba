"""A folder's weights as NumPy arrays, read one at a time and without torch."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from safetensors import safe_open

from tongyin.storage.layout import CONFIG_FILE, WEIGHTS_FILE


class WeightArrays(Mapping[str, np.ndarray]):
    def __init__(self, folder: Path) -> None:
        self.config = json.loads((folder / CONFIG_FILE).read_text(encoding="utf-8"))
        self._path = folder / WEIGHTS_FILE
        with safe_open(self._path, "np") as file:
            stored = file.keys()
            types = {file.get_slice(name).get_dtype() for name in stored}
        kind = self.config.get("model_type", "bert"), self.config.get("hidden_act", "gelu")
        self.is_ordinary = kind == ("bert", "gelu") and "BF16" not in types  # NumPy has no bfloat16
        # Google's own checkpoints still have TensorFlow's names for these two.
        self._names = {name.replace(".gamma", ".weight").replace(".beta", ".bias"): name for name in stored}

    def __getitem__(self, name: str) -> np.ndarray:
        with safe_open(self._path, "np") as file:  # closed each time, or the whole file would stay in memory
            return file.get_tensor(self._names[name])

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
