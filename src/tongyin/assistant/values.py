"""Numbers, dates, times and durations as they are said, in Mandarin and Cantonese.

Each reader takes the whole text or gives None: a value that is only partly understood would be a wrong one.
"""

import re
import unicodedata
from calendar import monthrange
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from tongyin.defaults import LANGUAGES
from tongyin.errors import TongyinError, require_choice
from tongyin.text.normalising import in_digits
from tongyin.text.script import simplified

KINDS = ("number", "percent", "digits", "duration", "date", "time", "datetime")
LONGEST_VALUE = 40  # characters
NEARLY_ALL = 0.9
LAST_HOUR_OF_NIGHT = 5  # with no part of the day, an hour up to this one may as well be in the afternoon
# What a misheard value may be made of.
VALUE_CHARACTERS = (
    "零一二两三四五六七八九十百千万亿廿卅幺点半负第分之成个度秒钟小时头刻字差过整正踏搭天日儿号月年周星期礼拜"
    "今明听后大昨琴寻前上下这本呢去旧出以的再又和最凌晨清早朝中午晏昼傍黄昏挨晚间夜里黑深现在而依家"
    "元旦情人劳动童国庆圣诞节摄氏公斤档级层楼页集首条位米克升倍次遍岁块蚊格张份台杯瓶件只洞拐巴仙"
)

_DIGIT = "[零一二两三四五六七八九]"
_NONZERO = "[一二两三四五六七八九]"
_SECTION = f"(?:零?{_NONZERO}?千)?(?:零?{_NONZERO}?百)?(?:零?{_NONZERO}?十)?(?:零?{_NONZERO})?"
_QUANTITY = re.compile(f"(?![零万亿])(?:{_SECTION}亿)?(?:{_SECTION}万)?{_SECTION}")
_N = "[0-9零一二两三四五六七八九十百千万亿]+"
_DECIMAL = re.compile(f"({_N})(?:[点.]([0-9]+|{_DIGIT}+)([百千万亿]?))?")
_UNIT = "摄氏度|公里|公斤|[度个档级层楼页集首条位人米斤克升倍次遍号岁元块蚊格张份台杯瓶件只]"
_NUMBER = re.compile(f"(负|零下|-)?(?:第|\\+)?(.+?)(?:({_UNIT})(半|(?<=[度块米])(?:[0-9]|{_NONZERO}))?)?")

_SECONDS = {
    "(?:周|星期|礼拜)": 604800, "[天日]": 86400, "(?:小时|钟头|(?<=[个半])钟|h)": 3600, "刻钟?": 900, "(?<=个)字": 300,
    "(?:分钟?|min)": 60, "(?:秒钟?|s)": 1,
}  # fmt: skip
_DURATION = re.compile(
    "".join(f"(?:[又零和]?(?:((?:{_N}(?:[点.]{_N})?)?(?:个半?|半个?)?){unit})(半钟?$)?)?" for unit in _SECONDS)
)

