"""The user's list of names and terms."""

import re

from tongyin.errors import TongyinError, error_at
from tongyin.text.files import StrPath, read_lines
from tongyin.text.script import HAN_RUN

LONGEST_HOTWORD = 40


def read_hotwords(path: StrPath, encoding: str = "utf-8") -> list[str]:
    terms = []
    for number, line in enumerate(read_lines(path, encoding), 1):
        term = line.strip().strip(",;").strip('"')
        if not term or term.startswith("#"):
            continue
        if re.search(r"[\t,;|，；、]|\s[\d.]+$", term):
            raise error_at(path, number, f"{term[:40]!r} has several fields. A hot-word file holds one term a line.")
        if len(term) > LONGEST_HOTWORD:
            raise error_at(path, number, f"a hot word has at most {LONGEST_HOTWORD} characters; this has {len(term)}.")
        terms.append(term)
    # Latin terms may stand in the list, as they do in a list of contacts. They have no sound to match.
    terms = [term for term in dict.fromkeys(terms) if HAN_RUN.search(term)]
    if not terms:
        raise TongyinError(f"{path} lists no Chinese terms. A hot-word file holds one term a line.")
    return terms
