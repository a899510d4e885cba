from itertools import count

import numpy as np
import pytest
import torch
from samples import MISSPELT
from transformers import BertModel

import tongyin
from tongyin.backends.weight_arrays import WeightArrays
from tongyin.corrector import language_model, loading
from tongyin.corrector.loading import corrector_parts
from tongyin.corrector.ranking import Reading
from tongyin.corrector.weights import Weights

TEXTS = ["明天下午开会讨伦。", "我去图馆。"]
TERMS = [[0, 3, 2.0], [1, 5, -2.0], [1, 9, 1.5]]


@pytest.fixture
def ship(base, tmp_path, monkeypatch):
    """A detector for the tiny base, in place of the real one."""
    monkeypatch.setattr(language_model, "DETECTOR", tmp_path / "detector.toml")
    monkeypatch.setattr(loading, "_LOADED", {})

    def write(bias=0.0, drift=0.0):
        known_by = [[1, 5, float(WeightArrays(base)[language_model.biases_of(1)][5]) + drift]]
        signs = (
            f"[{sign}]\nbias = {bias + at}\nterms = {TERMS}" for at, sign in enumerate(language_model.DETECTOR_OUTPUTS)
        )
        language_model.DETECTOR.write_text("\n".join([f"fingerprint = {known_by}", *signs]))

    return write


def detected(model, backend=None):
    corrector = corrector_parts(model, backend=backend)[1]
    (passages,) = corrector.passages(TEXTS)
    return [answer.detected for answer in corrector.model.read(list(passages))]


@pytest.mark.parametrize(("backend", "tolerance"), [("torch", 0.1), ("onnx", 0.2)])
def test_each_back_end_reads_the_neurons_that_transformers_has(base, vocabulary, ship, backend, tolerance):
    ship()
    bert = BertModel.from_pretrained(base).eval()
    ids = dict(zip(vocabulary, count()))
    neurons = []
    for layer in bert.encoder.layer:
        layer.intermediate.register_forward_hook(lambda _, __, seen: neurons.append(seen[0, 1:-1].detach().numpy()))
    for text, signs in zip(TEXTS, detected(base, backend), strict=True):
        neurons.clear()
        bert(torch.tensor([[ids[token] for token in ("[CLS]", *text, "[SEP]")]]))
        wanted = sum(weight * neurons[layer][:, neuron] for layer, neuron, weight in TERMS)
        assert np.ptp(wanted) > 2 * tolerance
        np.testing.assert_allclose(signs, wanted[:, None] + np.arange(4), atol=tolerance)


@pytest.mark.parametrize(("drift", "has_detector"), [(0.005, True), (0.05, False)])
def test_another_network_does_without_it_and_looks_more_widely(base, ship, drift, has_detector):
    ship(drift=drift)
    assert corrector_parts(base)[1].config.weights == Weights.default("typed", "cmn", has_detector)


@pytest.mark.parametrize(("bias", "kinds"), [(-30, set()), (5, {"wrong", "missing", "extra", "swapped"})])
def test_only_suspect_places_are_tried(base, ship, bias, kinds):
    ship(bias)
    corrector = corrector_parts(base)[1]
    (passages,) = corrector.passages(["明天下午开会论讨"])
    candidates = Reading(list(passages), corrector.generator, corrector.config.weights).candidates()
    assert {candidate.kind for candidate in candidates} == kinds


def test_an_export_keeps_its_own_detector(base, ship, tmp_path):
    ship()
    tongyin.export(base, tmp_path / "export")
    signs = detected(tmp_path / "export")[0]
    ship(bias=9)
    assert signs.shape == (len(TEXTS[0]), 4)
    np.testing.assert_array_equal(detected(tmp_path / "export")[0], signs)


def test_a_trained_corrector_has_no_detector(ship, train_tiny):
    ship()
    pairs = [{"source": wrong, "target": right} for wrong, right in MISSPELT]
    assert detected(train_tiny(pairs, dev=pairs, epochs=1))[0].shape == (len(TEXTS[0]), 0)
