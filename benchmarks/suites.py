"""The public data sets, each as a training file, a dev file and test files. Their quirks stay here."""

from dataclasses import dataclass
from pathlib import Path

import tongyin
from tongyin.text.script import HAN_RUN, simplified

# Neither list is used in training or tuning: they only make test noise.
PYCORRECTOR = "confusion-sets/pycorrector/same_pinyin.txt"
SIGHAN = "confusion-sets/sighan2013/Bakeoff2013_CharacterSet_SimilarPronunciation.txt"


@dataclass(frozen=True)
class Suite:
    train: Path
    dev: Path
    tests: dict[str, Path]  # the clean one first


def _fixed(folder: Path, suffix: str) -> Suite:
    names = {"Clean": "test", "20%": "test-noise20", "20% common": "test-noise20-common", "50%": "test-noise50"}
    tests = {title: folder / f"{name}{suffix}" for title, name in names.items()}
    return Suite(folder / f"train{suffix}", folder / f"dev{suffix}", tests)


def _with_listed_noise(clean: Path, rows: list[str], rate: float, noisy: Path) -> Path:
    listed = noisy.with_suffix(".list")
    listed.write_text("\n".join(rows), encoding="utf-8")
    tongyin.noise(clean, noisy, rate=rate, confusions=listed)
    return noisy


def _homophone_rows(path: Path, columns: int) -> list[str]:
    """A character and its homophones, from the first columns of a list, in simplified script."""
    lines = path.read_text(encoding="utf-8-sig").splitlines()[1:]
    cells = ([simplified("".join(HAN_RUN.findall(cell))) for cell in line.split("\t")[:columns]] for line in lines)
    return [f"{right} {''.join(wrong)}" for right, *wrong in cells if len(right) == 1 and any(wrong)]


def smp2017(data: Path, scratch: Path) -> Suite:
    suite = _fixed(data / "noisy/smp2017", ".csv")
    # Two columns of same sounds, then two of near sounds. The last is by shape.
    for title, columns in (("SIGHAN", 3), ("SIGHAN near", 5)):
        rows = _homophone_rows(data / SIGHAN, columns)
        for rate in (0.2, 0.5):
            noisy = scratch / f"sighan{columns}-{rate}.csv"
            suite.tests[f"{title} {rate:.0%}"] = _with_listed_noise(suite.tests["Clean"], rows, rate, noisy)
    return suite


def msra(data: Path, scratch: Path) -> Suite:
    return _fixed(data / "noisy/msra-1500", ".conll")


def weibo(data: Path, scratch: Path) -> Suite:
    train, dev, test = (data / f"weibo-ner/weiboNER_2nd_conll.{split}" for split in ("train", "dev", "test"))
    noisy = _with_listed_noise(test, _homophone_rows(data / PYCORRECTOR, 3), 0.2, scratch / "noise20.conll")
    return Suite(train, dev, {"Clean": test, "20%": noisy})
