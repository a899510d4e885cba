from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient
from samples import write

import tongyin
from tongyin.serving.routes import create_app

HEARD = "我想去深镇旅游"


@pytest.fixture
def places(tmp_path):
    return write(tmp_path / "places.csv", "name,id\n深圳,default\n北京,beijing\n")


@pytest.fixture
def client(models, places):
    with TestClient(create_app(models, places)) as client:
        yield client


def candidate_ids(client, **fields):
    (result,) = client.post("/predict", json={"texts": [HEARD], "model": "names", **fields}).json()["results"]
    return [candidate["id"] for entity in result["entities"] for candidate in entity["candidates"]]


def test_each_request_sees_its_own_list_and_no_other(client):
    lists = [[{"name": "深圳", "id": f"user {user}"}] for user in range(6)] + [None, []]
    with ThreadPoolExecutor(len(lists)) as pool:
        seen = list(pool.map(lambda hotwords: candidate_ids(client, hotwords=hotwords), lists))
    assert seen == [[f"user {user}"] for user in range(6)] + [["default"], []]
    assert candidate_ids(client) == ["default"]


def test_a_corrector_takes_a_list_as_the_library_does(client, models):
    texts = ["我想去红桥机场"]
    hotwords = ["虹桥机场"]
    (result,) = client.post("/correct", json={"texts": texts, "hotwords": hotwords}).json()["results"]
    assert result == models["spelling"].predict(texts, hotwords=hotwords)[0].to_dict()
    assert "虹桥机场" in result["corrected"]


def test_lookup_answers_as_the_library_does(client, places):
    expected = [tongyin.Hotwords(places).lookup(text).to_dict() for text in ("深镇", "上海")]
    assert client.post("/lookup", json={"texts": ["深镇", "上海"]}).json() == {"results": expected}
    own = [
        {"name": name, "label": label} for name, label in (("张伟", "friend"), ("章炜", "friend"), ("张薇", "singer"))
    ]
    asked = {"label": "friend", "top": 1, "threshold": 0.01}
    (result,) = client.post("/lookup", json={"texts": ["张薇"], "hotwords": own, **asked}).json()["results"]
    assert result == tongyin.Hotwords(own).lookup("张薇", **asked).to_dict()
    assert "200 characters" in client.post("/lookup", json={"texts": ["好" * 201]}).text


def test_a_reload_brings_the_new_list_and_a_failed_one_keeps_the_old(client, places, caplog):
    write(places, "name,id\n深圳,new\n")
    assert candidate_ids(client) == ["default"]
    assert client.post("/hotwords/reload").json() == {"entries": 1}
    for spoil, cause in (
        (lambda: write(places, "name,weight\n北京,1\n深圳,much\n"), "line 3"),
        (places.unlink, "places"),
    ):
        spoil()
        refused = client.post("/hotwords/reload")
        assert refused.status_code == 422
        assert cause in caplog.text
        assert cause not in refused.text
        assert candidate_ids(client) == ["new"]


def test_a_client_cannot_name_a_file(client, tmp_path):
    other = str(write(tmp_path / "other.csv", "name,id\n深圳,other\n"))
    for route in ("/predict", "/correct", "/lookup"):
        assert client.post(route, json={"texts": [HEARD], "hotwords": other}).json()["detail"][0]["type"] == "list_type"
    client.post("/hotwords/reload", params={"path": other}, json={"path": other, "hotwords": other})
    assert candidate_ids(client) == ["default"]


def test_a_server_with_no_list_says_how_to_give_one(models):
    with TestClient(create_app(models)) as client:
        for response in (client.post("/hotwords/reload"), client.post("/lookup", json={"texts": ["深镇"]})):
            assert response.status_code == 422
            assert "--hotwords" in response.json()["detail"]


def test_a_lookup_falls_back_on_a_models_saved_list(models, plain_classifier, places, tmp_path):
    listing = tongyin.load(tongyin.export(plain_classifier, tmp_path / "export", hotwords=places).path)
    with TestClient(create_app({"names": models["names"], "listing": listing})) as client:
        assert client.post("/lookup", json={"texts": ["深镇"]}).json()["results"][0]["match"]["id"] == "default"


def test_deeply_nested_aliases_are_refused(client):
    body = '{"texts": ["深镇"], "hotwords": [{"name": "深圳", "aliases": ' + "[" * 900 + "]" * 900 + "}]}"
    assert client.post("/lookup", content=body, headers={"Content-Type": "application/json"}).status_code == 422
