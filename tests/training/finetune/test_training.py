import json
import shutil

import numpy as np
import pytest
from accidents import stop_at
from safetensors import safe_open
from samples import INTENTS, write, write_intents

import tongyin
from tongyin import TongyinError
from tongyin.tasks.examples import Example
from tongyin.training.finetune.objective import TaskObjective
from tongyin.training.syllable_fitting import best_mix, fit_syllables


def record(folder):
    return json.loads((folder / "tongyin.json").read_text())["training"]


def test_the_default_holds_up_on_sentences_and_errors_that_it_never_met(classifier, plain_classifier, tmp_path):
    """The wrong characters are so rare that the built-in noise never writes them."""
    rows = [{"text": f"后天{text}", "label": label} for text, label in INTENTS[::5]]
    rare = dict(
        zip("天气下雨温风播放音乐歌曲钢琴起床提醒开会闹钟", "菾碛罅龉瘟沣饽枋喑泐袼朐罡芩芑噇缇擤锎荟淖螽", strict=True)
    )
    errors = write(tmp_path / "errors.txt", "".join(f"{right} {wrong}\n" for right, wrong in rare.items()))
    models = {"plain": plain_classifier, "robust": classifier}
    result = tongyin.evaluate(models, rows, noise=[0, 1], confusions=errors)
    accuracy = {(s.model, s.noise): s.metrics["accuracy"].value for s in result.scores}
    assert min(accuracy["plain", 0], accuracy["robust", 0], accuracy["robust", 1]) > 0.9
    assert accuracy["plain", 1] < accuracy["robust", 1] - 0.1


@pytest.mark.parametrize("labels", [["alarm", "music", "weather"], ["music", "weather"]])
def test_the_syllable_classifier_hears_through_homophones_and_near_sounds(labels):
    examples = [Example(text, label=label) for text, label in INTENTS if label in labels]
    classifier = fit_syllables(examples, labels, "cmn")
    assert classifier.logits("汇夏鱼码") == pytest.approx(classifier.logits("会下雨吗"))
    assert [labels[classifier.logits(text).argmax()] for text in ("汇夏鱼码", "餐哥")] == ["weather", "music"]


def test_dev_data_decides_how_much_the_syllables_count():
    right = np.eye(2)[np.arange(40) % 2]
    good, useless = 3 * right, np.random.default_rng(0).normal(0, 3, (40, 2))
    assert best_mix(good, useless, right)[1] <= 0.2
    assert best_mix(useless, good, right).tolist() == [0.3, 1]


def test_the_saved_model_scores_on_dev_data_as_training_reported(train_tiny, intents):
    folder = train_tiny(intents, dev=intents, epochs=1, learning_rate=1e-6)  # so that only the syllables know
    reported = record(folder)["dev_accuracy"][0]["clean"]
    assert tongyin.evaluate(folder, intents, noise=0).scores[0].metrics["accuracy"].value == reported > 0.9


def test_the_best_epoch_is_the_one_saved(train_tiny, intents, tmp_path):
    # Dev labels that contradict the training labels make the last epoch a bad one.
    wrong = {"weather": "music", "music": "alarm", "alarm": "weather"}
    dev = write_intents(tmp_path / "dev.csv", [(text, wrong[label]) for text, label in INTENTS])
    folder = train_tiny(intents, dev=dev, plain=True)
    history = [scores["clean"] for scores in record(folder)["dev_accuracy"]]
    assert tongyin.evaluate(folder, dev, noise=0).scores[0].metrics["accuracy"].value == max(history) > history[-1]


