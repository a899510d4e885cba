"""Fit the matcher's numbers on the tuning halves of AISHELL-NER and the Cantonese set, and on CATSLU's training set.

python -m benchmarks.hotwords.fit DATA      # rewrites the confusion matrix and the matcher's weights
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.hotwords.data import Utterance, aishell, cantonese, catslu, padding, said_names
from benchmarks.hotwords.trials import SHORT_LIST, Trial, trials
from tongyin.names.scoring import FITTED_FILE, UNLISTED_ODDS, evidence_of, relations
from tongyin.phonetics.characters import get_character_sounds
from tongyin.phonetics.confusion_matrix import MATRIX_FILE, part_confusions
from tongyin.phonetics.error_counts import ErrorCounts
from tongyin.text.script import code_points

HEADER = """\
# Written by benchmarks/hotwords/fit.py. Fitted on recogniser output for AISHELL-1 (Bu et al. 2017) with the labels of
# AISHELL-NER (Chen et al. 2022), on CATSLU (Zhu et al. 2019) and on Kevin Li's Cantonese recognition results, with
# THUOCL (Han et al. 2016) to pad the lists. Confusions count "said>heard"; the other tables weigh evidence in log odds.
"""
CONFUSIONS_KEPT = {"cmn": 70, "yue": 45}  # of initials, and of finals
TABLES = ("whole", "part", "text", "exact_part", "exact_text")
CATSLU_WEIGHT = 0.3  # its values often hold fillers and repeats, which no real list would
# A short list is made for its user, so scores assume that it has three in five of the names said. A long one has half.
LISTED_WEIGHT = 1.6
# The siblings in short lists are made up, so how natural an entry looks, and the list's size, would give them away.
NOT_FOR_SIBLINGS = "log_entries|meant_.*|word_gain|mends_word"
# Pulls each weight towards 0, each table's towards what the tables share, and a sibling's towards the other null's.
SHRINKAGE = 0.1
TABLE_SHRINKAGE = 2.0
SIBLING_SHRINKAGE = 1.0
# Only three sizes of list are fitted on, so the weight of the size is held near this one, or it may run away.
SIZE_WEIGHT = -0.7
SIZE_SHRINKAGE = 20.0


def fit_confusions(utterances: Sequence[Utterance], language: str) -> dict[str, dict[str, int]]:
    sounds = get_character_sounds(language)
    errors = ErrorCounts({(each.heard, each.said) for each in utterances})
    syllables: Counter[str] = Counter()
    for (right, wrong), count in errors.substitutions().items():
        points = code_points(right + wrong)
        sounds.learn(points)
        numbers = sounds.readings[points, 0]
        if len(right) == 1 and numbers.all():
            syllables[" ".join(sounds.syllables[number] for number in numbers)] += count
    parts = part_confusions(syllables, sounds)
    ranked = {part: sorted(counts.items(), key=lambda item: (-item[1], item[0])) for part, counts in parts.items()}
    return {part: dict(items[: CONFUSIONS_KEPT[language]]) for part, items in ranked.items()}


class Problem:
    """Every hypothesis of every trial, as tensors."""

    def __init__(self, all_trials: Iterable[tuple[Trial, float]]) -> None:
        """Each trial comes with the weight of its source."""
        rows: list[tuple[Any, ...]] = []
        allies = []
        rivals = []
        for trial, importance in all_trials:
            same, excluded = relations(trial.hypotheses, trial.expects_name)
            allies.append(np.argwhere(same) + len(rows))
            rivals.append(np.argwhere(same | excluded) + len(rows))
            is_known = trial.expects_name and any(each.is_exact and each.is_whole for each in trial.hypotheses)
            counts_more = trial.is_listed and trial.expects_name and trial.entries < SHORT_LIST
            weight = importance * trial.weight * (LISTED_WEIGHT if counts_more else 1)
            for hypothesis, right in zip(trial.hypotheses, trial.right, strict=True):
                table, evidence = evidence_of(hypothesis, trial.expects_name, trial.entries)
                rows.append((evidence, TABLES.index(table), right, weight, is_known))
        all_evidence, *columns = zip(*rows, strict=True)
        self.features = sorted({name for each in all_evidence for name in each})
        self.values = torch.tensor([[float(each.get(name, 0)) for name in self.features] for each in all_evidence])
        self.tables, self.right, self.weights, self.is_known = map(torch.tensor, columns)
        self.allies, self.rivals = (torch.from_numpy(np.concatenate(pairs)).T for pairs in (allies, rivals))

    def chances(self, weights: torch.Tensor) -> torch.Tensor:
        """`weights` is [2, tables, features]. This is `scoring.chances`, for all trials at once."""
        every = (self.values @ weights.flatten(0, 1).T).unflatten(1, (2, -1))
        over_any, over_sibling = every[torch.arange(len(every)), :, self.tables].T
        odds = torch.exp(-torch.logaddexp(-over_any, -over_sibling).clamp(-30, 30)).double()
        ours, all_odds = (
            torch.zeros_like(odds).index_add(0, at, odds[other]) for at, other in (self.allies, self.rivals)
        )
        return ours / (all_odds + torch.where(self.is_known, UNLISTED_ODDS * all_odds, 1))

    def loss(self, weights: torch.Tensor) -> torch.Tensor:
        chances = self.chances(weights).clamp(1e-9, 1 - 1e-9)
        return -(self.weights * torch.where(self.right, chances, 1 - chances).log()).sum()

    def solve(self) -> torch.Tensor:
        base = self._named("base")
        size = self._named("log_entries")
        shrunk = ~self._named("base|exact|log_entries")
        used = torch.stack([torch.ones_like(base), ~self._named(NOT_FOR_SIBLINGS)])[:, None]
        centres = torch.where(self._named("base|exact"), 0, self.values.mean(dim=0))
        centred = torch.zeros(2, len(TABLES), len(self.features))
        centred[0] += 2 * base + SIZE_WEIGHT * size

        def weights() -> torch.Tensor:
            return centred * used - base * (centred * used @ centres)[..., None]

        def objective() -> torch.Tensor:
            optimiser.zero_grad()
            slopes = centred * shrunk
            loss = self.loss(weights()) + SHRINKAGE * slopes.square().sum() + 0.003 * centred.square().sum()
            loss += TABLE_SHRINKAGE * (slopes - slopes.mean(dim=1, keepdim=True)).square().sum()
            loss += SIBLING_SHRINKAGE * ((slopes[0] - slopes[1]) * used[1]).square().sum()
            loss += SIZE_SHRINKAGE * (centred[0, :, size] - SIZE_WEIGHT).square().sum()
            loss.backward()
            return loss

        optimiser = torch.optim.LBFGS(
            [centred.requires_grad_()], max_iter=400, history_size=50, line_search_fn="strong_wolfe"
        )
        optimiser.step(objective)
        return weights().detach()

    def _named(self, pattern: str) -> torch.Tensor:
        return torch.tensor([bool(re.fullmatch(pattern, name)) for name in self.features])

    def tables_of(self, weights: torch.Tensor) -> dict[str, Any]:
        """Without the features that a table never meets."""
        met = [self.values[self.tables == at].abs().sum(dim=0) > 0 for at in range(len(TABLES))]
        return {
            null: {
                table: {
                    name: round(w, 2) for name, w, is_met in zip(self.features, row, used, strict=True) if is_met and w
                }
                for table, row, used in zip(TABLES, rows.tolist(), met, strict=True)
            }
            for null, rows in zip(("unlisted", "sibling"), weights, strict=True)
        }


def write(path: Path, tables: dict[str, dict[str, Any]]) -> None:
    lines = [HEADER]
    for table, values in tables.items():
        lines.append(f"[{table}]")
        for key, value in values.items():
            lines.append(f"{key} = {json.dumps(value, separators=(', ', ' = ')) if isinstance(value, dict) else value}")
        lines.append("")
    path.write_text("\n".join(lines), encoding="utf-8")


def main(data: Path) -> None:
    sources = [aishell(data, "tune"), catslu(data, "train")]
    mandarin = fit_confusions([each for source in sources for each in source], "cmn")
    write(MATRIX_FILE, {"cmn": mandarin, "yue": fit_confusions(cantonese(data, "tune"), "yue")})
    problem = Problem(
        (trial, weight)
        for each, weight in zip(sources, (1, CATSLU_WEIGHT), strict=True)
        for trial in trials(each, padding(data, without=said_names(each)))
    )
    groups = problem.tables_of(problem.solve())
    write(FITTED_FILE, {f"{group}.{name}": table for group, own in groups.items() for name, table in own.items()})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
