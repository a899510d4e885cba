import json
import shutil
import subprocess
import sys

from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

import tongyin
from tongyin.serving.monitoring import RequestLog
from tongyin.serving.routes import create_app
from tongyin.storage.checksums import checksum_of_model

TEXTS = ["明天会下雨吗", "股票涨了多少", "大盘行情"]


def test_metrics_count_requests_and_answers_and_hold_no_text(models):
    with TestClient(create_app(models)) as client:
        results = client.post("/predict", json={"model": "intents", "texts": TEXTS}).json()["results"]
        client.post("/predict", json={"texts": TEXTS})
        client.get("/股票")
        text = client.get("/metrics").text
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    found = {(each.name.removeprefix("tongyin_"), *each.labels.values()): each.value for each in samples}
    assert [
        found["requests_total", *each] for each in (("/predict", "200"), ("/predict", "422"), ("other", "404"))
    ] == [1] * 3
    assert (found["request_seconds_count", "/predict"], found["waiting_characters",]) == (2, 0)
    assert (found["answers_total", "intents"], found["answers_total", "names"]) == (3, 0)
    assert found["turned_away_total", "intents"] == sum(each["in_scope"] < 0.5 for each in results) > 0
    assert found["unsure_total", "intents"] == sum(e["in_scope"] >= 0.5 and e["score"] < 0.9 for e in results)
    assert text.isascii()


def test_a_checksum_follows_the_content(models, classifier, plain_classifier, tmp_path):
    checksum = checksum_of_model(classifier)
    copy = shutil.copytree(classifier, tmp_path / "copy")
    (copy / "notes.txt").write_text("mine")
    assert checksum == checksum_of_model(copy) != checksum_of_model(plain_classifier)
    with TestClient(create_app(models, checksums={"intents": checksum})) as client:
        assert client.get("/models").json()[0]["checksum"] == checksum


def test_a_log_that_was_asked_for_is_private_and_can_be_audited(models, tmp_path):
    path = tmp_path / "requests.jsonl"
    with TestClient(create_app(models, requests=RequestLog(path))) as client:
        client.post("/predict", json={"model": "intents", "texts": [*TEXTS[1:], {"hypotheses": TEXTS[:1]}]})
    assert path.stat().st_mode & 0o077 == 0
    assert {(each.text, each.label) for each in tongyin.audit(models["intents"], path)} == {(t, "") for t in TEXTS}


def test_a_text_with_a_null_character_spoils_no_other_line(models, tmp_path):
    path = tmp_path / "requests.jsonl"
    with TestClient(create_app(models, requests=RequestLog(path))) as client:
        client.post("/predict", json={"model": "intents", "texts": ["会下\0雨吗", "一\u2028二\x85三", *TEXTS]})
    assert {each.text for each in tongyin.audit(models["intents"], path)} >= set(TEXTS)


def test_a_line_that_was_cut_short_spoils_no_other(tmp_path):
    path = tmp_path / "requests.jsonl"
    path.write_text('{"text": "cut sh')
    # A limit on the size of files acts as a full disk does, and would bind the whole test run.
    program = """import pathlib, resource, sys
from tongyin.serving.monitoring import RequestLog
log = RequestLog(pathlib.Path(sys.argv[1]))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for text in ("first", "long" * 1000, "last"):
    try:
        log.add("model", [text], [{"text": text}])
    except OSError:
        print("full")
"""
    assert subprocess.check_output([sys.executable, "-B", "-c", program, path], text=True) == "full\n"
    assert [json.loads(line)["text"] for line in path.read_text().splitlines()[1:]] == ["first", "last"]
