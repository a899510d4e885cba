import asyncio
import http.client
import json
import re
import signal
import socket
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from fastapi.testclient import TestClient

import tongyin
from tongyin.inference.labeller import Labeller
from tongyin.inference.predictor import as_examples
from tongyin.serving import batching
from tongyin.serving.routes import create_app


@pytest.fixture(scope="module")
def models(int8_classifier, tagger, corrector):
    return {
        "intents": tongyin.load(int8_classifier),
        "names": tongyin.load(tagger),
        "spelling": tongyin.load(corrector),
    }


@pytest.fixture(scope="module")
def client(models):
    with TestClient(create_app(models)) as client:
        yield client


def test_routes_answer_as_the_library_does(client, models):
    texts = ["他住在深镇", "", "开会讨伦"]
    for route, asked, name in (
        ("/predict", "intents", "intents"),
        ("/predict", "names", "names"),
        ("/correct", None, "spelling"),
    ):
        expected = [result.to_dict() for result in models[name].predict(texts)]
        assert client.post(route, json={"texts": texts, "model": asked}).json() == {"model": name, "results": expected}
    assert client.get("/health").json() == {"status": "ok"}
    assert [model["name"] for model in client.get("/models").json()] == list(models)


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ({"texts": ["好"]}, 422, "one of intents, names"),
        ({"texts": ["好"], "model": "other"}, 404, "no model called"),
        ({"text": "好", "model": "names"}, 422, "texts"),
        ({"texts": [3], "model": "names"}, 422, "string"),
        ({"texts": ["\ud83c"], "model": "names"}, 422, "string"),
        ({"texts": [["一", "二"]], "model": "names"}, 422, "single texts"),
        ({"texts": ["好" * 10_001], "model": "names"}, 422, "10000 characters"),
        ({"texts": ["好"] * 257, "model": "names"}, 422, "256 items"),
        ({"texts": ["好" * 10_000] * 6, "model": "names"}, 413, "50,000"),
        ({"texts": ["a" * 1_000_001]}, 413, "Large"),
    ],
)
def test_a_refusal_names_its_cause(client, body, status, message):
    response = client.post("/predict", content=json.dumps(body), headers={"Content-Type": "application/json"})
    assert response.status_code == status
    assert message in response.text
    assert len(response.text) < 1000


def test_waiting_requests_share_a_batch_and_a_full_queue_refuses(models, monkeypatch):
    sizes, release = [], threading.Event()
    predict = Labeller.predict

    def held(self, examples):
        sizes.append(len(examples))
        release.wait(10)
        return predict(self, examples)

    monkeypatch.setattr(Labeller, "predict", held)
    monkeypatch.setattr(batching, "QUEUE_LIMIT", 10)

    async def crowd():
        batcher = batching.Batcher(models["names"])
        first = asyncio.create_task(batcher.predict(as_examples("一")))
        while not sizes:
            await asyncio.sleep(0.01)
        others = [asyncio.create_task(batcher.predict(as_examples(text))) for text in "二三四五"]
        await asyncio.sleep(0)
        release.set()
        return await asyncio.gather(first, *others, return_exceptions=True)

    *answered, refused = asyncio.run(crowd())
    assert [results[0].text for results in answered] == list("一二三四")
    assert isinstance(refused, batching.BusyError)
    assert sizes == [1, 3]


def test_a_full_queue_is_a_503(client, monkeypatch):
    async def busy(*_):
        raise batching.BusyError

    monkeypatch.setattr(batching.Batcher, "predict", busy)
    response = client.post("/correct", json={"texts": ["好"]})
    assert (response.status_code, response.headers["Retry-After"]) == (503, "1")


def test_more_noise_adds_to_the_errors_on_the_page(client):
    text = "明天上海的天气怎么样，会不会下雨"
    noisy = [
        client.post("/page/trial", json={"text": text, "noise": rate}).json()["noisy"][0] for rate in (0, 0.4, 0.9)
    ]
    none, some, most = ({(at, c) for at, c in enumerate(each) if c != text[at]} for each in noisy)
    assert set() == none < some < most
    assert not re.search(r"(src|href)=\"(http|//)", client.get("/").text)


def test_a_port_in_use_is_named(command, int8_classifier):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen" in command("serve", int8_classifier, "--port", taken.getsockname()[1])[0]


def test_a_request_in_flight_is_finished_when_the_server_is_stopped(int8_classifier):
    arguments = [sys.executable, "-m", "tongyin", "serve", int8_classifier, "--port", "0"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r"http://127\.0\.0\.1:(\d+)", server.stderr.readline())[1])
            with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
                body = json.dumps({"texts": ["会下雨吗"]}).encode()
                headers = {"Content-Type": "application/json", "Content-Length": len(body), "Expect": "100-continue"}
                connection.request("POST", "/predict", headers=headers)
                connection.sock.recv(1, socket.MSG_PEEK)  # the server is waiting for the body
                server.send_signal(signal.SIGTERM)
                with pytest.raises(subprocess.TimeoutExpired):
                    server.wait(0.5)
                connection.send(body)
                assert json.load(connection.getresponse())["results"][0]["label"] == "weather"
            server.wait(30)
        finally:
            server.kill()
