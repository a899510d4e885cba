"""A real Home Assistant on loopback, arranged through its API as a user would, with the real command as its agent."""

import json
import os
import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import httpx2
import pytest
from live_server import wait_until
from websockets.sync.client import connect

# For each of the demo's entities, its name and its room. The rest are hidden from the assistant.
DEVICES = {
    "light.ceiling_lights": ("吊灯", "客厅"),
    "light.living_room_rgbww_lights": ("台灯", "客厅"),
    "light.bed_light": ("台灯", "卧室"),
    "fan.living_room_fan": ("落地扇", "客厅"),
    "climate.hvac": ("空调", "卧室"),
    "cover.garage_door": ("车库门", None),
    "cover.living_room_window": ("飘窗", "客厅"),
}
LOCKS = ["lock.front_door", "lock.kitchen_door"]  # named in start_home_assistant.py
SPEAKERS = {"客厅": "switch.decorative_lights", "卧室": "switch.ac"}  # any device can stand for a speaker
CUSTOM_SENTENCES = """
language: zh-CN
intents:
  Inspect:
    data:
      - sentences: ["检查{name}"]
"""


class Client:
    def __init__(self, url, token, connection):
        self.url = url
        self.token = token
        self.speakers = {}
        self.areas = {}
        self._connection = connection
        self._ids = count(1)
        connection.recv(30)
        connection.send(json.dumps({"type": "auth", "access_token": token}))
        assert json.loads(connection.recv(30))["type"] == "auth_ok"

    def ask(self, kind, **fields):
        self._connection.send(json.dumps({"id": next(self._ids), "type": kind, **fields}))
        answer = json.loads(self._connection.recv(30))
        assert answer["success"], answer
        return answer["result"]

    def post(self, route, body):
        headers = {"Authorization": f"Bearer {self.token}"}
        return httpx2.post(self.url + route, json=body, headers=headers, trust_env=False, timeout=30).json()

    def states(self):
        return {state["entity_id"]: state for state in self.ask("get_states")}

    def state(self, entity_id):
        return self.states()[entity_id]["state"]

    def call(self, service, *entity_ids):
        domain, _, name = service.partition(".")
        self.ask("call_service", domain=domain, service=name, target={"entity_id": list(entity_ids)})

    def expose(self, entity_ids, is_exposed):
        self.ask(
            "homeassistant/expose_entity", assistants=["conversation"], entity_ids=entity_ids, should_expose=is_exposed
        )

    def say(self, text, room=None, after=None):
        """The result, with what was said aloud under `speech`."""
        result = self.ask(
            "conversation/process",
            text=text,
            language="zh-CN",
            agent_id="conversation.tongyin",
            device_id=self.speakers.get(room),
            conversation_id=after and after["conversation_id"],
        )
        return result | {"speech": result["response"]["speech"].get("plain", {}).get("speech")}

    def run_pipeline(self, pipeline, text, room):
        """The result of its step that recognises the intent, as it is for a request that was spoken."""
        stages = {"start_stage": "intent", "end_stage": "intent"}
        self.ask(
            "assist_pipeline/run", **stages, input={"text": text}, pipeline=pipeline, device_id=self.speakers[room]
        )
        events = {}
        while "run-end" not in events:
            event = json.loads(self._connection.recv(30))["event"]
            events[event["type"]] = event["data"]
        return events["intent-end"]["intent_output"]

    def arrange(self):
        for room, entity_id in SPEAKERS.items():
            self.areas[room] = self.ask("config/area_registry/create", name=room)["area_id"]
            self.speakers[room] = self.ask("config/entity_registry/get", entity_id=entity_id)["device_id"]
            self.ask("config/device_registry/update", device_id=self.speakers[room], area_id=self.areas[room])
        self.expose(list(self.states()), False)
        self.expose([*DEVICES, *LOCKS], True)
        for entity_id, (name, room) in DEVICES.items():
            device_id = self.ask("config/entity_registry/get", entity_id=entity_id)["device_id"]
            area_id = self.areas.get(room)
            if device_id:
                self.ask("config/device_registry/update", device_id=device_id, name_by_user=name, area_id=area_id)
            else:
                self.ask("config/entity_registry/update", entity_id=entity_id, name=name, area_id=area_id)


@contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="session")
def home_assistant(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    script = Path(__file__).with_name("start_home_assistant.py")
    command = [os.environ["HOME_ASSISTANT_PYTHON"], "-I", script, tmp_path_factory.mktemp("config"), port]
    with running(*command, stdout=subprocess.PIPE) as process:
        token = process.stdout.readline().strip()
        assert token, "Home Assistant did not start"
        with connect(f"ws://127.0.0.1:{port}/api/websocket", proxy=None, max_size=None) as connection:
            client = Client(f"http://127.0.0.1:{port}", token, connection)
            client.arrange()
            yield client


@pytest.fixture(scope="session")
def serve(home_assistant, tmp_path_factory):
    """Start the command with a token, and give the file that holds its log."""

    @contextmanager
    def start(token, *arguments):
        log = tmp_path_factory.mktemp("server") / "log.txt"
        options = ["--port", 0, "--wyoming", 0, "--home-assistant", home_assistant.url]
        command = [sys.executable, "-m", "tongyin", "serve", *arguments, *options]
        with log.open("w") as file, running(*command, stderr=file, env=os.environ | {"HASS_TOKEN": token}):
            yield log

    return start


@pytest.fixture(scope="session")
def home(home_assistant, serve, tmp_path_factory):
    sentences = tmp_path_factory.mktemp("custom_sentences")
    (sentences / "zh-CN").mkdir()
    (sentences / "zh-CN" / "inspect.yaml").write_text(CUSTOM_SENTENCES, encoding="utf-8")
    with serve(home_assistant.token, sentences) as log:
        wait_until(lambda: "devices in" in log.read_text())
        port = int(re.search(r"tcp://127.0.0.1:(\d+)", log.read_text())[1])
        flow = home_assistant.post("/api/config/config_entries/flow", {"handler": "wyoming"})
        route = f"/api/config/config_entries/flow/{flow['flow_id']}"
        assert home_assistant.post(route, {"host": "127.0.0.1", "port": port})["type"] == "create_entry"
        wait_until(lambda: "conversation.tongyin" in home_assistant.states())
        yield home_assistant
        assert home_assistant.token not in log.read_text()