_DAYS = {
    "今": 0, "明": 1, "听": 1, "后": 2, "大后": 3, "昨": -1, "琴": -1, "寻": -1, "前": -2, "大前": -3,
}  # fmt: skip
_YEARS = {"前": -2, "去": -1, "旧": -1, "今": 0, "明": 1, "出": 1, "后": 2}
_HOLIDAYS = {
    "元旦": "1月1日",
    "情人节": "2月14日",
    "劳动节": "5月1日",
    "儿童节": "6月1日",
    "国庆": "10月1日",
    "圣诞": "12月25日",
}
_HALF_DAY = timedelta(hours=12)
_DAY = "|".join(_DAYS)
_SHIFT = "上{1,4}|下{1,4}|[这本今呢]"
_NEARBY_DAY = re.compile(f"(?P<day>{_DAY})(?:天|日|儿个?)")
_WEEKDAY = re.compile(f"(?:(?P<shift>{_SHIFT})个?)?(?:周|星期|礼拜)(?P<day>[一二三四五六日天1-7])")
_WRITTEN_DATE = re.compile("(?P<year>[0-9]{4})(?P<mark>[-/.])(?P<month>[0-9]{1,2})(?P=mark)(?P<day>[0-9]{1,2})")
_MONTH_AND_DAY = re.compile(f"(?:(?P<year>{_N}|[{''.join(_YEARS)}])年的?)?(?P<month>{_N})月(?P<day>{_N})[日号]?")
_DAY_OF_NEARBY_MONTH = re.compile(f"(?P<shift>{_SHIFT})个?月的?(?:(?P<day>{_N})[日号]|最后一[天日])")
_DAY_OF_MONTH = re.compile(f"(?P<day>{_N})[日号]")
_MONTHS_AWAY = re.compile(f"(?P<count>{_N})个月[以之]?(?P<side>[后前])")
# The first hour of each part of the day, and how many follow. Past 24 is the next day.
_PERIODS = {
    "凌晨": (0, 7), "清晨|早上|早晨|一早|朝早|早|朝": (1, 11), "上午|上昼": (1, 12), "中午|正午|晏昼": (10, 8),
    "下午|午后|下昼": (12, 8), "傍晚|黄昏|挨晚": (16, 5), "晚上|晚间|夜晚|夜里|夜间|晚黑|晚|夜": (17, 12),
    "半夜|午夜|深夜": (22, 8),
}  # fmt: skip
_CLOCK = re.compile(
    f"(?P<period>{'|'.join(_PERIODS)})?的?(?:差(?P<to>{_N}分钟?|一刻钟?))?(?P<hour>{_N})"
    f"(?::(?P<written>[0-5][0-9])(?::(?P<seconds>[0-5][0-9]))?分?|(?:点|时)钟?(?:[整正]|(?P<half>半)钟?"
    f"|差(?P<less>{_N}分钟?|一刻钟?)|过?(?P<past>{_N}(?:分钟?(?:{_N}秒)?|刻钟?|个字))|[踏搭](?P<fives>{_N})|(?P<bare>{_N}))?)"
)


def parse_value(text: str, kind: str, *, now: datetime | str | None = None, language: str = "cmn") -> Any:
    """Read `text` as a number, percent, digits, date, time, datetime or duration, or return None if that is not sure.

    Words such as 明天 are read against `now`, which is the local time unless it is given.
    """
    require_choice("The kind", kind, KINDS)
    require_choice("The language", language, LANGUAGES)
    if not isinstance(text, str):
        raise TongyinError(f"The text must be a string, not {text!r:.60}.")
    readings = readings_of(text, kind, as_moment(now) or datetime.now(), language)
    return readings[0] if readings else None


def readings_of(text: str, kind: str, now: datetime, language: str) -> list[Any]:
    """Return what `text` may mean, the likeliest first. An hour such as that of 明天三点 has two readings."""
    plain = _plain(text, kind) if len(text) <= LONGEST_VALUE else ""
    if not plain:
        return []
    try:
        if kind == "time":
            return _times(plain, now, language)
        if kind == "datetime":
            return _datetimes(plain, now, language)
        value = _date(plain, now.date()) if kind == "date" else _TIMELESS[kind](plain)
    except (ValueError, OverflowError):  # such as 二月三十号
        return []
    return [] if value is None else [value]


def as_moment(now: object) -> datetime | None:
    if now is None or isinstance(now, datetime):
        return now
    try:
        return datetime.fromisoformat(str(now))
    except ValueError:
        raise TongyinError(f"now must be a time such as 2027-03-10T09:00, not {now!r:.40}.") from None


