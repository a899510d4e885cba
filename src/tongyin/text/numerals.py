"""Digits as Chinese numerals, and the numbers that a text states in either."""

import re
import unicodedata

from tongyin.text.script import simplified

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
