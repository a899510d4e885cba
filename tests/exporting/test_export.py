import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from samples import FILLER, INTENTS, write
from transformers import AutoModel, pipeline

import tongyin
from tongyin import TongyinError
from tongyin.backends import int8
from tongyin.exporting import agreement
from tongyin.exporting import export as exporting
from tongyin.inference.loading import load_parts

TEXTS = ["明天会下鱼吗", "", "好", FILLER * 3, "用USB播放音乐🎉", "我想去深镇旅游", "开会讨伦"]


def probabilities(results):
    return np.array([[result.scores[label] for label in sorted(result.scores)] for result in results])


@pytest.fixture(autouse=True)
def few_texts_compared(monkeypatch):
    monkeypatch.setattr(agreement, "TEXTS", 8)


@pytest.fixture(scope="module")
def with_sounds(train_tiny, base, corpus, intents, tmp_path_factory):
    """A pretrained base and a classifier, both with a sound embedding."""
    folder = tmp_path_factory.mktemp("sounds") / "base"
    tongyin.pretrain(corpus, folder, base=base, steps=5, learning_rate=0.01)
    return folder, train_tiny(intents, base=folder, plain=True)


def test_a_classifier_exports_with_its_restorer_and_its_sounds(classifier, with_sounds, tmp_path, fp32):
    for folder in (classifier, with_sounds[1]):
        assert tongyin.export(folder, tmp_path / "onnx").agreement.same_answers == 1
        ours, theirs = (tongyin.load(each).predict(TEXTS) for each in (folder, tmp_path / "onnx"))
        assert probabilities(theirs) == pytest.approx(probabilities(ours), abs=1e-4)
    assert not (tmp_path / "onnx/restorer.safetensors").exists()  # the first export's


def test_taggers_and_correctors_export(tagger, corrector, tmp_path, fp32):
    for folder in (tagger, corrector):
        assert tongyin.export(folder, tmp_path / folder.parent.name).agreement.same_answers == 1
    (entity,) = tongyin.load(tmp_path / tagger.parent.name).predict("我想去深镇旅游")[0].entities
    assert entity.restored == "深圳"
    assert tongyin.correct("开会讨伦", model=tmp_path / corrector.parent.name)[0].corrected == "开会讨论"


def test_pairs_keep_their_sides_at_any_batch_size(train_tiny, tmp_path, fp32):
    rows = "".join(
        f"{text},{other},{label}\n" for (text, label), (other, _) in zip(INTENTS, INTENTS[::-1], strict=True)
    )
    folder = train_tiny(write(tmp_path / "pairs.csv", "text,text_pair,label\n" + rows), plain=True, epochs=2)
    tongyin.export(folder, tmp_path / "onnx")
    for pairs in ([("几点开门", "九点"), ("贵吗", "不贵")], [(text, "九点" * 3) for text in TEXTS]):
        ours, theirs = (tongyin.load(each).predict(pairs) for each in (folder, tmp_path / "onnx"))
        assert probabilities(theirs) == pytest.approx(probabilities(ours), abs=1e-4)


def test_int8_is_close_and_does_not_drift_with_padding(classifier, int8_classifier):
    model = tongyin.load(int8_classifier)
    alone = model.predict("送货很快")
    beside = model.predict(["送货很快", "送货很快吗", "好" * 200])[:1]
    assert probabilities(beside) == pytest.approx(probabilities(alone), abs=1e-4)
    expected = probabilities(tongyin.load(classifier).predict(TEXTS))
    assert probabilities(model.predict(TEXTS)) == pytest.approx(expected, abs=0.1)


