"""Score several models on the same data under the same noise."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tongyin.assistant.situation import checked_context
from tongyin.assistant.templates import is_document
from tongyin.defaults import is_out_of_scope
from tongyin.errors import TongyinError, require_extra, require_seed
from tongyin.evaluation.advice import costly_confusions, missed_names, scope_tradeoff
from tongyin.evaluation.results import Estimate, Evaluation, Score, conditions
from tongyin.evaluation.trials import Trial, as_said, changes, listings, run_trials, with_noise
from tongyin.inference.loading import load, load_parts
from tongyin.inference.predictor import Model
from tongyin.io.files import Data, StrPath, is_path, require_file
from tongyin.io.outputs import Output, page_kind
from tongyin.names.index import Hotwords, HotwordSource, as_hotwords
from tongyin.phonetics.confusions import Confusions, read_confusions
from tongyin.phonetics.noise import Noise, check_rate
from tongyin.tasks.alignment import with_placed_slots
from tongyin.tasks.datasets import TASKS, Dataset, read_dataset
from tongyin.tasks.examples import Example

log = logging.getLogger(__name__)

_REPORT = page_kind("report of tongyin's", "Robustness report: ")
FEW_ROWS = 100
USUAL_RATES = (0, 0.1, 0.2, 0.5)

Models = StrPath | Model | Sequence[StrPath | Model] | Mapping[str, StrPath | Model]


def evaluate(
    models: Models,
    data: Data,
    *,
    noise: float | Sequence[float] | None = None,
    errors: str | Sequence[str] = "homophone",
    confusions: Data | None = None,
    report: StrPath | None = None,
    seed: int = 0,
    encoding: str = "utf-8",
    columns: str | None = None,
    language: str | None = None,
    source: str = "typed",
    threshold: float | None = None,
    hotwords: HotwordSource | None = None,
    backend: str | None = None,
    context: Mapping[str, Any] | str | None = None,
) -> Evaluation:
    """Score each model on `data` at each `noise` rate, and write an HTML page to `report` if one is named.

    `models` are folders, templates or loaded models; a dictionary names them. A pretrained BERT is scored as a
    corrector, which `language`, `source` and `threshold` are for. The rest is as in `tongyin evaluate`.
    """
    asked = USUAL_RATES if noise is None else noise
    rates = [float(asked)] if isinstance(asked, int | float) else sorted(set(map(float, asked)))
    if not rates:
        raise TongyinError("Give at least one noise rate; 0 scores the data as it is.")
    for rate in rates:
        check_rate(rate)
    require_seed(seed)
    if is_path(data) and not Path(data).is_dir():
        require_file(data)
    if report is not None:
        require_extra("report", "jinja2", "matplotlib")
    page = None if report is None else Output.checked(report, _REPORT, data, confusions, hotwords)
    listed = None if confusions is None else read_confusions(confusions, encoding)
    named = _load_all(models, language=language, source=source, threshold=threshold, backend=backend)
    first = next(iter(named.values()))
    names = as_hotwords(hotwords, first.language, encoding)
    dataset, outsiders = _read_for(named, data, encoding, columns)
    task = dataset.task
    examples = [with_placed_slots(example, first.language) for example in dataset.examples]
    situation = checked_context(context)
    examples = [replace(example, context=situation) for example in examples]
    has_transcripts = any(example.transcript for example in examples)
    if noise is None and (has_transcripts or (task.edits_text and any(map(task.gold, examples)))):
        rates = [0.0]  # the data brings its own errors
    source_of_errors = Noise(first.language, errors, listed)
    spellings = [as_said(examples, first.language)] if has_transcripts else []
    spellings += [with_noise(examples, source_of_errors, rate, seed) for rate in rates]
    trials = run_trials(named, task, spellings, names)
    said = trials.pop(0) if has_transcripts else None
    evaluation = Evaluation(
        task=first.task,
        data=str(data if is_path(data) else dataset.path),
        examples=len(examples),
        metric=next(iter(trials[0].scores.values())).headline,
        labels=dict(Counter(task.kind_of(span) for example in examples for span in task.gold(example)).most_common()),
        notes=_notes(named, listed) if any(rates) else [],
        scores=[score for trial in trials for score in _scores(trial, seed)],
        transcript_scores=_scores(said, seed) if said else [],
        slot_labels=sorted({slot for model in named.values() for slot in model.slot_labels}),
        hotwords={name: len((model.hotwords if names is None else names) or ()) for name, model in named.items()},
        warnings=_warnings(named, names, len(examples)),
        **_findings(named, said, trials[0], outsiders, names),
    )
    titled = zip([said, *trials] if said else trials, conditions(evaluation), strict=True)
    evaluation = replace(evaluation, changes=[each for trial, title in titled for each in changes(task, trial, title)])
    if page:
        from tongyin.evaluation.report import write_report

        write_report(page, evaluation, listings(task, said, trials))
        log.info("The report is in %s.", report)
    return evaluation


def _read_for(
    models: dict[str, Model], data: Data, encoding: str, columns: str | None
) -> tuple[Dataset, list[Example]]:
    """Return the rows to score, and apart from them those out of scope by a label that no model was taught."""
    task = TASKS[next(iter(models.values())).task]
    dataset = read_dataset(data, task.name, encoding, columns)
    outsiders = []
    if dataset.task is not task:
        raise TongyinError(f"{dataset.path} holds data for the task {dataset.task.name}, but the task is {task.name}.")
    if not task.edits_text:
        taught = {label for model in models.values() for label in model.labels}
        apart = {example.label for example in dataset.examples if is_out_of_scope(example.label)} - taught
        rest = [example for example in dataset.examples if example.label not in apart]
        if rest:
            outsiders = [example for example in dataset.examples if example.label in apart]
            dataset = replace(dataset, examples=rest)
        for name, model in models.items():
            dataset.compare_labels(model.labels + model.slot_labels, name)
    return dataset, outsiders


def _findings(
    models: dict[str, Model], said: Trial | None, heard: Trial, outsiders: list[Example], hotwords: Hotwords | None
) -> dict[str, Any]:
    """Return what a user can act on: names to list, confusions to report, and a threshold to set."""
    findings: dict[str, dict[str, Any]] = {"missed_names": {}, "confusions": {}, "scope": {}}
    for name, model in models.items():
        if not heard.condition.rate:
            names = model.hotwords if hotwords is None else hotwords
            findings["missed_names"][name] = missed_names(heard, name, model, names)
            findings["confusions"][name] = said and costly_confusions(said, heard, name)
        results = heard.predictions[name] + list(model.stream(outsiders, hotwords=hotwords))
        findings["scope"][name] = scope_tradeoff(heard.condition.examples + outsiders, results, model.labels)
    return {kind: {name: each for name, each in found.items() if each} for kind, found in findings.items()}


def _load_all(models: Models, **options: Any) -> dict[str, Model]:
    if is_document(models):
        models = {"templates": load(models)}  # type: ignore[arg-type]
    if isinstance(models, str | PathLike | Model):
        models = [models]
    if not isinstance(models, Mapping):
        models = {
            f"model {at}" if isinstance(model, Model) else str(model): model for at, model in enumerate(models, 1)
        }
    named = {
        name: each if isinstance(each, Model) else Model(*load_parts(each, **options)) for name, each in models.items()
    }
    if not named:
        raise TongyinError("Name at least one model.")
    kinds = {name: f"{model.task}, {model.language}" for name, model in named.items()}
    if len(set(kinds.values())) > 1:
        found = "; ".join(f"{name} is {kind}" for name, kind in kinds.items())
        raise TongyinError(f"Models that are compared must share a task and a language: {found}.")
    return named


class _Resampled(NamedTuple):
    """A metric on the data, and on each resample of its rows."""

    value: float
    samples: np.ndarray


def _scores(trial: Trial, seed: int) -> list[Score]:
    scores = []
    rows = len(trial.condition.examples)
    baseline = None
    for name, counted in trial.scores.items():
        drawn = {each: _Resampled(counted.score(each), counted.resampled(each, seed)) for each in counted.metrics}
        headline = drawn[counted.headline]
        if baseline is None:
            baseline = headline
            gain = None
        else:
            gain = _estimate(headline.value - baseline.value, headline.samples - baseline.samples, rows, lowest=-1)
        metrics = {metric: _estimate(each.value, each.samples, rows) for metric, each in drawn.items()}
        scores.append(Score(name, trial.condition.rate, trial.condition.changed, metrics, gain, counted.by_label))
    return scores


def _estimate(value: float, samples: np.ndarray, rows: int, lowest: float = 0) -> Estimate:
    """Return a value with its interval.

    Where all rows agree, so do all samples of them, and Wilson's interval says what so many rows can hide.
    """
    low, high = np.quantile(samples, [0.025, 0.975]).tolist()
    if np.isclose(low, high):
        margin = 1.96**2 / (rows + 1.96**2)
        low = max(value - margin, lowest)
        high = max(min(value + margin, 1), value)
    return Estimate(value, low, high)


def _warnings(models: dict[str, Model], given: Hotwords | None, rows: int) -> list[str]:
    found = [f"{rows} examples are few, so only a large difference can show."] if rows < FEW_ROWS else []
    lists = [list(model.hotwords or ()) for model in models.values()] if given is None and len(models) > 1 else []
    if any(each != lists[0] for each in lists):
        sizes = ", ".join(f"{name} has {len(own):,} entries" for name, own in zip(models, lists, strict=True))
        found.append(f"The models' hot words differ ({sizes}). To compare like with like, pass --hotwords.")
    return found


def _notes(models: dict[str, Model], listed: Confusions | None) -> list[str]:
    """Return a note if a model has practised on this very noise, which flatters it."""
    if listed is None:
        names = [name for name, model in models.items() if model.restores]
        source = "The built-in noise"
        advice = "For an independent test, pass --confusions or score real errors."
    else:
        digest = listed.digest()
        names = [name for name, model in models.items() if model.training.get("confusions") == digest]
        source = "This confusion list"
        advice = "For an independent test, mine a list from other recordings."
    return [f"{source} was also used to train {', '.join(names)}. {advice}"] if names else []
