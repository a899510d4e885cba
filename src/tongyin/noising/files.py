"""`noise`: a copy of a user's file with wrong characters in its text, and its labels still in place."""

import logging
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any

from tongyin.errors import TongyinError, require_seed
from tongyin.formats.conll import CONLL_SUFFIXES, Sentence, read_conll, write_conll
from tongyin.formats.files import StrPath, check_output_file, require_file, require_holdable, write_text
from tongyin.formats.tables.reading import read_table
from tongyin.formats.tables.table import TABLE_SUFFIXES, Table
from tongyin.formats.tables.writing import write_table
from tongyin.noising.confusions import read_confusions
from tongyin.noising.generation import Noise, NoisyText, check_rate
from tongyin.tasks.datasets import is_conll, is_table, read_inputs
from tongyin.tasks.ner import Ner
from tongyin.text.script import HAN_RUN
from tongyin.text.spans import Span

log = logging.getLogger(__name__)


class _Corrupter:
    """One stream of noise for a whole file, which counts what it changes."""

    def __init__(self, source: Noise, rate: float, seed: int) -> None:
        self._source, self._rate, self._random = source, rate, Random(seed)
        self.errors = self.characters = 0

    def __call__(self, text: str, spans: Sequence[Span] = ()) -> NoisyText:
        noisy = self._source.apply(text, self._rate, self._random, spans)
        self.errors += noisy.errors
        self.characters += sum(map(len, HAN_RUN.findall(text)))
        return noisy


def noise(
    file: StrPath,
    out: StrPath,
    *,
    rate: float = 0.2,
    errors: str | Sequence[str] = "homophone",
    confusions: StrPath | None = None,
    language: str = "cmn",
    seed: int = 0,
    encoding: str = "utf-8",
    columns: str | None = None,
) -> float:
    """Write a noisy copy of `file` to `out`, in UTF-8, and return the share of Chinese characters that changed."""
    check_rate(rate)
    require_seed(seed)
    path = require_file(file)
    require_holdable(path)
    target = check_output_file(out, file, confusions)
    listed = None if confusions is None else read_confusions(confusions, encoding)
    corrupt = _Corrupter(Noise(language, errors, listed), rate, seed)
    if is_conll(path, encoding, columns):
        _copy_conll(path, target, encoding, corrupt)
    elif is_table(path, columns):
        if target.suffix.lower() in CONLL_SUFFIXES:
            raise TongyinError(f"{file} is a table, so --out needs one of the endings {', '.join(TABLE_SUFFIXES)}.")
        table = read_table(path, encoding, columns)
        write_table(target, table.header, _noisy_rows(table, corrupt))
    else:
        lines = [corrupt(example.text).text for example in read_inputs(path, encoding)]
        if not any(map(str.strip, lines)):
            raise TongyinError(f"{file} is empty.")
        if is_table(target, None):
            write_table(target, ["text"], [{"text": line} for line in lines])
        else:
            write_text(target, "".join(line + "\n" for line in lines))
    log.info("Wrote %s, with %d errors in %d Chinese characters.", out, corrupt.errors, corrupt.characters)
    return corrupt.errors / max(corrupt.characters, 1)


def _copy_conll(path: Path, target: Path, encoding: str, corrupt: _Corrupter) -> None:
    sentences, scheme = read_conll(path, encoding)
    copies = [corrupt(text, spans) for _, text, spans in sentences]
    if is_table(target, None) and target.suffix.lower() != path.suffix.lower():
        write_table(target, ["text", "entities"], [{"text": c.text, "entities": _entities(c)} for c in copies])
    else:
        write_conll(target, (Sentence(0, copy.text, list(copy.spans)) for copy in copies), scheme)


def _noisy_rows(table: Table, corrupt: _Corrupter) -> list[dict[str, Any]]:
    table.require("text")
    roles, rows = table.roles, [dict(row.values) for row in table.rows]
    if "entities" in roles:
        for values, example in zip(rows, Ner().read(table), strict=True):
            copy = corrupt(example.text, example.spans)
            values |= {roles["text"]: copy.text, roles["entities"]: _entities(copy)}
    else:
        for values, row in zip(rows, table.rows, strict=True):
            values |= {
                roles[role]: corrupt(table.text(row, role)).text for role in ("text", "text_pair") if role in roles
            }
    return rows


def _entities(copy: NoisyText) -> list[dict[str, Any]]:
    return [span._asdict() for span in copy.spans]
