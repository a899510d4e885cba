"""What may have been meant by a request that the templates do not account for."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from tongyin.assistant.clauses import reads_as_words
from tongyin.assistant.loose_parsing import LooseChart
from tongyin.assistant.parsing import UNEXPLAINED, Kind, Parse, has_label, is_allowed
from tongyin.assistant.readings import Reading, Surroundings, hassil_rank, reading_of
from tongyin.assistant.rewording import other_orders
from tongyin.assistant.utterance import Utterance
from tongyin.assistant.wording import Role

MOST_SUGGESTIONS = 3
REACH = 1.0  # how much dearer than the first a further suggestion may be
LEAST_EXPLAINED = 2  # units
LEAST_SHARE = 0.25
MOVED = 0.5
MOST_ORDERS = 3


def loose_readings(
    heard: Utterance, chart_of: Callable[[Utterance], LooseChart], around: Surroundings
) -> list[Reading]:
    """Return the likeliest readings that leave something unexplained, each with another command."""
    chart = chart_of(heard)
    readings = list(_readings(chart, around))
    for moved in list(other_orders(chart.lattice))[:MOST_ORDERS]:
        for reading in _readings(chart_of(moved.heard), around):
            if reads_as_words(reading, moved.verb) and not reading.has_free_text:
                readings.append(replace(reading, parse=reading.parse._replace(cost=reading.parse.cost + MOVED)))
    readings.sort(key=lambda reading: round(reading.parse.cost, 3))
    distinct = readings[:1]
    for reading in readings[1:]:
        if reading.parse.cost <= readings[0].parse.cost + REACH and all(_differs(reading, each) for each in distinct):
            distinct.append(reading)
    return distinct[:MOST_SUGGESTIONS]


def explained_share(reading: Reading) -> float:
    return _explained(reading.parse) / sum(step.last - step.first for step in reading.steps)


def _readings(chart: LooseChart, around: Surroundings) -> Iterator[Reading]:
    parses = [parse for parse in chart.whole_parses() if _is_worth_asking(parse, chart.heard)]
    parses.sort(key=lambda parse: (round(parse.cost, 3), -_entries_like(parse, chart), hassil_rank(parse)))
    cheapest = None
    for parse in parses:
        if cheapest is not None and parse.cost > cheapest + REACH:
            return
        reading = reading_of(parse, chart.heard, range(len(chart.heard)), around)
        if reading and reading.doubted and not reading.is_gated:
            cheapest = parse.cost if cheapest is None else cheapest
            yield replace(reading, is_negated=_is_only_negated(reading, chart))


def _explained(parse: Parse) -> int:
    known = (step for step in parse.steps if step.kind not in (*UNEXPLAINED, Kind.FREE_TEXT))
    return sum(step.last - step.first for step in known)


def _is_worth_asking(parse: Parse, heard: Utterance) -> bool:
    """Return whether a partial parse is good enough to suggest.

    Enough must be explained, by whole words of the request that were heard rightly.
    """
    steps = [step for step in parse.steps if step.first < step.last]
    edges = (edge for step in steps if step.kind in UNEXPLAINED for edge in (step.first, step.last))
    slips = sum(len(step.slips) for step in steps)
    explained = _explained(parse)
    doubted = [step for step in steps if step.kind in UNEXPLAINED]
    size = sum(step.last - step.first for step in steps)
    if len(doubted) > 1 and 2 * explained <= size and any(step.kind is not Kind.GAP for step in doubted):
        return False
    if explained - slips < LEAST_EXPLAINED or explained < LEAST_SHARE * size:
        return False
    return explained > LEAST_EXPLAINED + slips or heard.word_edges.issuperset(edges)


def _entries_like(parse: Parse, chart: LooseChart) -> int:
    """Count the entries that could fill the slot of an unknown name.

    An unknown name is likeliest of the kind that the list has most of.
    """
    unknown = (step.slot for step in parse.steps if step.kind is Kind.UNKNOWN_NAME and step.slot)
    lists = [chart.names_of(slot) for slot in unknown]
    kinds = (each for table in chart.tables for each in table.kinds.items())
    return sum(
        count
        for kind, count in kinds
        for names in lists
        if has_label(kind.label, names) and is_allowed(kind.context, names)
    )


def _is_only_negated(reading: Reading, chart: LooseChart) -> bool:
    """Return whether all that is left over is a negation, as in 灯不要关."""
    negations = {(word.first, word.last) for word in chart.lattice.found[Role.NEGATIONS]}
    return all((step.first, step.last) in negations for step in reading.doubted)


def _differs(later: Reading, earlier: Reading) -> bool:
    """Return whether a less likely reading is a suggestion of its own.

    Only the likeliest reading may guess at a name, and only one for each intent and each set of doubted words.
    """
    if any(step.kind is Kind.UNKNOWN_NAME for step in later.steps):
        return False
    return later.block.intent != earlier.block.intent and later.unexplained() != earlier.unexplained()
