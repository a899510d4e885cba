import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import FILLER, write

import tongyin
from tongyin import TongyinError
from tongyin.tasks.examples import Example
from tongyin.training.finetune import fine_tuning
from tongyin.training.finetune.fine_tuning import DevSets
from tongyin.training.training_data import TrainingData


def test_empty_texts_keep_their_places(classifier, tagger):
    texts = ["下雨了", "", "  "]
    for folder in (classifier, tagger):
        assert [result.text for result in tongyin.load(folder).predict(texts)] == texts
        assert [result.text for result in tongyin.load(folder).predict("")] == [""]


def test_scores_are_probabilities(classifier):
    (result,) = tongyin.load(classifier).predict("明天会下鱼吗")
    assert result.label == "weather"
    assert result.score == max(result.scores.values())
    assert sum(result.scores.values()) == pytest.approx(1)


def test_entities_point_into_the_callers_text(tagger):
    (result,) = tongyin.load(tagger).predict(" \u200b他住在 旺角")  # none of which is a token
    assert [(e.start, e.end, e.text, e.label) for e in result.entities] == [(6, 8, "旺角", "LOC")]


def test_any_texts_entities_are_ordered_slices_of_it(tagger):
    model = tongyin.load(tagger)
    found = []

    @given(st.lists(st.sampled_from(["他住在", "深圳", "旺角", "🎉𠮶", " ", "GPS"]) | st.text(max_size=3)).map("".join))
    def check(text):
        entities = model.predict(text)[0].entities
        assert [entity.text for entity in entities] == [text[entity.start : entity.end] for entity in entities]
        edges = [edge for entity in entities for edge in (entity.start, entity.end)]
        assert edges == sorted(edges)
        found.extend(entities)

    check()
    assert found


def test_a_saved_model_predicts_as_it_did_in_training(train_tiny, intents, monkeypatch, fp32):
    in_training = []
    monkeypatch.setattr(fine_tuning, "DevSets", lambda *parts: in_training.append(parts[0]) or DevSets(*parts))
    monkeypatch.setattr(TrainingData, "syllables", lambda *_: None)  # training keeps them beside the model
    saved = tongyin.load(train_tiny(intents, epochs=1))

    @given(st.text("明天会下鱼雨吗播放音乐 a𠮶", max_size=50))
    def check(text):
        assert saved.predict(text)[0].scores == pytest.approx(
            next(in_training[0].predict([Example(text)])).scores,
            abs=5e-4,  # it was saved in fp16
        )

    check()


def test_an_entity_carries_its_restored_spelling(tagger):
    (entity,) = tongyin.load(tagger).predict("我想去深镇旅游")[0].entities
    assert (entity.start, entity.end, entity.text, entity.restored) == (3, 5, "深镇", "深圳")


def test_an_entity_is_found_once_wherever_the_windows_fall(tagger):
    places = range(10, 70)
    results = tongyin.load(tagger).predict([FILLER[:at] + "深圳" + FILLER[at:] for at in places])
    assert [[(e.start, e.end) for e in result.entities] for result in results] == [[(at, at + 2)] for at in places]


def test_the_end_of_a_long_text_is_read(plain_classifier):
    first, second = tongyin.load(plain_classifier).predict(["今天" * 40 + end * 7 for end in ("播放音乐", "设置闹钟")])
    assert first.scores["music"] > second.scores["music"] + 0.1


@pytest.mark.parametrize("texts", [[None], [3], ["好" * 100_001], ["\ud83c"]])
def test_what_is_not_a_text_is_refused(plain_classifier, texts):
    with pytest.raises(TongyinError):
        tongyin.load(plain_classifier).predict(texts)


@pytest.mark.parametrize("name", ["model.safetensors", "restorer.safetensors", "config.json", "tongyin.json"])
def test_a_damaged_folder_is_named(classifier, tmp_path, name):
    folder = shutil.copytree(classifier, tmp_path / "model")
    write(folder / name, "{")
    with pytest.raises(TongyinError, match="damaged"):
        tongyin.load(folder)


def test_a_newer_format_is_refused(plain_classifier, tmp_path):
    folder = shutil.copytree(plain_classifier, tmp_path / "model")
    manifest = json.loads((folder / "tongyin.json").read_text())
    write(folder / "tongyin.json", json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(TongyinError, match="Upgrade"):
        tongyin.load(folder)
