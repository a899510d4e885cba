"""The server under clients that each send one sentence, wait for the answer and send the next. Linux only.

The same clients then run beside one more, which keeps sending the longest requests that are allowed.
"""

import http.client
import json
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from random import Random
from typing import Any

import numpy as np

import tongyin
from benchmarks.harness import parser, print_header, print_row
from benchmarks.speed.prediction import exported, sentences
from tongyin.inference.loading import load_parts
from tongyin.serving import limits

CLIENTS = 32
LONGEST_PHASE = 60  # seconds beside each kind of long request


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[str]
    port: int

    def send(self, texts: list[str], connection: http.client.HTTPConnection | None = None) -> Any:
        connection = connection or http.client.HTTPConnection("127.0.0.1", self.port)
        body = json.dumps({"texts": texts}).encode()
        connection.request("POST", "/predict", body, {"Content-Type": "application/json"})
        return connection

    def megabytes(self) -> int:
        return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[0]) // 1000

    def processor_seconds(self) -> float:
        return sum(map(int, Path(f"/proc/{self.process.pid}/stat").read_text().split()[13:15])) / 100


@dataclass(frozen=True)
class Load:
    requests: int
    errors: int
    rate: float
    p50: float
    p99: float
    megabytes: list[int]


@contextmanager
def serving(folder: Path) -> Iterator[Server]:
    command = [sys.executable, "-m", "tongyin", "serve", str(folder), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        try:
            address = next(line for line in process.stderr if "http://" in line)
            yield Server(process, int(address.rsplit(":", 1)[1]))
        finally:
            process.kill()


def _client(server: Server, texts: list[str], seed: int, until: float) -> list[tuple[float, bool]]:
    random = Random(seed)
    answers = []
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        while (started := time.monotonic()) < until:
            text = random.choice(texts)
            response = server.send([text], connection).getresponse()
            body = json.load(response)
            answers.append((time.monotonic() - started, response.status == 200 and body["results"][0]["text"] == text))
    return answers


def short_requests(server: Server, texts: list[str], seconds: float) -> Load:
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(_client, server, texts, seed, time.monotonic() + seconds) for seed in range(CLIENTS)]
        memory = []
        for _ in range(5):
            time.sleep(seconds / 5)
            memory.append(server.megabytes())
        taken, right = np.array([answer for client in clients for answer in client.result()]).T
    p50, p99 = np.quantile(1000 * taken, [0.5, 0.99])
    return Load(len(taken), int((right == 0).sum()), len(taken) / seconds, p50, p99, memory)


def long_requests(texts: list[str]) -> dict[str, list[str]]:
    """The sentences are joined with no punctuation, which is the slowest text to restore."""
    characters = cycle("".join(texts))

    def request(count: int, length: int) -> list[str]:
        return ["".join(islice(characters, length)) for _ in range(count)]

    longest = limits.TEXT_CHARACTERS
    most = limits.REQUEST_CHARACTERS
    shapes = [(1, longest), (most // longest, longest), (limits.TEXTS, most // limits.TEXTS)]
    return {f"{count} × {length:,} characters": request(count, length) for count, length in shapes}


def _long_client(server: Server, request: list[str], until: float) -> list[Any]:
    answers = []
    while time.monotonic() < until:
        with closing(server.send(request)) as connection:
            answers.append(json.load(connection.getresponse()).get("results"))
    return answers


def _beside_long_requests(server: Server, model: tongyin.Model, texts: list[str], usual: Load, seconds: float) -> None:
    print_header(["Beside", "Errors", "A second", "p50, ms", "p99, ms", "Of the usual p99", "Long answers unchanged"])
    for title, request in long_requests(texts).items():
        with ThreadPoolExecutor(1) as pool:
            answers = pool.submit(_long_client, server, request, time.monotonic() + seconds)
            load = short_requests(server, texts, seconds)
        expected = [result.to_dict() for result in model.predict(request)]
        unchanged = f"{answers.result().count(expected)} of {len(answers.result())}"
        print_row(title, load.errors, load.rate, load.p50, load.p99, f"{load.p99 / usual.p99:.1f}×", unchanged)


def _giving_up(server: Server, request: list[str]) -> None:
    """A client leaves in the middle of the longest request; then the server is stopped in the middle of another."""
    with closing(server.send(request)):
        time.sleep(2)
    before = server.processor_seconds()
    time.sleep(5)
    wasted = server.processor_seconds() - before
    with closing(server.send(request)):
        time.sleep(0.5)
        started = time.monotonic()
        server.process.send_signal(signal.SIGINT)
        server.process.wait()
    print_header(["Processor seconds after a client leaves", "Seconds to shut down"])
    print_row(wasted, time.monotonic() - started)


def measure(folder: Path, texts: list[str], minutes: float) -> None:
    model = tongyin.Model(*load_parts(folder))
    model.predict(texts[:10])
    started = time.monotonic()
    model.predict(Random(0).sample(texts, len(texts)))
    offline = len(texts) / (time.monotonic() - started)
    with serving(folder) as running:
        usual = short_requests(running, texts, 60 * minutes)
        print_header(["Requests", "Errors", "A second", "Of warm offline", "p50, ms", "p99, ms", "MB, at each fifth"])
        share = f"{usual.rate / offline:.0%}"
        print_row(usual.requests, usual.errors, usual.rate, share, usual.p50, usual.p99, usual.megabytes)
        _beside_long_requests(running, model, texts, usual, min(60 * minutes, LONGEST_PHASE))
        _giving_up(running, max(long_requests(texts).values(), key=lambda request: sum(map(len, request))))


def server(data: Path, out: Path, minutes: float) -> None:
    measure(exported(data, out, "ONNX int8"), sentences(data), minutes)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--model", type=Path, help="in place of the int8 export of the SMP2017 classifier")
    arguments.add_argument("--minutes", type=float, default=1, help="of short requests alone")
    options = arguments.parse_args()
    measure(options.model or exported(options.data, options.out, "ONNX int8"), sentences(options.data), options.minutes)


if __name__ == "__main__":
    main()
