"""What each part of the default contributes, from the two models that injected.py trains."""

from dataclasses import replace
from typing import Any

import tongyin
from benchmarks.harness import print_header, print_row, score
from benchmarks.robustness.injected import trained_suite
from tongyin.inference.labeller import Labeller
from tongyin.inference.loading import load_parts
from tongyin.tasks.datasets import read_dataset
from tongyin.tasks.examples import Example


def main() -> None:
    suite, trained = trained_suite(__doc__)
    (plain_manifest, plain_labeller), (manifest, labeller) = map(load_parts, trained.values())
    assert isinstance(plain_labeller, Labeller) and isinstance(labeller, Labeller)
    plain = tongyin.Model(plain_manifest, plain_labeller)
    default = tongyin.Model(manifest, labeller)
    tests = {title: read_dataset(path).examples for title, path in suite.tests.items() if title in ("20%", "50%")}
    restored = {
        title: [replace(e, text=text) for e, text in zip(test, default.restore(e.text for e in test), strict=True)]
        for title, test in tests.items()
    }

    def report(name: str, model: tongyin.Model, texts: dict[str, list[Example]]) -> None:
        print_row(name, *(score(model, examples) for examples in texts.values()))

    def without_syllables(**parts: Any) -> tongyin.Model:
        return tongyin.Model(manifest, replace(labeller, syllables=None, **parts))

    print_header(["Parts", *tests])
    report("Plain", plain, tests)
    report("+ the restorer's likeliest spelling", plain, restored)
    report("The default's network, on that spelling", without_syllables(encoder=plain_labeller.encoder), restored)
    report("+ expected embeddings", without_syllables(), tests)
    if manifest.syllables:
        report("+ the syllable classifier", default, tests)


if __name__ == "__main__":
    main()
