"""The main job, on a small intent set. A language model wrote and labelled its sentences."""

import logging
from pathlib import Path

from tongyin.evaluation.results import Evaluation
from tongyin.evaluation.sweep import evaluate
from tongyin.training.train import train

log = logging.getLogger(__name__)

DATA = Path(__file__).parent
EPOCHS = 5


def run_demo(out: str, base: str) -> Evaluation:
    folders = {name: Path(out, name) for name in ("plain", "robust")}
    for name, folder in folders.items():
        log.info("The %s model:", name)
        train(DATA / "train.csv", folder, base=base, plain=name == "plain", epochs=EPOCHS)
    evaluation = evaluate(folders, DATA / "test.csv", report=Path(out, "report.html"))
    log.info("A language model wrote and labelled this data. Try: tongyin predict %s 名天会下鱼吗", folders["robust"])
    return evaluation
