"""Flip 5% of SMP2017's training labels, and see how many of the flips `audit` puts in its top tenth."""

from pathlib import Path
from random import Random

import tongyin
from benchmarks.harness import parser, print_header, print_row
from benchmarks.robustness.injected import trained
from tongyin.io.outputs import Output
from tongyin.io.tables.writing import write_table
from tongyin.tasks.datasets import read_dataset
from tongyin.training.auditing import Doubt

FLIPPED = 0.05
TOP = 0.1
PARTS = {"train": "That the model trained on", "test": "That it has not seen"}
# A second opinion should help most where a model has learnt its rows by heart.
MODELS = {"Frozen": [], "Two layers, fine-tuned for ten epochs": ["--plain", "--layers", "2", "--epochs", "10"]}


def write_flipped(source: Path, out: Path, random: Random) -> set[tuple[str, str]]:
    """Copy a table with some of its labels changed, and return those rows."""
    dataset = read_dataset(source)
    rows = [{"text": each.text, "label": each.label} for each in dataset.examples]
    chosen = random.sample(rows, round(FLIPPED * len(rows)))
    for row in chosen:
        row["label"] = random.choice([label for label in dataset.labels() if label != row["label"]])
    write_table(Output(out), ["text", "label"], rows)
    return {(row["text"], row["label"]) for row in chosen}


def share_found(ranked: list[Doubt], flips: set[tuple[str, str]]) -> str:
    top = {(each.text, each.label) for each in ranked[: round(TOP * len(ranked))]}
    return f"{len(top & flips) / len(flips):.1%}"


def main() -> None:
    options = parser(__doc__).parse_args()
    folder = options.out / "audit"
    folder.mkdir(parents=True, exist_ok=True)
    data = options.data / "noisy/smp2017"
    random = Random(0)
    flips = {part: write_flipped(data / f"{part}.csv", folder / f"{part}.csv", random) for part in PARTS}
    print_header(["Model", "Rows", "Flips", "In the top tenth", "By the model's own score alone"])
    for name, arguments in MODELS.items():
        trained(folder, name, folder / "train.csv", "--dev", data / "dev.csv", *arguments)
        model = tongyin.load(folder / name)
        for part, title in PARTS.items():
            doubts = tongyin.audit(model, folder / f"{part}.csv")
            results = model.stream([each.text for each in doubts])
            scores = {each: result.scores.get(each.label, 0) for each, result in zip(doubts, results, strict=True)}
            by_score = sorted(doubts, key=scores.__getitem__)
            print_row(name, title, len(flips[part]), *(share_found(each, flips[part]) for each in (doubts, by_score)))


if __name__ == "__main__":
    main()
