"""The corpora and tasks of the study from scratch, written once into its folder."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, takewhile
from pathlib import Path
from random import Random

import tongyin
from benchmarks.datasets.suites import PYCORRECTOR, SUITES, Suite, homophone_list
from tongyin.corpus.building import PACKAGED
from tongyin.corpus.documents import read_documents
from tongyin.io.conll import Sentence, write_conll
from tongyin.io.outputs import Output
from tongyin.io.tables.writing import write_table
from tongyin.nn.tokens import WORD_LIST, Tokenizer
from tongyin.storage.folders import find_model
from tongyin.tasks.datasets import read_dataset
from tongyin.tasks.examples import Example
from tongyin.text.script import traditional

EVERYDAY_CANTONESE = ("cantonese-sentences", "ctcpc", "hkcancor", "cantomap")
TRAIN_EXAMPLES = 10_000
DEV_EXAMPLES = 1000
NOISE = {"20%": 0.2, "50%": 0.5}
LINES_IN_A_DOCUMENT = 50
OPENING_CHARACTERS = 126
LEAST_USES_OF_A_PIECE = 50


def write_cantonese_corpora(data: Path, sources: Sequence[str], mandarin: Sequence[Path], out: Path) -> dict[str, Path]:
    """Write Cantonese, and as much Mandarin. Both are traditional, so that neither gains by its script alone.

    A source is one of pycantonese's corpora, or a folder within `data`.
    """
    paths = {name: out / f"{name}.txt" for name in ("cantonese", "control")}
    if all(path.exists() for path in paths.values()):
        return paths
    cleaned = out / "cleaned.txt"
    found = [source if source in PACKAGED else data / source for source in sources]
    tongyin.build_corpus(found, cleaned, language="yue", script="traditional")
    cantonese = list(_lines(cleaned))
    others = [line for corpus in mandarin for line in _lines(corpus)]
    Random(0).shuffle(others)
    size = sum(map(len, cantonese))
    enough = sum(1 for _ in takewhile(lambda total: total <= size, accumulate(map(len, others))))
    for path, lines in zip(paths.values(), (cantonese, list(map(traditional, others[:enough]))), strict=True):
        # In blocks, so that both are cut into sequences of about one length.
        starts = range(0, len(lines), LINES_IN_A_DOCUMENT)
        Output(path).write_text("\n\n".join("\n".join(lines[at : at + LINES_IN_A_DOCUMENT]) for at in starts))
    return paths


def write_vocabulary(base: str, corpora: Iterable[Path], folder: Path) -> None:
    """The base's tokens, less the rare pieces of Latin words and those that no text here has.

    That leaves two fifths. A tiny model would otherwise spend most of its time on ruling the others out.
    """
    tokenizer = Tokenizer.load(find_model(base))
    ids = Counter(int(each) for corpus in corpora for line in _lines(corpus) for each in tokenizer.tokenize(line).ids)
    kept = [
        token
        for at, token in enumerate(tokenizer.vocabulary)
        if token.startswith("[") or ids[at] >= (1 if len(token.removeprefix("##")) == 1 else LEAST_USES_OF_A_PIECE)
    ]
    folder.mkdir(exist_ok=True)
    Output(folder / WORD_LIST).write_text("\n".join(kept) + "\n")


def _lines(corpus: Path) -> Iterator[str]:
    return (line for document in read_documents([corpus]) for line in document)


def write_task(name: str, data: Path, out: Path) -> Suite:
    """MSRA and TNEWS are cut down to 10,000 examples, with dev data from the rest."""
    folder = out / name
    folder.mkdir(parents=True, exist_ok=True)
    suite = SUITES[name](data, folder)
    if name == "smp2017":
        return replace(suite, tests={title: suite.tests[title] for title in ("Clean", *NOISE)})
    if suite.language == "yue":
        tests = {title: _openings(test, folder) for title, test in suite.tests.items()}
        return replace(suite, train=_openings(suite.train, folder), tests=tests)
    suffix = ".conll" if name == "msra" else ".csv"
    train, dev, test = (folder / f"{split}{suffix}" for split in ("train", "dev", "test"))
    noisy = {title: folder / f"test-{rate}{suffix}" for title, rate in NOISE.items() if name == "msra"}
    if not all(path.exists() for path in (train, dev, test, *noisy.values())):
        tested, seen = (
            read_dataset(path, columns=suite.columns).examples for path in (suite.tests["Clean"], suite.train)
        )
        test_texts = {example.text for example in tested}
        distinct = list({example.text: example for example in seen if example.text not in test_texts}.values())
        drawn = Random(0).sample(distinct, TRAIN_EXAMPLES + DEV_EXAMPLES)
        for path, examples in ((train, drawn[:TRAIN_EXAMPLES]), (dev, drawn[TRAIN_EXAMPLES:]), (test, tested)):
            _write(path, examples)
        for title, path in noisy.items():
            tongyin.noise(test, path, rate=NOISE[title], confusions=homophone_list(data / PYCORRECTOR, 3, folder))
    return Suite(train, dev, {"Clean": test, **noisy})


def _openings(table: Path, folder: Path) -> Path:
    """Reviews and threads are longer than any sequence that the bases were pretrained on."""
    path = folder / f"openings-{table.stem}.csv"
    if not path.exists():
        _write(path, (replace(each, text=each.text[:OPENING_CHARACTERS]) for each in read_dataset(table).examples))
    return path


def _write(path: Path, examples: Iterable[Example]) -> None:
    if path.suffix == ".conll":
        write_conll(Output(path), [Sentence(0, each.text, list(each.spans)) for each in examples], "BIO")
    else:
        write_table(Output(path), ["text", "label"], [{"text": each.text, "label": each.label} for each in examples])
