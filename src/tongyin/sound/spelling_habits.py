"""Which characters are usual for a syllable and in people's names, and which words are no names."""

from collections import Counter
from functools import cache
from math import log

from tongyin.sound.characters import get_character_sounds
from tongyin.sound.words import character_counts, full_names, parts_of_speech

NO_PERSON = -40.0
# By length, the log probability from which a spelling may well be somebody's name: 章伟 has -13, and 深镇 has -22.
LIKELY_PERSON = {2: -16.0, 3: -19.5}
NAME_TAGS = ("nr", "nrt", "nrfg", "ns", "nt", "nz")  # jieba's


@cache
def rarity(character: str, language: str) -> float:
    """Among the characters of its syllable, as a negative log share."""
    sounds = get_character_sounds(language)
    total = sounds.syllable_counts[sounds.number(sounds.language.main_reading(character))]
    return min(max(log(total / (character_counts(language)[character] + 1)), 0), 8)


@cache
def fondness_of_names(character: str) -> float:
    """The log of how often names use a character, for every thousand uses in all."""
    surnames, given = _name_characters()
    return log(1000 * (surnames[character] + given[character] + 1) / (character_counts("cmn")[character] + 100))


def log_probability_as_person(text: str) -> float:
    if not 2 <= len(text) <= 3:
        return NO_PERSON
    (surnames, given), people = _name_characters(), len(full_names())
    return log((surnames[text[0]] + 0.01) / people) + sum(log((given[c] + 0.3) / (2 * people)) for c in text[1:])


def is_likely_person(text: str) -> bool:
    return log_probability_as_person(text) >= LIKELY_PERSON.get(len(text), 0)


def is_ordinary_word(text: str) -> bool:
    return text in parts_of_speech() and parts_of_speech()[text] not in NAME_TAGS


@cache
def _name_characters() -> tuple[Counter[str], Counter[str]]:
    return Counter(name[0] for name in full_names()), Counter("".join(name[1:] for name in full_names()))
