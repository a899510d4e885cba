"""Score a network on the dev data, clean and noisy, together with the syllable classifier."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any

import numpy as np

from tongyin.inference.labeller import Labeller
from tongyin.inference.predictor import in_groups
from tongyin.phonetics.noise import Augmenter
from tongyin.phonetics.syllable_classifier import SyllableClassifier
from tongyin.tasks.examples import Example
from tongyin.training.syllable_fitting import USUAL_MIX, best_mix, label_matrix

TINY = 1e-12  # added to a probability before its logarithm is taken


class DevSets:
    def __init__(
        self,
        labeller: Labeller,
        dev: Sequence[Example],
        noise: Augmenter | None,
        syllables: SyllableClassifier | None,
        seed: int,
    ) -> None:
        """`labeller` has no syllable classifier. Dev data that has a recogniser's own errors gets no `noise`."""
        self._labeller = labeller
        self._size = len(dev)
        self.metric = "score"
        self._examples = list(dev)
        has_real_errors = 2 * sum(bool(example.transcript) for example in dev) > len(dev)
        if noise and not has_real_errors:
            random = Random(seed)
            self._examples += [example.augmented(noise, random) for example in dev]
        self._targets = label_matrix(self._examples, labeller.labels.names)
        self._syllable_logits = None
        if syllables and self._targets.any():
            encoded = (item for group in self._groups() for item in labeller.encoder.encode(group))
            self._syllable_logits = np.stack([syllables.logits(item.as_read) for item in encoded])

    def score(self) -> tuple[dict[str, float], np.ndarray]:
        """Return the headline metric of each set, and the mix of network and syllables under which it was measured."""
        results, mix = self._mixed([result for group in self._groups() for result in self._labeller.predict(group)])
        found = {}
        for name, part in {"clean": slice(self._size), "noisy": slice(self._size, None)}.items():
            if results[part]:
                scores = self._labeller.task.score(self._examples[part], results[part])
                found[name] = scores.score()
                self.metric = scores.headline
        return found, mix

    def describe(self, scores: dict[str, float]) -> str:
        return "".join(f", {name} dev {self.metric} {100 * score:.1f}" for name, score in scores.items())

    def _groups(self) -> list[list[Example]]:
        return list(in_groups(self._examples, self._labeller.task.characters_at_once))

    def _mixed(self, results: list[Any]) -> tuple[list[Any], np.ndarray]:
        if self._syllable_logits is None:
            return results, USUAL_MIX
        names = np.array(self._labeller.labels.names, dtype=object)
        sigmoid = self._labeller.task.sigmoid
        chances = np.array([[result.scores[name] for name in names] for result in results])
        logits = np.log(chances + TINY) - (np.log(1 - chances + TINY) if sigmoid else 0)
        is_known = self._targets.any(axis=1) | sigmoid
        mix = best_mix(logits[is_known], self._syllable_logits[is_known], self._targets[is_known], sigmoid)
        mixed = zip(results, mix[0] * logits + mix[1] * self._syllable_logits, strict=True)
        if sigmoid:
            return [replace(result, labels=list(names[row >= 0])) for result, row in mixed], mix
        return [replace(result, label=names[row.argmax()]) for result, row in mixed], mix
