import pytest
import torch
from samples import INTENTS, weights, write, write_intents
from transformers import pipeline

import tongyin
from tongyin import TongyinError
from tongyin.nn.tokens import Tokenizer

CANTONESE = "𠮶部𨋢有曱甴，噉冧咗嚿嘢，攰到唔想揾"


def test_missing_characters_are_listed_and_added(command, base, tmp_path):
    corpus = write(tmp_path / "a.txt", f"{CANTONESE}\nUSB“嚿”\n")
    out = tmp_path / "grown"
    status, printed = command("vocab", corpus, "--base", base, "--out", out, "--language", "yue")
    assert (status, printed.splitlines()[0]) == (0, "嚿\t2")
    assert {line[0] for line in printed.splitlines()} == set("𠮶𨋢曱甴噉冧咗嚿嘢攰唔揾")
    old = Tokenizer.load(base)
    new = Tokenizer.load(out)
    assert new.unknown_id not in new.tokenize(CANTONESE).ids
    assert new.tokenize("book 一嚿").ids.tolist() == [*old.tokenize("book 一").ids, new.ids["嚿"]]
    for name in ("bert.embeddings.word_embeddings.weight", "cls.predictions.bias"):
        assert len(weights(out)[name]) == len(new.vocabulary)
        assert torch.equal(weights(out)[name][: len(old.vocabulary)], weights(base)[name])
    assert tongyin.vocab(corpus, base=out) == {}


def test_new_characters_share_the_probability_of_the_unknown_token_by_their_counts(base, tmp_path):
    tongyin.vocab(write(tmp_path / "a.txt", "😀" * 300 + "🎉" * 100), tmp_path / "grown", base=base)
    ((mask,),) = tongyin.fill(tmp_path / "grown", "有[MASK]", top=10_000)
    assert [mask["😀"], mask["🎉"]] == pytest.approx([0.75 * mask["[UNK]"], 0.25 * mask["[UNK]"]], rel=0.01)


def test_a_grown_base_learns_to_fill_in_its_new_characters(base, tmp_path):
    corpus = write(tmp_path / "a.txt", "有曱甴\n" * 16)
    tongyin.vocab(corpus, tmp_path / "grown", base=base)
    options = {"base": tmp_path / "grown", "recipe": "cantonese", "steps": 40, "learning_rate": 1e-2}
    folder = tongyin.pretrain(corpus, tmp_path / "out", **options).path
    assert [list(mask) for (mask,) in tongyin.fill(folder, ["有[MASK]甴", "有曱[MASK]"], top=1)] == [["曱"], ["甴"]]


def test_filling_agrees_with_transformers_and_reads_past_the_window(base):
    stock = {answer["token_str"]: answer["score"] for answer in pipeline("fill-mask", str(base))("今天[MASK]气很好")}
    assert tongyin.fill(base, "今天[MASK]气很好") == [[pytest.approx(stock, rel=1e-4)]]
    assert len(tongyin.fill(base, "[MASK]" + "天气" * 60 + "[MASK]好[MASK]")[0]) == 3


def test_filling_needs_a_mask_and_a_language_model_head(base, classifier):
    with pytest.raises(TongyinError, match=r"no \[MASK\]"):
        tongyin.fill(base, "今天")
    with pytest.raises(TongyinError, match="no language-model head"):
        tongyin.fill(classifier, "今[MASK]")


def test_cantonese_training_grows_the_vocabulary_and_remembers_its_language(train_tiny, base, tmp_path):
    rows = [(text + "攰嚿"[at % 2], "攰嚿"[at % 2]) for at, (text, _) in enumerate(INTENTS)]
    folder = train_tiny(write_intents(tmp_path / "a.csv", rows), language="yue", epochs=4)
    assert {"攰", "##嚿"} <= Tokenizer.load(folder).ids.keys() - Tokenizer.load(base).ids.keys()
    model = tongyin.load(folder)
    assert (model.language, [result.label for result in model.predict(["今天攰", "今天嚿"])]) == ("yue", ["攰", "嚿"])


def test_a_sound_embedding_fits_one_language(base, corpus, tmp_path):
    folder = tongyin.pretrain(corpus, tmp_path / "cmn", base=base, steps=1).path
    with pytest.raises(TongyinError, match="--language cmn"):
        tongyin.pretrain(corpus, tmp_path / "yue", base=folder, recipe="cantonese", steps=1)
