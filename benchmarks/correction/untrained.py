"""The corrector with no training, on real errors that it was not tuned on."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

import tongyin
from benchmarks.datasets import error_sets
from benchmarks.harness import parser, print_header, print_row
from tongyin.inference.loading import open_corrector
from tongyin.tasks.correct import Correct, CorrectionTally, with_changes
from tongyin.tasks.examples import Example
from tongyin.text.spans import Span

COLUMNS = {
    "sentence_f1": "Sentence F1", "sentence_precision": "Precision", "sentence_recall": "Recall",
    "character_f1": "Character F1", "lenient_sentence_f1": "Lenient F1",
    "right_sentences_changed": "Right sentences changed",
}  # fmt: skip
KINDS = MISSING, EXTRA, SWAPPED = "One missing, mended", "One extra, mended", "Swapped, mended"
SCORE_BANDS = (0, 0.6, 0.8, 0.95, 1.01)


def _cantonese(name: str) -> Callable[[Path], list[Example]]:
    return lambda data: error_sets.cantonese(data, name, tuning=False)


SETS: dict[str, tuple[str, str, Callable[[Path], list[Example]]]] = {
    "cscd-ns": ("typed", "cmn", lambda data: error_sets.cscd(data, tuning=False)),
    "midu2022": ("typed", "cmn", lambda data: error_sets.midu(data, tuning=False)),
    "cctc": ("typed", "cmn", lambda data: error_sets.cctc(data, tuning=False)),
    "law": ("typed", "cmn", lambda data: error_sets.ecspell(data, "law", tuning=False)),
    "medicine": ("typed", "cmn", lambda data: error_sets.ecspell(data, "med", tuning=False)),
    "sighan15": ("typed", "cmn", lambda data: error_sets.sighan(data, "test15")),
    "aishell": ("speech", "cmn", lambda data: error_sets.aishell(data, tuning=False)),
    "aidatatang": ("speech", "cmn", lambda data: error_sets.aidatatang(data, tuning=False)),
    "catslu": ("speech", "cmn", lambda data: error_sets.catslu(data, tuning=False)),
    **{name: ("speech", "yue", _cantonese(name)) for name in error_sets.CANTONESE_SETS},
}


def _kind(pair: Example) -> str:
    if pair.text != pair.label and sorted(pair.text) == sorted(pair.label):
        return SWAPPED
    if Levenshtein.distance(pair.text, pair.label) != 1:
        return ""
    return {1: MISSING, -1: EXTRA}.get(len(pair.label) - len(pair.text), "")


def print_titles() -> None:
    print_header(["Set", "Sentences", *COLUMNS.values(), "Wrong characters, before", "After", *KINDS])


def report(title: str, model: tongyin.Model, pairs: list[Example]) -> list[tuple[float, bool]]:
    """Prints a row, and returns each edit's score with whether the edit was right."""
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

    def helps(pair: Example, edit: tongyin.Edit) -> bool:
        edited = with_changes(pair.text, [Span(edit.start, edit.end, edit.replacement)])
        before, after = (Levenshtein.distance(form(text), form(pair.label)) for text in (pair.text, edited))
        return before - after == Levenshtein.distance(edit.original, edit.replacement)

    return [
        (edit.score, helps(pair, edit)) for pair, result in zip(pairs, results, strict=True) for edit in result.edits
    ]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    arguments.add_argument("--sentences", type=int, help="the most that are read from each set")
    arguments.add_argument("--threshold", type=float)
    options = arguments.parse_args()
    print_titles()
    edits = []
    for name in options.sets:
        source, language, read = SETS[name]
        model = tongyin.Model(*open_corrector(source=source, language=language, threshold=options.threshold))
        edits += report(name, model, error_sets.sample(read(options.data), options.sentences))
    scores, right = np.array(edits).reshape(-1, 2).T
    print_header(["Edits", "Mean score", "Right"])
    for band in np.unique(bands := np.digitize(scores, SCORE_BANDS)):
        print_row(
            int((bands == band).sum()), f"{scores[bands == band].mean():.2f}", f"{right[bands == band].mean():.0%}"
        )


if __name__ == "__main__":
    main()
