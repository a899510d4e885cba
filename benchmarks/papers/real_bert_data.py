"""The corpora and tasks of the study on the real BERT, each written once into its folder."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random

from benchmarks.assistant.cais import read_requests
from benchmarks.datasets.suites import PYCORRECTOR, SUITES, Suite, homophone_list, jyutping_list
from benchmarks.papers.study_data import EVERYDAY_CANTONESE, NOISE, write_cantonese_corpora
from tongyin.corpus.documents import read_documents
from tongyin.io.outputs import Output
from tongyin.phonetics.confusions import read_confusions
from tongyin.phonetics.noise import Noise
from tongyin.tasks.datasets import read_dataset
from tongyin.tasks.examples import Example
from tongyin.text.spans import Span

MANDARIN = ("mandarin-text", "more-text/cmn")
MORE_CANTONESE = ("cantonese-wikipedia", "more-text/yue")
CANTONESE_TASKS = {"openrice": "openrice-senti", "lihkg": "lihkg-cat"}
SMP2017_DEV = "smp2017 dev"
# Halfway between drawing homophones evenly, as the tests do, and by their frequency, as people do.
DEV_SHARPNESS = 0.5


@dataclass(frozen=True)
class StudyData:
    data: Path
    out: Path
    rows: int | None  # the most that are taken of each file and each corpus

    def corpus(self, name: str) -> list[Path]:
        """Return the files of `mandarin`, of `cantonese`, or of its `control`, which is as much Mandarin."""
        sources = [self.data / folder for folder in MANDARIN]
        if name != "mandarin":
            cantonese = [*EVERYDAY_CANTONESE, *MORE_CANTONESE]
            sources = [write_cantonese_corpora(self.data, cantonese, sources, self.out)[name]]
        if self.rows is None:
            return sources
        opening = self.out / f"opening of {name}.txt"
        if not opening.exists():
            documents = islice(read_documents(sources), self.rows)
            Output(opening).write_text("\n\n".join("\n".join(lines) for lines in documents))
        return [opening]

    def suite(self, task: str) -> Suite:
        if task == SMP2017_DEV:  # the test's list of homophones plays no part in a choice of settings
            whole = self.suite("smp2017")
            assert whole.dev
            tests = self._noisy_tests(task, _read(whole.dev), Noise(sharpness=DEV_SHARPNESS))
            return Suite(whole.train, whole.dev, tests)
        if task in CANTONESE_TASKS:  # the published training files are not here
            folder = self.data / CANTONESE_TASKS[task]
            train = self._write(f"{task} train", lambda: _read(folder / "valid.tsv"))
            tests = self._noisy_tests(task, _read(folder / "test.tsv"), self._test_noise("yue"))
            return Suite(train, None, tests, language="yue")
        if task == "cais":
            published = Suite(
                self.data / "cais/train.txt", self.data / "cais/dev.txt", {"Clean": self.data / "cais/test.txt"}
            )
            return self._copied(task, published, _read_cais)
        return self._copied(task, SUITES[task](self.data, self.out), _read)

    def all_rows(self, task: str) -> dict[str, Path]:
        """Return every row of a Cantonese task for cross-validation, clean and at each rate of noise."""
        folder = self.data / CANTONESE_TASKS[task]
        examples = _read(folder / "valid.tsv") + _read(folder / "test.tsv")
        return self._noisy_tests(f"{task} whole", examples, self._test_noise("yue"))

    def _copied(self, task: str, suite: Suite, read: Callable[[Path], list[Example]]) -> Suite:
        """A suite's own noisy tests are kept if it has one for each rate, so that scores compare with other pages."""

        def copy(part: str, path: Path) -> Path:
            return self._write(f"{task} {part}", lambda: read(path))

        assert suite.dev
        if NOISE.keys() <= suite.tests.keys():
            tests = {title: copy(title, suite.tests[title]) for title in ("Clean", *NOISE)}
        else:
            tests = self._noisy_tests(task, read(suite.tests["Clean"]), self._test_noise("cmn"))
        return Suite(copy("train", suite.train), copy("dev", suite.dev), tests)

    def _test_noise(self, language: str) -> Noise:
        if language == "yue":
            listed = jyutping_list(self.data, self.out)
        else:
            listed = homophone_list(self.data / PYCORRECTOR, 3, self.out)
        return Noise(confusions=read_confusions(listed))

    def _noisy_tests(self, name: str, examples: Sequence[Example], noise: Noise) -> dict[str, Path]:
        def copy(title: str, rate: float) -> Path:
            random = Random(0)
            return self._write(
                f"{name} {title}", lambda: [each.with_noise(noise, rate, random)[0] for each in examples]
            )

        return {title: copy(title, rate) for title, rate in {"Clean": 0.0, **NOISE}.items()}

    def _write(self, name: str, read: Callable[[], list[Example]]) -> Path:
        path = self.out / f"{name}.jsonl"
        if path.exists():
            return path
        examples = read()
        if self.rows is not None and self.rows < len(examples):
            examples = Random(0).sample(examples, self.rows)
        rows = [
            {"text": each.text, "label": each.label} if each.label else {"text": each.text, "entities": each.spans}
            for each in examples
        ]
        Output(path).write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
        return path


def _read(path: Path) -> list[Example]:
    return list(read_dataset(path).examples)


def _read_cais(path: Path) -> list[Example]:
    """Only the slots are read, since markers are meant to help a tagger."""
    return [Example(row["text"], spans=tuple(Span(*span) for span in row["entities"])) for row in read_requests(path)]
