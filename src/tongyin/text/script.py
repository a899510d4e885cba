"""Han characters and their two scripts. Conversions keep the length, so offsets hold."""

import re
from functools import cache

import numpy as np
from opencc import OpenCC

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
HAN_RUN = re.compile(f"[{HAN}]+")


def is_han(text: str) -> bool:
    return HAN_RUN.fullmatch(text) is not None


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), dtype=np.uint32)


@cache
def _converter(direction: str) -> OpenCC:
    return OpenCC(direction)


def _convert(text: str, direction: str) -> str:
    def convert_run(run: re.Match[str]) -> str:
        converted = _converter(direction).convert(run[0])
        return converted if len(converted) == len(run[0]) else run[0]

    return HAN_RUN.sub(convert_run, text)


def simplified(text: str) -> str:
    return _convert(text, "t2s")


def traditional(text: str) -> str:
    return _convert(text, "s2hk")


def is_traditional(text: str) -> bool:
    """Whether more characters exist only in the traditional script than only in the simplified one."""
    traditional_only = sum(map(str.__ne__, text, simplified(text)))
    return traditional_only > 0 and traditional_only > sum(map(str.__ne__, text, traditional(text)))
