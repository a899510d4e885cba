import json
import shutil
import subprocess
import sys
import tracemalloc
from contextlib import closing

import numpy as np
import pyarrow
import pytest
import torch
from pyarrow.parquet import write_table
from samples import INTENTS, weights, write

import tongyin
from tongyin.corpus.documents import read_documents
from tongyin.nn.tokens import Tokenizer
from tongyin.training.engine.processes import Processes
from tongyin.training.pretrain import sequences as cutting
from tongyin.training.pretrain.from_scratch import random_network
from tongyin.training.pretrain.sequences import Sequences, write_sequences

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
TORCHRUN += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]


def sequences_of(documents, vocabulary, folder, length=8):
    write_sequences(documents, Tokenizer(vocabulary), length, folder)
    return Sequences(folder, 0)


def test_sequences_stay_within_a_document_and_held_out_ones_apart(vocabulary, tmp_path):
    characters = vocabulary[10:110]
    sequences = sequences_of(([c * 5, c * 2, c * 19] for c in characters), vocabulary, tmp_path)
    trained = [sequences[n] for step in range(sequences.steps_per_epoch(7)) for n in sequences.batch(step, 7)]
    assert all(len(ids) <= 8 and len(set(ids)) == 1 for ids in trained)
    assert sum(map(len, trained + sequences.held_out)) == 26 * len(characters)
    assert sequences.held_out
    assert not {ids[0] for ids in trained} & {ids[0] for ids in sequences.held_out}


@pytest.mark.parametrize("size", [1, 2, 17, 64, 300])
def test_three_processes_read_each_sequence_once_an_epoch(vocabulary, tmp_path, size):
    sequences = sequences_of(([c] for c in vocabulary[10 : 10 + size]), vocabulary, tmp_path)
    steps = sequences.steps_per_epoch(8)
    epochs = [[], []]
    for step in range(2 * steps):
        batch = sequences.batch(step, 8)
        epochs[step // steps] += [batch[at] for rank in range(3) for at in Processes(rank, 3).share(len(batch))]
    assert sorted(epochs[0]) == sorted(epochs[1]) == list(range(len(sequences)))
    assert size < 10 or epochs[0] != epochs[1]


def test_memory_does_not_grow_with_the_corpus(vocabulary, tmp_path, monkeypatch):
    monkeypatch.setattr("tongyin.training.pretrain.sequences.CHARACTERS_IN_A_PART", 600)
    monkeypatch.setattr("tongyin.training.pretrain.sequences.cpu_count", lambda: 1)  # workers make the peak vary

    def peak(lines):
        corpus = write(tmp_path / "a.txt", "今天天气很好\n" * lines)
        tracemalloc.start()
        sequences = sequences_of(read_documents([corpus]), vocabulary, tmp_path / "sequences")
        assert [len(sequences[number]) for number in sequences.batch(3, 2)] == [6, 6]
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(100)  # fills the caches
    assert peak(28_000) < peak(10_000) + 50_000


def test_several_cores_write_what_one_does_and_read_only_a_little_ahead(vocabulary, tmp_path, monkeypatch):
    monkeypatch.setattr(cutting, "CHARACTERS_IN_A_PART", 100)
    documents = [[c * 5, c * 19] for c in vocabulary[10:310]]
    for cores in (1, 2):
        monkeypatch.setattr(cutting, "cpu_count", lambda cores=cores: cores)
        sequences_of(documents, vocabulary, tmp_path / str(cores))
    one, two = ({path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in "12")
    assert one == two
    with closing(cutting._on_every_core(unread := iter(documents), Tokenizer(vocabulary), 8)) as parts:
        next(parts)
    assert len(list(unread)) == 300 - 5 * 5


def test_later_runs_share_a_tokenised_corpus_unless_it_would_differ(base, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "cache"))
    corpus = write(tmp_path / "a.txt", "今天天气很好\n明天会下雨吗\n" * 40)
    cache = tmp_path / "cache/tongyin/corpora"

    def is_reused(recipe="bert", **options):
        caplog.clear()
        with caplog.at_level("INFO", logger="tongyin"):
            tongyin.pretrain(corpus, tmp_path / "out", base=base, recipe=recipe, steps=1, **options)
        assert "80 lines in 80 documents" in caplog.text
        return "Reading the corpus" not in caplog.text

    assert not is_reused()
    first = (tmp_path / "out/model.safetensors").read_bytes()
    assert is_reused("pmbert", seed=3)
    assert is_reused()
    assert (tmp_path / "out/model.safetensors").read_bytes() == first
    assert cache.stat().st_mode & 0o077 == 0
    next(cache.glob("*/tokens")).write_bytes(b"damaged")
    assert not is_reused()
    for ending in "吧呢啊":
        write(corpus, f"今天天气很好\n明天会下雨{ending}\n" * 40)
        assert not is_reused()
    assert not is_reused(write(tmp_path / "short.toml", "sequence_length = 12"))
    assert len(list(cache.glob("*/tokens"))) == 4
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(corpus))  # which cannot hold a folder
    assert not is_reused()


