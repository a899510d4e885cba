"""Fit the syllable classifier, and find how much say it deserves beside the network."""

import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from tongyin.sound.syllable_classifier import SyllableClassifier, count_features, weigh_features
from tongyin.tasks.examples import Example
from tongyin.tasks.task import log_softmax

# Features times labels. The solver holds about 200 bytes for each.
MOST_WEIGHTS = 2_000_000
MOST_EXAMPLES = 50_000
# From the network alone to mostly syllables. The first serves where there is no dev data.
MIXES = np.array([(0.7, 0.7), (1.0, 0.0), (0.85, 0.35), (0.4, 1.0)])


def fit_syllables(examples: Sequence[Example], labels: Sequence[str], language: str) -> SyllableClassifier:
    by_label = sorted(examples, key=lambda example: example.label)
    # An even sample of a large set, with one of each label for certain.
    sample = [*{e.label: e for e in by_label}.values(), *by_label[:: -(-len(by_label) // MOST_EXAMPLES)]]
    sample = list(dict.fromkeys(sample))
    texts_with = Counter(key for example in sample for key in count_features(example.text, language))
    features, texts = np.array(sorted(texts_with.most_common(MOST_WEIGHTS // len(labels)))).T
    rarity = 1 + np.log((1 + len(sample)) / (1 + texts))
    places, values = zip(
        *(weigh_features(count_features(e.text, language), features, rarity) for e in sample), strict=True
    )
    rows = np.concatenate(values), np.concatenate(places), np.cumsum([0, *map(len, places)])
    with warnings.catch_warnings(action="ignore"):  # on many labels or unfinished convergence, neither of which harms
        fitted = LogisticRegression(C=100, max_iter=200).fit(
            csr_matrix(rows, shape=(len(sample), len(features))), [labels.index(example.label) for example in sample]
        )
    # For two labels there is one row, the second label's logit against a first of zero.
    table = np.column_stack([fitted.coef_, fitted.intercept_]).astype(np.float32)
    table = np.pad(table, [(len(labels) - len(table), 0), (0, 0)]).T
    return SyllableClassifier(language, features, rarity, table[:-1], table[-1], MIXES[0])


def best_mix(network_logits: np.ndarray, syllable_logits: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The mix under which the right labels are likeliest."""
    mixed = log_softmax(MIXES[:, 0, None, None] * network_logits + MIXES[:, 1, None, None] * syllable_logits)
    return MIXES[mixed[:, np.arange(len(right)), right].sum(axis=1).argmax()]
