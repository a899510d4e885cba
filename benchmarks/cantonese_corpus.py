"""`corpus` on Cantonese Wikipedia and transcripts, and the unknown characters left on other text after `vocab`."""

from pathlib import Path

from harness import parser, print_header, print_row, run_tongyin

import tongyin
from tongyin.defaults import DEFAULT_BASE
from tongyin.inference.folders import find_model
from tongyin.tasks.datasets import read_dataset
from tongyin.text.script import HAN_RUN
from tongyin.text.tokens import Tokenizer


def unknown_share(model: Path, data: Path) -> str:
    tokenizer = Tokenizer.load(model)
    han = "".join(run for example in read_dataset(data).examples for run in HAN_RUN.findall(example.text))
    return f"{(tokenizer.tokenize(han).ids == tokenizer.unknown_id).mean():.3%}"


def main() -> None:
    options = parser(__doc__).parse_args()
    sources = [options.data / "cantonese-wikipedia", options.data / "cantonese-chat"]
    corpus, grown = options.out / "cantonese.txt", options.out / "cantonese-grown"
    cost = run_tongyin("corpus", *sources, "--out", corpus, "--language", "yue")
    print(f"corpus: {60 * cost.minutes:.0f} seconds, {cost.gigabytes:.2f} GB")
    tongyin.vocab(corpus, grown, language="yue")
    tests = {name: options.data / name / "test.tsv" for name in ("openrice-senti", "lihkg-cat")}
    print_header(["Unknown Han characters", *tests])
    for name, model in {"bert-base-chinese": find_model(DEFAULT_BASE), "grown": grown}.items():
        print_row(name, *(unknown_share(model, path) for path in tests.values()))


if __name__ == "__main__":
    main()
