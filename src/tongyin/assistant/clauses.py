"""The reading of one clause: as it stands, in another word order, with several targets, or after a repair."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from math import exp

from tongyin.assistant.conditions import folded
from tongyin.assistant.confidence import chance_of_command
from tongyin.assistant.hearing import Ear, is_near
from tongyin.assistant.parsing import Chart, Kind, Parse, Step
from tongyin.assistant.readings import Option, Reading, Surroundings, hassil_rank, is_listed, reading_of
from tongyin.assistant.rewording import conjunctions, core_of, other_orders, repairs, splices
from tongyin.assistant.shown_words import withdrawal
from tongyin.assistant.utterance import Utterance, is_noun, said_form
from tongyin.assistant.wording import Found, Role
from tongyin.phonetics.words import parts_of_speech

MOST_REWORDINGS = 300  # that one request may try
NEGATION = 0.4
SURE = 0.8
RIVAL_REACH = 3.0  # how much dearer another meaning may be, and still count


class TooManyRewordings(Exception):
    """The search is given up whole, since the best rewording might be among those that were not tried."""


class ClauseReader:
    """Reads the clauses of one request."""

    def __init__(self, chart_of: Callable[[Utterance], Chart], around: Surroundings) -> None:
        self.around = around
        self._chart_of = chart_of
        self._charts: dict[Utterance, Chart] = {}

    def chart(self, heard: Utterance) -> Chart:
        if heard not in self._charts:
            if len(self._charts) >= MOST_REWORDINGS:
                raise TooManyRewordings
            self._charts[heard] = self._chart_of(heard)
        return self._charts[heard]

    def readings_from(self, chart: Chart, first: int, may_end: Callable[[int], bool]) -> dict[int, Reading]:
        """Return the best reading of the units from a position as they stand, by the position at which it ends."""
        lattice = chart.lattice
        starts = lattice.after_openers(first)
        negated_starts: dict[int, float] = {}
        for word in lattice.found[Role.NEGATIONS]:
            for start, cost in lattice.after_openers(word.last).items() if word.first in starts else ():
                negated_starts[start] = starts[word.first] + NEGATION + cost
        best: dict[int, Reading] = {}
        for is_negated, own_starts in ((False, starts), (True, negated_starts)):
            for last, parses in _with_closers(chart, own_starts, may_end).items():
                reading = self._best(chart, parses, range(first, last))
                if reading and (last not in best or reading.parse.cost < best[last].parse.cost):
                    best[last] = replace(reading, is_negated=is_negated)
        return best

    def as_it_stands(self, heard: Utterance) -> Reading | None:
        size = len(heard)
        reading = self.readings_from(self.chart(heard), 0, lambda last: last == size).get(size) if size else None
        return replace(reading, is_rearranged=True) if reading and heard.seams else reading

    def in_any_order(self, heard: Utterance) -> Reading | None:
        reading = self.as_it_stands(heard)
        if (reading and not reading.has_near_sounds) or not len(heard):
            return reading
        readings = [reading] if reading else []
        for moved in other_orders(self.chart(heard).lattice):
            reading = self.as_it_stands(moved.heard)
            if reading and reads_as_words(reading, moved.verb) and not reading.has_free_text:
                readings.append(reading)
        return min(readings, key=lambda each: each.parse.cost, default=None)

    def reworded(self, heard: Utterance) -> list[Reading]:
        """Return a reading for each target of a clause, or none."""
        lattice = self.chart(heard).lattice
        for word in sorted(repairs(lattice), key=lambda word: (word.first, -word.last)):
            repaired = self._repaired(heard, word)
            if repaired:
                return [repaired]
        targets = self._coordinated(heard, conjunctions(lattice))
        if targets or repairs(lattice):
            return targets
        reading = self.in_any_order(heard)
        return [reading] if reading else []

    def command_in(self, chart: Chart, free_text: Step) -> Reading | None:
        """Return the reading of free text that is itself a command."""
        last = free_text.last
        reading = self.readings_from(chart, free_text.first, lambda end: end == last).get(last)
        return None if reading is None or reading.has_free_text else reading

    def with_mended_text(self, chart: Chart, reading: Reading) -> Reading:
        """Mend the free text that is surely a misheard command, as 管灯 is in 十分钟后管灯."""
        fills = []
        for fill in reading.fills:
            inner = self.command_in(chart, fill.step) if fill.step.kind is Kind.FREE_TEXT else None
            if inner and inner.slip_count and not inner.has_near_sounds and chance_of_command(inner) >= SURE:
                start, end = chart.heard.offsets(fill.step.first, fill.step.last)
                fill = fill._replace(options=[Option(inner.mended(chart.heard.text)[start:end])])
            fills.append(fill)
        return replace(reading, fills=fills)

    def places_in(self, reading: Reading, base: range) -> list[int]:
        """Return the positions of the base at which its words may be cut, given its reading."""
        heard = reading.heard
        edges = heard.word_edges | {edge for step in reading.steps for edge in (step.first, step.last)}
        inside = {at for step in reading.steps if step.kind is Kind.NAME for at in range(step.first + 1, step.last)}
        return [base.start + at for at in sorted(edges - inside - heard.inside_numbers) if at <= len(base)]

    def _best(self, chart: Chart, parses: list[Parse], span: range) -> Reading | None:
        """Return the best reading of a span.

        A sentence that hassil matches means what it means there, unless a plainer reading needs no free text.
        """
        ranked = sorted(parses, key=lambda parse: (round(parse.cost, 3), hassil_rank(parse)))
        best = self._first_sound(chart, ranked, span)
        if best is None:
            return None
        if best.is_listed or best.fault or best.has_near_sounds:
            listed = sorted((parse for parse in ranked if is_listed(parse, chart.heard, span)), key=hassil_rank)
            readings = list(self._readings(chart, listed, span))
            if best.fault not in ("needs_context", "ambiguous_name") or best.is_listed or best.is_gated:
                best = next((each for each in readings if not each.fault), best)
        best = self._unless_namesakes(chart, best, ranked)
        if best.is_listed:
            return best
        within_reach = [parse for parse in ranked if parse.cost < best.parse.cost + RIVAL_REACH]
        rivals = (each for each in self._readings(chart, within_reach, span) if _is_rival(each, best))
        rival = next(rivals, None)
        return replace(best, rival=exp(min(best.parse.cost - rival.parse.cost, 0))) if rival else best

    def _unless_namesakes(self, chart: Chart, best: Reading, ranked: Sequence[Parse]) -> Reading:
        """Return the reading, marked as ambiguous if an entry of the same name fits as well.

        A lock and a cover may both be 大门, each with its own templates. Only the context can choose then.
        """
        if best.fault or not best.entries:
            return best
        as_cheap = [parse for parse in ranked if parse.cost < best.parse.cost + 1e-3]
        by_entries = {best.identities: best}
        for reading in self._readings(chart, as_cheap, best.span):
            if not reading.fault and _names_in(reading) == _names_in(best):
                by_entries.setdefault(reading.identities, reading)
        nearby = [each for each in by_entries.values() if each.agrees_with(self.around.context)]
        first, *others = nearby or by_entries.values()
        return replace(first, fault="ambiguous_name", namesakes=tuple(others)) if others else first

    def _first_sound(self, chart: Chart, ranked: Sequence[Parse], span: range) -> Reading | None:
        """Return the cheapest reading. A faulty one yields only to one as cheap, and a gated one to any."""
        best = None
        for reading in self._readings(chart, ranked, span):
            if best and not best.is_gated and reading.parse.cost > best.parse.cost + 1e-3:
                break
            if not reading.fault:
                return reading
            if best is None or (best.is_gated and not reading.is_gated):
                best = reading
        return best

    def _readings(self, chart: Chart, parses: Sequence[Parse], span: range) -> Iterator[Reading]:
        for parse in parses:
            reading = reading_of(parse, chart.heard, span, self.around)
            if reading and _is_founded(reading, chart, self.around.ear):
                reading = _unless_withdrawn(reading, chart)
                yield reading if reading.fault or reading.is_listed else self._unless_compound(reading)

    def _unless_compound(self, reading: Reading) -> Reading:
        """Doubt the name in 空调灯. Without it, the rest is a command for another kind of thing."""
        heard = reading.heard
        for name, following in pairwise(reading.steps):
            entry = name.mentions[0].spelling.entry if name.mentions else None
            if not (entry and entry.context and following.is_optional):
                continue
            rest = heard.rearranged(range(reading.steps[0].first, name.first), range(name.last, reading.steps[-1].last))
            parses = self._chart_of(rest).parses({0: 0.0}).get(len(rest), [])
            parses = [each for each in parses if sum(len(step.slips) for step in each.steps) <= reading.slip_count]
            fixed = [each.template.block.fixed for each in parses if each.template.block.intent == reading.block.intent]
            own = [(key, folded(value)) for key, value in entry.context]
            if fixed and all(any(folded(each.get(key, value)) != value for key, value in own) for each in fixed):
                last = max(step.last for step in reading.steps if step.is_optional and step.first >= name.last)
                return replace(reading, fault="unknown_name", doubted=(name._replace(last=last),))
        return reading

    def _repaired(self, heard: Utterance, word: Found) -> Reading | None:
        """Read a request in which the speaker corrects themselves after `word`.

        What was first said must be a command too, or a repair could drop a word that nobody understood.
        """
        earlier = range(word.first)
        rest = self.chart(heard.part(word.last, len(heard))).lattice
        core = core_of(rest, is_answer=word.last in heard.pauses)
        if any(each.first == core.start for each in rest.found[Role.NEGATIONS]):
            return None
        new = range(word.last + core.start, word.last + core.stop)
        original = self.as_it_stands(heard.part(0, word.first)) if new else None
        if original:
            proposals = splices(heard, earlier, new, self.places_in(original, earlier), may_insert=False)
            options = [each.heard for each in proposals]
        else:  # the speaker broke off, and goes on after the repair
            endings = (heard.rearranged(earlier, range(at, len(heard))) for at in new if at > new.start)
            original = next(filter(None, map(self.as_it_stands, endings)), None)
            places = self.places_in(original, earlier) if original else []
            options = [heard.rearranged(range(at), range(new.start, len(heard))) for at in places[::-1]]
        readings = [
            reading
            for reading in map(self.as_it_stands, options)
            if reading and original and reading.is_negated == original.is_negated and reading.fault != "unknown_name"
        ]
        return _cheapest([each for each in readings if original and each.sentence != original.sentence])

    def _coordinated(self, heard: Utterance, joints: Sequence[Found]) -> list[Reading]:
        """Read 打开客厅和厨房的灯 as 打开客厅的灯 and 打开厨房的灯."""
        if not joints:
            return []
        head = range(joints[0].first)
        tail = range(joints[-1].last, len(heard))
        endings = [range(at, len(heard)) for at in range(tail.start + 1, len(heard) + 1)]
        firsts = {ending: self._target(heard.rearranged(head, ending)) for ending in endings}
        first = _cheapest(list(filter(None, firsts.values())))
        if first is None:
            return []
        inside_names = {
            at for name in first.entities() if name.match for at in heard.units_in(name.start, name.end)[1:]
        }
        openings = [range(at) for at in head[::-1] if at not in inside_names and at not in heard.inside_numbers]
        lasts = {opening: self._target(heard.rearranged(opening, tail)) for opening in openings}
        last = _cheapest([each for each in lasts.values() if each and _are_alike(each, first)])
        if last is None:
            return []
        ending = next(ending for ending, reading in firsts.items() if reading is first)
        opening = next(opening for opening, reading in lasts.items() if reading is last)
        middles = (range(before.last, after.first) for before, after in pairwise(joints))
        between = [self._target(heard.rearranged(opening, middle, ending)) for middle in middles]
        alike = [each for each in between if each and _are_alike(each, first)]
        return [first, *alike, last] if len(alike) == len(between) else []

    def _target(self, heard: Utterance) -> Reading | None:
        reading = self.in_any_order(heard)
        if reading is None or reading.fault == "unknown_name" or reading.has_free_text:
            return None
        return replace(reading, is_rearranged=True)


def reads_as_words(reading: Reading, verb: range) -> bool:
    """Return whether a moved verb is still a verb, and not the state in a question such as 天窗打开."""
    return all(step.kind is Kind.WORD for step in reading.steps if step.first < verb.stop and verb.start < step.last)


def _with_closers(chart: Chart, starts: dict[int, float], may_end: Callable[[int], bool]) -> dict[int, list[Parse]]:
    by_end: dict[int, list[Parse]] = {}
    for end, parses in chart.parses(starts).items() if starts else ():
        for last, cost in chart.lattice.after_closers(end).items():
            if may_end(last):
                by_end.setdefault(last, []).extend(parse._replace(cost=parse.cost + cost) for parse in parses)
    return by_end


def _names_in(reading: Reading) -> list[tuple[int, int, str]]:
    return [(step.first, step.last, step.meant) for step in reading.steps if step.kind is Kind.NAME]


def _unless_withdrawn(reading: Reading, chart: Chart) -> Reading:
    """Doubt free text at the end of a command that seems to take the command back."""
    step = reading.steps[-1]
    if reading.fault or step.kind is not Kind.FREE_TEXT:
        return reading
    units = withdrawal(reading.heard, chart.lattice.found, range(step.first, step.last))
    return replace(reading, fault="unexplained", doubted=(step._replace(first=units.start),)) if units else reading


def _is_founded(reading: Reading, chart: Chart, ear: Ear) -> bool:
    """Return whether enough was said to take liberties with it. Free text could hide anything, so it allows few."""
    found = chart.lattice.found
    steps = reading.steps
    free = [step for step in steps if step.kind is Kind.FREE_TEXT]
    held = [word for word in found[Role.REPAIRS] if any(step.first <= word.first < step.last for step in free)]
    if reading.is_listed:  # a message may hold 说错了, but after a pause the speaker means it
        return not any(word.first in reading.heard.pauses for word in held)
    if held:
        return False
    if len(steps) == 1 and steps[0].is_reworded:  # 打开 alone is no 启动
        return not any((verb.first, verb.last) == (steps[0].first, steps[0].last) for verb in found[Role.VERBS])
    return not (_dissolves_a_word(reading, chart) or _bends_a_noun(reading, ear))


def _bends_a_noun(reading: Reading, ear: Ear) -> bool:
    """Return whether a template's word takes the place of a thing that only sounds near, as 射灯 might of 夜灯."""
    heard = reading.heard
    for step in reading.steps:
        # With its last unit right, a word that starts otherwise is another of its kind.
        has_right_head = all(slip.position < step.last - 1 for slip in step.slips)
        is_sibling = has_right_head and parts_of_speech().get(said_form(step.meant), "n").startswith("n")
        for slip in () if step.mentions else step.slips:
            is_far = is_near(slip.cost) and not ear.is_accent(heard.said[slip.position], slip.meant)
            if is_far and (is_sibling or is_noun(heard.words[slip.position])):
                return True
    return False


