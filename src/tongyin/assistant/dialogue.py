"""Follow-ups. Each is joined with the sentence of the turn before, and must then be accounted for like any request."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from tongyin.assistant.clauses import ClauseReader
from tongyin.assistant.lattice import Lattice
from tongyin.assistant.outcomes import Outcome, decide
from tongyin.assistant.parsing import Kind
from tongyin.assistant.readings import Reading
from tongyin.assistant.rewording import core_of, splices
from tongyin.assistant.sequences import read_clauses
from tongyin.assistant.utterance import Utterance
from tongyin.assistant.wording import Role
from tongyin.tasks.nlu import Interpretation

LONGEST_TURN = 40  # units
_OPEN_QUESTIONS = ("ambiguous_name", "needs_context", "unknown_name", "bad_value")


class Dialogue:
    """Reads a request as a follow-up to the last turn.

    `previous` is the last turn's result, as in JSON, and `lattice` holds the new turn.
    """

    def __init__(self, reader: ClauseReader, lattice: Lattice, previous: Mapping[str, Any]) -> None:
        self._reader = reader
        self._lattice = lattice
        self._previous = previous

    def verdict(self) -> Outcome | None:
        """Return the outcome of a yes or a no to the first suggestion, if the turn is one."""
        suggestions = self._previous.get("suggestions")
        if not suggestions:
            return None
        if self._is_only(Role.REFUSALS):
            return Outcome(reason="negated")
        if not self._is_only(Role.AGREEMENTS):
            return None
        sentence = Utterance.of(self._sentence_of(suggestions[0]), self._lattice.heard.language)
        reading = self._reader.as_it_stands(sentence) if len(sentence) <= LONGEST_TURN else None
        if self._previous.get("reason") == "ambiguous_name" or not reading:
            return Outcome(reason="needs_context")
        is_same = reading.block.intent == suggestions[0]["label"]
        return decide([reading]) if is_same else Outcome(reason="needs_context")

    def follow_up(self) -> Outcome | None:
        """Return the outcome of a turn that is no request by itself, if the last turn completes it."""
        if len(self._lattice.heard) > LONGEST_TURN:
            return None
        commands = self._previous["commands"]
        if commands:
            sentence = self._sentence_of(commands[-1])
            return self._with_last_target(sentence) or self._again(sentence, commands[-1]["label"])
        if self._previous.get("reason") not in _OPEN_QUESTIONS:
            return None
        suggestions = self._previous.get("suggestions") or []
        sentences = [self._previous["text"], *map(self._sentence_of, suggestions[:1])]
        answers = (self._answered(sentence) for sentence in sentences)
        return next(filter(None, answers), None)

    def _with_last_target(self, sentence: str) -> Outcome | None:
        """Read a request whose pronoun refers to the last turn.

        A pronoun stands for the longest stretch of the last sentence that makes a command for the same names.
        """
        both, base = self._joined(sentence)
        pronouns = self._lattice.found[Role.PRONOUNS]
        earlier = self._reader.as_it_stands(both.part(0, base.stop)) if pronouns and base else None
        if earlier is None or earlier.has_free_text:
            return None
        places = self._reader.places_in(earlier, base)
        stretches = [range(first, last) for first in places for last in places if first < last]
        before = range(base.stop, base.stop + pronouns[0].first)
        after = range(base.stop + pronouns[0].last, len(both))
        for target in sorted(stretches, key=len, reverse=True):
            reading = self._reader.in_any_order(both.rearranged(before, target, after))
            if reading and reading.entries == earlier.entries and _has_own_verb(reading, len(sentence)):
                return decide([reading])
        return None

    def _again(self, sentence: str, intent: str) -> Outcome | None:
        """Read a follow-up such as 卧室的呢, which is the last command with another name or value."""
        size = len(self._lattice.heard)
        endings = (
            word for word in self._lattice.found[Role.FOLLOW_UPS] if size in self._lattice.after_closers(word.last)
        )
        last = min((word.first for word in endings), default=0)

        def read(heard: Utterance) -> list[Reading]:
            reading = self._reader.as_it_stands(heard)
            return [reading] if reading and reading.block.intent == intent else []

        return self._spliced(sentence, range(core_of(self._lattice, is_answer=True).start, last), read)

    def _answered(self, sentence: str) -> Outcome | None:
        intents = [each["label"] for each in self._previous.get("suggestions") or []] or [self._previous.get("label")]

        def read(heard: Utterance) -> list[Reading]:
            readings = read_clauses(self._reader, self._reader.chart(heard), rewords=False)
            readings = readings or list(filter(None, [self._reader.in_any_order(heard)]))
            return readings if any(each.block.intent in intents for each in readings) else []

        return self._spliced(sentence, core_of(self._lattice, is_answer=True), read)

    def _spliced(self, sentence: str, answer: range, read: Callable[[Utterance], list[Reading]]) -> Outcome | None:
        """Put the answer wherever in the sentence it fills a slot."""
        both, base = self._joined(sentence)
        if not (answer and base):
            return None
        new = range(base.stop + answer.start, base.stop + answer.stop)
        places = self._places(both.part(0, base.stop))
        outcomes = []
        for splice in splices(both, base, new, places, may_insert=True):
            readings = read(splice.heard) if len(splice.heard) > len(new) else []
            if _fills_a_slot(readings, len(sentence)) and not any(each.fault == "unknown_name" for each in readings):
                outcomes.append(decide([replace(each, is_rearranged=True) for each in readings]))
        return min(outcomes, key=_rank, default=None)

    def _places(self, sentence: Utterance) -> list[int]:
        """Return where a sentence may be spliced, which is anywhere but inside a number or a name."""
        reading = self._reader.as_it_stands(sentence)
        if reading:
            return self._reader.places_in(reading, range(len(sentence)))
        return sorted(sentence.word_edges - sentence.inside_numbers)

    def _joined(self, sentence: str) -> tuple[Utterance, range]:
        """Return the sentence and the new turn as one utterance, with the units of the sentence if it is short."""
        heard = self._lattice.heard
        both = Utterance.of(f"{sentence}\n{heard.text}", heard.language)
        size = len(both) - len(heard)
        return both, range(size if size <= LONGEST_TURN else 0)

    def _sentence_of(self, command: Mapping[str, Any]) -> str:
        return command.get("sentence") or self._previous["text"][command["start"] : command["end"]]

    def _is_only(self, role: Role) -> bool:
        """Return whether the turn holds nothing but words of this role and harmless ones."""
        lattice = self._lattice
        reached: set[int] = set()
        for word in sorted(lattice.found[role]):
            if word.first in reached or word.first in lattice.after_openers(0):
                reached |= set(lattice.after_closers(word.last))
        return len(lattice.heard) in reached


def within_turn(result: Interpretation, outcome: Outcome) -> Interpretation:
    """Give a follow-up offsets into its own text. What the last turn said stands at 0, and covers nothing."""
    text = result.text
    joined = outcome.readings[0].heard.text if outcome.readings else text
    shift = len(joined) - len(text) if joined.endswith(f"\n{text}") else len(joined)

    def moved(span: Any) -> Any:
        start = max(span.start - shift, 0)
        end = max(span.end - shift, 0)
        return replace(span, start=start, end=end, text=text[start:end])

    return replace(
        result,
        entities=list(map(moved, result.entities)),
        unexplained=[each for each in map(moved, result.unexplained) if each.text],
        commands=[replace(each, start=0, end=len(text)) for each in result.commands],
        suggestions=[replace(each, start=0, end=len(text)) for each in result.suggestions],
    )


def _has_own_verb(reading: Reading, sentence_length: int) -> bool:
    """Return whether the new turn says what to do, and the last one gives no more than the target."""
    heard = reading.heard
    new = [step for step in reading.steps if heard.starts[step.first] > sentence_length]
    old = [step for step in reading.steps if step not in new]
    has_old_value = any(step.kind in (Kind.NUMBER, Kind.TYPED) for step in old)
    is_asked = any(step.meant and not step.is_optional and step.kind is Kind.WORD for step in new)
    return is_asked and not has_old_value and not reading.has_free_text


def _fills_a_slot(readings: list[Reading], sentence_length: int) -> bool:
    """Return whether a name or a value has units of the new turn. Free text would take in any turn."""
    return any(
        max(reading.heard.starts[step.first : step.last]) > sentence_length
        for reading in readings
        for step in reading.steps
        if step.slot and step.kind is not Kind.FREE_TEXT
    )


def _rank(outcome: Outcome) -> tuple[bool, int, float]:
    """Prefer a command to a further question, and keep every clause."""
    return bool(outcome.reason), -len(outcome.readings), round(sum(each.parse.cost for each in outcome.readings), 3)
