"""One turn of a conversation: a request becomes intents for Home Assistant, or something to say."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

from cachetools import TTLCache
from home_assistant_intents import get_intent_info
from wyoming.intent import Entity, Intent

from tongyin.names.index import Hotwords
from tongyin.serving import limits
from tongyin.serving.home.devices import Area, Device, Home
from tongyin.serving.home.replies import Replies, Wording
from tongyin.serving.service import RequestOptions, Service

Result = Mapping[str, Any]  # an `Interpretation` as JSON, or one of its commands or entities

# The intents of these integrations act on their own kind of device, though no slot says so.
DEVICE_INTEGRATIONS = ("climate", "fan", "light", "media_player")
TRAITS = ("domain", "device_class", "area", "floor")


@dataclass(frozen=True)
class Answer:
    intents: Sequence[Intent] = ()
    speech: str = ""
    is_question: bool = False


class Agent:
    """Answers a home's requests, and remembers each conversation's last turn.

    `follows_home` says that the names come from Home Assistant, through `move_into`.
    """

    def __init__(self, service: Service, model: str, replies: Replies, locale: str, follows_home: bool) -> None:
        self.replies = replies
        self.locale = locale
        self._service = service
        self._model = model
        self._follows_home = follows_home
        self._home: Home | None = None
        self._built_in_intents = get_intent_info() or {}
        self._last_turns: TTLCache[str, Result] = TTLCache(limits.CONVERSATIONS, limits.TURN_SECONDS)

    async def move_into(self, home: Home) -> None:
        """Take up a home's devices and rooms. The old names serve until the new ones are indexed."""
        names = await asyncio.to_thread(self._indexed, home)
        self._service.default_list.replace(names)
        self._home = home

    def _indexed(self, home: Home) -> Hotwords:
        model = self._service.models[self._model]
        names = Hotwords(home.hotwords(), language=model.language)
        # The first answer builds tables, which no request should wait for.
        model.predict(self.replies.yes, hotwords=names)
        return names

    async def answer(self, text: str, context: Mapping[str, Any]) -> Answer:
        """Answer one request.

        `context` is the protocol's. A request with no `conversation_id` neither follows a turn nor leaves one.
        """
        if self._follows_home and self._home is None:
            return Answer(speech=self.replies.refusal("no_home"))
        conversation = str(context.get("conversation_id") or "")
        speaker_area = self._speaker_area(context)
        room = speaker_area.name if speaker_area else context.get("area")
        room_context = {"area": room} if isinstance(room, str) else None
        options = RequestOptions(context=room_context, previous=self._last_turns.pop(conversation, None))
        if len(text) > limits.SPOKEN_CHARACTERS:
            return Answer(speech=self.replies.refusal("too_long"))
        try:
            (result,) = await self._service.answer(self._model, [text], None, options)
            if result["commands"]:
                answer = self._carry_out(result, speaker_area)
            else:
                answer = await self._refuse(result, room_context)
        except limits.BusyError:
            return Answer(speech=self.replies.refusal("busy"))
        # A refusal is forgotten, so that a later yes cannot confirm a suggestion that nobody heard.
        if conversation and (answer.intents or answer.is_question):
            self._last_turns[conversation] = result
        return answer

    def _speaker_area(self, context: Mapping[str, Any]) -> Area | None:
        areas = self._home.speaker_areas if self._home else {}
        return areas.get(str(context.get("satellite_id"))) or areas.get(str(context.get("device_id")))

    def _carry_out(self, result: Result, speaker_area: Area | None) -> Answer:
        intents = []
        for command in result["commands"]:
            wording = self._wording(command, result)
            device = self._device(command, result)
            if not self._has_target(command, device):
                # Home Assistant would read out its own error in English, and carry out the other commands.
                return Answer(speech=self.replies.refusal("no_device", wording))
            slots = dict(command["slots"])
            # A user's own intent gets the name, as it does from Home Assistant's agent. Its room settles namesakes.
            if device and command["label"] in self._built_in_intents:
                slots["name"] = device.id
            preferred_area = (device.area if device else None) or speaker_area
            if preferred_area:
                slots["preferred_area_id"] = preferred_area.id
            entities = [Entity(slot, value) for slot, value in slots.items()]
            intents.append(Intent(command["label"], entities, self.replies.for_command(wording)))
        if any(_would_race(first, second) for first, second in permutations(intents, 2)):
            return Answer(speech=self.replies.refusal("in_turn"))
        return Answer(intents)

    def _has_target(self, command: Result, device: Device | None) -> bool:
        """Return whether the home has a device that a command applies to.

        What a user's own intent makes of its slots is unknown, so only the built-in ones are checked.
        """
        if self._home is None or command["label"] not in self._built_in_intents:
            return True
        integration = self._built_in_intents[command["label"]]["domain"]
        wanted = {"domain": integration} if integration in DEVICE_INTEGRATIONS else {}
        wanted |= {slot: value for slot, value in command["slots"].items() if slot in TRAITS}
        # Otherwise a room is not where the target stands: a vacuum is sent there, or a timer is for it.
        is_located = "domain" in wanted or (device is not None and integration != "vacuum")
        return not is_located or self._home.has_device(wanted, device.id if device else None)

    async def _refuse(self, result: Result, room_context: Mapping[str, str] | None) -> Answer:
        reason = result["reason"] or "out_of_scope"
        suggested = [self._wording(command, result) for command in result["suggestions"]]
        words = "".join(span["text"] for span in result["unexplained"])
        # Where the room is known, a template lacks some other context, which no answer can give.
        lacks_room = reason == "needs_context" and not room_context
        if suggested and lacks_room:
            return Answer(speech=self.replies.refusal("which_room", suggested[0]), is_question=True)
        choice = self.replies.choice(suggested) if reason == "ambiguous_name" else None
        if choice:
            return Answer(speech=choice, is_question=True)
        if suggested and reason != "negated":
            # The question is worded from what a yes would really do.
            options = RequestOptions(context=room_context, previous=result)
            (after_yes,) = await self._service.predict(self._model, [self.replies.yes], None, options)
            meant = [self._wording(command, after_yes) for command in after_yes["commands"]]
            if meant:
                unknown_name = words if reason == "unknown_name" else ""
                return Answer(speech=self.replies.confirmation(meant, unknown_name), is_question=True)
        return Answer(speech=self.replies.refusal(reason, suggested[0] if suggested else None, words=words))

    def _device(self, command: Result, result: Result) -> Device | None:
        entity = _entity("name", command, result)
        match = entity["match"] if entity else None
        return self._home.devices.get(match["id"]) if self._home and match else None

    def _wording(self, command: Result, result: Result) -> Wording:
        slots = dict(command["slots"])
        for slot, value in command["slots"].items():
            entity = _entity(slot, command, result)
            if entity and isinstance(value, str):
                slots[slot] = entity["restored"]
        device = self._device(command, result)
        domain = device.traits["domain"] if device else command["slots"].get("domain")
        sentence = command["sentence"] or result["text"][command["start"] : command["end"]]
        return Wording(command["label"], command["response"], slots, domain, sentence)


def _would_race(first: Intent, second: Intent) -> bool:
    """Return whether the first turns off what the second works on. Home Assistant runs them in no fixed order."""
    if first.name != "HassTurnOff" or second.name == "HassTurnOff":
        return False
    return all(entity in second.entities for entity in first.entities)


def _entity(slot: str, command: Result, result: Result) -> Result | None:
    """Return the entity that gave a slot its value, unless that is in doubt.

    Offsets cannot tell: in 打开客厅和卧室的台灯, two lamps share their words. But entities are in the commands' order.
    """
    value = command["slots"].get(slot)
    entities = [entity for entity in result["entities"] if entity["label"] == slot and entity["value"] == value]
    commands = [each for each in result["commands"] or result["suggestions"][:1] if each["slots"].get(slot) == value]
    if len(entities) == len(commands) and command in commands:
        return entities[commands.index(command)]
    return None
