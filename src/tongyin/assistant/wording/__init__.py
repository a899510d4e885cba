"""What a language lets a speaker add to a sentence or say in other words. The words are in one data file for each."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import hassil
import yaml
from hassil.parser import ParseError
from hassil.sample import sample_sentence

from tongyin.assistant.utterance import Utterance, said_form

MOST_SPELLINGS = 2000  # of one entry
BEFORE_PAUSE = ("，", ",")


class Role(Enum):
    """The lists of a data file, which says what each is for."""

    COURTESIES = auto()
    OPENERS = auto()
    CLOSERS = auto()
    INSIDE = auto()
    BEFORE_NAMES = auto()
    CONNECTORS = auto()
    CONJUNCTIONS = auto()
    NEGATIONS = auto()
    REPAIRS = auto()
    OBJECT_MARKERS = auto()
    COMPLEMENTS = auto()
    PARTICLES = auto()
    PRONOUNS = auto()
    FOLLOW_UPS = auto()
    ANSWER_WORDS = auto()
    AGREEMENTS = auto()
    REFUSALS = auto()
    CONTRASTS = auto()
    VERBS = auto()
    SYNONYMS = auto()


SECTIONS = (*(role.name.lower() for role in Role), "paraphrases", "frames")


class Use(NamedTuple):
    """One way to take a word. It holds only beside one of the words in `company`, if there are any."""

    role: Role
    meanings: tuple[str, ...] = ()
    company: tuple[str, ...] = ()
    needs_pause: bool = False


class Found(NamedTuple):
    first: int
    last: int
    meanings: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Wording:
    """All words are in the form that `Utterance.said` has."""

    language: str
    uses: Mapping[str, list[Use]]
    prefixes: frozenset[str]

    def words(self, role: Role) -> frozenset[str]:
        """Return the words that have a role wherever they stand."""
        return frozenset(word for word, uses in self.uses.items() if Use(role) in uses)

    def find(self, heard: Utterance) -> dict[Role, list[Found]]:
        """Return every place at which a listed word stands, by its role. No word runs across a pause."""
        found: dict[Role, list[Found]] = defaultdict(list)
        for first in range(len(heard)):
            last = first + 1
            while last <= len(heard) and heard.said[first:last] in self.prefixes:
                for use in self.uses.get(heard.said[first:last], ()):
                    if _holds(use, heard, first, last):
                        found[use.role].append(Found(first, last, use.meanings))
                if last in heard.pauses:
                    break
                last += 1
        return found


def wording_for(language: str, templates: Mapping[str, Any] | None = None) -> Wording:
    """Return the language's wording, with that of a document of templates on top."""
    templates = templates or {}
    return _wording(language, json.dumps(templates.get("wording") or {}), tuple(templates.get("skip_words", ())))


def check_wording(own: Mapping[str, Any]) -> None:
    """Raise ValueError for a fault in a user's wording."""
    list(_uses_in(own))


@lru_cache(maxsize=8)
def _wording(language: str, own: str, skip_words: tuple[str, ...]) -> Wording:
    uses: dict[str, list[Use]] = defaultdict(list)
    for word, use in (*_built_in(language), *_uses_in(json.loads(own))):
        uses[word].append(use)
    for word in filter(None, map(said_form, skip_words)):
        uses[word] += [Use(Role.COURTESIES), Use(Role.INSIDE)]
    prefixes = frozenset(word[:size] for word in uses for size in range(1, len(word) + 1))
    return Wording(language, dict(uses), prefixes)


@cache
def _built_in(language: str) -> list[tuple[str, Use]]:
    return list(_uses_in(yaml.safe_load(Path(__file__).with_name(f"{language}.yaml").read_bytes())))


def _uses_in(sections: Mapping[str, Any]) -> Iterator[tuple[str, Use]]:
    for name, entries in sections.items():
        if name not in SECTIONS:
            raise ValueError(f"wording has no list {name}. Its lists are {', '.join(SECTIONS)}")
        if not isinstance(entries, list):
            raise ValueError(f"the wording's {name} must be a list")
        for entry in entries:
            if name == "paraphrases":
                yield from _paraphrase(entry)
            elif name == "frames":
                yield from _frame(entry)
            else:
                yield from _listed(Role[name.upper()], entry)


def _listed(role: Role, entry: Any) -> Iterator[tuple[str, Use]]:
    words = _spellings(entry)
    for word in words:
        if role in (Role.VERBS, Role.SYNONYMS):
            yield word, Use(Role.SYNONYMS, tuple(other for other in words if other != word))
        if role is not Role.SYNONYMS:
            yield word, Use(role, needs_pause=entry.endswith(BEFORE_PAUSE))


def _paraphrase(entry: Any) -> Iterator[tuple[str, Use]]:
    if not (isinstance(entry, dict) and {"said", "means"} <= set(entry) <= {"said", "means", "verb"}):
        raise ValueError(f"a paraphrase needs `said` and `means`, which {entry!r:.60} lacks")
    meanings = _spellings(entry["means"])
    for word in _spellings(entry["said"]):
        yield word, Use(Role.SYNONYMS, tuple(other for other in meanings if other != word))
        if entry.get("verb"):
            yield word, Use(Role.VERBS)


def _frame(entry: Any) -> Iterator[tuple[str, Use]]:
    if not (isinstance(entry, dict) and set(entry) in ({"opener", "beside"}, {"closer", "beside"})):
        raise ValueError(f"a frame needs an `opener` or a `closer`, and `beside`, which {entry!r:.60} lacks")
    use = Use(Role.OPENERS if "opener" in entry else Role.CLOSERS, company=_spellings(entry["beside"]))
    for word in _spellings(entry.get("opener", entry.get("closer"))):
        yield word, use


def _spellings(entry: Any) -> tuple[str, ...]:
    """Return the words that an entry stands for. It is written like a template, with no lists or rules."""
    if not isinstance(entry, str) or any(bracket in entry for bracket in "{}<>"):
        raise ValueError(f"{entry!r:.60} must be a word in quotes, or words such as 打开|开[启]")
    try:
        texts = list(islice(sample_sentence(hassil.parse_sentence(f"({entry})")), MOST_SPELLINGS + 1))
    except ParseError:
        raise ValueError(f"{entry:.60} is no valid template") from None
    if len(texts) > MOST_SPELLINGS:
        raise ValueError(f"{entry:.60} stands for over {MOST_SPELLINGS:,} words")
    return tuple(dict.fromkeys(filter(None, map(said_form, texts))))


def _holds(use: Use, heard: Utterance, first: int, last: int) -> bool:
    if use.needs_pause and last not in heard.pauses:
        return False
    if not use.company:
        return True
    start = max((pause for pause in heard.pauses if pause <= first), default=0)
    end = min((pause for pause in heard.pauses if pause >= last), default=len(heard))
    edges = (at for at in range(start, end) if at in heard.word_edges and not first <= at < last)
    return any(heard.said.startswith(use.company, at, end) for at in edges)
