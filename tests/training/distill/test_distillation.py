import json
from copy import deepcopy
from random import Random

import pytest
import torch
from samples import INTENTS, write
from transformers import AutoModelForSequenceClassification

import tongyin
from tongyin.inference.loading import load_parts
from tongyin.nn.encoder import pack
from tongyin.nn.hardware import Hardware
from tongyin.nn.weights import load_base
from tongyin.restorer.restorer import Restorer
from tongyin.tasks.examples import Example
from tongyin.training.distill import neurons as fewer_neurons
from tongyin.training.distill.without_restorer import mix_homophones, own_ngrams, practice_texts


def layers_of(folder):
    return json.loads((folder / "config.json").read_text())["num_hidden_layers"]


@pytest.mark.parametrize("teacher", ["classifier", "frozen_classifier"])
def test_a_student_has_fewer_layers_and_the_teachers_answers_on_new_text(command, teacher, tmp_path, request):
    folder = request.getfixturevalue(teacher)
    unlabelled = write(tmp_path / "texts.txt", "".join(f"{text}\n" for text, _ in INTENTS))
    out = tmp_path / "student"
    assert command("distill", folder, unlabelled, "--out", out, "--layers", 1)[0] == 0
    assert layers_of(out) == 1
    new = [f"后天{text}" for text, _ in INTENTS[::5]]
    wanted, given = ([result.label for result in tongyin.load(each).predict(new)] for each in (folder, out))
    assert given == wanted
    assert len(set(wanted)) == 3
    assert (out / "restorer.safetensors").read_bytes() == (folder / "restorer.safetensors").read_bytes()
    card = (out / "README.md").read_text(encoding="utf-8")
    assert "Same answer as teacher" in card
    assert "dev data" not in card


def test_a_taggers_student_finds_what_the_teacher_finds(tagger, tagged, tmp_path):
    student = tongyin.distill(tagger, tagged, tmp_path / "student", layers=1, epochs=12)
    assert layers_of(tmp_path / "student") == 1
    wanted, given = (model.predict("明天我们在成都开会")[0].entities for model in (tongyin.load(tagger), student))
    assert [entity.text for entity in given] == [entity.text for entity in wanted] == ["成都"]


def test_a_narrower_student_exports_to_both_formats(command, classifier, intents, tmp_path):
    out = tmp_path / "student"
    arguments = "distill", classifier, intents, "--out", out, "--layers", 1, "--epochs", 1
    assert "--neurons must be under" in command(*arguments, "--neurons", 10_000)[0]
    assert command(*arguments, "--neurons", 8)[0] == 0
    assert tongyin.export(out, tmp_path / "onnx").agreement.same_answers == 1
    tongyin.export(out, tmp_path / "plain", format="transformers", steps=0)
    exported = AutoModelForSequenceClassification.from_pretrained(tmp_path / "plain")
    assert exported.bert.encoder.layer[0].intermediate.dense.out_features == 8


def test_kept_neurons_stand_in_for_their_twins_and_for_constant_ones(classifier, monkeypatch):
    labeller = load_parts(classifier, backend="torch")[1]
    network = labeller.backend.network
    hardware = Hardware.detect()
    for layer in network.bert.encoder.layer:
        into = layer.intermediate.dense
        into.weight.data[4:8], into.bias.data[4:8] = into.weight.data[:4], into.bias.data[:4]
        into.weight.data[8:] = 0
        into.bias.data[8:] = 1
        into.weight.data *= 10
        layer.output.dense.weight.data[:, :4] = 2 * layer.output.dense.weight.data[:, 4:8]
    windows = [item.windows[0] for item in labeller.encoder.encode([Example(text) for text, _ in INTENTS])]
    packed = pack(windows, hardware.device)
    errors = []
    for ridge in (fewer_neurons.RIDGE, 1e9):  # the second forbids any standing in
        monkeypatch.setattr(fewer_neurons, "RIDGE", ridge)
        narrow = deepcopy(network)
        fewer_neurons.keep_neurons(narrow, 6, windows, hardware)
        errors.append((narrow.hidden(packed) - network.hidden(packed)).abs().mean().item())
    assert narrow.bert.encoder.layer[0].output.dense.weight.shape[1] == 6
    assert errors[0] < min(0.01, errors[1] / 10)


def test_practice_text_is_made_of_the_training_texts_phrases(classifier):
    texts = practice_texts(own_ngrams(Restorer.load(classifier), "cmn"), 50, Random(0))
    known = " ".join(text for text, _ in INTENTS)
    assert all(text[at : at + 4] in known for text in texts for at in range(len(text)))
    assert max(map(len, texts)) > 4


def test_an_embedding_becomes_a_mean_over_its_characters_homophones(base, classifier, vocabulary):
    network = load_base(base)
    ids = {token: index for index, token in enumerate(vocabulary)}
    shares = network.bert.get_input_embeddings().weight.data = torch.eye(len(vocabulary))
    mix_homophones(network, ids, Restorer.load(classifier), {"天气": 1.0}, None)
    assert shares.sum(dim=1).numpy() == pytest.approx(1, abs=1e-4)
    assert shares[ids["汽"], ids["气"]] > shares[ids["气"], ids["汽"]] > shares[ids["汽"], ids["天"]] == 0
    assert shares[ids["usb"], ids["usb"]] == 1
