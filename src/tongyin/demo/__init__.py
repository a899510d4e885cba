"""The main job: templates and a list of names in; commands with values, and a report on a recogniser's errors out.

A language model wrote and labelled the requests. Their errors are Whisper's, on synthesised speech.
"""

import logging
from dataclasses import dataclass
from importlib.util import find_spec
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
REQUESTS = (
    "打电话给少律师",
    "导航到曹河经，然后明早7点叫我起床",
    "给妈妈打电话，不对，给舅舅",
    "打电话给妈妈等等先别打",
    "导航到东方明珠",
    "股票今天涨了吗",
)


@dataclass(frozen=True)
class Demo:
    evaluation: Evaluation
    answers: Predictions


def run_demo(out: str, base: str | None = None) -> Demo:
    """Score the demo's templates beside hassil.

    With a `base`, a network also learns from the logs, and is compared with the templates alone.
    """
    folder = Path(out, "model")
    templates = yaml.safe_load(TEMPLATES.read_bytes())
    model = train(TEMPLATES, folder, hotwords=DEMO_DATA / "names.csv")
    models = {
        "hassil on syllables": hassil_model(templates, model, by_syllables()),
        "hassil": hassil_model(templates, model),
        "tongyin": model,
    }
    if base:
        sources = [TEMPLATES, DEMO_DATA / "logs.jsonl"]
        models["with logs"] = train(sources, Path(out, "with-logs"), hotwords=DEMO_DATA / "names.csv", base=base)
    has_report = all(map(find_spec, ("jinja2", "matplotlib")))
    if not has_report:
        log.info("With the `report` extra, the demo also writes a page that shows each request.")
    evaluation = evaluate(models, DEMO_DATA / "test.jsonl", report=Path(out, "report.html") if has_report else None)
    log.info("A language model wrote and labelled this data, and Whisper heard it as synthesised speech.")
    log.info("The templates and names are in %s. Try: tongyin predict %s 给秦教练打个电话 --json", DEMO_DATA, folder)
    return Demo(evaluation, model.predict(REQUESTS))
