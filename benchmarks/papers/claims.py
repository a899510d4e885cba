"""What the papers claim, as differences between two rows of the study, each with a paired interval."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import print_header, print_row

TITLES = {"msra": "MSRA", "smp2017": "SMP2017", "tnews": "TNEWS", "openrice": "OpenRice", "lihkg": "LIHKG"}
LEVEL_WITHIN = 1.5  # points

# By test: [seeds, 1 + bootstrap samples], with the score on the whole test first.
Runs = dict[str, np.ndarray]
# The same by row, task and test.
Scores = dict[tuple[str, str, str], np.ndarray]


class Estimate(NamedTuple):
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float


class Claim(NamedTuple):
    statement: str
    row: str
    control: str
    test: str
    sign: int  # of the row's lead; 0 claims that they are level
    papers: Mapping[str, str]  # for each task, the paper's difference


_UNTESTED = "Not tested"
_AHEAD = "Ahead"
CLAIMS = [
    Claim("PmBERT beats masked LM at 20% noise", "pmbert", "masked LM", "20%", 1, {"msra": "+20.3", "smp2017": "+7.7"}),
    Claim("The same at 50% noise", "pmbert", "masked LM", "50%", 1, {"msra": "+17.6", "smp2017": "+11.8"}),
    Claim("It is level on clean text", "pmbert", "masked LM", "Clean", 0, {"msra": "-0.2", "smp2017": "-0.6"}),
    Claim("It beats a confusion set at 20%", "pmbert", "confusion set", "20%", 1, {"msra": "+6.1", "smp2017": "+1.1"}),
    Claim("Tones make it worse at 20%", "pmbert with tones", "pmbert", "20%", -1, {"msra": "-4.2", "smp2017": "-1.8"}),
    Claim("MarkBERT beats whole-word masks", "markbert", "whole words", "Clean", 1, {"msra": _AHEAD, "tnews": _AHEAD}),
    Claim("It beats markers that come only in fine-tuning", "markbert", "whole words, then markers", "Clean", 1,
          {"msra": _UNTESTED, "tnews": _UNTESTED}),
    Claim("Detecting swapped words helps it", "markbert", "markbert without detection", "Clean", 1,
          {"msra": "No figure", "tnews": "No figure"}),
    Claim("Cantonese text beats more Mandarin", "cantonese", "more Mandarin", "Clean", 1,
          {"openrice": "+1.5", "lihkg": _UNTESTED}),
    Claim("Markers add to PmBERT on clean text", "markbert+pmbert", "pmbert", "Clean", 1,
          {"msra": _UNTESTED, "smp2017": _UNTESTED}),
    Claim("The same at 20% noise", "markbert+pmbert", "pmbert", "20%", 1, {"msra": _UNTESTED, "smp2017": _UNTESTED}),
    Claim("All three beat Cantonese alone at 20%", "all three", "cantonese", "20%", 1,
          {"openrice": _UNTESTED, "lihkg": _UNTESTED}),
]  # fmt: skip


def scores_path(out: Path, row: str, task: str, seed: int) -> Path:
    return out / "scores" / f"{task} {row} {seed}.json"


def read_runs(paths: Sequence[Path]) -> Runs:
    """Return the scores of a row from the file of each seed, or none while a seed is missing."""
    if not all(path.exists() for path in paths):
        return {}
    seeds = [json.loads(path.read_text(encoding="utf-8"))["tests"] for path in paths]
    return {test: np.array([seed[test] for seed in seeds]) for test in seeds[0]}


def read_scores(out: Path, rows: Mapping[str, Iterable[str]], seeds: Sequence[int]) -> Scores:
    """`rows` are those of each task. A row that lacks a seed is left out."""
    scores: Scores = {}
    for task, own_rows in rows.items():
        for row in own_rows:
            runs = read_runs([scores_path(out, row, task, seed) for seed in seeds])
            scores |= {(row, task, test): each for test, each in runs.items()}
    return scores


def lead(row: np.ndarray, control: np.ndarray) -> Estimate:
    """Return the difference of the means. For its interval, both the test's examples and the seeds are drawn anew."""
    random = np.random.default_rng(0)
    (ours,) = _bootstrapped([row], random)
    (theirs,) = _bootstrapped([control], random)
    return _estimate(ours - theirs)


def share_won_back(row: Runs, control: Runs, test: str) -> Estimate | None:
    """Return the share of the control's loss on a noisy test that the row wins back, or None if it may lose nothing."""
    random = np.random.default_rng(0)
    (ours,) = _bootstrapped([row[test]], random)
    clean, noisy = _bootstrapped([control["Clean"], control[test]], random)
    if (clean <= noisy).any():
        return None
    return _estimate((ours - noisy) / (clean - noisy))


def _bootstrapped(tests: Sequence[np.ndarray], random: np.random.Generator) -> list[np.ndarray]:
    """Return each test's mean over the seeds, and then its mean in each sample, for which the seeds are drawn anew."""
    seeds, columns = tests[0].shape
    samples = np.arange(1, columns)
    drawn = random.integers(seeds, size=(seeds, len(samples)))
    return [np.append(scores[:, 0].mean(), scores[drawn, samples].mean(axis=0)) for scores in tests]


def _estimate(bootstrapped: np.ndarray) -> Estimate:
    low, high = np.percentile(bootstrapped[1:], [2.5, 97.5])
    return Estimate(bootstrapped[0], low, high)


def verdict(sign: int, low: float, high: float) -> str:
    if sign == 0:
        if low > 0 or high < 0:
            return "No, it is ahead" if low > 0 else "No, it is behind"
        return "Yes" if max(-low, high) <= LEVEL_WITHIN else "Not shown"
    return "Yes" if min(sign * low, sign * high) > 0 else "No" if max(sign * low, sign * high) < 0 else "Not shown"


def print_claims(scores: Scores) -> None:
    print_header(["Claim", "Task", "The paper", "Here", "Holds"])
    for claim in CLAIMS:
        for place, (task, paper) in enumerate(claim.papers.items()):
            keys = [(row, task, claim.test) for row in (claim.row, claim.control)]
            cells = ["Not run", ""]
            if all(key in scores for key in keys):
                mean, low, high = lead(scores[keys[0]], scores[keys[1]])
                cells = [f"{mean:+.1f} ({low:+.1f} to {high:+.1f})", verdict(claim.sign, low, high)]
            print_row("" if place else claim.statement, TITLES[task], paper, *cells)


def print_scores(scores: Scores) -> None:
    for tasks in (("msra", "smp2017", "tnews"), ("openrice", "lihkg")):
        columns = list(dict.fromkeys((task, test) for _, task, test in scores if task in tasks))
        print()
        print_header(["Pretraining", *(TITLES[task] if test == "Clean" else test for task, test in columns)])
        for row in dict.fromkeys(row for row, task, _ in scores if task in tasks):
            print_row(row, *(scores[row, *at][:, 0].mean() if (row, *at) in scores else "" for at in columns))
