"""The main job: templates and a list of names in; commands with values, and a report on a recogniser's errors out.

A language model wrote and labelled the requests. Their errors are Whisper's, on synthesised speech.
"""

import logging
from dataclasses import dataclass
from pathlib import Path

import yaml

from tongyin.defaults import DEMO_DATA
from tongyin.demo.baselines import by_syllables, hassil_model
from tongyin.evaluation.results import Evaluation
from tongyin.evaluation.sweep import evaluate
from tongyin.inference.predictor import Predictions
from tongyin.training.train import train

log = logging.getLogger(__name__)

TEMPLATES = DEMO_DATA / "requests.yaml"
SLOT_TYPES = {"time": "datetime", "date": "date"}
REQUESTS = ("打电话给少律师", "导航到曹河经，然后明早7点叫我起床", "别给妈妈打电话", "股票今天涨了吗")


@dataclass(frozen=True)
class Demo:
    evaluation: Evaluation
    answers: Predictions


def run_demo(out: str, base: str) -> Demo:
    folder, templates = Path(out, "model"), yaml.safe_load(TEMPLATES.read_bytes())
    model = train(TEMPLATES, folder, base=base, hotwords=DEMO_DATA / "names.csv", slot_types=SLOT_TYPES)
    models = {
        "hassil on syllables": hassil_model(templates, model, by_syllables()),
        "hassil": hassil_model(templates, model),
        "tongyin": model,
    }
    evaluation = evaluate(models, DEMO_DATA / "test.jsonl", report=Path(out, "report.html"))
    log.info("A language model wrote and labelled this data, and Whisper heard it as synthesised speech.")
    log.info("The templates and names are in %s. Try: tongyin predict %s 给秦教练打个电话 --json", DEMO_DATA, folder)
    return Demo(evaluation, model.predict(REQUESTS))
