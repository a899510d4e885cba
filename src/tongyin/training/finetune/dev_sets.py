"""The dev data, clean and noisy, on which each epoch is scored."""

from collections.abc import Sequence
from random import Random

import numpy as np

from tongyin.inference.predictor import Model
from tongyin.noising.augmentation import Augmenter
from tongyin.sound.syllable_classifier import SyllableClassifier
from tongyin.tasks.examples import Example
from tongyin.tasks.registry import LABEL_TASKS
from tongyin.tasks.scoring import Tally
from tongyin.text.spans import Span
from tongyin.training.finetune.syllable_fitting import MIXES, best_mix


class DevSets:
    def __init__(
        self,
        model: Model,
        dev: Sequence[Example],
        noise: Augmenter | None,
        syllables: SyllableClassifier | None,
        seed: int,
    ) -> None:
        """`model` is the network in training, without the syllable classifier."""
        random = Random(seed)
        self._model, self._task, self._size = model, LABEL_TASKS[model.task], len(dev)
        self._examples = [*dev, *([example.augmented(noise, random) for example in dev] if noise else [])]
        self._syllable_logits = None
        if syllables and dev:
            texts = model.restore([example.text for example in self._examples])
            self._syllable_logits = np.stack([syllables.logits(text) for text in texts])

    def score(self) -> tuple[dict[str, float], np.ndarray]:
        """The headline metric of each set, and the mix of network and syllables under which it was measured."""
        results, mix, labels = list(self._model.stream(self._examples)), MIXES[0], self._model.labels
        answers = list(map(self._task.predicted, results))
        if self._syllable_logits is not None:
            logits = np.log([[result.scores[label] + 1e-12 for label in labels] for result in results])
            known = [at for at, example in enumerate(self._examples) if example.label in labels]
            right = np.array([labels.index(self._examples[at].label) for at in known])
            mix = best_mix(logits[known], self._syllable_logits[known], right)
            answers = [
                [Span(0, 0, labels[at])] for at in (mix[0] * logits + mix[1] * self._syllable_logits).argmax(axis=1)
            ]
        gold = list(map(self._task.gold, self._examples))
        parts = {"clean": slice(self._size), "noisy": slice(self._size, None)}
        tallies = {name: Tally.of(gold[part], answers[part]) for name, part in parts.items() if gold[part]}
        return {name: tally.score(self._task.metrics[0]) for name, tally in tallies.items()}, mix
