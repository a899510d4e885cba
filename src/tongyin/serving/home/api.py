"""Read a home through Home Assistant's WebSocket API, and follow its changes."""

import asyncio
import json
import logging
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidURI, WebSocketException
from websockets.uri import parse_uri

from tongyin.errors import TongyinError
from tongyin.serving.home.devices import Home, Registries, home_of

log = logging.getLogger(__name__)
# At the level DEBUG, the library would log every message, and the first one holds the token.
_socket_log = logging.getLogger(f"{__name__}.socket")
_socket_log.setLevel(logging.WARNING)

TOKEN_VARIABLE = "HASS_TOKEN"
CHANGE_EVENTS = (
    "area_registry_updated",
    "device_registry_updated",
    "entity_registry_updated",
    "floor_registry_updated",
    "homeassistant_started",
)
SETTLING_SECONDS = 0.5  # one change in the settings fires several events
REFRESH_SECONDS = 60  # an entity that is in no registry is exposed or renamed with no event
ANSWER_SECONDS = 30
FIRST_RETRY_SECONDS = 1.0
LONGEST_RETRY_SECONDS = 30.0


class HomeAssistant:
    """The address and the token are checked at once, but nothing is asked before `follow`."""

    def __init__(self, url: str) -> None:
        self._socket_url = _socket_url(url)
        self._url = url
        self._token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not self._token:
            raise TongyinError(
                f"Set {TOKEN_VARIABLE} to a long-lived access token. An administrator makes one in Home Assistant, "
                "on the Security tab of their profile."
            )

    async def follow(self, on_change: Callable[[Home], Awaitable[None]]) -> None:
        """Call `on_change` with the home, and again whenever it differs. After any failure, connect again."""
        known = None
        problem = None
        delay = FIRST_RETRY_SECONDS
        while True:
            try:
                # A proxy that the environment names would get the token, and would not find a home's own address.
                async with connect(self._socket_url, max_size=None, proxy=None, logger=_socket_log) as socket:
                    session = _Session(socket)
                    await session.start(self._token)
                    while True:
                        home = home_of(await session.registries())
                        if home != known or problem:
                            await on_change(home)
                            log.info("Home Assistant has %d devices in %d rooms.", len(home.devices), len(home.areas))
                        known = home
                        problem = None
                        delay = FIRST_RETRY_SECONDS
                        await session.wait_for_change()
            except Exception as error:  # whatever it is, the names that were last read stay in service
                if _cause(error) != problem:
                    problem = _cause(error)
                    log.warning("Home Assistant at %s %s Trying again until it works.", self._url, problem)
            await asyncio.sleep(delay)
            delay = min(2 * delay, LONGEST_RETRY_SECONDS)


def _socket_url(url: str) -> str:
    """Return the address of Home Assistant's WebSocket.

    The message does not quote the address, since a token may have been pasted into it.
    """
    with suppress(ValueError, InvalidURI):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and not (parts.username or parts.query or parts.fragment):
            socket_url = f"{parts.scheme.replace('http', 'ws')}://{parts.netloc}{parts.path.rstrip('/')}/api/websocket"
            parse_uri(socket_url)
            return socket_url
    raise TongyinError(
        f"--home-assistant takes an address such as http://192.168.1.5:8123. The token goes in {TOKEN_VARIABLE}."
    )


class _RefusedError(Exception):
    """Home Assistant understood, and said no."""


def _cause(error: Exception) -> str:
    if isinstance(error, _RefusedError):
        return str(error)
    if isinstance(error, OSError | WebSocketException):
        return f"cannot be reached ({str(error) or 'it did not answer in time'})."
    return f"gave an answer that cannot be read ({type(error).__name__}: {error})."


class _Session:
    """One connection, on which one question is open at a time."""

    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket
        self._ids = count(1)
        self._has_changed = False

    async def start(self, token: str) -> None:
        if (await self._receive())["type"] != "auth_required":
            raise _RefusedError("did not ask for a token, so this may be the address of something else.")
        await self._socket.send(json.dumps({"type": "auth", "access_token": token}))
        if (await self._receive())["type"] != "auth_ok":
            raise _RefusedError(f"refused the token in {TOKEN_VARIABLE}. Make a new one, and start the server again.")
        for event in CHANGE_EVENTS:
            await self.ask("subscribe_events", event_type=event)

    async def registries(self) -> Registries:
        self._has_changed = False
        exposure = (await self.ask("homeassistant/expose_entity/list"))["exposed_entities"]
        states = await self.ask("get_states")
        exposed = [state for state in states if exposure.get(state["entity_id"], {}).get("conversation")]
        speakers = [state for state in states if state["entity_id"].startswith("assist_satellite.")]
        entity_ids = [state["entity_id"] for state in exposed + speakers]
        return Registries(
            exposed_states=exposed,
            entities=await self.ask("config/entity_registry/get_entries", entity_ids=entity_ids),
            devices=await self.ask("config/device_registry/list"),
            areas=await self.ask("config/area_registry/list"),
            floors=await self.ask("config/floor_registry/list"),
        )

    async def wait_for_change(self) -> None:
        if not self._has_changed:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._socket.recv(), REFRESH_SECONDS)
        await asyncio.sleep(SETTLING_SECONDS)

    async def ask(self, kind: str, **fields: Any) -> Any:
        await self._socket.send(json.dumps({"id": next(self._ids), "type": kind, **fields}))
        message = await self._receive()
        while message["type"] == "event":
            self._has_changed = True
            message = await self._receive()
        if message["success"]:
            return message["result"]
        if message["error"]["code"] == "unauthorized":
            raise _RefusedError(f"lists its devices only for an administrator, and {TOKEN_VARIABLE} is another user's.")
        raise _RefusedError(f"refused {kind} ({message['error']['message']}).")

    async def _receive(self) -> Any:
        return json.loads(await asyncio.wait_for(self._socket.recv(), ANSWER_SECONDS))