def test_a_poor_export_is_measured_and_warned_of(plain_classifier, intents, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(int8, "WEIGHT_LEVELS", 0.55)
    result = tongyin.export(plain_classifier, tmp_path / "onnx", int8=True, data=intents)
    assert result.agreement.same_answers < exporting.AGREEMENT_FLOOR
    assert result.evaluation.score("export").gain.value < 0
    assert "export without --int8" in caplog.text


def test_exports_trained_models_and_the_corrector_answer_alike_without_torch(
    int8_classifier, classifier, corrector, fp32
):
    program = """import json, os, sys
del os.environ["TONGYIN_PRECISION"]
sys.modules.update(dict.fromkeys(["torch", "transformers", "onnx", "tokenizers"]))
import tongyin
print(json.dumps([tongyin.load(folder).predict(sys.argv[1])[0].to_dict() for folder in sys.argv[2:]]))"""
    text = "明天会下鱼吗，开会讨伦"
    folders = (int8_classifier, classifier, corrector)
    *labelled, corrected = json.loads(subprocess.check_output([sys.executable, "-c", program, text, *folders]))
    for result, folder in zip(labelled, folders, strict=False):
        assert result["scores"] == pytest.approx(tongyin.load(folder).predict(text)[0].scores, abs=1e-4)
    assert corrected["corrected"].endswith("讨论")


def test_an_export_holds_the_hot_words_that_it_is_given(assistant, corrector, tmp_path):
    tongyin.export(assistant, tmp_path / "assistant", hotwords=[{"name": "虹桥机场", "id": "7"}])
    result = tongyin.load(tmp_path / "assistant").predict("导航到红桥机场")[0]
    assert (result.label, result.entities[0].match.id) == ("navigate", "7")
    tongyin.export(corrector, tmp_path / "corrector", hotwords=["深圳博物馆"])
    assert tongyin.correct("参观深镇博物馆", model=tmp_path / "corrector")[0].corrected == "参观深圳博物馆"
    with pytest.raises(TongyinError, match="transformers has no class"):
        tongyin.export(assistant, tmp_path / "refused", format="transformers")


def test_several_labels_stay_independent_in_transformers(several_labels, tmp_path, fp32):
    tongyin.export(several_labels, tmp_path / "plain", format="transformers", steps=1)
    (theirs,) = pipeline("text-classification", str(tmp_path / "plain"), top_k=None)([TEXTS[0]])
    ours = tongyin.load(tmp_path / "plain").predict(TEXTS[0])[0].scores
    assert {each["label"]: each["score"] for each in theirs} == pytest.approx(ours, abs=1e-4)


def test_transformers_loads_a_folded_classifier(with_sounds, tmp_path, fp32):
    tongyin.export(with_sounds[1], tmp_path / "plain", format="transformers")
    texts = ["明天会下鱼吗", "用USB播放音乐"]
    piped = pipeline("text-classification", str(tmp_path / "plain"), top_k=None)(texts)
    for ours, theirs in zip(tongyin.load(with_sounds[1]).predict(texts), piped, strict=True):
        assert {each["label"]: each["score"] for each in theirs} == pytest.approx(ours.scores, abs=1e-4)
    assert not AutoModel.from_pretrained(tmp_path / "plain", output_loading_info=True)[1]["missing_keys"]


def test_transformers_fills_masks_with_a_folded_base(with_sounds, tmp_path):
    tongyin.export(with_sounds[0], tmp_path / "plain", format="transformers")
    piped = pipeline("fill-mask", str(tmp_path / "plain"))("今天天[MASK]很好")
    ((ours,),) = tongyin.fill(with_sounds[0], "今天天[MASK]很好")
    assert [each["score"] for each in piped] == pytest.approx(list(ours.values()), abs=1e-5)


def test_the_pipeline_groups_entities_and_the_card_says_what_is_left_out(tagger, tagged, tmp_path):
    tongyin.export(tagger, tmp_path / "plain", format="transformers", data=tagged)
    (entity,) = pipeline("token-classification", str(tmp_path / "plain"), aggregation_strategy="simple")("他住在北京")
    assert (entity["entity_group"], entity["start"], entity["end"]) == ("LOC", 3, 5)
    card = (tmp_path / "plain/README.md").read_text()
    assert "leaves out restoration" in card
    assert "At 20% noise it scores" in card


def test_an_export_replaces_no_trained_model(classifier, plain_classifier, int8_classifier, tmp_path):
    for out in (classifier, plain_classifier):
        with pytest.raises(TongyinError, match="holds a trained model"):
            tongyin.export(classifier, out)
    with pytest.raises(TongyinError, match="an export already"):
        tongyin.export(int8_classifier, tmp_path / "again")


@pytest.mark.parametrize("content", ["", "{"])
def test_a_damaged_graph_is_named(int8_classifier, tmp_path, content):
    folder = shutil.copytree(int8_classifier, tmp_path / "model")
    write(folder / "model.onnx", content)
    (folder / "checksums.json").unlink()
    with pytest.raises(TongyinError, match="damaged"):
        load_parts(folder)