def kind_of(values: Sequence[str], language: str) -> str | None:
    """Return the kind that nearly all of a slot's values have, if there is one."""

    def nearly_all(test: Callable[[str], object]) -> bool:
        return sum(map(bool, map(test, values))) >= NEARLY_ALL * len(values)

    def reads_as(kind: str) -> bool:
        return nearly_all(lambda value: parse_value(value, kind, language=language) is not None)

    if reads_as("digits") and nearly_all(lambda value: len(value.rstrip("0")) >= 4 or value[0] in "0零"):
        return "digits"
    if reads_as("percent") and any(re.search("[%％]|百分之", value) for value in values):
        return "percent"
    if reads_as("time") and not nearly_all(lambda value: re.search("[后後]$", value)):
        return "time"
    return next(filter(reads_as, ("number", "duration", "date", "datetime")), None)


def _plain(text: str, kind: str) -> str:
    text = simplified(unicodedata.normalize("NFKC", text)).lower().strip(" \t\r\n,。!?、").removesuffix(".")
    text = re.sub(r"(?<![0-9,.])[1-9][0-9]{0,2}(?:,[0-9]{3})+(?![0-9])", lambda found: found[0].replace(",", ""), text)
    if kind != "digits":
        text = re.sub(r"(?<=[0-9])[\s,]+(?=[0-9])", "t", text)  # as between a date and a time
    for spelling, usual in (("〇", "零"), ("廿", "二十"), ("卅", "三十"), ("俩", "两个"), ("°c", "度"), ("°", "度")):
        text = text.replace(spelling, usual)
    return re.sub(r"\s|,(?=[上中下早晚凌傍])", "", text)


def whole_number(text: str) -> int:
    """Read a whole number. Raise ValueError for what is no one number, such as 三四 or 二十十."""
    if text.isascii():
        return int(text)
    is_spelt = re.fullmatch(f"{_DIGIT}{{3,}}|零{_DIGIT}?|{_DIGIT}零", text)
    is_mixed = re.fullmatch("(?:[0-9]{1,4}亿)?(?:[0-9]{1,4}万)?(?:[0-9]千)?(?:[0-9]百)?[0-9]{0,4}", text)
    is_mixed = is_mixed or re.fullmatch(f"[0-9]{{1,4}}[万亿](?:{_SECTION})", text)
    if not (is_spelt or is_mixed or _QUANTITY.fullmatch(text)) or text == "千万":
        raise ValueError(text)
    if is_mixed and re.search("[百千万亿][0-9]{2,}$", text):
        head = text.rstrip("0123456789")
        return int(in_digits(head)) + int(text[len(head) :])
    return int(in_digits(text))


def _decimal(text: str) -> float:
    found = _DECIMAL.fullmatch(text)
    if not found:
        raise ValueError(text)
    whole, decimals, multiplier = found.groups()  # as in 三点五万
    if not decimals:
        return whole_number(whole)
    return round(float(f"{whole_number(whole)}.{in_digits(decimals)}") * int(in_digits(f"一{multiplier}")), 9)


def _tidy(value: float) -> float:
    return int(value) if value == int(value) else value


def _number(text: str) -> float | None:
    if text == "一半":
        return 0.5
    found = _NUMBER.fullmatch(text)
    if not found:
        return None
    sign, body, _, rest = found.groups()
    below, is_fraction, above = body.partition("分之")
    if is_fraction:
        if below == "百" or not whole_number(below):  # 百分之五十 is a percent, and no number
            return None
        value = _decimal(above) / whole_number(below)
    elif body == "半":
        value = 0.5
    else:
        value = _decimal(body) + (0.5 if rest == "半" else whole_number(rest or "0") / 10)
    return _tidy(-value if sign else value)


def _percent(text: str) -> float | None:
    if text == "百分百":
        return 100
    found = re.fullmatch(f"({_NONZERO}|[0-9十])成(半|{_NONZERO})?", text)
    if found:
        tenths, rest = found.groups()
        return 10 * whole_number(tenths) + (5 if rest == "半" else whole_number(rest or "0"))
    if text == "一半" or re.fullmatch(f"(?!百分之){_N}分之{_N}", text):
        share = _number(text)
        return None if share is None else _tidy(100 * share)
    found = re.fullmatch("(负|-)?(?:百分之)?(.+?)(?:%|个百分点|个?percent|个?巴仙)?", text)
    if not found:
        return None
    minus, amount = found.groups()
    return _tidy((-1 if minus else 1) * _decimal(amount))


