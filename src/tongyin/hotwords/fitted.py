"""The numbers that `benchmarks/hotwords/fit.py` fitted on real recogniser output."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

FITTED_FILE = Path(__file__).with_name("fitted.toml")


@cache
def fitted() -> dict[str, Any]:
    return tomllib.loads(FITTED_FILE.read_text(encoding="utf-8"))
