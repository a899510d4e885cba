"""Synonyms from a thesaurus or from word vectors. Only words of equal length count, so one can replace the other."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from pathlib import Path

import numpy as np

from tongyin.errors import TongyinError, error_at
from tongyin.io.files import StrPath, read_lines
from tongyin.text.script import is_han, simplified

# Takes and gives simplified script.
Synonyms = Callable[[str], Sequence[str]]
Rows = Iterable[tuple[int, list[str]]]

NEAREST = 3
# Vector files list common words first.
MOST_VECTORS = 100_000
# A line of Cilin starts with a code whose last sign says whether its words are synonyms (=) or only related.
_CILIN_CODE = re.compile(r"[A-Z][a-z]\d\d[A-Z]\d\d([=#@])", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?\d*\.?\d+([eE][-+]?\d+)?")


def read_synonyms(path: StrPath, encoding: str = "utf-8") -> Synonyms:
    """Read a thesaurus, with a group of words on each line, or word2vec's text format."""
    rows = _rows(Path(path), encoding)
    top = list(islice(rows, 10))
    are_vectors = any(len(cells) > 2 and all(map(_NUMBER.fullmatch, cells[1:])) for _, cells in top)
    return (_from_vectors if are_vectors else _from_thesaurus)(Path(path), chain(top, rows))


def _rows(path: Path, encoding: str) -> Iterator[tuple[int, list[str]]]:
    try:
        for number, line in enumerate(read_lines(path, encoding), 1):
            cells = re.findall(r'[^\s,;"，；、]+', line)
            if cells:
                yield number, cells
    except TongyinError as error:
        raise TongyinError(str(error).replace("--encoding", "--synonyms-encoding")) from None


def _from_thesaurus(path: Path, rows: Rows) -> Synonyms:
    synonyms: dict[str, list[str]] = defaultdict(list)
    for _, cells in rows:
        code = _CILIN_CODE.fullmatch(cells[0])
        if cells[0].startswith("#") or (code and code[1] != "="):
            continue
        words = list(dict.fromkeys(simplified(cell) for cell in cells if is_han(cell)))
        for word in words:
            as_long = (other for other in words if other != word and len(other) == len(word))
            synonyms[word] += [other for other in as_long if other not in synonyms[word]]
    if not any(synonyms.values()):
        raise TongyinError(f"{path} has no line with two Chinese words of the same length, so it gives no synonyms.")
    return lambda word: synonyms.get(word, ())


def _from_vectors(path: Path, rows: Rows) -> Synonyms:
    vectors: dict[str, np.ndarray] = {}
    chinese = ((number, cells) for number, cells in rows if is_han(cells[0]))
    for number, (word, *numbers) in islice(chinese, MOST_VECTORS):
        try:
            vector = np.array(numbers, dtype=np.float32)
        except ValueError:
            raise error_at(path, number, "expected a word and then only numbers.") from None
        width = len(next(iter(vectors.values()), vector))
        if len(vector) != width or not np.isfinite(vector).all():
            raise error_at(path, number, f"expected a word and {width} numbers.")
        vectors.setdefault(simplified(word), vector / max(np.linalg.norm(vector).item(), 1e-9))
    if len(vectors) < 2:
        raise TongyinError(f"{path} has no vectors of Chinese words.")
    by_length: dict[int, list[str]] = defaultdict(list)
    for word in vectors:
        by_length[len(word)].append(word)
    matrices = {length: np.stack([vectors[word] for word in words]) for length, words in by_length.items()}

    @cache
    def nearest(word: str) -> list[str]:
        words = by_length[len(word)]
        cosines = matrices[len(word)] @ vectors[word]
        best = np.argsort(-cosines)[: NEAREST + 1]
        return [words[index] for index in best if words[index] != word and cosines[index] > 0][:NEAREST]

    return lambda word: nearest(word) if word in vectors else ()
