"""Score several models on the same data under the same noise."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from random import Random

import numpy as np

from tongyin.errors import TongyinError, require_seed
from tongyin.evaluation.flips import Trial, find_flips
from tongyin.evaluation.results import Estimate, Evaluation, Score
from tongyin.formats.files import StrPath, check_output_file, require_file
from tongyin.inference.loading import load_any
from tongyin.inference.predictor import Model
from tongyin.noising.confusions import Confusions, read_confusions
from tongyin.noising.generation import Noise, check_rate
from tongyin.progress import progress
from tongyin.tasks.correct import kind_of
from tongyin.tasks.correction_scoring import METRICS, CorrectionTally
from tongyin.tasks.datasets import Dataset, read_dataset
from tongyin.tasks.registry import LABEL_TASKS
from tongyin.tasks.scoring import Tally
from tongyin.text.script import HAN_RUN

log = logging.getLogger(__name__)
USUAL_RATES = (0, 0.1, 0.2, 0.5)

Models = StrPath | Model | Sequence[StrPath | Model] | Mapping[str, StrPath | Model]


def evaluate(
    models: Models,
    data: StrPath,
    *,
    noise: float | Sequence[float] | None = None,
    errors: str | Sequence[str] = "homophone",
    confusions: StrPath | None = None,
    report: StrPath | None = None,
    seed: int = 0,
    encoding: str = "utf-8",
    columns: str | None = None,
    language: str | None = None,
    source: str = "typed",
    threshold: float | None = None,
) -> Evaluation:
    """Score each model on `data` at each `noise` rate, and write an HTML page to `report` if one is named.

    `models` are folders or loaded models; a dictionary names them. A pretrained BERT is scored as a corrector,
    which `language`, `source` and `threshold` are for. The rest is as in `tongyin evaluate`.
    """
    asked = USUAL_RATES if noise is None else [noise] if isinstance(noise, int | float) else noise
    rates = sorted(set(map(float, asked)))
    if not rates:
        raise TongyinError("Give at least one noise rate; 0 scores the data as it is.")
    for rate in rates:
        check_rate(rate)
    require_seed(seed)
    if not Path(data).is_dir():
        require_file(data)
    page = None if report is None else check_output_file(report, data, confusions)
    listed = None if confusions is None else read_confusions(confusions, encoding)
    named = _load_all(models, partial(load_any, language=language, source=source, threshold=threshold))
    first = next(iter(named.values()))
    dataset = read_dataset(data, first.task, encoding, columns)
    corrects = first.task == "correct"
    if not corrects:
        for name, model in named.items():
            dataset.compare_labels(model.labels, name)
    elif noise is None and any(pair.text != pair.label for pair in dataset.examples):
        rates = [0.0]  # the pairs bring their own errors
    trials = _run(named, dataset, rates, Noise(first.language, errors, listed), seed)
    gold = (span for example in dataset.examples for span in dataset.task.gold(example))
    labels = Counter(kind_of(span) if corrects else span.label for span in gold)
    scores = [score for trial in trials for score in _scores(trial, dataset, seed)]
    evaluation = Evaluation(
        task=first.task,
        data=str(data),
        examples=len(dataset.examples),
        metric=next(iter(scores[0].metrics)),
        labels=dict(labels.most_common()),
        notes=_notes(named, listed) if any(rates) else [],
        scores=scores,
    )
    if page:
        from tongyin.evaluation.report import write_report

        write_report(page, evaluation, find_flips(dataset, trials))
        log.info("The report is in %s.", report)
    return evaluation


def _load_all(models: Models, opened: Callable[[StrPath], Model]) -> dict[str, Model]:
    if isinstance(models, str | PathLike | Model):
        models = [models]
    if not isinstance(models, Mapping):
        models = {
            f"model {at}" if isinstance(model, Model) else str(model): model for at, model in enumerate(models, 1)
        }
    named = {name: model if isinstance(model, Model) else opened(model) for name, model in models.items()}
    if not named:
        raise TongyinError("Name at least one model.")
    kinds = {name: f"{model.task}, {model.language}" for name, model in named.items()}
    if len(set(kinds.values())) > 1:
        found = "; ".join(f"{name} is {kind}" for name, kind in kinds.items())
        raise TongyinError(f"Models that are compared must share a task and a language: {found}.")
    return named


def _run(models: dict[str, Model], dataset: Dataset, rates: list[float], noise: Noise, seed: int) -> list[Trial]:
    texts = (text for example in dataset.examples for text in example.texts)
    characters = sum(len(run) for text in texts for run in HAN_RUN.findall(text))
    trials, done, total = [], 0, len(rates) * len(models) * len(dataset.examples)
    with progress("Scoring") as update:
        for rate in rates:
            random = Random(seed)
            copies = [example.with_noise(noise, rate, random) for example in dataset.examples]
            trial = Trial(rate, sum(errors for _, errors in copies) / max(characters, 1), [c for c, _ in copies], {})
            for name, model in models.items():
                trial.answers[name] = []
                for prediction in model.stream(trial.examples):
                    trial.answers[name].append(dataset.task.predicted(prediction))
                    done += 1
                    update(done / total, f"{rate:.0%} noise")
            trials.append(trial)
    return trials


def _scores(trial: Trial, dataset: Dataset, seed: int) -> list[Score]:
    task, scores = dataset.task, []
    names = LABEL_TASKS[task.name].metrics if task.name in LABEL_TASKS else METRICS
    headline = names[0]
    baseline: tuple[float, np.ndarray] | None = None
    for name, answers in trial.answers.items():
        tally = (
            Tally.of(list(map(task.gold, trial.examples)), answers)
            if task.name in LABEL_TASKS
            else CorrectionTally.of(trial.examples, answers)
        )
        draws = {metric: (tally.score(metric), tally.resampled(metric, seed)) for metric in names}
        value, samples = draws[headline]
        gain = _estimate(value - baseline[0], samples - baseline[1]) if baseline else None
        baseline = baseline or draws[headline]
        metrics = {metric: _estimate(*drawn) for metric, drawn in draws.items()}
        scores.append(Score(name, trial.rate, trial.changed, metrics, gain, tally.by_label()))
    return scores


def _estimate(value: float, samples: np.ndarray) -> Estimate:
    return Estimate(value, *np.quantile(samples, [0.025, 0.975]).tolist())


def _notes(models: dict[str, Model], listed: Confusions | None) -> list[str]:
    """Noise that a model has practised on flatters it, and the reader should know."""
    if listed is None:
        names = [name for name, model in models.items() if model.restores]
        source, advice = "The built-in noise", "For an independent test, pass --confusions or score real errors."
    else:
        digest = listed.digest()
        names = [name for name, model in models.items() if model.training.get("confusions") == digest]
        source, advice = "This confusion list", "For an independent test, mine a list from other recordings."
    return [f"{source} was also used to train {', '.join(names)}. {advice}"] if names else []
