from datetime import UTC, date, datetime, time, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tongyin import TongyinError, parse_value
from tongyin.assistant.values import KINDS, kind_of
from tongyin.text.normalising import as_quantity

NOW = datetime(2027, 3, 10, 9)  # a Wednesday


def at(day, hour, minute=0):
    return datetime(2027, 3, day, hour, minute)


READINGS = {
    "number": {
        "二十六": 26, "二十六度半": 26.5, "十度": 10, "26.5": 26.5, "二十六点五度": 26.5, "26度5": 26.5, "零下五度": -5,
        "-3": -3, "一百二": 120, "一百零二": 102, "兩千五": 2500, "1,200": 1200, "1.5万": 15000, "3万2000": 32000,
        "廿六": 26, "第三个": 3, "两个半": 2.5, "零": 0, "四分之一": 0.25,
        "二零二四": 2024, "２６℃": 26, "一亿两千万": 120000000, "二十万零四千": 204000, "15万八": 158000,
    },
    "percent": {"百分之五十": 50, "50%": 50, "百分之百": 100, "百分之三点五": 3.5, "一半": 50, "三成": 30, "八十": 80,
        "百分百": 100},
    "digits": {"幺三八 0013-8000": "13800138000", "零零七": "007"},
    "duration": {
        "十分钟": timedelta(minutes=10), "一个半小时": timedelta(minutes=90), "半个钟": timedelta(minutes=30),
        "个半钟": timedelta(minutes=90), "1小时10分30秒": timedelta(seconds=4230), "一分半": timedelta(seconds=90),
        "三刻钟": timedelta(minutes=45), "两天": timedelta(2), "1.5小时": timedelta(minutes=90),
        "一小时零五分钟": timedelta(minutes=65), "三個字": timedelta(minutes=15), "两个星期": timedelta(14),
    },
    "date": {
        "明天": date(2027, 3, 11), "聽日": date(2027, 3, 11), "大后天": date(2027, 3, 13), "下周一": date(2027, 3, 15),
        "周一": date(2027, 3, 15), "这周一": date(2027, 3, 8), "星期天": date(2027, 3, 14), "三天后": date(2027, 3, 13),
        "五月一号": date(2027, 5, 1), "1月2日": date(2028, 1, 2),
        "两个月后": date(2027, 5, 10), "下个月最后一天": date(2027, 4, 30), "下下下周二": date(2027, 3, 30),
        "下个月5号": date(2027, 4, 5), "八号": date(2027, 4, 8),
        "二〇二八年二月二十九日": date(2028, 2, 29), "2027-03-01": date(2027, 3, 1), "明年元旦": date(2028, 1, 1),
    },
    "time": {
        "八点": time(8), "8:00": time(8), "下午三点半": time(15, 30), "晚上十二点": time(0), "中午一点": time(13),
        "凌晨十二点半": time(0, 30), "两点一刻": time(2, 15), "差五分八点": time(7, 55), "七点零五": time(7, 5),
        "朝早七點三個字": time(7, 15), "晚上8:30": time(20, 30), "十点十分": time(10, 10), "十分钟后": time(9, 10),
    },
    "datetime": {
        "明天下午三点半": at(11, 15, 30), "今晚八点": at(10, 20), "明早7:05": at(11, 7, 5), "今晚十二点": at(11, 0),
        "三点": at(10, 15), "早上八点": at(11, 8), "半小时以后": at(10, 9, 30), "下周一八点": at(15, 8),
        "周五十点": at(12, 10), "聽朝九點": at(11, 9), "2027-03-12 08:00": at(12, 8), "周三早上八点": at(17, 8),
        "3月12号，下午2点": at(12, 14), "明天三点": at(11, 15), "明天凌晨三点": at(11, 3),
    },
}  # fmt: skip
UNSURE = {
    "number": ["", "二十多", "十几", "三四", "二三十", "高两", "二十十", "1 2",
        "千万", "一点", "百分之五十", "1.2.3", "万"],
    "percent": ["百分之", "百分之几", "二十六度"],
    "digits": ["一百", "12a"],
    "duration": ["一会儿", "几分钟", "两三分钟", "一个月", "小时", "三点", "十分钟一小时"],
    "date": ["二月三十号", "周末", "下周", "十三月一号", "正月初一", "明天下午三点"],
    "time": ["二十五点", "三点七十", "下午", "三点三", "上午十五点", "八点多", "三四点", "明天八点"],
    "datetime": ["明天", "明天下午", "每天八点", "八点到九点", "九" * 39 + "天后"],
}  # fmt: skip


@pytest.mark.parametrize("kind", KINDS)
def test_what_is_sure_is_read(kind):
    read = {text: parse_value(text, kind, now=NOW) for text in READINGS[kind]}
    assert read == READINGS[kind]
    assert list(map(type, read.values())) == list(map(type, READINGS[kind].values()))


@pytest.mark.parametrize("kind", KINDS)
def test_what_is_not_sure_is_none(kind):
    assert {text: parse_value(text, kind, now=NOW) for text in UNSURE[kind]} == dict.fromkeys(UNSURE[kind])


def test_cantonese_counts_minutes_in_fives_and_a_time_zone_is_kept():
    assert parse_value("三點三", "time", language="yue") == time(3, 15)
    assert parse_value("明天八点", "datetime", now="2027-03-10T09:00Z") == at(11, 8).replace(tzinfo=UTC)


def test_a_day_of_the_month_is_in_the_next_month_that_has_it():
    assert parse_value("30号", "date", now="2027-01-31") == date(2027, 3, 30)
    assert parse_value("31号", "date", now="2027-04-10") == date(2027, 5, 31)


@given(st.integers(1, 99_999))
def test_every_quantity_reads_back(number):
    assert parse_value(as_quantity(str(number)), "number") == number


@given(st.text("零一两十百万点半个分钟时天后下周月号差:.-12 ", max_size=8), st.sampled_from(KINDS))
def test_any_text_gives_a_value_of_its_kind_or_none(text, kind):
    types = {type(value) for value in READINGS[kind].values()}
    assert type(parse_value(text, kind, now=NOW)) in {*types, type(None)}


def test_a_slots_kind_is_that_of_nearly_all_its_values():
    slots = [
        ["26", "十八度"],
        ["50%", "三十"],
        ["13800138000", "10086"],
        ["八点", "7:30"],
        ["八点", "明天九点"],
        ["十", "张三"],
    ]
    assert [kind_of(values, "cmn") for values in slots] == ["number", "percent", "digits", "time", "datetime", None]


@pytest.mark.parametrize("arguments", [{"kind": "colour"}, {"text": 5}, {"now": "tomorrow"}])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(TongyinError):
        parse_value(**{"text": "五", "kind": "number", **arguments})
