"""The Wyoming service in a home of many devices: its memory, its time to answer, and what disturbs it. Linux only.

The real command serves Home Assistant's Mandarin templates, and reads its devices from a mock of Home Assistant's API.
Each request opens a connection, as Home Assistant does. A tenth of its characters are swapped for homophones.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import cycle, islice, product
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
from wyoming.asr import Transcript
from wyoming.client import AsyncTcpClient
from wyoming.event import Event

from benchmarks.harness import print_header, print_row
from benchmarks.speed.mock_home_assistant import TOKEN, MockHomeAssistant
from tongyin.phonetics.noise import Noise
from tongyin.serving import limits

WINGS = ["东", "南", "西", "北", "中"]
ROOMS = ["客厅", "卧室", "厨房", "书房", "餐厅", "阳台", "走廊", "浴室", "车库", "茶室"]
PLACES = [
    "窗边",
    "门口",
    "墙角",
    "桌上",
    "床头",
    "柜顶",
    "沙发",
    "楼梯",
    "镜前",
    "过道",
    "吧台",
    "屋顶",
    "花架",
    "壁炉",
]
COLOURS = ["", "白色", "黑色", "红色", "蓝色", "绿色", "金色", "木质", "老式", "圆形", "小号", "备用"]
KINDS = {
    "light": ["吊灯", "壁灯", "夜灯", "灯带", "落地灯"],
    "fan": ["落地扇", "排气扇"],
    "switch": ["加湿器", "热水壶", "净化器"],
    "media_player": ["音箱", "电视"],
}
WORDINGS = ["打开{name}", "把{name}关掉", "关闭{area}的{name}", "请帮我打开{name}"]
NOISE = 0.1


@dataclass(frozen=True)
class Request:
    text: str
    speaker: str
    entity_id: str


@dataclass(frozen=True)
class Server:
    process_id: int
    port: int

    def megabytes(self, measure: str) -> int:
        status = Path(f"/proc/{self.process_id}/status").read_text()
        return int(re.findall(rf"{measure}:\s*(\d+)", status)[0]) * 1024 // 1_000_000

    async def ask(self, text: str, speaker: str) -> Event:
        async with AsyncTcpClient("127.0.0.1", self.port) as client:
            await client.write_event(Transcript(text, context={"device_id": speaker}).event())
            event = await client.read_event()
            assert event
            return event


def furnish(home: MockHomeAssistant, devices: int, random: Random) -> list[Request]:
    """Return a request for each device."""
    rooms = ["".join(parts) for parts in product(WINGS, ROOMS)]
    for number, name in enumerate(rooms):
        home.add_area(str(number), name)
    kinds = [(domain, kind) for domain, own_kinds in KINDS.items() for kind in own_kinds]
    noise = Noise("cmn", ["homophone"])
    requests = []
    for number, (place, colour, (domain, kind)) in enumerate(
        random.sample(list(product(PLACES, COLOURS, kinds)), devices)
    ):
        room = random.randrange(len(rooms))
        entity_id = f"{domain}.device_{number}"
        home.add_entity(entity_id, place + colour + kind, str(room))
        text = random.choice(WORDINGS).format(name=place + colour + kind, area=rooms[room])
        requests.append(Request(noise.apply(text, NOISE, random).text, f"speaker_{room}", entity_id))
    return requests


@contextmanager
def serving(home: MockHomeAssistant, sentences: Path) -> Iterator[Server]:
    command = [sys.executable, "-m", "tongyin", "serve", "--port", "0", "--wyoming", "0", "--home-assistant", home.url]
    environment = os.environ | {"HASS_TOKEN": TOKEN}
    with subprocess.Popen([*command, str(sentences)], stderr=subprocess.PIPE, text=True, env=environment) as process:
        assert process.stderr
        try:
            address = next(line for line in process.stderr if "tcp://" in line)
            next(line for line in process.stderr if "devices in" in line)
            yield Server(process.pid, int(address.rsplit(":", 1)[1]))
        finally:
            process.kill()


async def measure(
    title: str, server: Server, requests: Sequence[Request], disturb: Callable[[], Awaitable[object]] | None = None
) -> None:
    """One speaker sends the requests in turn, while `disturb` is called again and again."""

    async def keep_disturbing() -> None:
        while disturb:
            await disturb()

    disturbance = asyncio.create_task(keep_disturbing())
    milliseconds = []
    targets = []
    for request in requests:
        started = time.monotonic()
        event = await server.ask(request.text, request.speaker)
        milliseconds.append(1000 * (time.monotonic() - started))
        slots = {entity["name"]: entity["value"] for entity in event.data.get("entities", ())}
        targets.append(slots.get("name", json.dumps(slots)) if slots else None)
    disturbance.cancel()
    right = sum(target == request.entity_id for target, request in zip(targets, requests, strict=True))
    wrong = len(requests) - right - targets.count(None)
    median, slow = np.quantile(milliseconds, [0.5, 0.99])
    print_row(title, float(median), float(slow), right, wrong, server.megabytes("VmRSS"), server.megabytes("VmHWM"))


async def run(home: MockHomeAssistant, sentences: Path, server: Server, requests: Sequence[Request]) -> None:
    def long_request(characters: int) -> Callable[[], Awaitable[Event]]:
        text = "".join(islice(cycle("，".join(request.text for request in requests)), characters))
        return lambda: server.ask(text, requests[0].speaker)

    async def add_device() -> None:
        home.add_entity(f"light.new_{len(home.states)}", f"新灯{len(home.states)}")
        home.announce_change()
        await asyncio.sleep(1)

    async def edit_sentences() -> None:
        custom = {"intents": {"Brew": {"data": [{"sentences": ["煮咖啡"], "metadata": {"saved": time.time()}}]}}}
        (sentences / "coffee.json").write_text(json.dumps(custom))
        await asyncio.sleep(1)

    print_header(["Beside", "Median, ms", "p99, ms", "Right device", "Another command", "MB", "Peak MB"])
    await measure("Nothing", server, requests)
    for characters in (60, limits.SPOKEN_CHARACTERS, limits.TEXT_CHARACTERS):
        await measure(f"Requests of {characters:,} characters", server, requests, long_request(characters))
    await measure("A new device each second", server, requests, add_device)
    await measure("An edit of the templates each second", server, requests, edit_sentences)


def main() -> None:
    arguments = ArgumentParser(description=__doc__)
    arguments.add_argument("--devices", type=int, default=2000)
    arguments.add_argument("--requests", type=int, default=500, help="for each row")
    options = arguments.parse_args()
    with closing(MockHomeAssistant()) as home, TemporaryDirectory() as sentences:
        requests = furnish(home, options.devices, Random(0))[: options.requests]
        started = time.monotonic()
        with serving(home, Path(sentences)) as server:
            print(f"Ready in {time.monotonic() - started:.1f} s, with {options.devices:,} devices.\n")
            asyncio.run(run(home, Path(sentences), server, requests))


if __name__ == "__main__":
    main()
