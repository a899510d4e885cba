"""`tongyin correct --input` on real errors, side by side with checkouts of other versions.

A version's answers are kept under --out, so a run that was stopped goes on. Delete them to measure again.
"""

import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

import tongyin
from benchmarks.datasets import error_sets
from benchmarks.datasets.error_sets import SCORED_SETS, ScoredSet
from benchmarks.harness import parser, print_header, print_row
from tongyin.tasks.correct import Correction, CorrectionTally, Edit, correction_of, differences
from tongyin.tasks.examples import Example

THIS_CHECKOUT = Path(tongyin.__file__).parents[2]
SCORE_BANDS = (0.7, 0.85, 0.95)


def corrected_by(checkout: Path, scored: ScoredSet, pairs: list[Example], answers: Path) -> list[Correction]:
    if not answers.exists():
        texts = answers.with_suffix(".txt")
        texts.write_text("".join(f"{pair.text}\n" for pair in pairs), encoding="utf-8")
        command = [sys.executable, "-m", "tongyin", "correct", "--input", str(texts), "--json"]
        command += ["--source", scored.source, "--language", scored.language]
        # Versions that share a cache would each build their tables anew.
        environment = {"PYTHONPATH": str(checkout / "src"), "HF_ASSETS_CACHE": str(answers.parent / "cache")}
        answers.write_bytes(subprocess.check_output(command, env=os.environ | environment))
    results = map(json.loads, answers.read_bytes().splitlines())
    return [correction_of(each["text"], [Edit(**edit) for edit in each["edits"]]) for each in results]


def tally_of(scored: ScoredSet, pairs: list[Example], results: list[Correction]) -> CorrectionTally:
    form = error_sets.as_scored if scored.language == "yue" else str
    examples = [Example(form(pair.text), label=form(pair.label)) for pair in pairs]
    answers = [differences(example.text, form(each.corrected)) for example, each in zip(examples, results, strict=True)]
    return CorrectionTally.of(examples, answers)


def is_right(edit: Edit, pair: Example) -> bool:
    """One error in place of another is wrong."""
    edited = correction_of(pair.text, [edit]).corrected
    gain = Levenshtein.distance(pair.text, pair.label) - Levenshtein.distance(edited, pair.label)
    return gain == Levenshtein.distance(edit.original, edit.replacement)


def print_calibration(judged: dict[str, list[tuple[float, bool]]]) -> None:
    print_header(["Version", "Edits", "Mean score", "Right"])
    for version, edits in judged.items():
        scores, right = np.array(edits).T
        bands = np.digitize(scores, SCORE_BANDS)
        for band in np.unique(bands):
            inside = bands == band
            print_row(version, int(inside.sum()), f"{scores[inside].mean():.2f}", f"{right[inside].mean():.0%}")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("checkouts", type=Path, nargs="*", default=[THIS_CHECKOUT])
    arguments.add_argument("--sets", nargs="+", choices=SCORED_SETS, default=["cscd-ns", "sighan15", "law"])
    arguments.add_argument("--sentences", type=int, default=1100, help="the most that are read from each set")
    options = arguments.parse_args()
    shares = ("sentence_f1", "sentence_precision", "sentence_recall", "lenient_sentence_f1", "right_sentences_changed")
    titles = ["F1", "Precision", "Recall", "Lenient F1", "Right sentences changed", "Wrong characters", "After"]
    print_header(["Set", "Sentences", "Version", *titles])
    judged: dict[str, list[tuple[float, bool]]] = defaultdict(list)
    for name in options.sets:
        scored = SCORED_SETS[name]
        pairs = [pair for pair in error_sets.sample(scored.read(options.data), options.sentences) if pair.text.strip()]
        for checkout in options.checkouts:
            folder = options.out / "releases" / checkout.name
            folder.mkdir(parents=True, exist_ok=True)
            results = corrected_by(checkout, scored, pairs, folder / f"{name}-{len(pairs)}.jsonl")
            tally = tally_of(scored, pairs, results)
            rates = [f"{tally.score(metric):.2%}" for metric in ("character_error_rate_before", "character_error_rate")]
            print_row(name, len(pairs), checkout.name, *(100 * tally.score(metric) for metric in shares), *rates)
            if scored.language == "cmn":  # the Cantonese references are in another script
                for pair, result in zip(pairs, results, strict=True):
                    judged[checkout.name] += [(edit.score, is_right(edit, pair)) for edit in result.edits]
    print_calibration(judged)


if __name__ == "__main__":
    main()
