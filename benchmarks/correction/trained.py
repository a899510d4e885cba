"""`train --task correct` on ECSpell law or SIGHAN15, against the same base with no training."""

from pathlib import Path

import tongyin
from benchmarks.correction.untrained import print_titles, report
from benchmarks.datasets import error_sets
from benchmarks.harness import parser
from benchmarks.robustness.injected import PAIR, trained
from tongyin.defaults import DEFAULT_BASE
from tongyin.inference.loading import open_corrector
from tongyin.io.outputs import Output
from tongyin.io.tables.writing import write_table


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("set", choices=("law", "sighan15"))
    arguments.add_argument("--base", default=DEFAULT_BASE, help="such as what `pretrain --recipe pmbert` wrote")
    arguments.add_argument("--models", nargs="+", default=["none", "default"], choices=["none", "clean-text", *PAIR])
    arguments.add_argument("--epochs", type=int, help="to fine-tune BERT, as the paper does")
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    data = options.data
    folder = options.out / f"correct-{options.set}-{Path(options.base).name}-{options.seed}"
    folder.mkdir(parents=True, exist_ok=True)
    pairs = error_sets.ecspell(data, "law", tuning=True) if options.set == "law" else error_sets.sighan(data, "train15")
    test = error_sets.SCORED_SETS[options.set].read(data)
    print_titles()
    for name in options.models:
        if name == "none":
            report("No training", tongyin.Model(*open_corrector(options.base)), test)
            continue
        rows = [{"text": p.label} if name == "clean-text" else {"source": p.text, "target": p.label} for p in pairs]
        table = folder / f"{name}.jsonl"
        write_table(Output(table), list(rows[0]), rows)
        flags = [*PAIR.get(name, []), "--task", "correct", "--base", options.base, "--seed", options.seed]
        cost = trained(folder, name, table, *flags, *(["--epochs", options.epochs] if options.epochs else []))
        title = f"{name}: {len(pairs)} rows, {cost.minutes:.1f} min, {cost.gigabytes:.1f} GB"
        report(title, tongyin.load(folder / name), test)


if __name__ == "__main__":
    main()
