"""The corrector with no training, on real errors that it was not tuned on, with each sentence alone."""

from collections import defaultdict

import numpy as np
from rapidfuzz.distance import Levenshtein

import tongyin
from benchmarks.datasets import error_sets
from benchmarks.datasets.error_sets import SCORED_SETS
from benchmarks.harness import parser, print_header, print_row
from tongyin.inference.loading import open_corrector
from tongyin.tasks.correct import Correct, CorrectionTally
from tongyin.tasks.examples import Example

COLUMNS = {
    "sentence_f1": "Sentence F1", "sentence_precision": "Precision", "sentence_recall": "Recall",
    "character_f1": "Character F1", "lenient_sentence_f1": "Lenient F1",
    "right_sentences_changed": "Right sentences changed",
}  # fmt: skip
KINDS = MISSING, EXTRA, SWAPPED = "One missing, mended", "One extra, mended", "Swapped, mended"


def _kind(pair: Example) -> str:
    if pair.text != pair.label and sorted(pair.text) == sorted(pair.label):
        return SWAPPED
    if Levenshtein.distance(pair.text, pair.label) != 1:
        return ""
    return {1: MISSING, -1: EXTRA}.get(len(pair.label) - len(pair.text), "")


def print_titles() -> None:
    print_header(["Set", "Sentences", *COLUMNS.values(), "Wrong characters, before", "After", *KINDS])


def report(title: str, model: tongyin.Model, pairs: list[Example]) -> None:
    results = list(model.stream(pairs))
    form = error_sets.as_scored if model.language == "yue" else str
    scored = [Example(form(pair.text), label=form(pair.label)) for pair in pairs]
    answers = [Correct().gold(Example(form(result.text), label=form(result.corrected))) for result in results]
    tally = CorrectionTally.of(scored, answers)
    rates = (f"{tally.score(name):.2%}" for name in ("character_error_rate_before", "character_error_rate"))
    mended: dict[str, list[bool]] = defaultdict(list)
    for pair, result in zip(scored, results, strict=True):
        mended[_kind(pair)].append(form(result.corrected) == pair.label)
    shares = (f"{np.mean(mended[kind]):.1%} of {len(mended[kind])}" if mended[kind] else "" for kind in KINDS)
    print_row(title, len(pairs), *(100 * tally.score(name) for name in COLUMNS), *rates, *shares)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", choices=SCORED_SETS, default=list(SCORED_SETS))
    arguments.add_argument("--sentences", type=int, help="the most that are read from each set")
    arguments.add_argument("--threshold", type=float)
    options = arguments.parse_args()
    print_titles()
    for name in options.sets:
        read, source, language = SCORED_SETS[name]
        model = tongyin.Model(*open_corrector(source=source, language=language, threshold=options.threshold))
        report(name, model, error_sets.sample(read(options.data), options.sentences))


if __name__ == "__main__":
    main()
