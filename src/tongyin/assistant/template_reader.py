"""Templates as an assistant. It gives a command only when every unit of a request is accounted for."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import takewhile
from typing import Any

from tongyin.assistant.clauses import ClauseReader, TooManyRewordings
from tongyin.assistant.dialogue import Dialogue, within_turn
from tongyin.assistant.grammar import Block, Grammar, Range, Slot, Template, Wildcard
from tongyin.assistant.hearing import HOMOPHONE, Ear
from tongyin.assistant.lattice import Lattice
from tongyin.assistant.loose_parsing import LooseChart
from tongyin.assistant.name_table import NameTables
from tongyin.assistant.outcomes import Outcome, decide, decide_loosely
from tongyin.assistant.parsing import Chart
from tongyin.assistant.readings import Surroundings
from tongyin.assistant.sequences import read_clauses
from tongyin.assistant.suggesting import loose_readings
from tongyin.assistant.template_tree import TemplateTree
from tongyin.assistant.templates import Templates
from tongyin.assistant.utterance import Utterance, said_form
from tongyin.assistant.wording import Role, wording_for
from tongyin.names.index import Hotwords
from tongyin.names.matcher import Matcher
from tongyin.phonetics.confusion_matrix import ConfusionMatrix, get_confusion_matrix
from tongyin.tasks.examples import Example
from tongyin.tasks.logs import weighted_texts
from tongyin.tasks.nlu import Interpretation

MOST_UNITS = 300
MOST_CHARACTERS = 4 * MOST_UNITS
LONGEST_SUGGESTED = 72  # units
UNIT_WORDS = 2  # how many of a template's items after a number may be its unit


class TemplateReader:
    """Turns requests into commands by matching them to templates.

    `kinds` are the types of slots, and `channel` is what logs have shown of the recogniser's errors.
    """

    def __init__(
        self,
        templates: Templates,
        language: str,
        hotwords: Hotwords | None = None,
        kinds: Mapping[str, str] | None = None,
        channel: ConfusionMatrix | None = None,
    ) -> None:
        self.templates = templates
        self.language = language
        self.hotwords = hotwords
        self.kinds = dict(kinds or {})
        self.channel = channel or get_confusion_matrix(language)
        self.wording = wording_for(language, templates.document)
        self.grammar = Grammar(templates, self.kinds, self.wording.words(Role.PARTICLES))
        self.slots_by_intent = self.grammar.slots_by_intent()
        self.intents = sorted(self.slots_by_intent)
        self.slot_labels = sorted(set().union(*self.slots_by_intent.values()))
        self.ear = Ear(self.channel, self.wording.words(Role.CONTRASTS))
        self.tree = TemplateTree(self.grammar, self.grammar.templates, self.ear)
        self.name_tables = NameTables(self.ear)
        self._answer_trees: dict[str, TemplateTree] = {}

    def __reduce__(self) -> tuple[object, tuple[Any, ...]]:
        return TemplateReader, (self.templates, self.language, self.hotwords, self.kinds, self.channel)

    @property
    def context_keys(self) -> set[str]:
        """The columns of the hot words that requests need."""
        return self.grammar.context_keys() | set(self.slot_labels)

    def predict(self, examples: Sequence[Example]) -> Iterator[Interpretation]:
        return map(self.read, examples)

    def restore(self, examples: Sequence[Example]) -> list[str]:
        """Return each text with the slips of its commands mended."""
        return [_mended(example.text, self.outcome(example)) for example in examples]

    def read(self, example: Example) -> Interpretation:
        if len(example.text) > MOST_CHARACTERS:
            return Outcome(reason="too_long").result(example.text, self.intents)
        return _Request(self, example).result()

    def outcome(self, example: Example) -> Outcome:
        """Return the decision on a request by itself."""
        if len(example.text) > MOST_CHARACTERS:
            return Outcome(reason="too_long")
        request = _Request(self, example)
        return request.accounted_for() or request.suggested()

    def answer_tree(self, slot: str) -> TemplateTree:
        """Return the templates of a bare answer: the slot alone, or with the unit that follows it in a template."""
        if slot not in self._answer_trees:
            answers = dict.fromkeys(items for each in self.grammar.templates for items in self._answers(each, slot))
            templates = [Template(Block(""), items, "", number) for number, items in enumerate(answers)]
            self._answer_trees[slot] = TemplateTree(self.grammar, templates, self.ear)
        return self._answer_trees[slot]

    def _answers(self, template: Template, slot: str) -> Iterator[tuple[int, ...]]:
        grammar = self.grammar
        for at, item in enumerate(template.items):
            for node in grammar.below((item,)):
                if not (isinstance(node, Slot) and node.name == slot):
                    continue
                yield (grammar.place_of(node),)
                if isinstance(grammar.nodes[node.child], Range | Wildcard):
                    following = template.items[at + 1 : at + 1 + UNIT_WORDS]
                    words = tuple(takewhile(lambda each: not grammar.slots_in((each,)), following))
                    yield from ((item, *words[:count]) for count in range(len(words) + 1))


class _Request:
    def __init__(self, reader: TemplateReader, example: Example) -> None:
        self._reader = reader
        self._example = example
        self._now = example.now or datetime.now().replace(microsecond=0)
        self._heard = Utterance.of(example.text, reader.language)
        hotwords = reader.hotwords if example.hotwords is None else example.hotwords
        names = hotwords.matcher(reader.channel) if hotwords else Matcher([], reader.channel)
        said = [self._heard.said, *map(said_form, _sentences_in(example.previous))]
        self._tables = reader.name_tables.for_request(names, said)
        self._around = Surroundings(example.context or {}, self._tables, reader.ear, reader.slots_by_intent)
        self._clauses = ClauseReader(self._chart, self._around)

    def result(self) -> Interpretation:
        example = self._example
        intents = self._reader.intents
        if not 0 < len(self._heard) <= MOST_UNITS:
            return self.suggested().result(example.text, intents)
        dialogue = self._dialogue(example.previous) if example.previous else None
        verdict = dialogue.verdict() if dialogue else None
        if verdict:
            return within_turn(verdict.result(example.text, intents), verdict)
        outcome = self.accounted_for()
        answer = self._answer(example.expect, outcome) if example.expect in self._reader.slot_labels else None
        if answer:
            return answer
        if dialogue and outcome is None:
            with suppress(TooManyRewordings):
                follow_up = dialogue.follow_up()
                if follow_up:
                    return within_turn(follow_up.result(example.text, intents), follow_up)
        return (outcome or self.suggested()).result(example.text, intents)

    def accounted_for(self) -> Outcome | None:
        """Return the decision on a request whose every unit some template accounts for."""
        if not 0 < len(self._heard) <= MOST_UNITS:
            return None
        readings = read_clauses(self._clauses, self._clauses.chart(self._heard))
        others = [said_form(text) for text in list(weighted_texts(self._example))[1:]]
        others = [said for said in others if len(said) == len(self._heard) and said != self._heard.said]
        if others and not readings:
            readings = read_clauses(self._clauses, self._chart(self._heard, others=others), rewords=False)
        return decide(readings) if readings else None

    def suggested(self) -> Outcome:
        if len(self._heard) > LONGEST_SUGGESTED:
            return Outcome(reason="too_long")
        if not len(self._heard):
            return Outcome(reason="out_of_scope")
        outcome = decide_loosely(loose_readings(self._heard, self._loose_chart, self._around))
        found = self._reader.wording.find(self._heard)
        refers_back = found[Role.PRONOUNS] and found[Role.VERBS] and outcome.reason == "out_of_scope"
        return Outcome(reason="needs_context") if refers_back else outcome

    def _dialogue(self, previous: Mapping[str, Any]) -> Dialogue:
        """Return what a follow-up needs of the last result.

        A room that the last command took from its context still holds, wherever the speaker is now.
        """
        commands = previous["commands"][-1:] or previous.get("suggestions", [])[:1]
        slots = commands[0]["slots"] if commands and previous.get("reason") != "ambiguous_name" else {}
        lists = {names.label for names in self._reader.grammar.name_lists}
        unsaid = {
            slot: value
            for slot, value in slots.items()
            if slot in lists and isinstance(value, str) and value not in (commands[0].get("sentence") or "")
        }
        around = self._around._replace(context={**self._around.context, **unsaid})
        return Dialogue(ClauseReader(self._chart, around), self._clauses.chart(self._heard).lattice, previous)

    def _answer(self, slot: Any, as_request: Outcome | None) -> Interpretation | None:
        """Read the text as the slot that was asked for. It names no intent, unless only one can take it."""
        reader = ClauseReader(partial(self._chart, tree=self._reader.answer_tree(slot)), self._around)
        reading = reader.as_it_stands(self._heard)
        if reading is None or reading.is_negated or reading.fault or (reading.has_free_text and as_request):
            return None
        owners = [intent for intent in self._reader.intents if slot in self._reader.slots_by_intent[intent]]
        result = decide([reading]).result(self._example.text, self._reader.intents)
        if result.reason:
            return None
        scores = {intent: 1 / len(owners) for intent in owners}
        scores |= {intent: 0.0 for intent in self._reader.intents if intent not in owners}
        commands = [replace(result.commands[0], label=owners[0], response=None, sentence=None)]
        is_whole = len(owners) == 1 and self._needs_only(slot)
        return replace(result, label=owners[0], score=scores[owners[0]], scores=scores, commands=commands * is_whole)

    def _needs_only(self, slot: str) -> bool:
        """Return whether some template is a whole command with this slot and no other, in any context."""
        grammar = self._reader.grammar
        for template in grammar.templates:
            required = tuple(item for item in template.items if grammar.shortest[item])
            is_plain = not (template.block.fixed or template.block.conditions.required)
            if is_plain and slot in grammar.slots_in(template.items) and grammar.slots_in(required) <= {slot}:
                return True
        return False

    def _chart(self, heard: Utterance, tree: TemplateTree | None = None, others: Sequence[str] = ()) -> Chart:
        reader = self._reader
        lattice = Lattice(heard, reader.wording, reader.ear, reader.tree.alphabet, others=others)
        return Chart(tree or reader.tree, lattice, self._tables, reader.ear, self._now)

    def _loose_chart(self, heard: Utterance) -> LooseChart:
        reader = self._reader
        lattice = Lattice(heard, reader.wording, reader.ear, reader.tree.alphabet, farthest=HOMOPHONE)
        return LooseChart(reader.tree, lattice, self._tables, reader.ear, self._now)


def _sentences_in(previous: Mapping[str, Any] | None) -> list[str]:
    """Return what a follow-up may be joined with, whose names it needs too."""
    commands = [*previous["commands"][-1:], *previous.get("suggestions", [])[:1]] if previous else []
    return [(command.get("sentence") or "")[:MOST_UNITS] for command in commands]


def _mended(text: str, outcome: Outcome) -> str:
    for reading in outcome.readings if outcome.reason is None else ():
        text = reading.mended(text)
    return text
