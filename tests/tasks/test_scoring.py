from random import Random

import numpy as np
import pytest
from seqeval import metrics as seqeval
from seqeval.scheme import IOB2, IOBES
from sklearn import metrics as sklearn

from tongyin.tasks.ner import best_valid_path, tag_names
from tongyin.tasks.task import Tally
from tongyin.text.spans import Span, spans_from_tags


def class_tally(gold, predicted):
    return Tally.of(*([[Span(0, 0, label)] for label in side] for side in (gold, predicted)))


@pytest.mark.parametrize("seed", range(5))
def test_class_metrics_match_scikit_learn(seed):
    random = Random(seed)
    gold = random.choices("abcd", k=60)
    predicted = random.choices("abce", k=60)
    tally = class_tally(gold, predicted)
    assert tally.score("accuracy") == pytest.approx(sklearn.accuracy_score(gold, predicted))
    assert tally.score("macro_f1") == pytest.approx(sklearn.f1_score(gold, predicted, average="macro"))
    assert list(tally.by_label().values()) == pytest.approx(sklearn.f1_score(gold, predicted, average=None))


@pytest.mark.parametrize(("scheme", "prefixes", "reference"), [("BIO", "BI", IOB2), ("BIOES", "BIES", IOBES)])
def test_entity_metrics_match_strict_seqeval(scheme, prefixes, reference):
    random = Random(0)
    tags = ["O", *(f"{prefix}-{label}" for prefix in prefixes for label in ("PER", "LOC"))]
    gold = [random.choices(tags, k=12) for _ in range(200)]
    predicted = [[tag if random.random() < 0.8 else random.choice(tags) for tag in row] for row in gold]
    tally = Tally.of(*([spans_from_tags(row, scheme) for row in side] for side in (gold, predicted)))
    for metric in ("f1", "precision", "recall"):
        wanted = getattr(seqeval, f"{metric}_score")(gold, predicted, mode="strict", scheme=reference)
        assert tally.score(metric) == pytest.approx(wanted)


def test_an_invalid_sequence_scores_nothing():
    gold, predicted = (spans_from_tags(["B-ORG", inner, "E-ORG"], "BMES") for inner in ("M-ORG", "M-PER"))
    assert gold
    assert Tally.of([gold], [predicted]).score("f1") == 0


def test_the_bootstrap_spread_matches_the_binomial():
    samples = class_tally("a" * 400, "a" * 320 + "b" * 80).resampled("accuracy", 0)
    assert samples.mean() == pytest.approx(0.8, abs=0.005)
    assert samples.std() == pytest.approx((0.8 * 0.2 / 400) ** 0.5, rel=0.1)


def test_decoding_prefers_a_well_formed_path():
    outputs = tag_names(["LOC"])
    scores = np.log([[0.1, 0.3, 0.5, 0.05, 0.05], [0.1, 0.05, 0.05, 0.75, 0.05]])
    assert [outputs[index] for index in best_valid_path(scores, outputs)] == ["B-LOC", "E-LOC"]
