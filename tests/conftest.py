"""A tiny BERT with random weights, and models trained from it. Nothing is downloaded."""

import os
import shutil
import string
from collections import Counter
from functools import cache
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from home import HOME, NAMES
from huggingface_hub import constants
from hypothesis import settings
from logged import LOGS, write_rows
from samples import INTENTS, MISSPELT, SYNONYMS, TAGGED, write, write_intents, write_tagged
from transformers import BertConfig, BertForPreTraining

import tongyin
from tongyin.cli import main
from tongyin.phonetics import words
from tongyin.restorer import lexicon

POSITIONS = 32

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def short_word_list():
    """Indexing the whole list takes seconds for each restorer, so the tests index its common words."""

    @cache
    def common(language):
        counts = {word: count for word, count in words.word_counts(language).items() if count >= 200}
        return counts | dict.fromkeys({character for name in words.full_names() for character in name} - set(counts), 1)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lexicon, "word_counts", common)
        yield


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Tokenised corpora stay out of the user's cache. The Cantonese word counts are shared, since they are slow."""
    usual, own = Path(constants.HF_ASSETS_CACHE, "tongyin"), tmp_path_factory.mktemp("cache")
    (own / "tongyin").mkdir()
    for counts in usual.glob("cantonese-words-*"):
        shutil.copy(counts, own / "tongyin")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_ASSETS_CACHE", str(own))
        patch.setattr(constants, "HF_ASSETS_CACHE", str(own))
        yield


@pytest.fixture(scope="session")
def vocabulary():
    own = Counter(
        "".join(text for text, _ in INTENTS + TAGGED)
        + "旺角模板里写了和用线连接参观博物馆权利力饮"
        + "".join(map("".join, MISSPELT))
    )
    han = dict.fromkeys([*own, *(character for character, _ in words.character_counts("cmn").most_common(1500))])
    latin = [*string.ascii_lowercase, *string.digits]
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "\u2028", "[unused1]"]
    return [*special, *han, *latin, *(f"##{c}" for c in latin), "usb", "gps", *"[]\"'-⋯，。！"]


@pytest.fixture(scope="session")
def base(tmp_path_factory, vocabulary):
    folder = tmp_path_factory.mktemp("base")
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=POSITIONS,
        initializer_range=0.15,  # at the usual size, so narrow a network passes nothing on to [CLS]
    )
    BertForPreTraining(config).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(vocabulary) + "\n", encoding="utf-8")
    return folder


@pytest.fixture(scope="session")
def intents(tmp_path_factory):
    return write_intents(tmp_path_factory.mktemp("data") / "intents.csv")


@pytest.fixture(scope="session")
def tagged(tmp_path_factory):
    return write_tagged(tmp_path_factory.mktemp("data") / "tagged.jsonl")


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return write(tmp_path_factory.mktemp("data") / "corpus.txt", "".join(f"{text}。\n" for text, _ in INTENTS * 4))


@pytest.fixture(scope="session")
def thesaurus(tmp_path_factory):
    return write(tmp_path_factory.mktemp("data") / "synonyms.txt", SYNONYMS)


@pytest.fixture(scope="session")
def train_tiny(tmp_path_factory, base):
    def train(data, out=None, **options):
        out = out or tmp_path_factory.mktemp("model") / "model"
        tongyin.train(data, out, **{"base": base, "epochs": 12, "learning_rate": 5e-3, "batch_size": 8, **options})
        return out

    return train


@pytest.fixture(scope="session")
def train_once(tmp_path_factory, train_tiny):
    """The workers of one run share these models, so that each is trained by only one of them."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own

    def train(name, data, **options):
        with FileLock(shared / f"{name}.lock"):
            out = shared / name / "model"
            return out if out.exists() else train_tiny(data, out, **options)

    return train


@pytest.fixture(scope="session")
def classifier(train_once, intents):
    return train_once("classifier", intents, dev=intents)


@pytest.fixture(scope="session")
def frozen_classifier(train_once, intents):
    return train_once("frozen_classifier", intents, dev=intents, epochs=None, learning_rate=None, batch_size=None)


@pytest.fixture(scope="session")
def plain_classifier(train_once, intents):
    return train_once("plain_classifier", intents, dev=intents, plain=True)


@pytest.fixture(scope="session")
def tagger(train_once, tagged):
    return train_once("tagger", tagged, dev=tagged)


@pytest.fixture(scope="session")
def logs(tmp_path_factory):
    return write_rows(tmp_path_factory.mktemp("data") / "logs.jsonl", LOGS)


@pytest.fixture(scope="session")
def assistant(train_once, logs):
    return train_once("assistant", logs, dev=logs)


@pytest.fixture(scope="session")
def templated(train_once):
    return train_once("templated", HOME, hotwords=NAMES)


@pytest.fixture(scope="session")
def several_labels(train_once):
    single = INTENTS[::5]
    rows = [{"text": text, "labels": [label]} for text, label in single * 4]
    rows += [{"text": one + other, "labels": [a, b]} for one, a in single for other, b in single if a < b]
    return train_once("several_labels", rows, dev=rows, plain=True, epochs=16)


@pytest.fixture(scope="session")
def int8_classifier(classifier, tmp_path_factory):
    return tongyin.export(classifier, tmp_path_factory.mktemp("export") / "model", int8=True).path


@pytest.fixture(scope="session")
def pairs(tmp_path_factory):
    rows = "".join(f"{source},{target}\n" for source, target in MISSPELT * 6)
    return write(tmp_path_factory.mktemp("data") / "pairs.csv", "source,target\n" + rows)


@pytest.fixture(scope="session")
def corrector(train_once, pairs):
    return train_once("corrector", pairs, dev=pairs, epochs=40)


@pytest.fixture
def fp32(monkeypatch):
    """For exact comparisons, which bfloat16 would blur on the processors that have it."""
    monkeypatch.setenv("TONGYIN_PRECISION", "fp32")


@pytest.fixture
def command(capsys):
    """Run the command line, and return its exit status or message, and its standard output."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return stopped.value.code, capsys.readouterr().out

    return run
