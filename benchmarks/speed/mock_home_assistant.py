"""As much of Home Assistant's WebSocket API as the server reads, on loopback, for a benchmark and for the tests."""

import json
from contextlib import suppress
from threading import Thread
from typing import Any

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import ServerConnection, serve

TOKEN = "a-token-that-no-log-may-hold"


class MockHomeAssistant:
    def __init__(self) -> None:
        self.token = TOKEN
        self.is_administrator = True
        self.exposed: dict[str, dict[str, bool]] = {}
        self.states: dict[str, dict[str, Any]] = {}
        self.entities: dict[str, dict[str, Any]] = {}
        self.devices: list[dict[str, Any]] = []
        self.areas: list[dict[str, Any]] = []
        self.floors: list[dict[str, Any]] = []
        self._clients: set[ServerConnection] = set()
        self._server = serve(self._converse, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.socket.getsockname()[1]}"
        Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self.drop_connections()

    def add_area(self, area_id: str, name: str, floor_id: str | None = None, aliases: tuple[str, ...] = ()) -> None:
        """Each room has a speaker, whose device has the id `speaker_` and the room's."""
        self.areas.append({"area_id": area_id, "name": name, "floor_id": floor_id, "aliases": aliases})
        self.devices.append({"id": f"speaker_{area_id}", "area_id": area_id})

    def add_entity(
        self, entity_id: str, name: str, area_id: str | None = None, aliases: tuple[str, ...] = (), **attributes: Any
    ) -> None:
        self.entities[entity_id] = {"area_id": area_id, "device_id": None, "aliases": [None, *aliases]}
        self.states[entity_id] = {"entity_id": entity_id, "attributes": {"friendly_name": name, **attributes}}
        self.exposed[entity_id] = {"conversation": True}

    def announce_change(self) -> None:
        for client in list(self._clients):
            client.send(json.dumps({"type": "event", "event": {"event_type": "entity_registry_updated"}}))

    def drop_connections(self) -> None:
        for client in list(self._clients):
            client.close()

    def _converse(self, client: ServerConnection) -> None:
        with suppress(ConnectionClosed):
            client.send(json.dumps({"type": "auth_required"}))
            is_known = json.loads(client.recv())["access_token"] == self.token
            client.send(json.dumps({"type": "auth_ok" if is_known else "auth_invalid"}))
            if is_known:
                self._clients.add(client)
                for text in client:
                    message = json.loads(text)
                    client.send(json.dumps({"id": message["id"], "type": "result", **self._outcome(message)}))
        self._clients.discard(client)

    def _outcome(self, message: dict[str, Any]) -> dict[str, Any]:
        if not self.is_administrator:
            return {"success": False, "error": {"code": "unauthorized", "message": "Unauthorized"}}
        results = {
            "subscribe_events": None,
            "homeassistant/expose_entity/list": {"exposed_entities": self.exposed},
            "get_states": list(self.states.values()),
            "config/entity_registry/get_entries": {
                entity_id: self.entities.get(entity_id) for entity_id in message.get("entity_ids", ())
            },
            "config/device_registry/list": self.devices,
            "config/area_registry/list": self.areas,
            "config/floor_registry/list": self.floors,
        }
        return {"success": True, "result": results[message["type"]]}
