import pytest

import tongyin


def test_a_text_gets_every_label_that_applies(several_labels):
    both, one = tongyin.load(several_labels).predict(["播放音乐会下雨吗", "叫我起床"])
    assert (sorted(both.labels), one.labels) == (["music", "weather"], ["alarm"])
    assert list(both.to_dict()) == ["text", "labels", "scores"]
    assert sum(both.scores.values()) > 1.3


def test_scores_and_an_export(several_labels, tmp_path, command):
    rows = [{"text": "播放音乐会下雨吗", "labels": ["music", "weather"]}, {"text": "叫我起床", "labels": "alarm|music"}]
    export = tongyin.export(several_labels, tmp_path / "export", data=rows)
    metrics = export.evaluation.score("export").metrics
    assert [metrics[name].value for name in ("micro_f1", "exact_match")] == pytest.approx([6 / 7, 1 / 2])
    assert command("predict", export.path, "叫我起床")[1].startswith("叫我起床\talarm (0.")


def test_a_row_of_zeros_and_ones_is_not_taken_for_names(tmp_path):
    with pytest.raises(tongyin.TongyinError, match="names instead"):
        tongyin.train([{"text": "你好", "labels": [0, 1, 0]}], tmp_path / "out")
