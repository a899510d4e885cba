"""SMP2017 with ten intents known and the others unseen: how many unseen requests are turned away, at 10% noise."""

from pathlib import Path
from random import Random

import numpy as np
from sklearn.metrics import roc_auc_score

import tongyin
from benchmarks.assistant.baselines import MODELS, Row, train_models, write_rows
from benchmarks.assistant.cais import UNSEEN_CONFUSIONS
from benchmarks.harness import parser, print_header, print_row
from tongyin.phonetics.confusions import read_confusions
from tongyin.phonetics.noise import Noise
from tongyin.tasks.datasets import read_dataset

KNOWN = 10
NOISE = 0.1
PASSED = 0.95


def read_rows(path: Path) -> list[Row]:
    return [{"text": example.text, "label": example.label} for example in read_dataset(path).examples]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seed", type=int, default=0, help="also draws the known intents")
    arguments.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    arguments.add_argument("--part", choices=("dev", "test"), default="test")
    options = arguments.parse_args()
    source = options.data / "noisy/smp2017"
    folder = options.out / f"scope-{options.seed}"
    folder.mkdir(parents=True, exist_ok=True)
    train, dev, asked = (read_rows(source / f"{part}.csv") for part in ("train", "dev", options.part))
    # Small talk is about anything, so with it known, little would be out of scope.
    known = Random(options.seed).sample(sorted({row["label"] for row in train} - {"chat"}), KNOWN)
    data, held_out = (
        write_rows(folder / f"{name}.jsonl", (row for row in rows if row["label"] in known))
        for name, rows in {"train": train, "dev": dev}.items()
    )
    models = train_models(folder, data, options.models, "--dev", held_out, "--seed", options.seed)
    noise = Noise(confusions=read_confusions(options.data / UNSEEN_CONFUSIONS))
    random = Random(0)
    texts = [noise.apply(row["text"], NOISE, random).text for row in asked]
    is_known = np.array([row["label"] in known for row in asked])
    print_header(
        ["Model", "Signal", "Turned away with 95% passed", "Area under ROC", "Passed at 0.5", "Turned away at 0.5"]
    )
    for name, path in models.items():
        results = list(tongyin.load(path).stream(texts))
        for signal in ("score", "in_scope"):
            values = np.array([getattr(result, signal) for result in results])
            inside = values[is_known]
            outside = values[~is_known]
            turned_away = (outside < np.quantile(inside, 1 - PASSED, method="lower")).mean()
            shares = turned_away, roc_auc_score(is_known, values), (inside >= 0.5).mean(), (outside < 0.5).mean()
            print_row(name, signal, *(100 * float(share) for share in shares))


if __name__ == "__main__":
    main()