def test_from_scratch_needs_only_a_vocabulary_and_gives_a_base(base, corpus, intents, tmp_path):
    words = tmp_path / "words"
    words.mkdir()
    shutil.copy(base / "vocab.txt", words)
    options = {"base": words, "recipe": "markbert+pmbert", "steps": 20, "learning_rate": 2e-3}
    run = tongyin.pretrain(corpus, tmp_path / "tiny", from_scratch="tiny", **options)
    config = json.loads((run.path / "config.json").read_text())
    assert (config["num_hidden_layers"], config["hidden_size"]) == (2, 128)
    assert run.loss_after < run.loss_before - 1
    model = tongyin.train(intents, tmp_path / "model", base=run.path, plain=True, epochs=8, learning_rate=1e-3)
    assert [result.label for result in model.predict([text for text, _ in INTENTS[::7]])] == [
        label for _, label in INTENTS[::7]
    ]
    card = (run.path / "README.md").read_text(encoding="utf-8")
    assert "--format transformers" in card and 'from_pretrained("exported")' in card and "--no-markers" in card
    with pytest.raises(tongyin.TongyinError, match="tiny, small, base, not 'large'"):
        tongyin.pretrain(corpus, tmp_path / "large", from_scratch="large", **options)


def test_a_new_network_starts_out_attending_to_its_neighbours(vocabulary):
    bert = random_network("small", Tokenizer(vocabulary), np.ones(len(vocabulary)), 0.1, 0).bert.eval()
    bert.set_attn_implementation("eager")
    attention = bert(torch.arange(10, 138)[None], output_attentions=True).attentions[0][0]
    for head, offset in enumerate((-2, -1, 1, 2)):
        assert attention[head].diagonal(offset).mean() > 0.5


def test_a_new_network_keeps_its_dropout_for_fine_tuning(vocabulary):
    config = random_network("tiny", Tokenizer(vocabulary), np.ones(len(vocabulary)), 0.25, 0).bert.config
    assert config.hidden_dropout_prob == config.attention_probs_dropout_prob == 0.25


def test_a_parquet_corpus_is_read_by_its_text_column(tmp_path):
    write_table(pyarrow.table({"id": [1, 2, 3], "Sentence": ["你好\n再见", None, "好"]}), tmp_path / "a.parquet")
    assert list(read_documents([tmp_path / "a.parquet"])) == [["你好", "再见"], ["好"]]
    write_table(pyarrow.table({"id": [1]}), tmp_path / "a.parquet")
    with pytest.raises(tongyin.TongyinError, match="no text column; its columns are id"):
        list(read_documents([tmp_path / "a.parquet"]))


def test_another_process_repeats_a_run_byte_for_byte(base, corpus, thesaurus, tmp_path):
    tongyin.pretrain(corpus, tmp_path / "here", base=base, recipe="markbert+pmbert", synonyms=thesaurus, steps=3)
    tongyin.pretrain(
        corpus, tmp_path / "other", base=base, recipe="markbert+pmbert", synonyms=thesaurus, steps=3, seed=1
    )
    options = ["--base", base, "--recipe", "markbert+pmbert", "--synonyms", thesaurus, "--steps", "3"]
    subprocess.run(
        [sys.executable, "-m", "tongyin", "pretrain", corpus, "--out", tmp_path / "there", *options], check=True
    )
    here, there, other = ((tmp_path / name / "model.safetensors").read_bytes() for name in ("here", "there", "other"))
    assert here == there != other


def test_two_processes_under_torchrun_agree_with_one(base, corpus, tmp_path, monkeypatch, fp32):
    monkeypatch.setenv("TONGYIN_DEVICE", "cpu")
    # 228 sequences are trained on, so each epoch ends in a batch of one, and the second process gets none of it.
    content = 'extends = "markbert+pmbert"\ndropout = 0\nbatch_size = 227\nlearning_rate = 1e-3'
    recipe = write(tmp_path / "a.toml", content)
    alone = tongyin.pretrain(corpus, tmp_path / "one", base=base, recipe=recipe, epochs=2)
    options = ["--base", base, "--recipe", recipe, "--epochs", "2", "--out", tmp_path / "two"]
    printed = subprocess.check_output([*TORCHRUN, "-m", "tongyin", "pretrain", corpus, *options], timeout=200)
    assert json.loads(printed) == pytest.approx(
        {"steps": 4, "loss_before": alone.loss_before, "loss_after": alone.loss_after}
    )
    torch.testing.assert_close(weights(tmp_path / "two"), weights(alone.path), atol=5e-5, rtol=0)


HANGING = """
import accelerate, time
from datetime import timedelta
from tongyin.training.engine import processes

processes.LONGEST_WAIT = timedelta(seconds=3)
processes.distributed.init_process_group("gloo")  # joined already, however slowly each one started
own = processes.join_processes()
time.sleep(4 * own.is_first)
own.wait_for_preparation()
print("prepared", flush=True)
time.sleep(100 * own.is_first)
own.totals([{"loss": 1}])
"""


def test_a_slow_preparation_is_waited_for_and_a_hung_process_is_not(tmp_path, monkeypatch):
    monkeypatch.setenv("TONGYIN_DEVICE", "cpu")
    command = [*TORCHRUN, write(tmp_path / "hanging.py", HANGING)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=90)
    assert ended.stdout.count("prepared") == 2
    assert ended.returncode
    assert "Another process has stopped or hung" in ended.stderr
