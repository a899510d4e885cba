"""Numerals, and undoing a recogniser's habits: added punctuation, spaces, the other script, and digits for numerals."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from tongyin.text.script import HAN, is_traditional, simplified, traditional

DIGITS = "零一二三四五六七八九"
LONGEST_QUANTITY = 5  # digits; a longer number is a code

_DIGIT_VALUES = {digit: value for value, digit in enumerate(DIGITS)} | {"〇": 0, "幺": 1, "两": 2}
_UNIT_VALUES = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8}
NUMERALS = "".join(_DIGIT_VALUES) + "".join(_UNIT_VALUES) + "兩萬億"

DIGIT = "[0-9０-９]"
_NO_MORE_DIGITS = f"(?![,:：]?{DIGIT})"
THOUSANDS = f"(?<![0-9０-９][,.])[1-9１-９]{DIGIT}{{0,2}}(?:,{DIGIT}{{3}}){{1,6}}{_NO_MORE_DIGITS}"
CLOCK = (
    f"(?<![0-9０-９][:：.])(?P<hour>[01０１]?{DIGIT}|[2２][0-4０-４])[:：](?P<minute>[0-5０-５]{DIGIT})"
    f"(?![:：.]?{DIGIT}|[%％])"
)

_HAN_NUMBER = f"[{NUMERALS}]+"
_WHOLE = f"(?:{THOUSANDS}|[0-9]+)[十百千万亿]*|{_HAN_NUMBER}"
_NUMBER = re.compile(
    f"{CLOCK}|(?P<whole>{_WHOLE})(?:(?:点|\\.(?=[0-9]))(?P<part>半|[一三]刻|[0-9]+|{_HAN_NUMBER}))?"
    "(?P<half>[个度岁年天米斤]半)?"
)
_MINUTES = {"半": "30", "一刻": "15", "三刻": "45"}


def digit_by_digit(digits: str) -> str:
    """301 is 三零一."""
    return "".join(DIGITS[int(digit)] for digit in digits)


def as_quantity(digits: str) -> str:
    """301 is 三百零一. A code, such as 007 or a telephone number, is read digit by digit."""
    if len(digits) > LONGEST_QUANTITY or not int(digits[0]):
        return digit_by_digit(digits)
    powers = ["万", "千", "百", "十", ""][-len(digits) :]
    said = "".join(DIGITS[int(d)] + power if int(d) else "零" for d, power in zip(digits, powers, strict=True))
    return re.sub("^一十", "十", re.sub("零+", "零", said).rstrip("零"))


def numbers_in(text: str) -> list[str]:
    """In one spelling, to compare: 301, 三零一 and 三百零一 are "301", and 4:30 and 四点半 are "4.30"."""
    numbers = []
    for found in _NUMBER.finditer(simplified(unicodedata.normalize("NFKC", text))):
        if found["hour"]:
            numbers.append(f"{int(found['hour'])}.{found['minute']}".removesuffix(".00"))
        elif found["whole"].strip("百千万亿"):  # 百度 and 万达 state no number
            part = found["part"] and (_MINUTES.get(found["part"]) or in_digits(found["part"]))
            numbers.append(in_digits(found["whole"]) + (f".{part}" if part else ".5" if found["half"] else ""))
    return numbers


def alters_number(heard: str, meant: str) -> bool:
    """Whether a respelling loses or changes a number that was heard."""
    return bool(numbers := numbers_in(heard)) and numbers != numbers_in(meant)


def in_digits(number: str) -> str:
    """三百零一 and 三零一 are 301."""
    number = number.replace(",", "")
    if not set(number) & set(_UNIT_VALUES):
        return "".join(str(_DIGIT_VALUES.get(digit, digit)) for digit in number)
    if len(number) > 20 or re.search("[一二两三四五六七八九]{2}", number):  # 二三十 is no one quantity
        return number
    total = section = digit = 0
    for piece in re.findall("[0-9]+|.", number):
        if (unit := _UNIT_VALUES.get(piece)) is None:
            digit = _DIGIT_VALUES[piece] if piece in _DIGIT_VALUES else int(piece)
        elif unit < 10**4:
            section, digit = section + (digit or 1) * unit, 0
        else:
            total = (total + section + digit) * unit if unit > total else total + (section + digit) * unit
            section = digit = 0
    if digit and number[-2] in _UNIT_VALUES:  # 一百二 is 120
        digit *= _UNIT_VALUES[number[-2]] // 10
    return str(total + section + digit)


_PUNCTUATION = "，。！？、；：,.!?;:…~～“”‘’\"'「」『』《》．｡"
_LATIN = rf"[^\W_{HAN}]"
_PIECE = re.compile(
    rf"{CLOCK}(?:\s?分(?![钟鐘]))?|(?P<number>(?:{THOUSANDS}|{DIGIT}+)(?:[.．]{DIGIT}+)?[%％]?)"
    rf"|(?P<gap>[\s{_PUNCTUATION}]+)|.",
    re.DOTALL,
)
_WEEKDAY = re.compile("(?:[周週]|星期|[礼禮]拜)[一二三四五六]$")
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
        if piece["hour"] or piece["number"]:
            if text[start - 1 : start] in ("%", "％"):
                yield ",", start, start + 1
            digits = unicodedata.normalize("NFKC", piece[0]).replace(",", "")
            before, after = text[max(start - 2, 0) : start], text[end : end + 2]
            said = _time(int(piece["hour"]), int(piece["minute"])) if piece["hour"] else _number(digits, before, after)
            is_one_each = piece["number"] and len(said) == end - start and not re.search("[十百千万]", said)
            yield from (
                (c, start + at, start + at + 1) if is_one_each else (c, start, end) for at, c in enumerate(said)
            )
        elif not piece["gap"]:
            yield piece[0], start, end
        elif separator := _separator_of_numbers(text[max(start - 3, 0) : start], piece[0], text[end : end + 1]):
            yield separator, start, end
        elif _parts_latin_words(text[start - 1 : start] + text[end : end + 1]):
            yield " ", start, end


def _separator_of_numbers(before: str, gap: str, after: str) -> str:
    """What must stay of a gap, so that 20，5 is not read as 25, nor .5 as 5."""
    mark, last = unicodedata.normalize("NFKC", gap).strip(), before[-1:]
    if gap[-1] in ".．" and after.isdigit() and (len(mark) == 1 or not last.isdigit()) and ".." not in mark:
        return "."
    is_parted = all(side.isdigit() or (mark and side and side in NUMERALS) for side in (last, after))
    if not is_parted or _WEEKDAY.search(before):
        return ""
    return mark if mark in (":", "~") else ","


def _time(hour: int, minute: int) -> str:
    minutes = f"{'零' * (minute < 10)}{as_quantity(str(minute))}分" if minute else ""
    return f"{'两' if hour == 2 else as_quantity(str(hour))}点{minutes}"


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
