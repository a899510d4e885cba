"""The dev data, clean and noisy, on which each epoch is scored."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any

import numpy as np

from tongyin.inference.labeller import Labeller
from tongyin.inference.predictor import in_groups
from tongyin.noising.augmentation import Augmenter
from tongyin.sound.syllable_classifier import SyllableClassifier
from tongyin.tasks.examples import Example
from tongyin.training.finetune.syllable_fitting import MIXES, best_mix


class DevSets:
    def __init__(
        self,
        labeller: Labeller,
        dev: Sequence[Example],
        noise: Augmenter | None,
        syllables: SyllableClassifier | None,
        seed: int,
    ) -> None:
        """`labeller` is the network in training, without the syllable classifier."""
        random = Random(seed)
        self._labeller, self._size, self.metric = labeller, len(dev), "score"
        self._examples = [*dev, *([example.augmented(noise, random) for example in dev] if noise else [])]
        self._syllable_logits = None
        if syllables and any(example.label in labeller.labels.names for example in dev):
            encoded = labeller.encoder.encode(self._examples)
            self._syllable_logits = np.stack([syllables.logits(item.as_read) for item in encoded])

    def score(self) -> tuple[dict[str, float], np.ndarray]:
        """The headline metric of each set, and the mix of network and syllables under which it was measured."""
        task = self._labeller.task
        groups = in_groups(self._examples, task.characters_at_once)
        results, mix = self._mixed([result for group in groups for result in self._labeller.predict(group)])
        found = {}
        for name, part in {"clean": slice(self._size), "noisy": slice(self._size, None)}.items():
            if results[part]:
                scores = task.score(self._examples[part], results[part])
                found[name], self.metric = scores.score(), scores.headline
        return found, mix

    def _mixed(self, results: list[Any]) -> tuple[list[Any], np.ndarray]:
        if self._syllable_logits is None:
            return results, MIXES[0]
        labels = self._labeller.labels.names
        logits = np.log([[result.scores[label] + 1e-12 for label in labels] for result in results])
        known = [at for at, example in enumerate(self._examples) if example.label in labels]
        right = np.array([labels.index(self._examples[at].label) for at in known])
        mix = best_mix(logits[known], self._syllable_logits[known], right)
        chosen = (mix[0] * logits + mix[1] * self._syllable_logits).argmax(axis=1)
        return [replace(result, label=labels[at]) for result, at in zip(results, chosen, strict=True)], mix
