"""What the grammar says of homophones that BERT cannot tell apart: 的, 地 and 得, and 他 and 她.

All text here is in simplified script.
"""

import re

from tongyin.phonetics.words import parts_of_speech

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
# After one of these verbs, another that ends the clause is its object, and so a noun: 做了仔细的分析.
_LIGHT_VERB = re.compile(
    r"(?:[做作][了出过]|进行|给予|予以|得到|受到|经过|展开|开展|取得|付出|提供|表示)[^\W的地得]{2,9}$"
)
_ANTECEDENTS = {
    "他": re.compile("[男爸爹哥弟叔伯舅爷]|父亲|先生|丈夫|老公|儿子|(?<!其)他"),
    "她": re.compile("[女妈娘姐妹姨婶嫂婆她]|母亲|奶奶|姑姑|太太|妻子|夫人"),
}


def particle_fits(text: str, at: int, particle: str) -> bool:
    """Return whether the words on both sides of `at` call for this other particle."""
    if text[at] == particle:
        return False
    tags = parts_of_speech()
    sizes = range(LONGEST_WORD, 0, -1)
    before = next((word for word in (text[max(at - size, 0) : at] for size in sizes) if word in tags), "")
    after = next((word for word in (text[at + 1 : at + 1 + size] for size in sizes) if word in tags), "")
    fits_before = tags.get(before) in _BEFORE[particle]
    fits_after = tags.get(after) in _AFTER[particle]
    ends_clause = bool(_ENDS_CLAUSE.match(text, at + 1 + len(after)))
    if particle == "得":
        return fits_before and ((fits_after and ends_clause) or bool(_COMPLEMENT.match(text, at + 1)))
    is_object = precedes_verb_as_noun(text, at)
    is_manner = (tags.get(before) in _BEFORE["地"] and len(before) > 1) or bool(_REDUPLICATED.search(text[:at]))
    if particle == "地":
        return is_manner and fits_after and not is_object
    return (fits_before and fits_after) or (is_manner and is_object)


def precedes_verb_as_noun(text: str, at: int) -> bool:
    is_last_word = text[at + 1 : at + 3] in parts_of_speech() and bool(_ENDS_CLAUSE.match(text, at + 3))
    return is_last_word and bool(_LIGHT_VERB.search(text, 0, at))


def pronoun_fits(text: str, at: int, pronoun: str) -> bool:
    """Return whether the words before `at` name a person whom this pronoun fits, and none whom the other does."""
    if text[at - 1 : at] in ("其", "吉"):
        return pronoun == "他"
    people = [each for each, nouns in _ANTECEDENTS.items() if nouns.search(text, 0, at)]
    return text[at] in _ANTECEDENTS and people == [pronoun]