def _digits(text: str) -> str | None:
    digits = re.sub("(?<=.)[-,](?=.)", "", text).translate(str.maketrans("洞拐", "零七"))
    return in_digits(digits) if re.fullmatch(f"(?:[0-9幺]|{_DIGIT})+", digits) else None


def _duration(text: str) -> timedelta | None:
    found = _DURATION.fullmatch(text)
    if not found:
        return None
    seconds = 0.0
    for size, amount, and_a_half in zip(_SECONDS.values(), found.groups()[::2], found.groups()[1::2], strict=True):
        if amount is not None:
            count = "1" if amount == "个半" else amount.rstrip("个半") or ("0" if "半" in amount else "")
            seconds += size * (_decimal(count) + 0.5 * ("半" in amount or bool(and_a_half)))
    return timedelta(seconds=seconds)


_TIMELESS: dict[str, Callable[[str], Any]] = {
    "number": _number,
    "percent": _percent,
    "digits": _digits,
    "duration": _duration,
}


def _offset(text: str) -> timedelta | None:
    """Return how far from now words such as 十分钟后 or 过十分钟 lie."""
    found = re.fullmatch("再?过(.+?)(?:[以之]?后)?|(.+?)[以之过]?([后前])", text)
    if not found:
        return None
    waited, distance, side = found.groups()
    length = _duration(waited or distance)
    return -length if length and side == "前" else length


def _shift(word: str) -> int:
    """Return how many weeks or months a word such as 下下 moves on."""
    return word.count("下") - word.count("上")


def _in_month(today: date, months: int, day: int | None) -> date:
    """Return a day of the month that is so many months on, or its last day."""
    years, month = divmod(today.month - 1 + months, 12)
    last_day = monthrange(today.year + years, month + 1)[1]
    return date(today.year + years, month + 1, last_day if day is None else day)


def _next_day_numbered(day: int, today: date) -> date | None:
    for months in range(3):
        if day <= _in_month(today, months, None).day and _in_month(today, months, day) >= today:
            return _in_month(today, months, day)
    return None


def _date(text: str, today: date) -> date | None:
    """Read a date. A date that leaves out its week, month or year is the next one that fits."""
    for name, day in _HOLIDAYS.items():
        text = re.sub(f"{name}节?", day, text)
    found = _NEARBY_DAY.fullmatch(text)
    if found:
        return today + timedelta(_DAYS[found["day"]])
    found = _WEEKDAY.fullmatch(text)
    if found:
        days = (7 if found["day"] in "日天" else whole_number(found["day"])) - today.isoweekday()
        return today + timedelta(days + 7 * _shift(found["shift"]) if found["shift"] else days % 7)
    found = _WRITTEN_DATE.fullmatch(text)
    if found:
        return date(int(found["year"]), int(found["month"]), int(found["day"]))
    found = _MONTH_AND_DAY.fullmatch(text)
    if found:
        return _in_year(found["year"], whole_number(found["month"]), whole_number(found["day"]), today)
    found = _DAY_OF_NEARBY_MONTH.fullmatch(text)
    if found:
        return _in_month(today, _shift(found["shift"]), whole_number(found["day"]) if found["day"] else None)
    found = _DAY_OF_MONTH.fullmatch(text)
    if found:
        return _next_day_numbered(whole_number(found["day"]), today)
    found = _MONTHS_AWAY.fullmatch(text)
    if found:
        months = whole_number(found["count"]) * (1 if found["side"] == "后" else -1)
        return _in_month(today, months, min(today.day, _in_month(today, months, None).day))
    offset = _offset(text)
    return today + offset if offset and not offset.seconds else None


def _in_year(said: str | None, month: int, day: int, today: date) -> date | None:
    if not said:
        has_passed = (month, day) < (today.month, today.day)
        return date(today.year + has_passed, month, day)
    year = today.year + _YEARS[said] if said in _YEARS else whole_number(said)
    return date(year, month, day) if year >= 1000 else None


