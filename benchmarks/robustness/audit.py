"""Flip 5% of SMP2017's training labels, and see how many of the flips `audit` puts in its top tenth."""

from random import Random

import tongyin
from benchmarks.harness import parser, print_header, print_row
from benchmarks.robustness.injected import trained
from tongyin.io.outputs import Output
from tongyin.io.tables.writing import write_table
from tongyin.tasks.datasets import read_dataset

FLIPPED, TOP = 0.05, 0.1


def main() -> None:
    arguments = parser(__doc__)
    options, random = arguments.parse_args(), Random(0)
    (folder := options.out / "audit").mkdir(parents=True, exist_ok=True)
    flips = {}
    for name in ("train", "test"):
        dataset = read_dataset(options.data / f"noisy/smp2017/{name}.csv")
        rows = [{"text": each.text, "label": each.label} for each in dataset.examples]
        chosen = random.sample(rows, round(FLIPPED * len(rows)))
        for row in chosen:
            row["label"] = random.choice([label for label in dataset.labels() if label != row["label"]])
        write_table(Output(folder / f"{name}.csv"), ["text", "label"], rows)
        flips[name] = {(row["text"], row["label"]) for row in chosen}
    dev = options.data / "noisy/smp2017/dev.csv"
    trained(folder, "model", folder / "train.csv", "--dev", dev)
    print_header(["Rows", "Flips", "In the top tenth", "By the model's own score alone"])
    for name, title in (("train", "That the model trained on"), ("test", "That it has not seen")):
        doubts = tongyin.audit(model := tongyin.load(folder / "model"), folder / f"{name}.csv")
        results = zip(doubts, model.stream([each.text for each in doubts]), strict=True)
        by_score = [each for each, result in sorted(results, key=lambda pair: pair[1].scores.get(pair[0].label, 0))]
        tops = ({(each.text, each.label) for each in own[: round(TOP * len(own))]} for own in (doubts, by_score))
        print_row(title, len(flips[name]), *(f"{len(top & flips[name]) / len(flips[name]):.1%}" for top in tops))


if __name__ == "__main__":
    main()
