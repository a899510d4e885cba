"""Read and write Chinese numerals, and undo what a recogniser adds to a text.

A recogniser chooses its own punctuation, spaces and script, and may write digits where numerals were spoken.
"""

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
    """Read a number one digit at a time, so that 301 becomes 三零一."""
    return "".join(DIGITS[int(digit)] for digit in digits)


def as_quantity(digits: str) -> str:
    """Read a number as a quantity, so that 301 becomes 三百零一.

    A code, such as 007 or a telephone number, is read digit by digit.
    """
    if len(digits) > LONGEST_QUANTITY or not int(digits[0]):
        return digit_by_digit(digits)
    powers = ["万", "千", "百", "十", ""][-len(digits) :]
    said = ""
    for digit, power in zip(map(int, digits), powers, strict=True):
        said += DIGITS[digit] + power if digit else "零"
    said = re.sub("零+", "零", said).rstrip("零")
    return re.sub("^一十", "十", said)


def numbers_in(text: str) -> list[str]:
    """Return the numbers in a text, in one spelling so that they can be compared.

    301, 三零一 and 三百零一 all give "301", and 4:30 and 四点半 both give "4.30".
    """
    numbers = []
    for found in _NUMBER.finditer(simplified(unicodedata.normalize("NFKC", text))):
        if found["hour"]:
            numbers.append(f"{int(found['hour'])}.{found['minute']}".removesuffix(".00"))
        elif found["whole"].strip("百千万亿"):  # 百度 and 万达 state no number
            numbers.append(in_digits(found["whole"]) + _fraction(found))
    return numbers


def _fraction(number: re.Match[str]) -> str:
    """Return the decimals or the minutes of a number with their point, or "" if it has none."""
    part = number["part"]
    if part:
        return "." + (_MINUTES.get(part) or in_digits(part))
    return ".5" if number["half"] else ""


def alters_number(heard: str, meant: str) -> bool:
    """Return whether respelling `heard` as `meant` loses or changes a number."""
    numbers = numbers_in(heard)
    return bool(numbers) and numbers != numbers_in(meant)


def in_digits(number: str) -> str:
    """Write a Chinese number in digits, so that 三百零一 and 三零一 both become 301."""
    number = number.replace(",", "")
    if not set(number) & set(_UNIT_VALUES):
        return "".join(str(_DIGIT_VALUES.get(digit, digit)) for digit in number)
    if len(number) > 20 or re.search("[一二两三四五六七八九]{2}", number):  # 二三十 is no one quantity
        return number
    total = 0
    section = 0  # what has been read since the last 万 or 亿
    digit = 0
    for piece in re.findall("[0-9]+|.", number):
        unit = _UNIT_VALUES.get(piece)
        if unit is None:
            digit = _DIGIT_VALUES[piece] if piece in _DIGIT_VALUES else int(piece)
        elif unit < 10**4:
            section += (digit or 1) * unit
            digit = 0
        else:
            section += digit
            total = (total + section) * unit if unit > total else total + section * unit
            section = 0
            digit = 0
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
    """A normalised text, with the offsets in the original text at which each of its characters starts and ends."""

    text: str
    starts: np.ndarray
    ends: np.ndarray


