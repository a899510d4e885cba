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
from tongyin.backends import int8_graph
from tongyin.exporting import export as exporting
from tongyin.inference.loading import load_any

TEXTS = ["明天会下鱼吗", "", "好", FILLER * 3, "用USB播放音乐🎉", "我想去深镇旅游", "开会讨伦"]


def probabilities(results):
    return np.array([[result.scores[label] for label in sorted(result.scores)] for result in results])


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
    alone, beside = model.predict("送货很快"), model.predict(["送货很快", "送货很快吗", "好" * 200])[:1]
    assert probabilities(beside) == pytest.approx(probabilities(alone), abs=1e-4)
    expected = probabilities(tongyin.load(classifier).predict(TEXTS))
    assert probabilities(model.predict(TEXTS)) == pytest.approx(expected, abs=0.1)


def test_a_poor_export_is_measured_and_warned_of(plain_classifier, intents, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(int8_graph, "WEIGHT_LEVELS", 0.55)
    result = tongyin.export(plain_classifier, tmp_path / "onnx", int8=True, data=intents)
    assert result.agreement.same_answers < exporting.AGREEMENT_FLOOR
    assert result.evaluation.score("export").gain.value < 0
    assert "export without --int8" in caplog.text


def test_an_export_and_a_corrector_run_without_torch(int8_classifier, base):
    program = (
        "import sys; sys.modules['torch'] = sys.modules['transformers'] = None; import tongyin; "
        "print(tongyin.load(sys.argv[1]).predict('明天会下鱼吗')[0].label, "
        "tongyin.correct('a', model=sys.argv[2])[0].corrected)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, int8_classifier, base], text=True) == "weather a\n"


def test_transformers_loads_a_folded_classifier(with_sounds, tmp_path, fp32):
    tongyin.export(with_sounds[1], tmp_path / "stock", format="transformers")
    texts = ["明天会下鱼吗", "用USB播放音乐"]
    stock = pipeline("text-classification", str(tmp_path / "stock"), top_k=None)(texts)
    for ours, theirs in zip(tongyin.load(with_sounds[1]).predict(texts), stock, strict=True):
        assert {each["label"]: each["score"] for each in theirs} == pytest.approx(ours.scores, abs=1e-4)
    assert not AutoModel.from_pretrained(tmp_path / "stock", output_loading_info=True)[1]["missing_keys"]


def test_transformers_fills_masks_with_a_folded_base(with_sounds, tmp_path):
    tongyin.export(with_sounds[0], tmp_path / "stock", format="transformers")
    stock = pipeline("fill-mask", str(tmp_path / "stock"))("今天天[MASK]很好")
    ((ours,),) = tongyin.fill(with_sounds[0], "今天天[MASK]很好")
    assert [each["score"] for each in stock] == pytest.approx(list(ours.values()), abs=1e-5)


def test_the_pipeline_groups_entities_and_the_card_says_what_is_left_out(tagger, tagged, tmp_path):
    tongyin.export(tagger, tmp_path / "stock", format="transformers", data=tagged)
    (entity,) = pipeline("token-classification", str(tmp_path / "stock"), aggregation_strategy="simple")("他住在北京")
    assert (entity["entity_group"], entity["start"], entity["end"]) == ("LOC", 3, 5)
    card = (tmp_path / "stock/README.md").read_text()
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
    with pytest.raises(TongyinError, match="damaged"):
        load_any(folder)


def test_a_student_has_fewer_layers_and_the_teachers_answers(command, plain_classifier, intents, tmp_path):
    out = tmp_path / "student"
    assert "--layers must be under" in command("distill", plain_classifier, intents, "--out", out)[0]
    texts = [text for text, _ in INTENTS]
    wanted, distances = probabilities(tongyin.load(plain_classifier).predict(texts)), []
    for epochs in (1, 15):
        assert command("distill", plain_classifier, intents, "--out", out, "--layers", 1, "--epochs", epochs)[0] == 0
        distances.append(np.abs(probabilities(tongyin.load(out).predict(texts)) - wanted).mean())
    assert json.loads((out / "config.json").read_text())["num_hidden_layers"] == 1
    assert distances[1] < distances[0]
