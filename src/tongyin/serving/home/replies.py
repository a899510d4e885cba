"""What the assistant says. The words are in `replies/`, and the `responses` of a user's templates replace them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Template, TemplateSyntaxError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tongyin.errors import TongyinError

_FOLDER = Path(__file__).with_name("replies")
_ENVIRONMENT = ImmutableSandboxedEnvironment()


@dataclass(frozen=True)
class Wording:
    """A command as a person would put it."""

    intent: str
    response: str | None
    slots: Mapping[str, Any]  # with words such as 窗帘 in place of values such as curtain
    domain: str | None
    sentence: str  # the request in full, for an intent that `actions` lacks


class Replies:
    """Words the spoken reply to a request.

    `responses` is that section of the templates. A faulty reply is refused here, and not when it is needed.
    """

    def __init__(self, language: str, responses: Any) -> None:
        own = yaml.safe_load((_FOLDER / f"{language}.yaml").read_text(encoding="utf-8"))
        self.yes: str = own["yes_word"]
        given = _mapping("responses", responses)
        self._refusals = _compiled("refusals", own["responses"], given)
        self._actions = _compiled("actions", own["responses"], given)
        self._phrases = _compiled("phrases", own["responses"], given)
        intents = _mapping("responses.intents", given.get("intents"))
        self._for_commands = {name: _mapping(f"responses.intents.{name}", each) for name, each in intents.items()}

    def for_command(self, command: Wording) -> str | None:
        """Return the template that Home Assistant renders once it has acted, and knows the devices' states."""
        reply = self._for_commands.get(command.intent, {}).get(command.response or "default")
        if reply is None:
            return None
        words = {slot: value for slot, value in command.slots.items() if isinstance(value, str)}
        if not words or "slots" not in str(reply):
            return str(reply)
        # Home Assistant would say the values that it is sent, such as light.desk. A JSON string is a Jinja string too.
        return "{% set slots = dict(slots, **" + json.dumps(words, ensure_ascii=False) + ") %}" + reply

    def refusal(self, reason: str, command: Wording | None = None, **variables: Any) -> str:
        return _rendered(self._refusals[reason], (self._variables(command) if command else {}) | variables)

    def choice(self, suggested: Sequence[Wording]) -> str | None:
        """Return the question that tells namesakes apart, or None if no answer could."""
        variables = [self._variables(command) for command in suggested]
        targets = list(dict.fromkeys(each["target"] for each in variables))
        if len(targets) < 2:
            return None
        has_one_name = len({each["thing"] for each in variables}) == 1
        return self.refusal("which_room" if has_one_name else "which_one", suggested[0], choices=targets)

    def confirmation(self, meant: Sequence[Wording], unknown_name: str) -> str:
        return self.refusal("confirm", actions=[self._action(command) for command in meant], words=unknown_name)

    def _action(self, command: Wording) -> str:
        if command.intent not in self._actions:
            return command.sentence
        return _rendered(self._actions[command.intent], self._variables(command))

    def _variables(self, command: Wording) -> dict[str, Any]:
        """Return the variables of a reply's template. Each phrase may use those above it."""
        variables: dict[str, Any] = {"slots": command.slots, "response": command.response, "domain": command.domain}
        for name, phrase in self._phrases.items():
            variables[name] = _rendered(phrase, variables)
        return variables


def _rendered(template: Template, variables: Mapping[str, Any]) -> str:
    return " ".join(template.render(variables).split())


def _mapping(place: str, section: Any) -> Mapping[str, Any]:
    if not isinstance(section or {}, Mapping):
        raise TongyinError(f"In the templates, {place} must be a mapping from names.")
    return section or {}


def _compiled(section: str, own: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Template]:
    templates = {}
    for name, text in {**own[section], **_mapping(f"responses.{section}", given.get(section))}.items():
        place = f"responses.{section}.{name}"
        if section == "refusals" and name not in own[section]:
            raise TongyinError(f"In the templates, {place} is no refusal. They are {', '.join(own[section])}.")
        if not isinstance(text, str):
            raise TongyinError(f"In the templates, {place} must be a text. Put it in quotes.")
        try:
            templates[name] = _ENVIRONMENT.from_string(text)
        except TemplateSyntaxError as error:
            raise TongyinError(f"In the templates, {place} is not valid Jinja: {error.message}") from None
    return templates
