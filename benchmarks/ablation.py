"""What each part of the default contributes, from the two models that robustness.py trains."""

from dataclasses import replace

from harness import print_header, print_row, score
from robustness import trained_suite

import tongyin
from tongyin.inference.predictor import engine_of, manifest_of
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

    def without_syllables(**parts: object) -> tongyin.Model:
        return tongyin.Model(manifest_of(default), replace(engine_of(default), syllables=None, **parts))

    print_header(["Parts", *tests])
    report("Plain", plain, tests)
    report("+ the restorer's likeliest spelling", plain, restored)
    report("+ training on noisy copies", without_syllables(encoder=engine_of(plain).encoder), restored)
    report("+ expected embeddings", without_syllables(), tests)
    if manifest_of(default).syllables:
        report("+ the syllable classifier", default, tests)


if __name__ == "__main__":
    main()
