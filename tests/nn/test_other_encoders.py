"""Each network is checked against transformers' own class for its architecture."""

import numpy as np
import pytest
import torch
from other_bases import write_base
from transformers import AutoModelForSequenceClassification, AutoModelForTokenClassification, AutoTokenizer, pipeline

import tongyin
from tongyin import TongyinError
from tongyin.backends.opening import LabelHead, open_backend
from tongyin.exporting import agreement
from tongyin.nn.networks import TaskNetwork
from tongyin.nn.tokens import Tokenizer
from tongyin.nn.weights import load_base, save_network
from tongyin.nn.windows import Choices, Windower
from tongyin.storage.manifest import Manifest

pytestmark = pytest.mark.usefixtures("fp32")


@pytest.fixture(scope="module")
def bases(vocabulary, tmp_path_factory):
    kinds = "xlm-roberta", "electra", "distilbert", "albert"
    return {kind: write_base(kind, vocabulary, tmp_path_factory.mktemp(kind)) for kind in kinds}


@pytest.mark.parametrize("per_token", [False, True])
@pytest.mark.parametrize("kind", ["xlm-roberta", "electra", "distilbert"])
def test_both_back_ends_compute_what_transformers_does(bases, kind, per_token, tmp_path):
    save_network(TaskNetwork(load_base(bases[kind]).bert, None, 2, per_token), tmp_path)
    auto = AutoModelForTokenClassification if per_token else AutoModelForSequenceClassification
    reference, report = auto.from_pretrained(tmp_path, output_loading_info=True)
    assert not report["missing_keys"]
    tokenizer = Tokenizer.load(bases[kind])
    manifest = Manifest(task=None, language="cmn", vocabulary_size=0)
    for name in ("torch", "onnx"):
        backend = open_backend(tmp_path, manifest, tokenizer, LabelHead(2, per_token), name)
        windower = Windower(backend.positions, tokenizer.cls_id, tokenizer.sep_id)
        sides = [[Choices.certain(np.arange(20, 20 + n)) for n in ns] for ns in ([3], [backend.positions - 2], [4, 2])]
        windows = [windower.window(each, np.arange(3 if per_token else 1)) for each in sides]
        wanted = []
        for window in windows:
            segments = {"token_type_ids": torch.tensor(window.segments)[None]} if kind == "electra" else {}
            logits = reference(torch.tensor(window.choices.ids.T), **segments).logits.detach()
            wanted.append(logits[0, window.read] if per_token else logits)
        assert backend.logits(windows) == pytest.approx(np.concatenate(wanted), abs=1e-4)


def test_xlm_r_restores_tags_and_exports(bases, train_tiny, tagged, tmp_path, monkeypatch):
    monkeypatch.setattr(agreement, "TEXTS", 10)
    folder = train_tiny(tagged, dev=tagged, base=bases["xlm-roberta"])
    tongyin.export(folder, tmp_path / "int8", int8=True)
    for each in (folder, tmp_path / "int8"):
        (entity,) = tongyin.load(each).predict("我想去深镇旅游")[0].entities
        assert (entity.text, entity.restored) == ("深镇", "深圳")
    tongyin.export(folder, tmp_path / "plain", format="transformers", steps=2)
    (entity,) = pipeline("token-classification", str(tmp_path / "plain"), aggregation_strategy="simple")("他住在北京")
    assert (entity["entity_group"], entity["start"], entity["end"]) == ("LOC", 3, 5)


def test_sentence_pieces_are_single_han_characters_here_and_in_transformers(bases, tmp_path):
    tokenizer = Tokenizer.load(bases["xlm-roberta"]).extended(["嚿"])
    text = "明天 在北京playing一嚿。"
    wanted = ["明", "天", "在", "北", "京", "▁play", "ing", "一", "嚿", "。"]
    tokenizer.save(tmp_path)
    for each in (tokenizer, Tokenizer.load(tmp_path)):
        assert [each.vocabulary[index] for index in each.tokenize(text).ids] == wanted
    assert tokenizer.tokenize(text).starts.tolist() == [0, 1, 3, 4, 5, 6, 10, 13, 14, 15]
    assert AutoTokenizer.from_pretrained(tmp_path).tokenize(text) == wanted
    assert tokenizer.mask_id not in tokenizer.tokenize("<mask>").ids


@pytest.mark.parametrize("kind", ["distilbert", "albert"])
def test_an_encoder_with_its_own_forward_pass_trains_and_distils(bases, kind, train_tiny, intents, tmp_path):
    folder = train_tiny(intents, dev=intents, base=bases[kind], plain=True, epochs=6)
    assert tongyin.load(folder).predict("明天会下雨吗")[0].label == "weather"
    tongyin.distill(folder, intents, tmp_path / "small", layers=1, epochs=1)
    assert load_base(tmp_path / "small").bert.config.num_hidden_layers == 1
    with pytest.raises(TongyinError, match=f"--neurons needs .* is {kind}"):
        tongyin.distill(folder, intents, tmp_path / "narrow", layers=1, neurons=8)
    if kind == "albert":
        with pytest.raises(TongyinError, match=r"export works for bert.* is albert"):
            tongyin.export(folder, tmp_path / "onnx")


def test_what_needs_bert_says_so_and_leaves_nothing(bases, corpus, pairs, intents, tmp_path):
    base = bases["electra"]
    out = tmp_path / "out"
    for feature, call in {
        "Correction": lambda: tongyin.correct("你好", model=base),
        "Filling masks": lambda: tongyin.fill(base, "你[MASK]"),
        "Pretraining": lambda: tongyin.pretrain(corpus, out, base=base, steps=1),
        "corrector": lambda: tongyin.train(pairs, out, base=base),
        "[Mm]ark": lambda: tongyin.train(intents, out, base=base, markers=True),
    }.items():
        with pytest.raises(TongyinError, match=f"{feature}.* needs a base with BERT's own architecture.* is electra"):
            call()
    assert not list(tmp_path.iterdir())
