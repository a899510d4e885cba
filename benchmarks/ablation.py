"""What each part of the default contributes, from the two models that robustness.py trains."""

from dataclasses import replace

from harness import print_header, print_row, score
from robustness import trained_suite

import tongyin
from tongyin.tasks.datasets import read_dataset
from tongyin.tasks.examples import Example


def main() -> None:
    suite, trained = trained_suite(__doc__)
    (plain, _), (default, _) = trained.values()
    tests = {title: read_dataset(path).examples for title, path in suite.tests.items() if title in ("20%", "50%")}
    restored = {
        title: [replace(e, text=text) for e, text in zip(test, default.restore(e.text for e in test), strict=True)]
        for title, test in tests.items()
    }

    def report(name: str, model: tongyin.Model, texts: dict[str, list[Example]]) -> None:
        print_row(name, *(score(model, examples) for examples in texts.values()))

    print_header(["Parts", *tests])
    report("Plain", plain, tests)
    report("+ the restorer's likeliest spelling", plain, restored)
    report("+ training on noisy copies", tongyin.Model(default._manifest, plain._encoder, default._backend), restored)
    report("+ expected embeddings", tongyin.Model(default._manifest, default._encoder, default._backend), tests)
    if default._syllables:
        report("+ the syllable classifier", default, tests)


if __name__ == "__main__":
    main()
