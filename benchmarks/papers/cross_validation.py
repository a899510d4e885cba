"""Score a frozen encoder by cross-validation, so that every row of a small data set narrows the interval."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.papers.runs import write_scores
from tongyin.backends.frozen import FrozenLayers
from tongyin.nn.architectures import read_config
from tongyin.nn.tokens import Tokenizer
from tongyin.nn.windows import Choices, Windower
from tongyin.tasks.datasets import read_dataset
from tongyin.tasks.task import resampled_totals

FOLDS = 5
TUNING_FOLDS = 3
INVERSE_PENALTIES = (0.001, 0.01, 0.1)


def cross_validate(base: Path, layers: int, tests: Mapping[str, Path], results: Mapping[int, Path]) -> None:
    """Write the scores of each seed, which draws the folds. The tests hold the same rows, with more or less noise."""
    labels = np.array([example.label for example in read_dataset(tests["Clean"]).examples])
    states = {}
    for title, path in tests.items():
        states[title] = mean_states(base, layers, [example.text for example in read_dataset(path).examples])
    for seed, result in results.items():
        scores = {}
        for title, answers in held_out_answers(states, labels, seed).items():
            are_right = (answers == labels).astype(np.float32)
            scores[title] = [are_right.mean(), *(resampled_totals(are_right, 0) / len(labels))]
        write_scores(result, scores, {"folds": FOLDS, "seed": seed})


def mean_states(base: Path, layers: int, texts: Sequence[str]) -> np.ndarray:
    """Return the mean hidden state of each whole text, from the int8 layers that a frozen classifier reads."""
    tokenizer = Tokenizer.load(base)
    frozen = FrozenLayers(base, read_config(base), tokenizer)
    stage = frozen.stage(range(layers))
    windower = Windower(frozen.positions, tokenizer.cls_id, tokenizer.sep_id)
    means = []
    for text in texts:
        windows = windower.for_text(Choices.certain(tokenizer.tokenize(text).ids))
        (states,) = stage.run(windows, ["states"])
        means.append(np.average(np.concatenate(states), axis=0, weights=list(map(len, windows))))
    return np.stack(means)


def held_out_answers(states: Mapping[str, np.ndarray], labels: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """Answer each row of each test with a linear head that was fitted and tuned on the clean rows of other folds."""
    answers = {title: np.empty_like(labels) for title in states}
    for fitted, held_out in KFold(FOLDS, shuffle=True, random_state=seed).split(labels):
        head = GridSearchCV(
            make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
            {"logisticregression__C": INVERSE_PENALTIES},
            cv=KFold(TUNING_FOLDS, shuffle=True, random_state=seed),
        )
        head.fit(states["Clean"][fitted], labels[fitted])
        for title, own in states.items():
            answers[title][held_out] = head.predict(own[held_out])
    return answers
