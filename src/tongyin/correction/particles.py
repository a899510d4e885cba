"""The grammar of 的, 地 and 得. BERT learnt from text that often confuses them, so it needs the help."""

import re

from tongyin.sound.words import parts_of_speech

PARTICLES = "的地得"
LONGEST_WORD = 4
# The word list's tags for what may stand before each particle, and after it.
_BEFORE = {
    "的": {"n", "nr", "ns", "nt", "nz", "r", "a", "b", "s", "t", "f", "z", "i", "l", "v", "vn"},
    "地": {"a", "ad", "an", "d", "z", "i", "l"},
    "得": {"v", "a"},
}
_AFTER = {"的": {"n", "nr", "ns", "nt", "nz"}, "地": {"v", "p"}, "得": {"a", "z"}}
_DEGREE = "很|非常|太|真|挺|特别|十分|相当|越来越|更加?|最|那么|这么|比较|不太|不够|不|好|还|有点儿?|多么?"
_CLAUSE_END = r"[了啊呀吗呢吧啦]?(?![\u4e00-\u9fff])"
_COMPLEMENT = re.compile(f"(?:{_DEGREE})[^\\W的]{{1,2}}{_CLAUSE_END}|(?:要命|要死|不得了|厉害|很|多){_CLAUSE_END}")
_ENDS_CLAUSE = re.compile(_CLAUSE_END)
_REDUPLICATED = re.compile(r"(\w)\1$")


def particle_fits(text: str, at: int, particle: str) -> tuple[bool, bool]:
    """Whether what stands before `at`, and what stands after it, call for this other particle. In simplified script."""
    if text[at] == particle:
        return False, False
    tags, sizes = parts_of_speech(), range(LONGEST_WORD, 0, -1)
    before = next((text[at - size : at] for size in sizes if size <= at and text[at - size : at] in tags), "")
    after = next((word for size in sizes if (word := text[at + 1 : at + 1 + size]) in tags), "")
    fits_before, fits_after = tags.get(before) in _BEFORE[particle], tags.get(after) in _AFTER[particle]
    last = bool(_ENDS_CLAUSE.match(text, at + 1 + len(after)))
    if particle == "得":
        return fits_before, (fits_after and last) or bool(_COMPLEMENT.match(text, at + 1))
    if particle == "地":
        return (fits_before and len(before) > 1) or bool(_REDUPLICATED.search(text[:at])), fits_after
    return fits_before, fits_after