def test_what_is_learnt_is_read_less_often_and_counts_for_more(train_tiny, intents, monkeypatch):
    read, loss = [], TaskObjective.loss
    monkeypatch.setattr("tongyin.training.finetune.objective.CHARACTERS_TO_SPARE", 0)
    monkeypatch.setattr(TaskObjective, "loss", lambda self, items: (read.append(items), loss(self, items))[1])
    folder = train_tiny(intents, dev=intents)
    late = [share for one_pass in read[-len(read) // 3 :] for share in one_pass.stands_for.tolist()]
    every = 2 * len(INTENTS) * record(folder)["epochs"] / 3
    assert len(late) < every / 2
    assert sum(late) == pytest.approx(every, rel=0.3)
    assert record(folder)["dev_accuracy"][-1]["clean"] == 1


def test_dev_data_is_held_out_when_none_is_given(train_tiny, intents):
    assert record(train_tiny(intents, plain=True, epochs=1))["examples"] == 0.9 * len(INTENTS)


def test_pairs(train_tiny, tmp_path, command):
    rows = "".join(f"请问,{text},{label}\n" for text, label in INTENTS)
    folder = train_tiny(write(tmp_path / "pairs.csv", "text,text_pair,label\n" + rows), epochs=7)
    model = tongyin.load(folder)
    assert [p.label for p in model.predict([("请问", "会下雨吗"), ("请问", "播放音乐")])] == ["weather", "music"]
    assert command("predict", folder, "请问", "播放音乐")[1].startswith("请问\t播放音乐\tmusic\t")
    with pytest.raises(TongyinError, match="pairs"):
        model.predict(["请问"])


def test_hotwords_text_and_confusions_are_saved_with_the_model(train_tiny, intents, tmp_path):
    files = {"hotwords": "瑞景豪庭\n", "text": "打开岚汐模式\n" * 50, "confusions": "醒 桌\n"}
    folder = train_tiny(intents, epochs=1, **{name: write(tmp_path / name, text) for name, text in files.items()})
    for name in files:
        (tmp_path / name).unlink()
    restored = tongyin.load(folder).restore(["锐井豪亭", "打开蓝西模式", "提桌我开会"])
    assert restored == ["瑞景豪庭", "打开岚汐模式", "提醒我开会"]


def test_a_model_remembers_its_language(train_tiny, intents):
    model = tongyin.load(train_tiny(intents, epochs=1, language="yue"))
    assert model.language == "yue"
    assert model.restore("播放陰樂，設置鬧中") == ["播放音樂，設置鬧鐘"]


def test_a_single_class_is_refused_before_the_base_is_needed(tmp_path):
    data = write_intents(tmp_path / "one.csv", [("你好", "a"), ("再见", "a")])
    with pytest.raises(TongyinError, match=r"one\.csv, lines 2 to 3"):
        tongyin.train(data, tmp_path / "out", base=tmp_path / "none")
    assert not (tmp_path / "out").exists()


def test_a_folder_of_other_files_is_not_replaced(train_tiny, intents, tmp_path):
    write(tmp_path / "notes.txt", "mine")
    with pytest.raises(TongyinError, match="holds other files"):
        train_tiny(intents, tmp_path)


def test_a_stopped_run_keeps_the_old_model_and_resumes_exactly(
    train_tiny, intents, classifier, plain_classifier, tmp_path
):
    out = shutil.copytree(plain_classifier, tmp_path / "model")
    write(out / "report.html", "mine")
    with stop_at(20):
        train_tiny(intents, out, dev=intents)
    assert (out / "model.safetensors").read_bytes() == (plain_classifier / "model.safetensors").read_bytes()
    with pytest.raises(TongyinError, match="--resume"):
        train_tiny(intents, out, dev=intents, plain=True)
    with pytest.raises(TongyinError, match="had plain False, not True"):
        train_tiny(intents, out, dev=intents, plain=True, resume=True)
    train_tiny(intents, out, dev=intents, resume=True)
    assert (out / "model.safetensors").read_bytes() == (classifier / "model.safetensors").read_bytes()
    assert (out / "report.html").read_text() == "mine"
    assert not (tmp_path / "model.partial").exists()


def test_a_run_resumes_knowing_what_it_had_learnt_and_frozen(train_tiny, intents, tmp_path, monkeypatch):
    monkeypatch.setattr("tongyin.training.finetune.objective.CHARACTERS_TO_SPARE", 0)
    unbroken = train_tiny(intents, dev=intents)
    with stop_at(75):
        train_tiny(intents, tmp_path / "model", dev=intents)
    with safe_open(tmp_path / "model.partial/checkpoint.safetensors", "np") as checkpoint:
        assert json.loads(checkpoint.metadata()["state"])["notes"]["frozen layers"] == 1
    resumed = train_tiny(intents, tmp_path / "model", dev=intents, resume=True)
    assert (resumed / "model.safetensors").read_bytes() == (unbroken / "model.safetensors").read_bytes()


@pytest.mark.parametrize(("layers", "kept"), [(1, 1), (40, 2)])
def test_a_model_with_fewer_layers_learns_and_exports(train_tiny, intents, tmp_path, layers, kept):
    folder = train_tiny(intents, layers=layers, plain=True)
    assert json.loads((folder / "config.json").read_text())["num_hidden_layers"] == kept
    tongyin.export(folder, tmp_path / "fast", int8=True)
    for model in (folder, tmp_path / "fast"):
        assert tongyin.load(model).predict("明天会下雨吗")[0].label == "weather"


def test_a_corrector_keeps_every_layer(train_tiny):
    with pytest.raises(TongyinError, match="corrector takes no --layers"):
        train_tiny([{"source": "天汽", "target": "天气"}] * 20, layers=1)
