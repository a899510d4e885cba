"""The public data sets, each as a training file, a dev file and test files. Their quirks stay here."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

import pycantonese

import tongyin
from tongyin.io.outputs import Output
from tongyin.text.script import HAN_RUN, simplified

# Neither list is used in training or tuning: they only make test noise.
PYCORRECTOR = "confusion-sets/pycorrector/same_pinyin.txt"
SIGHAN = "confusion-sets/sighan2013/Bakeoff2013_CharacterSet_SimilarPronunciation.txt"
COMMON_VOICE = "cantonese-sentences/canclid/zh-hk.txt"
THESAURUS = "cilin/cilin.txt"
THESAURUS_ENCODING = "gbk"
# The published file goes on with the test sentences.
MSRA_TRAINING_BYTES = 13_904_440
# Each file's name and rate, and whether its homophones are drawn by frequency.
NOISY_TESTS = {
    "20%": ("test-noise20", 0.2, False),
    "20% common": ("test-noise20-common", 0.2, True),
    "50%": ("test-noise50", 0.5, False),
}


@dataclass(frozen=True)
class Suite:
    train: Path
    dev: Path | None  # None where it is held out of train
    tests: dict[str, Path]  # the clean one first
    columns: str | None = None  # for files with no header
    language: str = "cmn"


Builder = Callable[[Path, Path], Suite]


def _fixed(folder: Path, suffix: str) -> Suite:
    names = {"Clean": "test"} | {title: name for title, (name, _, _) in NOISY_TESTS.items()}
    tests = {title: folder / f"{name}{suffix}" for title, name in names.items()}
    return Suite(folder / f"train{suffix}", folder / f"dev{suffix}", tests)


def homophone_list(path: Path, columns: int, scratch: Path) -> Path:
    """Each character and its homophones, from the first columns of a published list, in simplified script."""
    lines = path.read_text(encoding="utf-8-sig").splitlines()[1:]
    cells = ([simplified("".join(HAN_RUN.findall(cell))) for cell in line.split("\t")[:columns]] for line in lines)
    rows = [f"{right} {''.join(wrong)}" for right, *wrong in cells if len(right) == 1 and any(wrong)]
    listed = scratch / f"{path.stem}-{columns}.txt"
    Output(listed).write_text("\n".join(rows))
    return listed


def _with_listed_noise(clean: Path, listed: Path, rate: float, noisy: Path) -> Path:
    tongyin.noise(clean, noisy, rate=rate, confusions=listed)
    return noisy


def smp2017(data: Path, scratch: Path) -> Suite:
    suite = _fixed(data / "noisy/smp2017", ".csv")
    # Two columns of same sounds, then two of near sounds. The last is by shape.
    for title, columns in (("SIGHAN", 3), ("SIGHAN near", 5)):
        listed = homophone_list(data / SIGHAN, columns, scratch)
        for rate in (0.2, 0.5):
            noisy = scratch / f"sighan{columns}-{rate}.csv"
            suite.tests[f"{title} {rate:.0%}"] = _with_listed_noise(suite.tests["Clean"], listed, rate, noisy)
    return suite


def massive(data: Path, scratch: Path) -> Suite:
    """Its test file is not here, so the dev file is scored."""
    clean = data / "massive/dev.jsonl"
    listed = homophone_list(data / PYCORRECTOR, 3, scratch)
    noisy = {f"{rate:.0%}": _with_listed_noise(clean, listed, rate, scratch / f"{rate}.jsonl") for rate in (0.2, 0.5)}
    return Suite(data / "massive/train.jsonl", None, {"Clean": clean, **noisy})


def msra_1500(data: Path, scratch: Path) -> Suite:
    return _fixed(data / "noisy/msra-1500", ".conll")


def weibo(data: Path, scratch: Path) -> Suite:
    train, dev, test = (data / f"weibo-ner/weiboNER_2nd_conll.{split}" for split in ("train", "dev", "test"))
    noisy = _with_listed_noise(test, homophone_list(data / PYCORRECTOR, 3, scratch), 0.2, scratch / "weibo20.conll")
    return Suite(train, dev, {"Clean": test, "20%": noisy})


def msra(data: Path, scratch: Path) -> Suite:
    with ZipFile(data / "msra-ner/dh_msra.zip") as archive:
        Output(scratch / "msra.conll").write_text(archive.read("dh_msra.txt")[:MSRA_TRAINING_BYTES].decode())
    return Suite(scratch / "msra.conll", None, {"Clean": data / "msra-ner/msra_test_bio.txt"})


def jyutping_list(data: Path, scratch: Path) -> Path:
    """Homophones by pycantonese's dictionary among the characters of Common Voice. Training uses neither."""
    counts = Counter("".join(HAN_RUN.findall((data / COMMON_VOICE).read_text(encoding="utf-8"))))
    by_sound = defaultdict(list)
    for character in (character for character, count in counts.items() if count >= 3):
        reading = pycantonese.characters_to_jyutping(character)[0][1]
        if reading:
            by_sound[reading[:-1]].append(character)
    rows = (f"{right} {''.join(group)}" for group in by_sound.values() for right in group if len(group) > 1)
    listed = scratch / "jyutping.txt"
    Output(listed).write_text("\n".join(rows))
    return listed


def _cantonese(folder: str) -> Builder:
    """The published training files are not here, so the validation files are trained on."""

    def build(data: Path, scratch: Path) -> Suite:
        test = data / folder / "test.tsv"
        listed = jyutping_list(data, scratch)
        noisy = _with_listed_noise(test, listed, 0.2, scratch / "noisy.tsv")
        return Suite(data / folder / "valid.tsv", None, {"Clean": test, "20%": noisy}, language="yue")

    return build


def _files(folder: str, train: str, dev: str | None, test: str, columns: str | None = None) -> Builder:
    return lambda data, _: Suite(
        data / folder / train, data / folder / dev if dev else None, {"Clean": data / folder / test}, columns
    )


# CLUE does not publish its test labels, so its dev files are scored.
SUITES: dict[str, Builder] = {
    "smp2017": smp2017,
    "massive": massive,
    "msra-1500": msra_1500,
    "weibo": weibo,
    "msra": msra,
    "openrice": _cantonese("openrice-senti"),
    "lihkg": _cantonese("lihkg-cat"),
    "ontonotes": _files("ontonotes", "train.char.bmes", "dev.char.bmes", "test.char.bmes"),
    "tnews": _files("tnews", "train.tsv", None, "dev.tsv", "text,label"),
    "iflytek": _files("iflytek/fewclue", "train_few_all.json", "dev_few_all.json", "test_public.json"),
    "afqmc": _files("afqmc", "train.txt", None, "dev.txt", "text,text_pair,label"),
    "ocnli": _files("ocnli", "train.10k.json", None, "dev.json"),
    "wsc": _files("cluewsc", "train.json", None, "dev.json"),
    "csl": _files("csl/fewclue", "train_few_all.json", "dev_few_all.json", "test_public.json"),
}