@dataclass(frozen=True)
class Normaliser:
    """Rewrites a text in one script and, if the text was `spoken`, as it was said.

    In spoken text, punctuation, spaces and digits are the recogniser's own choice, so they carry no meaning.
    """

    script: Literal["simplified", "traditional"]
    spoken: bool

    @classmethod
    def fit(cls, texts: Sequence[str], are_logs: bool) -> "Normaliser":
        """Choose the script that the texts are in, and take them for spoken unless many have punctuation inside."""
        sample = texts[:: 1 + len(texts) // 2000]
        punctuated = sum(bool(_INNER_PUNCTUATION.search(text)) for text in sample) / len(sample)
        is_spoken = are_logs or punctuated < 0.3
        return cls("traditional" if is_traditional("".join(sample)) else "simplified", is_spoken)

    def __call__(self, text: str) -> Normalised:
        pieces = list(_as_spoken(text) if self.spoken else _as_written(text))
        folded = simplified("".join(character for character, _, _ in pieces))
        if self.spoken:
            folded = re.sub("(?<![十第])二(?=[百千万])", "两", folded).replace("〇", "零")
        starts = np.array([start for _, start, _ in pieces], dtype=np.int64)
        ends = np.array([end for _, _, end in pieces], dtype=np.int64)
        return Normalised(traditional(folded) if self.script == "traditional" else folded, starts, ends)


SPOKEN = Normaliser("simplified", spoken=True)


def comparable(text: str) -> str:
    """Return a key that is equal for spellings that differ only in a recogniser's habits or in letter case."""
    return unicodedata.normalize("NFKC", SPOKEN(text).text).replace(" ", "").casefold() or text


def _as_written(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield each character with its own start and end."""
    for at, character in enumerate(text):
        yield character, at, at + 1


def _as_spoken(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield each character that was said, with the start and end of what stands for it in the text."""
    for piece in _PIECE.finditer(text):
        start, end = piece.span()
        if piece["hour"] or piece["number"]:
            yield from _spoken_number(text, piece)
        elif piece["gap"]:
            separator = _separator(text, start, end)
            if separator:
                yield separator, start, end
        else:
            yield piece[0], start, end


def _spoken_number(text: str, piece: re.Match[str]) -> Iterator[tuple[str, int, int]]:
    """Yield the numerals of a number or a time. They share its offsets, unless each stands for one digit."""
    start, end = piece.span()
    if text[start - 1 : start] in ("%", "％"):  # without its sign, a percentage would run into this number
        yield ",", start, start + 1
    if piece["hour"]:
        said = _time(int(piece["hour"]), int(piece["minute"]))
    else:
        digits = unicodedata.normalize("NFKC", piece[0]).replace(",", "")
        said = _number(digits, before=text[max(start - 2, 0) : start], after=text[end : end + 2])
    is_digit_by_digit = piece["number"] and len(said) == end - start and not re.search("[十百千万]", said)
    for at, numeral in enumerate(said, start):
        yield (numeral, at, at + 1) if is_digit_by_digit else (numeral, start, end)


def _separator(text: str, start: int, end: int) -> str:
    """Return what must stay of a run of spaces and punctuation, which is usually nothing."""
    after = text[end : end + 1]
    between_numbers = _separator_of_numbers(text[max(start - 3, 0) : start], text[start:end], after)
    if between_numbers:
        return between_numbers
    return " " if _parts_latin_words(text[start - 1 : start] + after) else ""


def _separator_of_numbers(before: str, gap: str, after: str) -> str:
    """Return what must stay of a gap so that 20，5 is not read as 25, nor .5 as 5."""
    mark = unicodedata.normalize("NFKC", gap).strip()
    last = before[-1:]
    if gap[-1] in ".．" and after.isdigit() and (len(mark) == 1 or not last.isdigit()) and ".." not in mark:
        return "."
    is_parted = all(side.isdigit() or (mark and side and side in NUMERALS) for side in (last, after))
    if not is_parted or _WEEKDAY.search(before):
        return ""
    return mark if mark in (":", "~") else ","


def _time(hour: int, minute: int) -> str:
    """Read a time of day aloud, so that 2:05 becomes 两点零五分."""
    hours = "两" if hour == 2 else as_quantity(str(hour))
    if not minute:
        return f"{hours}点"
    zero = "零" if minute < 10 else ""
    return f"{hours}点{zero}{as_quantity(str(minute))}分"


def _parts_latin_words(neighbours: str) -> bool:
    return bool(re.fullmatch(f"{_LATIN}{{2}}", neighbours)) and not any(map(str.isdigit, neighbours))


def _number(digits: str, before: str, after: str) -> str:
    """Read a number as it is said between its neighbours: 25 is 二十五, 2个 is 两个, and 2024年 is 二零二四年."""
    if digits.endswith("%"):
        return "百分之" + _number(digits[:-1], "第", "")
    whole, point, fraction = digits.partition(".")
    before = before.rstrip()[-1:]
    after = after.lstrip()[:1]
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
