"""Look up each name as it was heard, beside exact pinyin match and pinyin edit distance, and plot the calibration.

Every name is looked up twice: in a list that has it, and in one that lacks it.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from pypinyin import lazy_pinyin
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

import tongyin
from benchmarks.harness import parser, print_header, print_row
from benchmarks.hotwords.data import Name, aishell, cantonese, catslu, padded, said_names, strangers
from tongyin.phonetics.languages import get_language, toneless

Guess = tuple[str, float]  # the best entry, and its score
Method = Callable[[list[str], str], Callable[[str], Guess]]  # from a list and a language to its lookup
NO_GUESS = ("", 0.0)
SCORE_BINS = (0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1.01)


class Outcome(NamedTuple):
    name: Name
    is_listed: bool
    entry: str
    score: float


def with_tongyin(names: list[str], language: str) -> Callable[[str], Guess]:
    hotwords = tongyin.Hotwords(names, language=language)
    return lambda heard: next(((best.name, best.score) for best in hotwords.lookup(heard).candidates), NO_GUESS)


@cache
def _sound(name: str, language: str) -> str:
    return " ".join(lazy_pinyin(name) if language == "cmn" else map(toneless, get_language(language).readings(name)))


def _nearest_spelling(heard: str, names: Sequence[str]) -> str:
    return min(names, key=lambda name: Levenshtein.distance(heard, name))


def with_same_sound(names: list[str], language: str) -> Callable[[str], Guess]:
    by_sound = defaultdict(list)
    for name in names:
        by_sound[_sound(name, language)].append(name)
    return lambda heard: (
        (_nearest_spelling(heard, same), 1) if (same := by_sound[_sound(heard, language)]) else NO_GUESS
    )


def with_edit_distance(names: list[str], language: str) -> Callable[[str], Guess]:
    sounds = [_sound(name, language) for name in names]

    def guess(heard: str) -> Guess:
        found = process.extract(
            _sound(heard, language), sounds, scorer=Levenshtein.normalized_similarity, limit=20, score_cutoff=0.75
        )
        best = [names[place] for _, score, place in found if score == found[0][1]]
        return (_nearest_spelling(heard, best), found[0][1]) if best else NO_GUESS

    return guess


METHODS: dict[str, tuple[Method, tuple[float, ...]]] = {
    "tongyin": (with_tongyin, (0.3, 0.4, 0.5, 0.8)),
    "Exact pinyin": (with_same_sound, (1,)),
    "RapidFuzz on pinyin": (with_edit_distance, (0.8, 0.9)),
}


def outcomes(method: Method, names: list[Name], others: list[str], size: int, language: str) -> list[Outcome]:
    answers = sorted({name.said for name in names})
    random.Random(0).shuffle(answers)
    found = []
    for half in (answers[::2], answers[1::2]):
        guess = cache(method(padded(half, others, size), language))
        listed = set(half)
        found += [Outcome(name, name.said in listed, *guess(name.heard)) for name in names]
    return found


def shares(found: list[Outcome], threshold: float) -> list[str]:
    """Misheard listed names mended, rightly heard unlisted ones rewritten, and misheard ones given a wrong entry."""
    misheard = [each for each in found if each.name.heard != each.name.said]
    unlisted = [each for each in found if each.name.heard == each.name.said and not each.is_listed]
    groups = (
        [each.score >= threshold and each.entry == each.name.said for each in misheard if each.is_listed],
        [each.score >= threshold and each.entry != each.name.said for each in unlisted],
        [each.score >= threshold and each.entry != each.name.said for each in misheard],
    )
    return [f"{np.mean(group):.1%}" for group in groups]


def calibration(found: list[Outcome]) -> list[tuple[float, float, int]]:
    """The mean score, the share that was right and the number, in each bin. Exact matches would flatter it."""
    scores, right = np.array([(e.score, e.entry == e.name.said) for e in found if e.entry != e.name.heard]).T
    bins = (np.digitize(scores, SCORE_BINS) == at for at in range(1, len(SCORE_BINS)))
    return [(scores[inside].mean(), right[inside].mean(), int(inside.sum())) for inside in bins if inside.any()]


def plot(curves: dict[int, list[tuple[float, float, int]]], path: Path) -> None:
    figure = Figure(figsize=(4.4, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], "--", color="#999999", label="Perfect calibration")
    for (size, curve), colour in zip(curves.items(), ("#d55e00", "#0072b2"), strict=False):
        scores, right, counts = np.array(curve).T
        error = np.sqrt(right * (1 - right) / counts)
        axes.errorbar(scores, right, error, fmt="o-", color=colour, label=f"{size:,} entries")
    axes.set(xlabel="Score of the best candidate", ylabel="Share that was right", xlim=(0, 1.02), ylim=(0, 1.02))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    with matplotlib.rc_context({"svg.hashsalt": "tongyin", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--set", choices=("aishell", "catslu", "cantonese"), default="aishell")
    arguments.add_argument("--part", default="score", help="tune or score; for CATSLU, train or development")
    arguments.add_argument("--sizes", type=int, nargs="+", default=[3000, 60_000])
    arguments.add_argument("--plot", type=Path, help="an SVG file for the calibration")
    args = arguments.parse_args()
    utterances = {"aishell": aishell, "catslu": catslu, "cantonese": cantonese}[args.set](args.data, args.part)
    names = [name for each in utterances for name in each.names()]
    others = strangers(args.data, said_names(utterances))
    print(f"{len(names):,} names, {sum(name.heard != name.said for name in names):,} misheard")
    print_header(["Entries", "Method", "Threshold", "Mended", "Rewritten", "Wrong entry"])
    curves = {}
    for size in args.sizes:
        for title, (method, thresholds) in METHODS.items():
            found = outcomes(method, names, others, size, "yue" if args.set == "cantonese" else "cmn")
            for threshold in thresholds:
                print_row(f"{size:,}", title, str(threshold), *shares(found, threshold))
            if method is with_tongyin:
                curves[size] = calibration(found)
    for size, curve in curves.items():
        print(
            f"{size:,} entries:", ", ".join(f"{score:.2f} is right in {right:.0%} of {n}" for score, right, n in curve)
        )
    if args.plot:
        plot(curves, args.plot)


if __name__ == "__main__":
    main()
