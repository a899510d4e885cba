"""Clients that send much, stall or leave, on real sockets."""

import socket
from threading import Event

import pytest
from live_server import LiveServer, answer_on, wait_until

from tongyin.backends.backend import on_pause
from tongyin.inference.predictor import Model
from tongyin.serving import limits
from tongyin.serving.routes import create_app

# Each takes three passes or more.
LONG = {
    "intents": "明天会下雨吗" * 200,
    "names": "明天我们从深镇出发" * 140,
    "spelling": "今天的天气很好。" * 40 + "开会讨伦",
}
HEAD = b"POST /predict HTTP/1.1\r\nContent-Type: application/json\r\n"


class Watch:
    """Counts a long request's passes through the network, and holds it before the second."""

    def __init__(self):
        self.passes = 0
        self.held = Event()
        self.go = Event()
        self.ended = Event()

    def over(self, results):
        def before_pass():
            self.passes += 1
            if self.passes == 2:
                self.held.set()
                self.go.wait(30)
            pause()

        pause = on_pause.get()
        token = on_pause.set(before_pass)
        try:
            yield from results
        finally:
            on_pause.reset(token)
            self.ended.set()


@pytest.fixture
def watch(monkeypatch):
    def watched(model, examples, **options):
        results = stream(model, examples, **options)
        return watch.over(results) if examples[0].text in LONG.values() else results

    watch = Watch()
    stream = Model.stream
    monkeypatch.setattr(Model, "stream", watched)
    yield watch
    watch.go.set()


@pytest.fixture(scope="module")
def server(models):
    with LiveServer(create_app(models)) as server:
        yield server


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(limits, "CLIENT_SECONDS", 0.3)


@pytest.mark.parametrize("name", LONG)
def test_a_short_request_is_answered_in_the_middle_of_a_long_text(server, models, watch, name):
    long = server.post("/predict", texts=[LONG[name]], model=name)
    assert watch.held.wait(30)
    assert answer_on(server.post("/predict", texts=["会下雨吗"], model=name))[1]["results"][0]["text"] == "会下雨吗"
    assert not watch.ended.is_set()
    watch.go.set()
    assert answer_on(long)[1]["results"] == [result.to_dict() for result in models[name].predict(LONG[name])]
    assert watch.passes > 2


@pytest.mark.parametrize("name", LONG)
def test_the_work_of_a_client_that_left_is_dropped(server, watch, name):
    with server.post("/predict", texts=[LONG[name]], model=name):
        assert watch.held.wait(30)
    wait_until(lambda: not server.state.tasks)
    watch.go.set()
    assert watch.ended.wait(30)
    assert watch.passes == 2


@pytest.mark.parametrize("sent", [HEAD, HEAD + b'Content-Length: 50\r\n\r\n{"te'], ids=["headers", "body"])
def test_a_request_that_stalls_is_ended(server, impatient, sent):
    status, body = answer_on(server.connect(sent))
    assert (status, body) == (408, {"detail": "The request did not arrive within 0.3 seconds."})
    wait_until(lambda: not (server.state.connections or server.state.tasks))


def test_a_connection_that_sends_nothing_is_closed(server, impatient):
    with server.connect() as connection:
        assert connection.recv(1) == b""


def test_a_client_that_does_not_read_is_let_go(server, impatient):
    with server.connect() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.sendall(b"GET / HTTP/1.1\r\n\r\n" * 600)  # more answers than the system's buffers hold
        connection.recv(1)
        wait_until(lambda: not (server.state.connections or server.state.tasks))


def test_the_time_limit_does_not_count_the_servers_own_work(server, impatient, watch):
    long = server.post("/predict", texts=[LONG["intents"]], model="intents")
    assert watch.held.wait(30)
    assert answer_on(server.connect(HEAD))[0] == 408  # so the limit has passed for the earlier connection too
    watch.go.set()
    assert answer_on(long)[0] == 200


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"hello\r\n\r\n", 400),
        (HEAD + b"Cookie: " + b"a" * 64_000, 431),
        (HEAD + b"Content-Length: 1000001\r\n\r\n", 413),
    ],
    ids=["not HTTP", "long headers", "long body"],
)
def test_a_request_is_refused_without_waiting_for_the_rest(server, sent, status):
    assert answer_on(server.connect(sent))[0] == status


def test_shutdown_waits_no_longer_than_its_limit(models, watch, monkeypatch):
    monkeypatch.setattr(limits, "SHUTDOWN_SECONDS", 0.1)
    with LiveServer(create_app(models)) as server:
        stalled = server.connect(HEAD + b"Content-Length: 50\r\n\r\n")
        long = server.post("/predict", texts=[LONG["intents"]], model="intents")
        assert watch.held.wait(30)
    assert not watch.ended.is_set()
    assert [answer_on(stalled)[0], answer_on(long)[0]] == [503, 503]
