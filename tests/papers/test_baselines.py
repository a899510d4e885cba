import pytest
from samples import write

from benchmarks.datasets.suites import SUITES
from benchmarks.harness import score
from benchmarks.papers.baselines import TUNINGS
from benchmarks.papers.experiments import fine_tuned
from benchmarks.papers.tables import TABLES, Row
from tongyin.tasks.datasets import read_dataset
from tongyin.training import job
from tongyin.training.pretrain.recipe import read_recipe


@pytest.fixture(autouse=True)
def fast_learning(monkeypatch):
    monkeypatch.setattr(job.Settings, "choose", lambda *_: job.Settings(epochs=6, batch_size=8, learning_rate=5e-3))


@pytest.mark.parametrize("data", ["intents", "tagged"])
@pytest.mark.parametrize("tuning", TUNINGS)
def test_every_baseline_learns(base, request, tuning, data):
    dataset = read_dataset(request.getfixturevalue(data))
    assert score(fine_tuned(base, Row(tuning=tuning), dataset, [], None, 0), dataset.examples) > 85


@pytest.mark.parametrize(("tuning", "is_deaf"), [("pinyin only", True), ("pinyin added", False)])
def test_only_pert_cannot_tell_homophones_apart(base, intents, tuning, is_deaf):
    model = fine_tuned(base, Row(tuning=tuning), read_dataset(intents), [], None, 0)
    one, other = (model.predict(text)[0].scores for text in ("明天下雨", "名田夏鱼"))
    assert (one == other) == is_deaf


@pytest.mark.parametrize("name", TABLES)
def test_the_rows_of_a_table_are_valid_and_differ(tmp_path, name):
    rows = TABLES[name].rows.values()
    plans = {
        (row.recipe and read_recipe(write(tmp_path / "a.toml", row.recipe)), row.tuning, row.markers) for row in rows
    }
    assert len(plans) == len(rows)
    assert set(TABLES[name].suites) <= set(SUITES)


def test_ontonotes_is_read_as_it_is_distributed_by_character(tmp_path):
    (tmp_path / "ontonotes").mkdir()
    write(
        tmp_path / "ontonotes/train.char.bmes", "中 B-GPE\n国 E-GPE\n和 O\n美 S-GPE\n\n新 B-ORG\n华 M-ORG\n社 E-ORG\n"
    )
    examples = read_dataset(SUITES["ontonotes"](tmp_path, tmp_path).train).examples
    assert [example.spans for example in examples] == [((0, 2, "GPE"), (3, 4, "GPE")), ((0, 3, "ORG"),)]
