"""The main job: logs and a list of names in; intents, slots with ids, and a report on a recogniser's errors out.

A language model wrote and labelled the requests. Their errors are Whisper's, on synthesised speech.
"""

import logging
from dataclasses import dataclass
from pathlib import Path

from tongyin.defaults import DEMO_DATA
from tongyin.evaluation.results import Evaluation
from tongyin.evaluation.sweep import evaluate
from tongyin.inference.predictor import Predictions
from tongyin.training.train import train

log = logging.getLogger(__name__)

EPOCHS = 6
REQUESTS = ("打电话给少律师", "导航到曹河经。", "股票今天涨了吗")


@dataclass(frozen=True)
class Demo:
    evaluation: Evaluation
    answers: Predictions


def run_demo(out: str, base: str) -> Demo:
    logs, names = DEMO_DATA / "logs.jsonl", DEMO_DATA / "names.csv"
    log.info("Plain BERT, as a baseline:")
    plain = train(logs, Path(out, "plain"), base=base, plain=True, epochs=EPOCHS)
    log.info("The robust model, with the list of names:")
    robust = train(logs, Path(out, "robust"), base=base, hotwords=names, epochs=EPOCHS)
    evaluation = evaluate({"plain": plain, "robust": robust}, DEMO_DATA / "test.jsonl", report=Path(out, "report.html"))
    log.info("A language model wrote and labelled this data, and Whisper heard it as synthesised speech.")
    log.info("The logs are in %s. Try: tongyin predict %s 给秦教练打个电话 --json", DEMO_DATA, Path(out, "robust"))
    return Demo(evaluation, robust.predict(REQUESTS))
