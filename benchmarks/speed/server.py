"""The server under clients that each send one sentence, wait for the answer and send the next. Linux only."""

import http.client
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from random import Random

import numpy as np

import tongyin
from benchmarks.harness import print_header, print_row
from benchmarks.speed.prediction import exports, sentences

CLIENTS = 32


def _client(port: int, texts: list[str], seed: int, until: float) -> list[tuple[float, bool]]:
    random, answers = Random(seed), []
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        while (started := time.monotonic()) < until:
            text = random.choice(texts)
            connection.request(
                "POST", "/predict", json.dumps({"texts": [text]}).encode(), {"Content-Type": "application/json"}
            )
            response = connection.getresponse()
            body = json.load(response)
            answers.append((time.monotonic() - started, response.status == 200 and body["results"][0]["text"] == text))
    return answers


def _megabytes(process: int) -> int:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) // 1000


def server(data: Path, out: Path, minutes: float) -> None:
    folder, texts = exports(data, out)["ONNX int8"], sentences(data)
    model = tongyin.load(folder)
    model.predict(texts[:10])
    started = time.monotonic()
    model.predict(Random(0).sample(texts, len(texts)))
    offline = len(texts) / (time.monotonic() - started)
    command = [sys.executable, "-m", "tongyin", "serve", str(folder), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process, ThreadPoolExecutor(CLIENTS) as pool:
        assert process.stderr
        try:
            port, memory = int(process.stderr.readline().rsplit(":", 1)[1]), []
            clients = [
                pool.submit(_client, port, texts, seed, time.monotonic() + 60 * minutes) for seed in range(CLIENTS)
            ]
            for _ in range(5):
                time.sleep(12 * minutes)
                memory.append(_megabytes(process.pid))
            seconds, right = np.array([answer for client in clients for answer in client.result()]).T
        finally:
            process.terminate()
    rate = len(seconds) / (60 * minutes)
    print_header(["Requests", "Errors", "A second", "Of warm offline", "p50, ms", "p99, ms", "MB, at each fifth"])
    print_row(
        len(seconds),
        int((right == 0).sum()),
        rate,
        f"{rate / offline:.0%}",
        *np.quantile(1000 * seconds, [0.5, 0.99]),
        memory,
    )
