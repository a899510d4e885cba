import csv

import pytest
from logged import LOGS
from samples import INTENTS, write, write_intents

import tongyin
from tongyin.tasks.datasets import read_dataset

ROWS = [(opening + text, label) for text, label in dict(INTENTS).items() for opening in ("", "请", "帮我")]


def test_a_wrong_label_comes_first_even_if_the_model_learnt_it(train_tiny, tmp_path):
    (text, label), *rest = ROWS
    wrong = next(other for _, other in rest if other != label)
    data = write_intents(tmp_path / "train.csv", [*rest, *[(text, wrong)] * 4])
    model = tongyin.load(train_tiny(data, dev=data, plain=True, epochs=20))
    assert model.predict(text)[0].label == wrong
    assert [(each.text, each.label) for each in tongyin.audit(model, data)[:4]] == [(text, wrong)] * 4


def test_the_table_keeps_its_columns_and_trains_once_it_is_filled_in(classifier, command, tmp_path):
    labelled = "".join(f"{at},{text},{label}\n" for at, (text, label) in enumerate(ROWS))
    unlabelled = f"a,{ROWS[0][0]},\nb,=股票涨了多少,\nc,=股票涨了多少。,\nd,{ROWS[0][0]}呀,\n"
    data = write(tmp_path / "log.csv", "id,text,label\n" + labelled + unlabelled)
    out = tmp_path / "audit.csv"
    assert command("audit", classifier, data, "--out", out, "--top", 1)[0] == 0
    with out.open(encoding="utf-8-sig") as file:
        first, *others = csv.DictReader(file)
    assert (first["id"], first["text"], first["label"], first["audit_times"]) == ("b", "'=股票涨了多少", "", "2")
    assert sorted(int(row["id"]) for row in others) == list(range(len(ROWS)))
    write(out, out.read_text(encoding="utf-8").replace("多少,,", "多少,stock,", 1))
    assert sorted((e.text, e.label) for e in read_dataset(out).examples) == sorted([*ROWS, ("=股票涨了多少", "stock")])


@pytest.mark.parametrize("name", ["audit.jsonl", "audit.csv", "audit.xlsx"])
def test_a_log_keeps_its_slots_and_transcripts(assistant, logs, tmp_path, name):
    tongyin.audit(assistant, logs, tmp_path / name)
    before, after = (
        sorted((e.text, e.label, e.values, e.transcript or "") for e in read_dataset(path).examples)
        for path in (logs, tmp_path / name)
    )
    assert before == after
    assert len(after) == len(LOGS)


def test_a_tagger_and_an_output_over_the_input_are_refused(tagger, classifier, intents):
    with pytest.raises(tongyin.TongyinError, match="one label for each text"):
        tongyin.audit(tagger, intents)
    with pytest.raises(tongyin.TongyinError, match="also an input"):
        tongyin.audit(classifier, intents, intents)
