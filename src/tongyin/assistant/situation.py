"""What a caller says about a request beside its text: the context, and the turn before it."""

from collections.abc import Mapping
from typing import Any

from tongyin.errors import TongyinError
from tongyin.io.files import check_text
from tongyin.tasks.nlu import Interpretation


def checked_context(context: object) -> dict[str, Any] | None:
    """Return the context with plain values. As in hassil, a value may also come as `{"value": ...}`."""
    if context is None:
        return None
    if isinstance(context, str):
        context = read_pairs(context, "--context takes pairs such as area=客厅,user=guest")
    if not isinstance(context, Mapping):
        raise TongyinError(f"context must be a mapping such as {{'area': '客厅'}}, not {context!r:.60}.")
    plain = {}
    for key, given in context.items():
        value = given.get("value") if isinstance(given, Mapping) else given
        if not isinstance(value, str | int | float | None):
            raise TongyinError(f"The context's {key!r:.40} must be a text or a number, not {value!r:.60}.")
        if value not in (None, ""):
            plain[str(key).casefold()] = check_text(value) if isinstance(value, str) else value
    return plain


def checked_previous(previous: object) -> Mapping[str, Any] | None:
    """Return an earlier result in the shape that it has in JSON."""
    if previous is None:
        return None
    if isinstance(previous, Interpretation):
        return previous.to_dict()
    if not (isinstance(previous, Mapping) and _is_result(previous)):
        raise TongyinError(f"previous must be an assistant's earlier result, whole, not {previous!r:.60}.")
    return previous


def read_pairs(text: str, usage: str) -> dict[str, str]:
    """Read `key=value,key=value`. `usage` opens the message for any other text."""
    pairs = [each.split("=") for each in text.replace("，", ",").split(",") if each.strip()]
    if any(len(pair) != 2 for pair in pairs):
        raise TongyinError(f"{usage}, not {text!r:.60}.")
    return {key.strip(): value.strip() for key, value in pairs}


def _is_result(result: Mapping[str, Any]) -> bool:
    lists = [result.get("commands"), result.get("suggestions", [])]
    if not all(isinstance(commands, list) and all(map(_is_command, commands)) for commands in lists):
        return False
    return isinstance(result.get("text"), str) and isinstance(result.get("reason"), str | None)


def _is_command(command: object) -> bool:
    shape = {"label": str, "slots": Mapping, "start": int, "end": int}
    if not isinstance(command, Mapping) or not isinstance(command.get("sentence"), str | None):
        return False
    return all(isinstance(command.get(key), kind) for key, kind in shape.items())
