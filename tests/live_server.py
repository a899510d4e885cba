"""The real server on a thread of the test's own process, where its models can be watched and its limits patched."""

import http.client
import json
import socket
import time
from threading import Thread

from tongyin.serving.guards import http_server


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


class LiveServer:
    def __init__(self, app, port=0):
        listener = socket.create_server(("127.0.0.1", port))
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/"
        self._server = http_server(app)
        self.state = self._server.server_state
        self._thread = Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        wait_until(lambda: self._server.started)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._server.should_exit = True
        wait_until(lambda: not self._thread.is_alive())

    def connect(self, sent=b""):
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=30)
        connection.sendall(sent)
        return connection

    def post(self, route, **fields):
        """Returns the connection, without waiting for the answer."""
        body = json.dumps(fields)
        head = f"POST {route} HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        return self.connect((head + body).encode())


def answer_on(connection):
    """The status and the JSON."""
    with connection, http.client.HTTPResponse(connection) as response:
        response.begin()
        assert response.headers["Content-Type"] == "application/json"
        return response.status, json.load(response)
