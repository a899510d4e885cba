"""The default model, and what a competent user would train instead."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.robustness.injected import trained
from tongyin.io.outputs import Output
from tongyin.phonetics.noise import Noise
from tongyin.tasks.alignment import with_placed_slots
from tongyin.tasks.datasets import read_dataset

MODELS = ("plain", "augmented", "default")
NOISE = 0.2

Row = dict[str, Any]


def write_rows(path: Path, rows: Iterable[Row]) -> Path:
    Output(path).write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    return path


def train_models(folder: Path, data: Path, names: Sequence[str], *arguments: object) -> dict[str, Path]:
    """`augmented` is plain fine-tuning on the data and on a noisy copy of it."""
    for name in names:
        rows = with_noisy_copy(data, folder / "augmented.jsonl") if name == "augmented" else data
        trained(folder, name, rows, *arguments, *["--plain"] * (name != "default"))
    return {name: folder / name for name in names}


def with_noisy_copy(data: Path, out: Path) -> Path:
    """Slots are placed before the noise, so that it cannot hide them."""
    dataset = read_dataset(data)
    noise = Noise(errors=("homophone", "near", "word"))
    random = Random(0)
    clean = [with_placed_slots(example, "cmn") for example in dataset.examples]
    examples = clean + [example.with_noise(noise, NOISE, random)[0] for example in clean]
    has_labels = any(e.label for e in clean)
    has_spans = any(e.spans for e in clean)
    rows = (
        {"text": e.text} | ({"label": e.label} if has_labels else {}) | ({"entities": e.spans} if has_spans else {})
        for e in examples
        if e.text
    )
    return write_rows(out, rows)
