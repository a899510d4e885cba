"""The Wyoming protocol: an intent service that Home Assistant takes for a conversation agent."""

import asyncio
import logging
import socket
from functools import partial
from importlib.metadata import version
from typing import Any, cast

from pydantic import ValidationError
from wyoming.asr import Transcript
from wyoming.error import Error
from wyoming.event import Event, Eventable, async_read_event, async_write_event
from wyoming.handle import Handled
from wyoming.info import Attribution, Describe, Info, IntentModel, IntentProgram
from wyoming.intent import IntentsStart, IntentsStop, NotRecognized, Recognize

from tongyin.serving import limits
from tongyin.serving.home.agent import Agent
from tongyin.serving.schemas import Utterance

log = logging.getLogger(__name__)


async def listen(listener: socket.socket, agent: Agent) -> None:
    """Answer until cancelled. The library's own server would take over SIGTERM, which the HTTP server needs."""
    server = await asyncio.start_server(partial(_converse, agent), sock=listener)
    try:
        await asyncio.Event().wait()
    finally:
        server.close()


async def _converse(agent: Agent, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    limited = cast(asyncio.StreamReader, _LimitedReader(reader))
    try:
        while True:
            event = await asyncio.wait_for(async_read_event(limited), limits.CLIENT_SECONDS)
            if event is None:
                return
            for answer in await _answers(agent, event):
                await asyncio.wait_for(async_write_event(answer.event(), writer), limits.CLIENT_SECONDS)
    except (OSError, EOFError, AttributeError, KeyError, TypeError, RecursionError):
        return  # the client left or stalled, or the library met JSON that is no event
    finally:
        writer.close()


class _LimitedReader:
    """The library reads as many bytes as an event announces."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        self._reader = reader
        self.readline = reader.readline

    async def readexactly(self, size: int) -> bytes:
        if size > limits.BODY_BYTES:
            raise EOFError
        return await self._reader.readexactly(size)


async def _answers(agent: Agent, event: Event) -> list[Eventable]:
    if Describe.is_type(event.type):
        return [_description(agent)]
    if not (Transcript.is_type(event.type) or Recognize.is_type(event.type)):
        return []
    try:
        utterance = Utterance.model_validate(event.data)
    except ValidationError as error:
        problem = error.errors()[0]
        return [Error(f"{'.'.join(map(str, problem['loc'])) or event.type}: {problem['msg']}", "bad-request")]
    try:
        answer = await agent.answer(utterance.text, utterance.context or {})
    except Exception:  # a speaker that got no answer would wait in silence
        log.exception("A request over Wyoming failed.")
        return [Error("tongyin failed on this request. Its log has the cause.", "failed")]
    if len(answer.intents) > 1:
        return [IntentsStart(), *answer.intents, IntentsStop()]
    if answer.intents:
        return [*answer.intents]
    # Home Assistant sends transcripts, and keeps listening only after this event.
    if answer.is_question and Transcript.is_type(event.type):
        return [Handled(answer.speech, continue_conversation=True)]
    return [NotRecognized(answer.speech)]


def _description(agent: Agent) -> Info:
    about: dict[str, Any] = {
        "name": "tongyin",
        "description": "Chinese requests, matched by sound",
        "attribution": Attribution(name="tongyin", url=""),
        "installed": True,
        "version": version("tongyin"),
    }
    return Info(intent=[IntentProgram(**about, models=[IntentModel(**about, languages=[agent.locale])])])
