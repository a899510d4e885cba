"""The `noise` command writes a copy of a user's data with wrong characters in its text and its labels in place."""

import logging
from collections.abc import Sequence
from random import Random

from tongyin.errors import require_seed
from tongyin.io.copies import write_copy
from tongyin.io.files import Data, StrPath
from tongyin.io.outputs import DATA, Original, Output
from tongyin.phonetics.confusions import read_confusions
from tongyin.phonetics.noise import Noise, check_rate
from tongyin.text.script import HAN_RUN
from tongyin.text.spans import Span

log = logging.getLogger(__name__)


class _Corrupter:
    """Puts errors into all the texts of a file from one random stream, and counts what it changes."""

    def __init__(self, source: Noise, rate: float, seed: int) -> None:
        self._source = source
        self._rate = rate
        self._random = Random(seed)
        self.errors = 0
        self.characters = 0

    def __call__(self, text: str, spans: Sequence[Span]) -> tuple[str, Sequence[Span]]:
        noisy = self._source.apply(text, self._rate, self._random, spans)
        self.errors += noisy.errors
        self.characters += sum(map(len, HAN_RUN.findall(text)))
        return noisy.text, noisy.spans


def noise(
    file: Data,
    out: StrPath,
    *,
    rate: float = 0.2,
    errors: str | Sequence[str] = "homophone",
    confusions: Data | None = None,
    language: str = "cmn",
    seed: int = 0,
    encoding: str = "utf-8",
    columns: str | None = None,
) -> float:
    """Write a noisy copy of a file or of data in memory to `out`, and return the share of Chinese characters changed.

    The arguments are those of `tongyin noise`.
    """
    check_rate(rate)
    require_seed(seed)
    target = Output.checked(out, DATA, file, confusions, original=Original(file))
    listed = None if confusions is None else read_confusions(confusions, encoding)
    corrupt = _Corrupter(Noise(language, errors, listed), rate, seed)
    write_copy(file, target, corrupt, encoding, columns)
    log.info("Wrote %s, with %d errors in %d Chinese characters.", out, corrupt.errors, corrupt.characters)
    return corrupt.errors / max(corrupt.characters, 1)
