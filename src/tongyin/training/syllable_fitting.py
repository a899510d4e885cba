"""Fit the syllable classifier, and decide how much say it has beside a network."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from tongyin.phonetics.syllable_classifier import SyllableClassifier, count_features, weigh_features
from tongyin.tasks.examples import Example
from tongyin.training.regression import SparseRows, cross_entropy, fit_logistic

# Features times labels. The solver holds about 70 bytes for each.
MOST_WEIGHTS = 2_000_000
MOST_EXAMPLES = 50_000
PENALTY = 0.01
# A mix is the factor of the network's logits, and that of the syllables'.
USUAL_MIX = np.array([0.7, 0.7])
MIXES = np.array([(ours, theirs) for ours in range(3, 11) for theirs in range(11) if ours + theirs <= 14]) / 10
MIX_PENALTY = 5  # on its squared distance from the usual one, which a few dev rows should not move far


def label_matrix(examples: Sequence[Example], labels: Sequence[str]) -> np.ndarray:
    """Return [examples, labels], with a one wherever an example has a label."""
    columns = {label: column for column, label in enumerate(labels)}
    matrix = np.zeros((len(examples), len(labels)), np.float32)
    for row, example in zip(matrix, examples, strict=True):
        row[[columns[label] for label in (example.label, *example.labels) if label in columns]] = 1
    return matrix


def even_sample(examples: Sequence[Example], size: int) -> list[Example]:
    """Return about `size` examples, in which the labels have their usual shares and none is missing."""
    if len(examples) <= size:
        return list(examples)
    by_label = sorted(range(len(examples)), key=lambda at: (examples[at].label, examples[at].labels))
    chosen = {by_label[step * len(examples) // size] for step in range(size)}
    one_of_each = {label: at for at, each in enumerate(examples) for label in (each.label, *each.labels)}
    return [examples[at] for at in sorted(chosen.union(one_of_each.values()))]


def fit_syllables(
    examples: Sequence[Example], labels: Sequence[str], language: str, sigmoid: bool = False
) -> SyllableClassifier:
    sample = even_sample(examples, MOST_EXAMPLES)
    texts_with = Counter(key for example in sample for key in count_features(example.text, language))
    features, texts = np.array(sorted(texts_with.most_common(MOST_WEIGHTS // len(labels)))).T
    idf = 1 + np.log((1 + len(sample)) / (1 + texts))
    weighed = (weigh_features(count_features(example.text, language), features, idf) for example in sample)
    columns, values = zip(*weighed, strict=True)
    rows = SparseRows(columns, values, len(features))
    fitted = fit_logistic(rows, label_matrix(sample, labels), np.full(len(features), PENALTY), sigmoid)
    return SyllableClassifier(language, features, idf, fitted.weight, fitted.bias, USUAL_MIX)


def best_mix(
    network_logits: np.ndarray, syllable_logits: np.ndarray, targets: np.ndarray, sigmoid: bool = False
) -> np.ndarray:
    """Return the mix under which the right labels are likeliest."""

    def loss(mix: np.ndarray) -> float:
        of_network, of_syllables = mix
        losses, _ = cross_entropy(of_network * network_logits + of_syllables * syllable_logits, targets, sigmoid)
        return losses.sum() + MIX_PENALTY * np.square(mix - USUAL_MIX).sum()

    return min(MIXES, key=loss)
