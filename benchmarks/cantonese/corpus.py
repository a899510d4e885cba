"""`corpus` on Cantonese Wikipedia and transcripts, and the unknown characters left on other text after `vocab`."""

import json
from itertools import product
from pathlib import Path

import tongyin
from benchmarks.harness import parser, print_header, print_row, run_tongyin
from tongyin.defaults import DEFAULT_BASE
from tongyin.io.outputs import Output
from tongyin.nn.tokens import Tokenizer
from tongyin.storage.folders import find_model
from tongyin.tasks.datasets import read_dataset
from tongyin.text.script import HAN_RUN


def unknown_share(model: Path, data: Path) -> str:
    tokenizer = Tokenizer.load(model)
    han = "".join(run for example in read_dataset(data).examples for run in HAN_RUN.findall(example.text))
    return f"{(tokenizer.tokenize(han).ids == tokenizer.unknown_id).mean():.3%}"


def main() -> None:
    options = parser(__doc__).parse_args()
    sources = [options.data / "cantonese-wikipedia", options.data / "cantonese-chat"]
    corpus = options.out / "cantonese.txt"
    grown = options.out / "cantonese-grown"
    cost = run_tongyin("corpus", *sources, "--out", corpus, "--language", "yue")
    print(f"corpus: {60 * cost.minutes:.0f} seconds, {cost.gigabytes:.2f} GB")
    # Duplicates are dropped, so each copy has its characters shuffled in a way of its own.
    large = options.out / "cantonese-tenfold"
    common = "一二三四五六七八九十嘅係喺有個人年同大地"
    large.mkdir(exist_ok=True)
    for copy, path in product(range(10), sources[0].iterdir()):
        text = path.read_text(encoding="utf-8")
        swap = str.maketrans(common, common[copy:] + common[:copy])
        pages = (json.loads(line) for line in text.split("\n") if line)
        Output(large / f"{copy}-{path.name}").write_text(
            "".join(json.dumps(p | {"text": p["text"].translate(swap)}) + "\n" for p in pages),
        )
    cost = run_tongyin("corpus", large, "--out", options.out / "cantonese-tenfold.txt", "--language", "yue")
    print(f"corpus on ten times the Wikipedia part: {60 * cost.minutes:.0f} seconds, {cost.gigabytes:.2f} GB")
    tongyin.vocab(corpus, grown, language="yue")
    tests = {name: options.data / name / "test.tsv" for name in ("openrice-senti", "lihkg-cat")}
    print_header(["Unknown Han characters", *tests])
    for name, model in {"bert-base-chinese": find_model(DEFAULT_BASE), "grown": grown}.items():
        print_row(name, *(unknown_share(model, path) for path in tests.values()))


if __name__ == "__main__":
    main()
