"""A request as a row of clauses, each of which is accounted for in full."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from tongyin.assistant.clauses import ClauseReader, TooManyRewordings
from tongyin.assistant.conditions import folded
from tongyin.assistant.parsing import Chart, Kind
from tongyin.assistant.readings import Reading
from tongyin.assistant.rewording import conjunctions, repairs
from tongyin.assistant.wording import Found, Role

CUT = 1.0  # what a further clause costs
REWORDING = 1.0
REPAIR_IN_FREE_TEXT = 5.0
LONGEST_REWORDED = 40  # units of a clause
LONE_WORD = 3  # units


class Clause(NamedTuple):
    first: int
    last: int
    readings: list[Reading]  # one for each target
    cost: float


class Row(NamedTuple):
    clauses: tuple[Clause, ...] = ()
    cost: float = 0.0


def read_clauses(reader: ClauseReader, chart: Chart, rewords: bool = True) -> list[Reading]:
    """Return the readings of the cheapest row of clauses that covers the request, or none.

    The plainest ways come first: clauses that pauses or connectors part, then reworded ones, then unparted ones.
    """
    search = _Search(reader, chart)
    row = search.cheapest(rewords=False, cuts_anywhere=False)
    has_list_mark = any(word.first == word.last for word in conjunctions(chart.lattice))
    is_doubtful = row is None or any(each.has_near_sounds for clause in row.clauses for each in clause.readings)
    if rewords and (is_doubtful or repairs(chart.lattice) or has_list_mark):
        with suppress(TooManyRewordings):
            row = search.cheapest(rewords=True, cuts_anywhere=False)
    if row is None or any(map(search.may_hide_commands, row.clauses)):
        rows = filter(None, (row, search.cheapest(rewords=False, cuts_anywhere=True)))
        row = min(rows, key=lambda each: each.cost, default=None)
    readings = [reading for clause in row.clauses for reading in clause.readings] if row else []
    return [reading if reading.is_rearranged else reader.with_mended_text(chart, reading) for reading in readings]


def may_overlap(one: Reading, other: Reading) -> bool:
    """Return whether two commands of one intent may reach the same target: nothing that both state tells them apart."""
    first = _description(one)
    second = _description(other)
    return one.block.intent == other.block.intent and all(first[key] == second[key] for key in first.keys() & second)


class _Search:
    def __init__(self, reader: ClauseReader, chart: Chart) -> None:
        self._reader = reader
        self._chart = chart
        self._heard = chart.heard
        self._found = chart.lattice.found
        self._connectors = {
            word.first for word in self._found[Role.CONNECTORS] if not _starts_a_longer_word(word, chart)
        }
        self._marks = {len(self._heard), *self._heard.pauses, *self._connectors} - {0}
        self._as_said: dict[tuple[int, bool], dict[int, Reading]] = {}

    def cheapest(self, rewords: bool, cuts_anywhere: bool) -> Row | None:
        rows = {0: Row()}
        for first in range(len(self._heard)):
            row = rows.get(first)
            for clause in self._clauses(first, rewords, cuts_anywhere) if row else ():
                assert row is not None
                if row.clauses and not self._may_follow(row.clauses[-1], clause):
                    continue
                cost = row.cost + clause.cost + CUT * bool(row.clauses)
                if clause.last not in rows or cost < rows[clause.last].cost:
                    rows[clause.last] = Row((*row.clauses, clause), cost)
        return rows.get(len(self._heard))

    def may_hide_commands(self, clause: Clause) -> bool:
        """Return whether a clause has free text that is no command by itself, and so may be bits of several."""
        reading = clause.readings[0]
        return reading.has_free_text and not reading.is_rearranged and not self._holds_a_command(reading)

    def _clauses(self, first: int, rewords: bool, cuts_anywhere: bool) -> Iterator[Clause]:
        as_said = self._readings_from(first, cuts_anywhere)
        for last, reading in as_said.items():
            hides_repair = reading.has_free_text and any(first < w.first < last for w in repairs(self._chart.lattice))
            is_doubted = hides_repair or reading.fault == "unknown_name"
            yield Clause(first, last, [reading], reading.parse.cost + REPAIR_IN_FREE_TEXT * is_doubted)
        for last in sorted(self._marks) if rewords else ():
            if first < last <= first + LONGEST_REWORDED and not self._is_plain(as_said.get(last)):
                readings = self._reader.reworded(self._heard.part(first, last))
                if readings and any(each.is_rearranged for each in readings):
                    yield Clause(first, last, readings, REWORDING + sum(each.parse.cost for each in readings))

    def _readings_from(self, first: int, cuts_anywhere: bool) -> dict[int, Reading]:
        def may_end(last: int) -> bool:
            return last in self._marks or (cuts_anywhere and last not in self._heard.inside_numbers)

        if (first, cuts_anywhere) not in self._as_said:
            self._as_said[first, cuts_anywhere] = self._reader.readings_from(self._chart, first, may_end)
        return self._as_said[first, cuts_anywhere]

    def _is_plain(self, reading: Reading | None) -> bool:
        if reading is None or reading.fault == "unknown_name" or reading.has_near_sounds:
            return False
        return not (reading.has_free_text and self._found[Role.REPAIRS])

    def _may_follow(self, before: Clause, after: Clause) -> bool:
        """Return whether the two are surely separate commands."""
        earlier = before.readings[-1]
        later = after.readings[0]
        is_connected = after.first in self._connectors
        if any(word.first >= after.first and word.last == after.last for word in self._found[Role.REPAIRS]):
            return False  # 算了 takes the command back, though a template has it
        if earlier.is_negated and not later.is_negated and after.first not in self._heard.pauses:
            return False  # the negation may reach over both
        if earlier.steps[-1].kind is Kind.FREE_TEXT:
            return is_connected and (earlier.is_rearranged or not self._holds_a_command(earlier))
        if after.first not in self._marks and later.steps[0].kind is Kind.FREE_TEXT:
            return False
        # A lone word such as 停止 may be about the command beside it.
        return is_connected or not (_is_lone_word(earlier) or _is_lone_word(later))

    def _holds_a_command(self, reading: Reading) -> bool:
        """Return whether its free text is a command, as in 十分钟后关灯. What follows may be meant for later too."""
        return any(self._reader.command_in(self._chart, step) for step in reading.steps if step.kind is Kind.FREE_TEXT)


def _starts_a_longer_word(word: Found, chart: Chart) -> bool:
    """Return whether a connector is only the start of another word, as 再 is in 再见 but not in 再开."""
    verbs = chart.lattice.found[Role.VERBS]
    return word.last not in chart.heard.word_edges and all(verb.first != word.last for verb in verbs)


def _is_lone_word(reading: Reading) -> bool:
    steps = reading.steps
    return len(steps) == 1 and steps[0].last - steps[0].first <= LONE_WORD


def _description(reading: Reading) -> dict[str, str]:
    columns = {key: value for entry in reading.entries for key, value in entry.context}
    return {key: folded(value) for key, value in (columns | reading.command.slots).items()}
