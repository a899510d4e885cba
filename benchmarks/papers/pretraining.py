"""Pretrain for some minutes on Mandarin text, then fine-tune the result on SMP2017 and score it."""

import json

import tongyin
from benchmarks.datasets import suites
from benchmarks.harness import parser, print_header, print_row, run_tongyin


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--recipe", default="pmbert")
    arguments.add_argument("--minutes", type=float, default=10)
    options = arguments.parse_args()
    base, tuned = (options.out / f"{options.recipe}-{name}" for name in ("base", "smp2017"))
    corpus = options.data / "mandarin-text"
    cost = run_tongyin("pretrain", corpus, "--recipe", options.recipe, "--minutes", options.minutes, "--out", base)
    record = json.loads((base / "tongyin.json").read_text(encoding="utf-8"))["training"]
    suite = suites.smp2017(options.data, options.out)
    # With --plain, so that any robustness is the pretraining's.
    run_tongyin("train", suite.train, "--dev", suite.dev, "--base", base, "--plain", "--out", tuned)
    model, titles = tongyin.load(tuned), ["Clean", "20%", "50%"]
    scores = [tongyin.evaluate(model, suite.tests[title], noise=0).scores[0].metrics["accuracy"] for title in titles]
    before, after = record["held_out_before"], record["held_out"]
    losses = ", ".join(f"{name} {before[name]:.3f} → {after[name]:.3f}" for name in after)
    print_header(["Recipe", "Steps", "Held-out loss", "GB", *titles])
    print_row(options.recipe, record["steps"], losses, cost.gigabytes, *(100 * score.value for score in scores))


if __name__ == "__main__":
    main()