def _dissolves_a_word(reading: Reading, chart: Chart) -> bool:
    """Return whether a word is explained away in bits that mean nothing, as 地下 is by a misheard 的 and by 下."""
    heard = reading.heard
    needed = {at for step in reading.steps if step.slot or not step.is_optional for at in range(step.first, step.last)}
    covered = {at for step in reading.steps for at in range(step.first, step.last)}
    heard_rightly = covered - {slip.position for step in reading.steps for slip in step.slips}
    listed = [word for words in chart.lattice.found.values() for word in words]
    for first, last in pairwise(sorted(heard.word_edges)):
        is_in_clause = reading.span.start <= first and last <= reading.span.stop
        units = range(first, last)
        if is_in_clause and len(units) > 1 and heard_rightly.isdisjoint(units) and not needed.issuperset(units):
            is_listed_word = any(word.first <= first and last <= word.last for word in listed)
            if not is_listed_word and heard.said[first:last] in parts_of_speech():
                return True
    return False


def _is_rival(other: Reading, best: Reading) -> bool:
    """Return whether another reading gives a different command.

    Two templates of one sentence are no rivals, since hassil's order settles them.
    """
    if other.fault or other.has_free_text or other.sentence == best.sentence:
        return False
    if other.block.intent == best.block.intent and all(map(_rewords_a_number, (other, best))):
        return False  # 90 minutes are an hour and a half
    return (other.command.label, other.command.slots) != (best.command.label, best.command.slots)


def _rewords_a_number(reading: Reading) -> bool:
    return any(step.kind is Kind.NUMBER and step.is_reworded for step in reading.steps)


def _are_alike(one: Reading, other: Reading) -> bool:
    return one.block.intent == other.block.intent and one.is_negated == other.is_negated


def _cheapest(readings: Sequence[Reading]) -> Reading | None:
    """Return the cheapest reading. Of several that cost the same, the first is the likeliest."""
    return min(readings, key=lambda each: round(each.parse.cost, 3), default=None)
