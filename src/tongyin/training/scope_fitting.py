"""Fit `in_scope` to a saved model, with no examples of what is out of scope."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from tongyin.defaults import is_out_of_scope
from tongyin.inference.labeller import Labeller
from tongyin.inference.loading import load_labeller
from tongyin.inference.scope import ScopeDetector, top_logit
from tongyin.phonetics.noise import Noise
from tongyin.storage.manifest import Manifest
from tongyin.tasks.datasets import LABEL_TASKS
from tongyin.tasks.examples import Example

# Read for the labels' centres. More would slow training, and gains nothing on dev data.
MOST_CHARACTERS = 3000
LEAST_FOR_A_LABEL = 8
SHRINKAGE = 0.1
PASSED = 0.96  # the share of unseen, slightly noisy texts of the trained labels that get over a half
TYPICAL_CHANCE = 0.97
NOISE = 0.1
NOISE_KINDS = ("homophone", "near", "drop", "insert")
LEAST_UNSEEN = 20
MOST_UNSEEN = 300


class Reading(NamedTuple):
    """What the network made of some texts. For each, the states and the logits have a row for each window."""

    states: list[np.ndarray]
    logits: list[np.ndarray]
    labels: np.ndarray


def add_scope(folder: Path, examples: Sequence[Example], dev: Sequence[Example] = ()) -> None:
    """`examples` are those that the network learnt from, and `dev` some that it has not seen. Labels are optional."""
    manifest = Manifest.of(folder)
    if not LABEL_TASKS[str(manifest.task)].chooses_label:
        return
    labeller = load_labeller(folder, replace(manifest, scope=False), backend="int8" if manifest.frozen else "torch")
    random = Random(0)
    sample = balanced_sample(examples, MOST_CHARACTERS, random)
    seen = _read(labeller, sample)
    means = np.stack([rows.mean(axis=0) for rows in seen.states])
    detector = _detector(means, seen.labels)
    measure = detector
    unseen = random.sample(list(dev), min(len(dev), MOST_UNSEEN))
    if len(dev) < LEAST_UNSEEN:
        # With so little dev data, half of the training texts stand in for unseen ones, against the other half.
        order = np.argsort(seen.labels, kind="stable")
        measure = _detector(means[order[::2]], seen.labels[order[::2]])
        unseen += [sample[at] for at in order[1::2]]
        unseen = random.sample(unseen, min(len(unseen), MOST_UNSEEN // 3)) or sample
    noise = Noise(manifest.language, NOISE_KINDS)
    reading = _read(labeller, [example.with_noise(noise, NOISE, random)[0] for example in unseen])
    inside = np.flatnonzero(_are_inside(reading.labels))
    distances = np.array([measure.log_distance(reading.states[at]) for at in inside])
    top_logits = np.array([top_logit(reading.logits[at]) for at in inside])
    # The two have an equal say. The logits of texts that the head has learnt would be too high to go by.
    weight = distances.std() / max(top_logits.std(), 1e-6) if manifest.frozen and len(dev) >= LEAST_UNSEEN else 0.0
    replace(detector, curve=_curve(distances - weight * top_logits), logit_weight=np.array([weight])).save(folder)
    replace(manifest, scope=True).save(folder)


def _curve(strangeness: np.ndarray) -> np.ndarray:
    typical, edge = np.quantile(strangeness, [0.5, PASSED])
    width = max(edge - typical, 0.1) / np.log(TYPICAL_CHANCE / (1 - TYPICAL_CHANCE))
    return np.array([max(edge, typical + 0.1), width])


def balanced_sample(examples: Sequence[Example], characters: int, random: Random) -> list[Example]:
    """Draw about so many characters of examples. The labels take turns, so that a rare one keeps its examples."""
    shuffled = random.sample(list(examples), len(examples))
    turns = []
    times: Counter[str] = Counter()
    for example in shuffled:
        turns.append(times[example.label])
        times[example.label] += 1
    sample = []
    for turn, example in sorted(zip(turns, shuffled, strict=True), key=lambda pair: pair[0]):
        characters -= sum(map(len, example.texts))
        if characters > 0 or turn < LEAST_FOR_A_LABEL:
            sample.append(example)
    return sample


def _read(labeller: Labeller, examples: Sequence[Example]) -> Reading:
    """Read each text at [CLS]. A text with no label gets the network's."""
    encoded = labeller.encoder.encode(examples)
    windows = [replace(window, read=window.read[:1]) for item in encoded for window in item.windows]
    ends = np.cumsum([len(item.windows) for item in encoded])[:-1]
    names = labeller.labels.names
    all_logits, states = labeller.backend.outputs(windows)
    logits = np.split(all_logits[:, : len(names)], ends)
    if labeller.syllables:
        logits = [labeller.syllables.mixed(rows, item.as_read) for rows, item in zip(logits, encoded, strict=True)]
    labels = [each.label or names[rows.mean(axis=0).argmax()] for each, rows in zip(examples, logits, strict=True)]
    return Reading(np.split(states, ends), logits, np.array(labels))


def _are_inside(labels: np.ndarray) -> np.ndarray:
    inside = np.array([not is_out_of_scope(label) for label in labels])
    return inside if inside.any() else ~inside


def _detector(states: np.ndarray, labels: np.ndarray) -> ScopeDetector:
    inside = _are_inside(labels)
    states = states[inside].astype(np.float64)
    labels = labels[inside]
    names, of_state = np.unique(labels, return_inverse=True)
    centres = np.stack([states[labels == name].mean(axis=0) for name in names])
    offsets = states - centres[of_state]
    variances, axes = np.linalg.eigh(offsets.T @ offsets / len(offsets))
    whitening = axes / np.sqrt((1 - SHRINKAGE) * variances.clip(0) + SHRINKAGE * variances.mean() + 1e-6)
    return ScopeDetector(whitening.astype(np.float32), (centres @ whitening).astype(np.float32), np.array([0.0, 1.0]))
