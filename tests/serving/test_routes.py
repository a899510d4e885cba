import json
import re
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from logged import HOTWORDS

import tongyin
from tongyin.serving import limits, scheduling
from tongyin.serving.routes import create_app


@pytest.fixture(scope="module")
def client(models):
    with TestClient(create_app(models), raise_server_exceptions=False) as client:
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


def test_an_assistant_and_several_labels_answer_n_best_lists_as_the_library_does(assistant, several_labels, fp32):
    models = {"assistant": tongyin.load(assistant), "topics": tongyin.load(several_labels)}
    scored = [{"text": "导航到红桥机场", "score": -0.2}, {"text": "呼叫张伟", "score": -1}]
    texts = [
        "呼叫章伟",
        {"text": "导航到红桥机场", "hypotheses": scored},
        {"text": "会下鱼吗", "hypotheses": ["会下雨吗"]},
    ]
    with TestClient(create_app(models)) as client:
        for name, model in models.items():
            results = client.post("/predict", json={"texts": texts, "model": name, "hotwords": HOTWORDS}).json()[
                "results"
            ]
            assert results == [result.to_dict() for result in model.predict(texts, hotwords=HOTWORDS)]
            assert results[1]["scores"] != model.predict(texts[1]["text"], hotwords=HOTWORDS)[0].scores
        assert client.get("/models").json()[0]["slot_labels"] == ["contact", "destination", "rank"]


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ({"texts": ["好"]}, 422, "one of intents, names"),
        ({"texts": ["好"], "model": "other"}, 404, "no model called"),
        ({"text": "好", "model": "names"}, 422, "texts"),
        ({"texts": [3], "model": "names"}, 422, "string"),
        ({"texts": ["\ud83c"], "model": "names"}, 422, "surrogate"),
        ({"texts": ["好"], "context": {"\ud83c": 1}}, 422, "surrogate"),
        ({"texts": [["一", "二"]], "model": "names"}, 422, "single texts"),
        ({"texts": ["好" * 10_001], "model": "names"}, 422, "10000 characters"),
        ({"texts": ["好"] * 257, "model": "names"}, 422, "256 items"),
        ({"texts": ["好" * 10_000] * 6, "model": "names"}, 413, "50,000"),
        ({"texts": ["a" * 1_000_001]}, 413, "1,000,000 bytes"),
        ({"texts": [{"text": "好", "hypotheses": ["好" * 10_000] * 5}], "model": "names"}, 413, "50,000"),
        ({"texts": [{"text": "好", "hypotheses": ["好"] * 101}]}, 422, "100 items"),
        ({"texts": [{"text": "好", "hypotheses": [{"text": "好", "score": float("nan")}]}]}, 422, "finite"),
        ({"texts": [{"hypotheses": []}], "model": "names"}, 422, "with a text"),
        ({"texts": [], "long" * 1000: 1}, 422, "not permitted"),
        ({"texts": ["好"], "hotwords": ["好"] * 10_001}, 422, "10000 items"),
        ({"texts": ["好"], "hotwords": [3]}, 422, "a name"),
        ({"texts": ["好"], "model": "names", "hotwords": [{"id": "7"}]}, 422, "name"),
    ],
)
def test_a_refusal_names_its_cause(client, body, status, message):
    response = client.post("/predict", content=json.dumps(body), headers={"Content-Type": "application/json"})
    assert response.status_code == status
    assert message in str(response.json()["detail"])
    assert len(response.text) < 1000


def test_every_other_failure_is_json_too(client, models, monkeypatch):
    monkeypatch.setattr(type(models["names"]), "stream", lambda *_: 1 / 0)
    as_json = {"Content-Type": "application/json"}
    for response, status, message in (
        (client.get("/nowhere"), 404, "Not Found"),
        (client.get("/predict"), 405, "Not Allowed"),
        (client.post("/predict", content=b"{", headers=as_json), 422, "JSON"),
        (client.post("/predict", content=b"\xff{", headers=as_json), 400, "parsing"),
        (client.post("/predict", data={"texts": "好"}), 422, "Content-Type: application/json"),
        (client.post("/predict", content=iter([b" " * 600_000] * 2), headers=as_json), 413, "1,000,000 bytes"),
        (client.post("/correct", json={"texts": ["好"]}), 500, "log"),
    ):
        assert response.status_code == status
        assert message in str(response.json()["detail"])


def test_a_full_queue_is_a_503(client, monkeypatch):
    async def busy(*_):
        raise limits.BusyError

    monkeypatch.setattr(scheduling.Batcher, "run", busy)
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


@pytest.mark.parametrize(
    "field", [{"text": "\ud83c"}, {"text_pair": "\ud83c"}, {"hotwords": ["\ud83c"]}, {"room": "\udf00"}]
)
def test_the_pages_route_refuses_a_lone_surrogate(client, field):
    body = json.dumps({"text": "好"} | field)
    response = client.post("/page/trial", content=body, headers={"Content-Type": "application/json"})
    assert (response.status_code, "surrogate" in response.text) == (422, True)


def test_the_schema_has_the_routes_for_programs(client):
    routes = {"/predict", "/correct", "/lookup", "/hotwords/reload", "/models", "/health", "/metrics"}
    assert set(client.get("/openapi.json").json()["paths"]) == routes


def test_the_manual_states_the_limits_as_they_are():
    manual = (Path(__file__).parents[2] / "docs/serving.md").read_text(encoding="utf-8")
    stated = set(re.findall(r"\d[\d,]*\d|\d", manual))
    assert {f"{value:,}" for name, value in vars(limits).items() if name.isupper()} <= stated
