from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from samples import write

from benchmarks.papers import real_bert
from benchmarks.papers.cross_validation import held_out_answers
from benchmarks.papers.runs import Job, run_jobs
from tongyin.training.pretrain.recipe import read_recipe


def test_a_study_skips_what_is_done_and_tries_again_what_failed(tmp_path, monkeypatch):
    monkeypatch.setattr("benchmarks.papers.runs.ProcessPoolExecutor", lambda cores, _: ThreadPoolExecutor(cores))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    done = write(tmp_path / "done", "as it was")
    base = tmp_path / "missing folder/base"
    scores = tmp_path / "scores"
    jobs = [
        Job(scores, scores.touch, needs=base),
        Job(base, base.touch),
        Job(done, partial(write, done, "again")),
    ]
    with pytest.raises(SystemExit, match="1 runs failed"):
        run_jobs(jobs, 2)
    assert not scores.exists()
    base.parent.mkdir()
    run_jobs(jobs, 2)
    assert scores.exists()
    assert done.read_text() == "as it was"


def test_the_pilots_differ_and_the_short_recipe_is_one_of_them(tmp_path):
    rows = real_bert.for_steps([real_bert.MASKED_LM, real_bert.PMBERT, *real_bert.PILOTS], 10)
    recipes = {read_recipe(write(tmp_path / "a.toml", row.toml)) for row in rows}
    assert len(recipes) == len(rows)
    assert read_recipe("pmbert-short") in recipes


def test_cross_validation_answers_each_row_without_having_seen_it():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=60)
    noise = random.normal(size=(60, 200))  # a head could learn these rows by heart
    assert np.mean(held_out_answers({"Clean": noise}, labels, 0)["Clean"] == labels) < 0.7
    answers = held_out_answers({"Clean": noise + labels[:, None], "swapped": noise + 1 - labels[:, None]}, labels, 0)
    assert np.mean(answers["Clean"] == labels) > 0.9 > 0.1 > np.mean(answers["swapped"] == labels)