class _Clock(NamedTuple):
    since_midnight: timedelta
    may_be_later: bool  # whether it may be twelve hours later too

    @property
    def may_be_night(self) -> bool:
        return self.may_be_later and self.since_midnight < timedelta(hours=LAST_HOUR_OF_NIGHT + 1)


def _clock(text: str, language: str) -> _Clock | None:
    found = _CLOCK.fullmatch(f"{text}12点" if text in ("中午", "正午", "午夜") else text)
    if not found:
        return None
    hour = whole_number(found["hour"])
    minutes = 30 if found["half"] else int(found["written"] or 0)
    bare = found["bare"]
    if bare:
        is_short = len(bare) == 1 and bare != "十"  # 三点三 is a quarter past in Cantonese, and unclear in Mandarin
        if is_short and language != "yue":
            return None
        minutes = whole_number(bare) * (5 if is_short else 1)
    rest = timedelta(minutes=minutes + 5 * whole_number(found["fives"] or "0"), seconds=int(found["seconds"] or 0))
    for name, sign in (("past", 1), ("to", -1), ("less", -1)):
        rest += sign * (_duration(found[name]) or timedelta()) if found[name] else timedelta()
    if hour > 24 or abs(rest) >= timedelta(hours=1):
        return None
    period = found["period"]
    if period:
        first, count = next(hours for names, hours in _PERIODS.items() if period in names.split("|"))
        fitting = [each for each in range(first, first + count) if (each - hour) % (12 if hour <= 12 else 24) == 0]
        return _Clock(timedelta(hours=fitting[0]) + rest, False) if fitting else None
    return _Clock(timedelta(hours=hour) + rest, 1 <= hour <= 12 and not found["hour"].startswith("0"))


def _times(text: str, now: datetime, language: str) -> list[time]:
    clock = _clock(text, language)
    if clock:
        as_said = datetime(2000, 1, 2) + clock.since_midnight
        return [as_said.time(), (as_said + _HALF_DAY).time()] if clock.may_be_night else [as_said.time()]
    offset = _offset(text)
    return [(now + offset).time()] if offset and not offset.days else []


def _datetimes(text: str, now: datetime, language: str) -> list[datetime]:
    if text in ("现在", "而家", "依家"):
        return [now]
    offset = _offset(text)
    if offset is not None:
        return [now + offset]
    text = re.sub(f"^({_DAY})(?=[早晚朝夜])", r"\1天", text)
    readings = set()
    for cut in range(len(text)):
        day_words = text[:cut]
        cuts_a_number = cut and re.fullmatch(_N, text[cut - 1 : cut + 1])
        if cuts_a_number and not re.search("[周期拜].$", day_words):
            continue
        try:
            day = _date(day_words, now.date()) if day_words else now.date()
            clock = _clock(re.sub("^[的t]", "", text[cut:]), language)
        except ValueError:
            continue
        if day and clock:
            readings.add(_moments(day_words, day, clock, now))
    return list(readings.pop()) if len(readings) == 1 else []


def _moments(day_words: str, day: date, clock: _Clock, now: datetime) -> tuple[datetime, ...]:
    """Return the moments that a day and a time may mean. A time with no day is the next one that fits."""
    stated = datetime.combine(day, time(), now.tzinfo) + clock.since_midnight
    if day != now.date():
        return (stated + _HALF_DAY, stated) if clock.may_be_night else (stated,)
    steps = (0, 12) if day_words else (-24, -12, 0, 12, 24)
    times = (stated + timedelta(hours=step) for step in steps if clock.may_be_later or not step % 24)
    moment = next((each for each in times if each >= now), stated)
    if moment < now and re.fullmatch("(?:周|星期|礼拜).", day_words):
        return _moments(day_words, day + timedelta(weeks=1), clock, now)
    return (moment,)
