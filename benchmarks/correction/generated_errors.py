"""Errors of the kinds that the real sets lack, put into right text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from random import Random

import rjieba

from tongyin.phonetics.noise import Noise
from tongyin.phonetics.word_paths import get_word_list
from tongyin.phonetics.words import parts_of_speech
from tongyin.tasks.examples import Example
from tongyin.text.script import is_han

PARTICLE_TAGS = {"ud": "得", "uv": "地", "uj": "的"}
_VERB_AS_NOUN = re.compile(r"(?:[做作][了出]|进行|给予|得到|经过|受到)\w{2,6}(的)\w\w[，。]")


def newspaper(data: Path, pattern: str) -> list[str]:
    """Pieces of text whose editors kept 的, 地 and 得 apart."""
    lines = (data / "msra-ner/dev.char.bmes").read_text(encoding="utf-8").splitlines()
    pieces = sorted(set(re.findall(pattern, "".join(line[:1] or "\n" for line in lines))))
    return Random(0).sample(pieces, len(pieces))


def with_noise(targets: list[str], noise: Noise, errors: float) -> list[Example]:
    random = Random(0)
    return [Example(noise.apply(text, min(errors / len(text), 1), random).text, label=text) for text in targets]


def with_gap(text: str) -> Example:
    """A character of a longer word: where a whole word is dropped, the sentence is often still right."""
    starts = [start for word, start, _ in rjieba.tokenize(text) if len(word) > 1 and is_han(word)]
    if not starts:
        return Example(text, label=text)
    random = Random(text)
    at = random.choice(starts) + random.randrange(2)
    return Example(text[:at] + text[at + 1 :], label=text)


def with_double(text: str) -> Example:
    """Mostly one character; otherwise a word."""
    random = Random(text)
    parts = list(text) if random.random() < 0.8 else rjieba.cut(text)
    at = random.choice([at for at, part in enumerate(parts) if is_han(part)])
    return Example("".join([*parts[: at + 1], *parts[at:]]), label=text)


def with_swap(text: str) -> Example:
    """Mostly two characters, as a hand slips; otherwise two words."""
    random = Random(text)
    parts = list(text) if random.random() < 0.75 else rjieba.cut(text)
    at = random.randrange(max(len(parts) - 1, 1))
    parts[at : at + 2] = parts[at : at + 2][::-1]
    return Example("".join(parts), label=text)


def with_wrong_particles(texts: list[str], each: int) -> list[Example]:
    """Writers mostly put 的 for the other two, so most sentences with 的 are left right."""
    pairs: dict[str, list[Example]] = {particle: [] for particle in PARTICLE_TAGS.values()}
    for text in texts:
        tagged = rjieba.tag(text)
        random = Random(text)
        places = [at for at, (word, tag) in enumerate(tagged) if PARTICLE_TAGS.get(tag) == word]
        if places:
            words = [word for word, _ in tagged]
            at = random.choice(places)
            right = words[at]
            words[at] = random.choice("的的的的的的地得" if right == "的" else "的的的的的的的地得")
            pairs[right].append(Example("".join(words), label=text))
    return [pair for particle, found in pairs.items() for pair in found[: each * (2 if particle == "的" else 1)]]


def with_adverbial_before_noun(texts: Sequence[str]) -> list[Example]:
    """Put 地 before a verb that serves as a noun, as in 做了仔细地分析."""
    matches = filter(None, map(_VERB_AS_NOUN.search, texts))
    return [_replaced(found.string, found.start(1), "地") for found in matches]


def with_misheard_idioms(texts: Sequence[str]) -> list[Example]:
    noise = Noise("cmn", ["homophone", "word"])
    pairs = []
    for text in texts:
        idioms = [word for word in rjieba.cut(text) if len(word) == 4 and parts_of_speech().get(word) == "i"]
        if idioms:
            pairs.append(_replaced(text, text.index(idioms[0]), _misheard(idioms[0], noise, Random(text))))
    return pairs


def with_misheard_term(sentences: Sequence[str]) -> list[Example]:
    """Return a few sentences that share a rare name or term. In one of them, it is spelt as it sounds."""
    random = Random("".join(sentences))
    holders = defaultdict(list)
    for sentence in sentences:
        for term in dict.fromkeys(_terms(sentence)):
            holders[term].append(sentence)
    shared = [term for term, own in holders.items() if len(own) > 1]
    if not shared:
        return []
    term = random.choice(shared)
    chosen = holders[term][: random.choice([2, 3, 3, 4])]
    pairs = [Example(text, label=text) for text in chosen]
    at = random.randrange(random.random() < 0.7, len(chosen))  # a name is more often right where it is introduced
    wrong = _misheard(term, Noise("cmn", {"homophone": 0.6, "word": 0.4}), random)
    pairs[at] = _replaced(chosen[at], chosen[at].index(term), wrong)
    return pairs


def with_term_as_words(sentences: Sequence[str]) -> list[Example]:
    """Return two sentences that share a long term. In the second, a rare part of it has become a common word."""
    holders: dict[str, str] = {}
    for sentence in sentences:
        for term in dict.fromkeys(_terms(sentence)):
            wrong = _as_common_word(term, Random(term)) if len(term) >= 4 and term in holders else term
            if wrong != term:
                return [Example(holders[term], label=holders[term]), _replaced(sentence, sentence.index(term), wrong)]
            holders.setdefault(term, sentence)
    return []


def with_coined_term(sentences: Sequence[str]) -> list[Example]:
    """Return two sentences that share a term which nobody knows. The second has a common word of its sound."""
    pairs = with_misheard_term(sentences)[:2]
    shared = set.intersection(*(set(_terms(pair.label)) for pair in pairs)) if pairs else ()
    term = max(sorted(shared), key=len, default="")
    if len(term) < 4:
        return []
    random = Random(term)
    word = random.choice(_common_nouns())
    noise = Noise("cmn", sharpness=0.3)
    coined = noise.apply(word, 0.9, random).text
    if coined in get_word_list("cmn").counts:
        return []
    first, second = (pair.label.replace(term, term[:-2] + coined) for pair in pairs)
    return [Example(first, label=first), _replaced(second, second.index(coined), word)]


def with_recurring_term(sentences: Sequence[str]) -> list[Example]:
    """Return a few right clauses that share a term with one odd character, as a brand or a term of art may have."""
    clauses = list(dict.fromkeys(re.findall(r"\w{6,30}", "".join(sentences))))
    uses = Counter(term for clause in clauses for term in dict.fromkeys(_terms(clause)) if len(term) >= 3)
    term = max(uses, key=uses.__getitem__, default="")
    if uses[term] < 3:
        return []
    odd = _misheard(term, Noise("cmn", sharpness=0.5), Random(term))
    texts = [clause.replace(term, odd) for clause in clauses if term in clause]
    return [Example(text, label=text) for text in texts[:5]]


@cache
def _common_nouns() -> list[str]:
    counts = get_word_list("cmn").counts
    return [word for word, tag in parts_of_speech().items() if tag == "n" and len(word) == 2 and counts[word] >= 100]


def with_idioms_as_words(size: int) -> list[Example]:
    """Return idioms that stand alone, of which a half has become a common word."""
    counts = get_word_list("cmn").counts
    idioms = [word for word, tag in parts_of_speech().items() if tag == "i" and len(word) == 4 and counts[word] >= 10]
    random = Random(0)
    random.shuffle(idioms)
    pairs = (Example(_as_common_word(idiom, random), label=idiom) for idiom in idioms)
    return list(islice((pair for pair in pairs if pair.text != pair.label), size))


def _as_common_word(term: str, random: Random) -> str:
    """A recogniser writes what it does not know as words that it knows. Return the term itself if there is none."""
    words = get_word_list("cmn")
    spellings = [
        term[:at] + word + term[at + 2 :]
        for at in (0, len(term) - 2)
        for word in words.sounding_like(term[at : at + 2])
        if words.counts.get(term[at : at + 2], 0) < 20 and words.syllables(word) == words.syllables(term[at : at + 2])
    ]
    return random.choice(spellings) if spellings else term


def _terms(sentence: str) -> Iterator[str]:
    """Yield the rare nouns, and pairs of nouns."""
    counts = get_word_list("cmn").counts
    nouns = [word if "n" in tag and is_han(word) else "" for word, tag in rjieba.tag(sentence)]
    for noun, following in zip(nouns, [*nouns[1:], ""], strict=True):
        for term in (noun, noun + following):
            if noun and 2 <= len(term) <= 5 and counts.get(term, 0) < 20:
                yield term


def _misheard(term: str, noise: Noise, random: Random) -> str:
    attempts = (noise.apply(term, 0.2, random).text for _ in range(50))
    return next((wrong for wrong in attempts if 0 < sum(map(str.__ne__, wrong, term)) <= 2), term)


def _replaced(text: str, at: int, wrong: str) -> Example:
    return Example(text[:at] + wrong + text[at + len(wrong) :], label=text)


def misspelt_words(pairs: Sequence[Example]) -> dict[str, Counter[str]]:
    """Return how people misspelt each word of two characters or more."""
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for pair in pairs:
        if len(pair.text) == len(pair.label):
            for word, start, end in rjieba.tokenize(pair.label):
                written = pair.text[start:end]
                if len(word) > 1 and written != word and is_han(written):
                    found[word][written] += 1
    return found


def with_real_typo(text: str, misspelt: dict[str, Counter[str]], random: Random) -> Example:
    """Misspell one word of the text as somebody did elsewhere."""
    known = [(word, start) for word, start, _ in rjieba.tokenize(text) if word in misspelt]
    if not known:
        return Example(text, label=text)
    word, start = random.choice(known)
    return _replaced(text, start, random.choice(list(misspelt[word].elements())))
