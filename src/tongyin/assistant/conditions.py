"""A block's `requires_context` and `excludes_context`, with the meaning that they have in hassil."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple


class Condition(NamedTuple):
    """A key that a block of templates tests in the context.

    With no `values`, any value meets it. `slot` is the slot that the context's value is copied to.
    """

    key: str
    values: tuple[str, ...] | None
    slot: str | None


@dataclass(frozen=True)
class Conditions:
    """Keys and values are compared as text and in any case, since a list's columns come from a table."""

    required: tuple[Condition, ...] = ()
    excluded: tuple[Condition, ...] = ()

    @classmethod
    def of(cls, required: Mapping[str, Any], excluded: Mapping[str, Any]) -> "Conditions":
        return cls(
            tuple(_condition(key, given) for key, given in required.items()),
            tuple(_condition(key, given) for key, given in excluded.items()),
        )

    @property
    def keys(self) -> set[str]:
        return {condition.key for condition in (*self.required, *self.excluded)}

    def allow(self, context: Mapping[str, Any]) -> bool:
        """Return whether nothing in the context goes against these. It may still lack a required key."""
        own = {key.casefold(): folded(value) for key, value in context.items()}
        if any(own.get(each.key) in (each.values or ()) for each in self.excluded):
            return False
        return all(each.values is None or own[each.key] in each.values for each in self.required if each.key in own)

    def unmet(self, context: Mapping[str, Any]) -> list[Condition]:
        return [condition for condition in self.required if context.get(condition.key) is None]

    def slots(self, context: Mapping[str, Any]) -> dict[str, Any]:
        return {each.slot: context[each.key] for each in self.required if each.slot and each.key in context}


def folded(value: Any) -> str:
    return str(value).casefold()


def _condition(key: str, given: Any) -> Condition:
    slot = given.get("slot") if isinstance(given, dict) else None
    value = given.get("value") if isinstance(given, dict) else given
    values = None if value is None else tuple(map(folded, value if isinstance(value, list) else [value]))
    if slot and not isinstance(slot, str):
        slot = key
    return Condition(key.casefold(), values, slot or None)
