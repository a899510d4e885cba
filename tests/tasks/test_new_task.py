import re
from pathlib import Path

import tongyin
from tongyin.tasks.datasets import LABEL_TASKS, TASKS

ROOT = Path(__file__).parents[2]


def test_the_task_in_the_guide_needs_only_to_be_registered(train_tiny, intents, tmp_path, monkeypatch):
    guide = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")
    names = {"__name__": __name__}
    exec(re.sub("(?m)^   ", "", re.search("```python\n(.*?)```", guide, re.DOTALL)[1]), names)
    for registry in (TASKS, LABEL_TASKS):
        monkeypatch.setitem(registry, "question", names["Ask"]())
    exported = tongyin.export(train_tiny(intents, task="question", plain=True), tmp_path / "export", data=intents)
    (result,) = tongyin.load(exported.path).predict("播放音乐")
    assert (result.label, result.is_question) == ("music", False)
    assert exported.evaluation.score("export").metrics["accuracy"].value > 0.9
