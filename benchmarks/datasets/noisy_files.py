"""Make the folder `noisy` from the published SMP2017 and MSRA. The benchmarks read it from the data folder."""

from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import tongyin
from benchmarks.datasets.suites import NOISY_TESTS, PYCORRECTOR, homophone_list, msra
from benchmarks.harness import parser, print_header, print_row
from tongyin.io.conll import Sentence, write_conll
from tongyin.io.outputs import Output
from tongyin.io.tables.writing import write_table
from tongyin.phonetics.confusions import Confusions, read_confusions
from tongyin.phonetics.words import character_counts
from tongyin.tasks.datasets import read_dataset

MSRA_TRAIN = 1500
MSRA_DEV = 300
MSRA_TEST = 600
LONGEST_SENTENCE = 100


def write_smp2017(data: Path, folder: Path) -> Path:
    """Returns the test file, as `write_msra` does."""
    for split, name in (("train", "train"), ("develop", "dev"), ("test", "test")):
        rows = [
            {"text": line.strip(), "label": path.stem.removeprefix(f"{split}_")}
            for path in sorted((data / "smp2017" / split).glob("*.txt"))
            for line in filter(str.strip, path.read_text(encoding="utf-8-sig").splitlines())
        ]
        write_table(Output(folder / f"{name}.csv"), ["text", "label"], rows)
    return folder / "test.csv"


def write_msra(data: Path, folder: Path, scratch: Path) -> Path:
    def sample(path: Path, size: int) -> list[Sentence]:
        short = [e for e in read_dataset(path).examples if len(e.text) <= LONGEST_SENTENCE]
        return [Sentence(0, e.text, list(e.spans)) for e in Random(0).sample(short, size)]

    suite = msra(data, scratch)
    seen = sample(suite.train, MSRA_TRAIN + MSRA_DEV)
    test = sample(suite.tests["Clean"], MSRA_TEST)
    for name, sentences in (("train", seen[:MSRA_TRAIN]), ("dev", seen[MSRA_TRAIN:]), ("test", test)):
        write_conll(Output(folder / f"{name}.conll"), sentences, "BIO")
    return folder / "test.conll"


def by_frequency(listed: Path, path: Path) -> Path:
    counts = character_counts("cmn")
    evenly = read_confusions(listed).weights
    Confusions({right: {wrong: counts[wrong] + 1 for wrong in evenly[right]} for right in evenly}).save(Output(path))
    return path


def main() -> None:
    options = parser(__doc__).parse_args()
    smp2017, msra_1500 = folders = [options.out / "noisy" / name for name in ("smp2017", "msra-1500")]
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    print_header(["File", "Chinese characters changed"])
    with TemporaryDirectory() as name:
        scratch = Path(name)
        evenly = homophone_list(options.data / PYCORRECTOR, 3, scratch)
        common = by_frequency(evenly, scratch / "common.tsv")
        for test in (write_smp2017(options.data, smp2017), write_msra(options.data, msra_1500, scratch)):
            for stem, rate, is_common in NOISY_TESTS.values():
                noisy = test.with_stem(stem)
                changed = tongyin.noise(test, noisy, rate=rate, confusions=common if is_common else evenly)
                print_row(noisy, f"{changed:.1%}")


if __name__ == "__main__":
    main()
