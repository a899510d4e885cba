"""The numbers, dates and times in a request. Each is read whole or not at all, and may be misheard."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

from tongyin.assistant.hearing import HOMOPHONE, Ear, Slip
from tongyin.assistant.utterance import Utterance, said_form
from tongyin.assistant.values import VALUE_CHARACTERS, parse_value, readings_of
from tongyin.text.normalising import NUMERALS, digit_by_digit

LONGEST_NUMBER = 14  # units
LONGEST_VALUE = 24
MOST_MISHEARD = 2  # units of a date or a time
PERCENT = "百分之"

_MISHEARD_AS = "零一二两三四五六七八九十百千万点"
_OF_NUMBERS = frozenset(NUMERALS + "点负下廿卅")
_N = f"[{NUMERALS}廿卅]+(?:点[{NUMERALS}]+)?"
_SHARE = re.compile(f"{PERCENT}{_N}|百分百|{_N}成(?:半|{_N})?|一半|{_N}分之{_N}|{_N}个?(?:百分点|巴仙)")
_HALF_AFTER_UNIT = re.compile(f"(?P<number>{_N})(?P<unit>[度块米岁斤])(?:半|[一二两三四五六七八九](?![{NUMERALS}]))")
_DURATION = re.compile(f"(?:(?:{_N})?个?半?个?(?:小时|钟头|分钟|刻钟|秒钟|[钟分刻秒字])半?钟?)+")
_DIGITS = re.compile(r"(?<![\d.])\d{2,}(?![\d.%])")
_ANY_AMOUNT = re.compile(f"(?:负|零下)?(?:{PERCENT})?[{NUMERALS}几]+(?:[点半几多来余成{NUMERALS}])*")


class Amount(NamedTuple):
    """A value at the units from `first` to `last`. There are several `readings` if the words leave it open."""

    first: int
    last: int
    meant: str
    readings: tuple[Any, ...]
    slips: tuple[Slip, ...] = ()
    is_percent: bool = False


class Equivalent(NamedTuple):
    first: int
    last: int
    said: str


def numbers_at(heard: Utterance, first: int, ear: Ear) -> Iterator[Amount]:
    """Yield the numbers that start at a position. A numeral that was heard is never changed."""
    if heard.parts_numerals(first):
        return
    start = first + len(PERCENT) if heard.said.startswith(PERCENT, first) else first
    meant = ""
    slips: tuple[Slip, ...] = ()
    for position in range(start, min(start + LONGEST_NUMBER, len(heard))):
        numeral = heard.said[position]
        if numeral not in _OF_NUMBERS:
            numeral = _homophones(ear, numeral, _MISHEARD_AS)[:1]
            slips += (Slip(position, numeral, HOMOPHONE),)
        if not numeral or not heard.is_unbroken(first, position + 1):
            return
        meant += numeral
        last = position + 1
        if heard.parts_numerals(last) or _is_invented(heard, start, last, slips):
            continue
        number = _number_of(meant)
        if number is not None:
            yield Amount(first, last, f"{number:g}", (number,), slips, is_percent=start > first)


def values_at(heard: Utterance, first: int, kind: str, now: datetime, ear: Ear) -> Iterator[Amount]:
    """Yield the values of a kind that start at a position, each in the spelling that takes the fewest slips."""
    options: list[str] = []
    for last in range(first + 1, min(first + LONGEST_VALUE, len(heard)) + 1):
        unit = heard.said[last - 1]
        own = unit if unit in VALUE_CHARACTERS or unit.isascii() else ""
        options.append(own if unit in NUMERALS else own + _homophones(ear, unit, VALUE_CHARACTERS))
        if not options[-1]:
            return
        if first in heard.inside_numbers or last in heard.inside_numbers:
            continue
        for slips in _respellings(heard, first, options):
            meant = _respelt(heard, first, last, slips)
            readings = tuple(readings_of(meant, kind, now, heard.language))
            if readings and not _is_invented(heard, first, last, slips):
                yield Amount(first, last, meant, readings, slips)
                break


def equivalents(heard: Utterance) -> Iterator[Equivalent]:
    """Yield other ways to say each amount, as templates spell them: 两成 is 20%, and 三分半 is 3分钟30秒."""
    for found in _SHARE.finditer(heard.said):
        percent = parse_value(found[0], "percent")
        if percent is not None and heard.is_unbroken(*found.span()):
            for said in {PERCENT + _spelt(percent), _spelt(percent) + "%"} - {found[0]}:
                yield Equivalent(*found.span(), said)
    for found in _HALF_AFTER_UNIT.finditer(heard.said):
        number = parse_value(found[0].replace(found["unit"], "度"), "number")
        if number is not None and heard.is_unbroken(*found.span()):
            yield Equivalent(*found.span(), _spelt(number) + found["unit"])
    for found in _DURATION.finditer(heard.said):
        duration = parse_value(found[0], "duration") if re.search("[半点刻字]", found[0]) else None
        if duration and heard.is_unbroken(*found.span()):
            for said in _in_whole_units(duration):
                yield Equivalent(*found.span(), said)
    for found in _DIGITS.finditer(heard.text):
        units = heard.units_in(*found.span())
        if units and heard.is_unbroken(units.start, units.stop):
            yield Equivalent(units.start, units.stop, digit_by_digit(found[0]))


def amount_spans(heard: Utterance) -> dict[int, int]:
    """Return the end of whatever looks like an amount, by its start, be it exact or as vague as 二十几."""
    return {found.start(): found.end() for found in _ANY_AMOUNT.finditer(heard.said)}


@lru_cache(maxsize=20_000)
def _homophones(ear: Ear, heard: str, characters: str) -> str:
    hearing = ear.hearing(heard, HOMOPHONE)
    fitting = (each for each in characters if each != heard and ear.sounds_of(each) & hearing.sounds)
    return "".join(each for each in fitting if hearing[each] <= HOMOPHONE)


@lru_cache(maxsize=10_000)
def _number_of(said: str) -> float | None:
    return parse_value(said, "number")


def _is_invented(heard: Utterance, first: int, last: int, slips: Sequence[Slip]) -> bool:
    """Return whether sound alone would make a value of an ordinary word, such as 湿度, or of a last syllable."""
    if len(slips) < last - first:
        return False
    return any(len(heard.words[slip.position]) > 1 for slip in slips) or first == len(heard) - 1


def _respellings(heard: Utterance, first: int, options: Sequence[str]) -> Iterator[tuple[Slip, ...]]:
    """Yield the sets of slips that leave only characters of values, the smallest first."""
    needed = []
    possible = []
    for position, characters in enumerate(options, first):
        own = heard.said[position]
        slips = [Slip(position, each, HOMOPHONE) for each in characters if each != own]
        if own in characters:
            possible += slips
        else:
            needed.append(slips)
    if len(needed) > MOST_MISHEARD:
        return
    yield from product(*needed)
    if len(needed) < MOST_MISHEARD:
        yield from product(*needed, possible)


def _respelt(heard: Utterance, first: int, last: int, slips: Sequence[Slip]) -> str:
    """Return the text as it was written, since 7:30 and 2027-03-10 mean more than their spoken units."""
    respelt = {slip.position: slip.meant for slip in slips}
    text = ""
    done = heard.starts[first]
    for position in range(first, last):
        if position in heard.seams:
            done = heard.starts[position]
        text += respelt.get(position) or heard.text[done : heard.ends[position]]
        done = heard.ends[position]
    return text


def _spelt(number: float) -> str:
    return said_form(f"{number:g}")


def _in_whole_units(duration: timedelta) -> set[str]:
    total_minutes, seconds = divmod(round(duration.total_seconds()), 60)
    hours, minutes = divmod(total_minutes, 60)

    def said(*counts: int) -> str:
        units = zip(counts, ("小时", "分钟", "秒"), strict=True)
        return "".join(_spelt(count) + unit for count, unit in units if count)

    spellings = {said(hours, minutes, seconds), said(0, total_minutes, seconds)} - {""}
    return spellings | {each.replace("分钟", "分") for each in spellings}
