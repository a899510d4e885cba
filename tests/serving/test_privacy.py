"""The server shows its lists to no foreign page, and its requests to no log."""

import pytest
from fastapi.testclient import TestClient
from samples import write

from tongyin.serving.routes import create_app


@pytest.fixture
def client(models, tmp_path):
    app = create_app(models, write(tmp_path / "a.txt", "张伟"), "utf-8", {"localhost", "::1"}, ["https://nlu.example"])
    with TestClient(app, base_url="http://localhost:8000") as client:
        yield client


@pytest.mark.parametrize("route", ["/lookup", "/hotwords/reload"])
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Origin": "http://localhost:8000"}, 200),
        ({"Host": "nlu.example", "Origin": "https://nlu.example"}, 200),
        ({"Origin": "https://nlu.example"}, 200),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_its_own_hosts_and_origins_are_answered(client, route, headers, status):
    answer = client.post(route, json={"texts": ["章伟"]}, headers=headers)
    assert answer.status_code == status
    assert ("--allow-host" in answer.text) == (status == 403)


def test_a_requests_labels_stay_out_of_the_log(models, caplog):
    with TestClient(create_app(models)) as client:
        hotwords = [{"name": "深圳", "label": "secret"}]
        client.post("/predict", json={"texts": ["我想去深圳旅游"], "model": "names", "hotwords": hotwords})
    assert "could match no hot word" in caplog.text
    assert "secret" not in caplog.text
