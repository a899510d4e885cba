"""Templates that begin alike share a branch, and each branch knows the sounds that it can start with.

So a request costs in step with the templates that could match it, however many others there are. A set of sounds or of
templates is an integer with a bit for each.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from tongyin.assistant.grammar import Choice, Grammar, Literal, Permutation, Series, Template, children_of
from tongyin.assistant.hearing import Ear

ANY_SOUND = -1


@dataclass
class Branch:
    item: int = 0
    sounds: int = 0  # that the rest of its templates can start with
    members: int = 0  # the templates that go through it
    children: dict[int, "Branch"] = field(default_factory=dict)
    ending: list[Template] = field(default_factory=list)


class TemplateTree:
    def __init__(self, grammar: Grammar, templates: Sequence[Template], ear: Ear) -> None:
        self.grammar = grammar
        self.words = frozenset(node.said for node in grammar.nodes if isinstance(node, Literal))
        self.alphabet = frozenset("".join(self.words))
        self.first_sounds = self._edge_sounds(ear, 0)
        self.root = Branch()
        last_sounds = self._edge_sounds(ear, -1)
        self._needing: dict[int, int] = defaultdict(int)  # the templates that need one of some sounds
        for place, template in enumerate(templates):
            self._add(template, 1 << place)
            for item in template.items:
                if grammar.shortest[item]:
                    self._needing[self.first_sounds[item]] |= 1 << place
                    self._needing[last_sounds[item]] |= 1 << place

    def possible(self, sounds: int) -> int:
        """Return the templates that a request with these sounds could match."""
        impossible = 0
        for needed, templates in self._needing.items():
            if not needed & sounds:
                impossible |= templates
        return ~impossible

    def _add(self, template: Template, member: int) -> None:
        branch = self.root
        for at, item in enumerate(template.items):
            branch = branch.children.setdefault(item, Branch(item))
            branch.members |= member
            rest = template.items[at:]
            may_end = not any(self.grammar.shortest[each] for each in rest)
            branch.sounds |= ANY_SOUND if may_end else self._up_to_required(rest, self.first_sounds)
        branch.ending.append(template)

    def _edge_sounds(self, ear: Ear, side: int) -> list[int]:
        """Return the sounds that each node can start with, or for side -1 end with."""
        sounds: list[int] = []
        for node in self.grammar.nodes:
            children = children_of(node)
            own = 0
            if isinstance(node, Literal):
                own = ear.sounds_of(node.said[side])
            elif isinstance(node, Series):
                own = self._up_to_required(children[::-1] if side else children, sounds)
            elif children or isinstance(node, Choice | Permutation):
                for child in children:
                    own |= sounds[child]
            else:
                own = ANY_SOUND
            sounds.append(own)
        return sounds

    def _up_to_required(self, items: Sequence[int], sounds: Sequence[int]) -> int:
        found = 0
        for item in items:
            found |= sounds[item]
            if self.grammar.shortest[item]:
                break
        return found
