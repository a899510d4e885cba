"""The user's names, as a tree of characters that a request is walked through by sound."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from threading import Lock
from typing import NamedTuple

from tongyin.assistant.hearing import NEVER, Ear, Slip, is_near, is_supported
from tongyin.assistant.lattice import HARMLESS, Lattice
from tongyin.assistant.utterance import Utterance, said_form
from tongyin.assistant.wording import Role
from tongyin.names.entries import Entry
from tongyin.names.matcher import Matcher
from tongyin.names.retrieval import Segment

SHORT_LIST = 5000  # entries; in a longer list, its index picks those that a request may hold
PART_OF_NAME = 0.45
SHORTEST_PART = 2  # units
MOST_NEAR = 2  # units of one name
TABLES_KEPT = 16


class Sort(NamedTuple):
    """All that decides which lists an entry may fill."""

    label: str | None
    context: tuple[tuple[str, str], ...]


class Spelling(NamedTuple):
    entry: Entry
    written: str
    said: str


class Mention(NamedTuple):
    """A name at the units from `first` to `last`. If `is_part`, only its last words were said."""

    spelling: Spelling
    first: int
    last: int
    cost: float
    slips: tuple[Slip, ...] = ()
    is_part: bool = False


@dataclass
class _Branch:
    sounds: int = 0  # of the character that leads here
    children: dict[str, "_Branch"] = field(default_factory=dict)
    spellings: list[Spelling] = field(default_factory=list)


class _Walk(NamedTuple):
    branch: _Branch
    position: int
    cost: float
    slips: tuple[Slip, ...]


class NameTable:
    def __init__(self, entries: Sequence[Entry], ear: Ear) -> None:
        self.kinds = Counter(Sort(entry.label, entry.context) for entry in entries)
        self._root = _Branch()
        self._by_ending: dict[str, list[Spelling]] = defaultdict(list)
        for entry in entries:
            for written in entry.spellings:
                self._add(Spelling(entry, written, said_form(written)), ear)

    def mentions(self, lattice: Lattice, first: int) -> Iterator[Mention]:
        """Yield the names that start at a position. A particle may stand inside one, as in 左侧的窗帘."""
        heard = lattice.heard
        particles = {word.first: word.last for word in lattice.found[Role.PARTICLES] if word.first > first}
        walks = [_Walk(self._root, first, 0.0, ())]
        while walks:
            walk = walks.pop()
            is_whole = walk.position not in heard.inside_numbers and is_supported(walk.slips, walk.position - first)
            for spelling in walk.branch.spellings if is_whole else ():
                yield Mention(spelling, first, walk.position, walk.cost, walk.slips)
            if walk.position in heard.seams and walk.position > first:
                continue
            walks += _steps(walk, lattice, walk.position)
            if walk.position in particles:
                walks += _steps(walk._replace(cost=walk.cost + HARMLESS), lattice, particles[walk.position])
        yield from self._parts(heard, first)

    def labels_inside(self, spelling: Spelling) -> dict[str, str]:
        """Return the other names that this one starts with, by their label, such as the room in 厨房台灯."""
        branch = self._root
        inside: dict[str, str] = {}
        for character in spelling.said[:-1]:
            branch = branch.children.get(character, _Branch())
            inside |= {each.entry.label.casefold(): each.entry.name for each in branch.spellings if each.entry.label}
        return inside

    def _add(self, spelling: Spelling, ear: Ear) -> None:
        if not spelling.said:
            return
        branch = self._root
        for character in spelling.said:
            if character not in branch.children:
                branch.children[character] = _Branch(ear.sounds_of(character))
            branch = branch.children[character]
        branch.spellings.append(spelling)
        if len(spelling.said) > SHORTEST_PART:
            self._by_ending[spelling.said[-SHORTEST_PART:]].append(spelling)

    def _parts(self, heard: Utterance, first: int) -> Iterator[Mention]:
        for last in range(first + SHORTEST_PART, len(heard) + 1):
            if last - 1 in heard.seams:
                return
            said = heard.said[first:last]
            for spelling in self._by_ending.get(said[-SHORTEST_PART:], ()):
                if spelling.said.endswith(said) and said != spelling.said and _starts_a_word(spelling, len(said)):
                    yield Mention(spelling, first, last, PART_OF_NAME, is_part=True)


class NameTables:
    """Builds the tables for the lists that requests bring, and keeps those of the last few."""

    def __init__(self, ear: Ear) -> None:
        self._ear = ear
        self._kept: dict[int, tuple[Segment, NameTable]] = {}
        self._lock = Lock()

    def __reduce__(self) -> tuple[object, tuple[Ear]]:
        return NameTables, (self._ear,)

    def for_request(self, names: Matcher, texts: Sequence[str]) -> list[NameTable]:
        tables = [self._table(segment) for segment in names.segments if len(segment) <= SHORT_LIST]
        long = [segment for segment in names.segments if len(segment) > SHORT_LIST]
        if long:
            matcher = Matcher(long, names.channel)
            windows = (each for text in texts for each in matcher.hypotheses(text, None, whole=False, parts=True))
            entries = dict.fromkeys(each.entry for window in windows for each in window)
            tables.append(NameTable(list(entries), self._ear))
        return tables

    def _table(self, segment: Segment) -> NameTable:
        # A segment never changes, and keeping it here keeps its id from being used again.
        with self._lock:
            kept = self._kept.pop(id(segment), None) or (segment, NameTable(list(segment), self._ear))
            self._kept[id(segment)] = kept
            if len(self._kept) > TABLES_KEPT:
                del self._kept[next(iter(self._kept))]
        _, table = kept
        return table


def _steps(walk: _Walk, lattice: Lattice, position: int) -> Iterator[_Walk]:
    if position >= len(lattice.heard):
        return
    hearing = lattice.hearings[position]
    for character, branch in walk.branch.children.items():
        cost = hearing[character] if branch.sounds & hearing.sounds else NEVER
        if cost == NEVER:
            continue
        slips = (*walk.slips, Slip(position, character, cost)) if cost else walk.slips
        if sum(is_near(slip.cost) for slip in slips) <= MOST_NEAR:
            yield _Walk(branch, position + 1, walk.cost + cost, slips)


def _starts_a_word(spelling: Spelling, size: int) -> bool:
    """Return whether the last units of a name are whole words of it."""
    return len(spelling.said) - size in _word_edges(spelling.said)


@lru_cache(maxsize=10_000)
def _word_edges(said: str) -> frozenset[int]:
    name = Utterance.of(said, "cmn")
    return name.word_edges - name.inside_numbers
