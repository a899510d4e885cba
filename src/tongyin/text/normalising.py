"""Undo a recogniser's habits: added punctuation, spaces, the other script, and digits for numerals."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from tongyin.text.numerals import as_quantity, digit_by_digit
from tongyin.text.script import HAN, is_traditional, simplified, traditional

_PUNCTUATION = "，。！？、；：,.!?;:…~～“”‘’\"'「」『』《》．｡"
_LATIN = rf"[^\W_{HAN}]"
_DIGIT = "[0-9０-９]"
_PIECE = re.compile(rf"(?P<number>{_DIGIT}+(?:\.{_DIGIT}+)?[%％]?)|(?P<gap>[\s{_PUNCTUATION}]+)|.", re.DOTALL)
_INNER_PUNCTUATION = re.compile(rf"[{HAN}][{_PUNCTUATION}]+[{HAN}]")
_AFTER_ORDINAL = "号號月日楼樓层層路线線级級班期季集环環十"  # before these, 2 is read 二 and not 两


class Normalised(NamedTuple):
    """For each character of `text`, where it came from in the original."""

    text: str
    starts: np.ndarray
    ends: np.ndarray


@dataclass(frozen=True)
class Normaliser:
    """In `spoken` text, punctuation, spaces and digits are the recogniser's own choice, so they carry no meaning."""

    script: Literal["simplified", "traditional"]
    spoken: bool

    @classmethod
    def fit(cls, texts: Sequence[str], are_logs: bool) -> "Normaliser":
        """Text is taken for written if much of it has punctuation inside."""
        sample = texts[:: 1 + len(texts) // 2000]
        punctuated = sum(bool(_INNER_PUNCTUATION.search(text)) for text in sample) / len(sample)
        script: Literal["simplified", "traditional"] = (
            "traditional" if is_traditional("".join(sample)) else "simplified"
        )
        return cls(script, are_logs or punctuated < 0.3)

    def __call__(self, text: str) -> Normalised:
        pieces = list(_spoken(text)) if self.spoken else [(c, at, at + 1) for at, c in enumerate(text)]
        folded = simplified("".join(character for character, _, _ in pieces))
        if self.spoken:
            folded = re.sub("(?<![十第])二(?=[百千万])", "两", folded).replace("〇", "零")
        starts, ends = np.array([piece[1:] for piece in pieces], dtype=np.int64).reshape(-1, 2).T
        return Normalised(traditional(folded) if self.script == "traditional" else folded, starts, ends)


SPOKEN = Normaliser("simplified", spoken=True)


def comparable(text: str) -> str:
    """Equal for two spellings that differ only by a recogniser's habits, or in letter case."""
    return unicodedata.normalize("NFKC", SPOKEN(text).text).replace(" ", "").casefold() or text


def _spoken(text: str) -> Iterator[tuple[str, int, int]]:
    for piece in _PIECE.finditer(text):
        start, end = piece.span()
        if piece["number"]:
            said = _number(
                unicodedata.normalize("NFKC", piece[0]), text[max(start - 2, 0) : start], text[end : end + 2]
            )
            is_one_each = len(said) == end - start and not re.search("[十百千万]", said)
            yield from (
                (c, start + at, start + at + 1) if is_one_each else (c, start, end) for at, c in enumerate(said)
            )
        elif not piece["gap"]:
            yield piece[0], start, end
        elif _parts_latin_words(text[start - 1 : start] + text[end : end + 1]):
            yield " ", start, end


def _parts_latin_words(neighbours: str) -> bool:
    return bool(re.fullmatch(f"{_LATIN}{{2}}", neighbours)) and not any(map(str.isdigit, neighbours))


def _number(digits: str, before: str, after: str) -> str:
    """As it is said: 25 is 二十五, 2个 is 两个, and 2024年 is 二零二四年."""
    if digits.endswith("%"):
        return "百分之" + _number(digits[:-1], "第", "")
    whole, point, fraction = digits.partition(".")
    before, after = before.rstrip()[-1:], after.lstrip()[:1]
    if point:
        return f"{_number(whole, '第', '')}点{digit_by_digit(fraction)}"
    if (
        whole == "2"
        and re.match(f"[{HAN}]", after)
        and after not in _AFTER_ORDINAL
        and before not in ("第", "周", "期")
    ):
        return "两"
    is_year = len(whole) == 4 and after == "年"
    is_code = len(whole) > 2 and bool(re.match("[A-Za-z]", before))
    if is_year or is_code:
        return digit_by_digit(whole)
    return as_quantity(whole)
