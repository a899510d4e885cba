"""Correctors of formats 1 to 3 open whole, though their three steps are now a pruner and a ranker."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import pytest
from samples import MISSPELT

import tongyin
from tongyin.corrector.weights import CorrectorConfig, Weights
from tongyin.storage.corrector_migrations import migrated_corrector
from tongyin.storage.manifest import Manifest

SAVED = Path(__file__).parents[1] / "saved"
# These tiny models never met such texts, and made nonsense of them before too. It is now other nonsense.
CHANGED = {
    1: {"播放音乐": "我音乐"},
    2: {"明天会下鱼吗": "明天会下鱼", "我想去深镇旅游": "我想去深镇游", "选一个": "选说"},
    3: {},
}


def saved_file(saved_format, name):
    return json.loads((SAVED / f"format-{saved_format}" / name).read_bytes())


@pytest.mark.parametrize("saved_format", CHANGED)
def test_an_old_corrector_gives_the_pinned_answers(saved_format, fp32):
    expected = {each["text"]: each["corrected"] for each in saved_file(saved_format, "expected.json")["corrector"]}
    expected |= CHANGED[saved_format] | dict(MISSPELT[2:6])
    assert tongyin.load(SAVED / f"format-{saved_format}/corrector").restore(list(expected)) == list(expected.values())


@pytest.mark.parametrize("saved_format", CHANGED)
def test_what_it_learnt_is_kept(saved_format):
    old = saved_file(saved_format, "corrector/corrector.json")
    config = CorrectorConfig.load(SAVED / f"format-{saved_format}/corrector")
    assert sorted(config.phrases) == old["phrases"]
    assert config.slips == old.get("slips", {})
    assert config.weights.thresholds["wrong"] == old["weights"]["threshold"]


def test_the_ranker_gives_the_odds_that_the_last_two_steps_gave():
    tables = saved_file(3, "corrector/corrector.json")["weights"]["tables"]
    ranker = CorrectorConfig.load(SAVED / "format-3/corrector").weights.ranker["wrong"]
    for gain in (0, 30):
        features = {"base": 1, "same_tone": 1, "hidden_meant": gain, "phrase_meant": 0.5}
        known = dict(features)
        for step in ("written", "masked", "weighed"):
            odds = sum(tables[step]["wrong"].get(name, 0) * value for name, value in known.items())
            known |= {f"{step}_odds": odds, f"{step}_odds_over_even": max(odds, 0)}
        assert ranker.log_odds([features]) == pytest.approx(odds)


def test_what_training_added_to_the_old_defaults_is_added_to_the_new():
    old = saved_file(3, "corrector/corrector.json")
    tables = old["weights"]["tables"]
    tables["masked"]["wrong"] = {"base": -1.84, "known_slip": 1}
    tables["weighed"]["wrong"] = {"base": -0.72 - 0.5, "known_slip": 2, "masked_odds": 1.25}
    left_alone = replace(Manifest.load(SAVED / "format-3/corrector"), detector=True)
    default = Weights.default("typed", "cmn")
    new = Weights.from_dict(migrated_corrector(old, left_alone, lambda: asdict(default))["weights"])
    rows = [{"base": 1, "hidden_gain": 3}, {"base": 1, "hidden_gain": 3, "known_slip": 1}]
    added = new.ranker["wrong"].log_odds(rows) - default.ranker["wrong"].log_odds(rows)
    assert added == pytest.approx([-0.5, 2.75])
