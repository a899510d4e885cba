import http.client
import json
import re
import signal
import socket
import subprocess
import sys
from contextlib import closing

import httpx2
import pytest
from live_server import wait_until
from samples import write


def test_a_port_in_use_is_named(command, int8_classifier):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen" in command("serve", int8_classifier, "--port", taken.getsockname()[1])[0]


def test_a_missing_list_or_an_unknown_back_end_is_refused_at_the_start(command, int8_classifier, tmp_path):
    assert "gone.txt" in command("serve", int8_classifier, "--port", 0, "--hotwords", tmp_path / "gone.txt")[0]
    assert "onnx, torch" in command("serve", int8_classifier, "--port", 0, "--backend", "jax")[0]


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


def test_templates_are_served_with_their_names_and_loaded_again_when_they_change(tmp_path):
    def save(sentence):
        return write(tmp_path / "calls.json", json.dumps({"intents": {"call": {"data": [{"sentences": [sentence]}]}}}))

    def slots(text):
        (result,) = client.post("/predict", json={"texts": [text]}).json()["results"]
        return [command["slots"] for command in result["commands"]]

    names = write(tmp_path / "names.txt", "张伟")
    arguments = [sys.executable, "-m", "tongyin", "serve", save("呼叫{contact}"), "--hotwords", names, "--port", "0"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as server:
        try:
            with httpx2.Client(base_url=server.stderr.readline().split()[-1], trust_env=False) as client:
                (before,) = client.get("/models").json()
                assert (slots("呼叫章伟"), slots("寻找章伟")) == ([{"contact": "张伟"}], [])
                save("寻找{contact}")
                wait_until(lambda: slots("寻找章伟"))
                assert client.get("/models").json()[0]["checksum"] != before["checksum"]
        finally:
            server.kill()
