"""The restorer alone: wrong characters before and after it, and its speed."""

import time

from benchmarks.datasets import suites
from benchmarks.harness import parser, print_header, print_row
from tongyin.corpus.documents import read_documents
from tongyin.restorer.lexicon import NgramCounts
from tongyin.restorer.restorer import RestorerFitter
from tongyin.tasks.datasets import read_dataset
from tongyin.training.training_data import ngram_counts_of


def wrong(texts: list[str], clean: list[str]) -> str:
    errors = sum(sum(map(str.__ne__, text, right)) for text, right in zip(texts, clean, strict=True))
    return f"{errors / sum(map(len, clean)):.2%}"


def main() -> None:
    options = parser(__doc__).parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    corpus = NgramCounts.count(line for lines in read_documents([options.data / "mandarin-text"]) for line in lines)
    corpus.forget_rare()
    titles = ["Clean", "20%", "20% common", "50%"]
    print_header(["Wrong characters", *titles, "Characters a second"])
    for name, build in {"SMP2017": suites.smp2017, "MSRA": suites.msra_1500}.items():
        suite = build(options.data, options.out)
        tests = [[example.text for example in read_dataset(suite.tests[title]).examples] for title in titles]
        print_row(f"{name} as given", *(wrong(texts, tests[0]) for texts in tests), "")
        own = ngram_counts_of(read_dataset(suite.train).examples)
        for title, text in {"restored": None, "restored, with --text": corpus}.items():
            restorer = RestorerFitter("cmn", own, corpus=text).restorer()
            restorer.restore(tests[0][:1])  # builds the index
            started = time.monotonic()
            restored = [[each.text for each in restorer.restore(texts)] for texts in tests]
            speed = sum(len(text) for texts in tests for text in texts) / (time.monotonic() - started)
            print_row(f"{name} {title}", *(wrong(texts, tests[0]) for texts in restored), f"{speed:,.0f}")


if __name__ == "__main__":
    main()
