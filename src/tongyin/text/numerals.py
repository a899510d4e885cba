"""Digits as Chinese numerals."""

import re

DIGITS = "零一二三四五六七八九"
LONGEST_QUANTITY = 5  # digits; a longer number is a code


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
