"""The user's lists of names and terms."""

import re

from tongyin.errors import TongyinError, error_at
from tongyin.formats.files import StrPath, read_lines
from tongyin.text.script import HAN_RUN

LONGEST_TERM = 40


def read_terms(path: StrPath, encoding: str = "utf-8") -> list[str]:
    terms = []
    for number, line in enumerate(read_lines(path, encoding), 1):
        term = line.strip().strip(",;").strip('"')
        if not term or term.startswith("#"):
            continue
        if re.search(r"[\t,;|，；、]|\s[\d.]+$", term):
            raise error_at(path, number, f"{term[:40]!r} has several fields. The file must hold one term a line.")
        if len(term) > LONGEST_TERM:
            raise error_at(path, number, f"a term has at most {LONGEST_TERM} characters; this has {len(term)}.")
        terms.append(term)
    return list(dict.fromkeys(terms))


def read_hotwords(path: StrPath, encoding: str = "utf-8") -> list[str]:
    # Latin terms may stand in the list, as they do in a list of contacts. They have no sound to match.
    terms = [term for term in read_terms(path, encoding) if HAN_RUN.search(term)]
    if not terms:
        raise TongyinError(f"{path} lists no Chinese terms. A hot-word file holds one term a line.")
    return terms
