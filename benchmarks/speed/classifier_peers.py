"""Other ways to train a classifier. As a script, it trains one: METHOD ROWS.jsonl LANGUAGE OUT.

Each imports its libraries when it runs, so that its time and its memory are its own.
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import joblib

from tongyin.defaults import DEFAULT_BASE
from tongyin.phonetics.languages import get_language
from tongyin.phonetics.noise import Augmenter
from tongyin.storage.folders import find_model
from tongyin.text.script import simplified

TRAINER_EPOCHS = 3  # its default
LEAST_STEPS = 100  # a competent user gives a small set more epochs
# SetFit's defaults, with the 20 pairs of each kind for each text that its paper takes.
SETFIT_PAIRS = 20
SETFIT_BATCH_SIZE = 16
SETFIT_RATE = 2e-5
SETFIT_MOST_STEPS = 300  # all the pairs of SMP2017 would take 5,750


class Rows(NamedTuple):
    texts: list[str]
    labels: list[int]
    language: str


def with_noisy_copies(rows: Rows) -> Rows:
    """Add a copy of each text, with the errors that tongyin trains on."""
    augmenter = Augmenter(rows.language)
    random = Random(0)
    draws = (augmenter.draw(random) for _ in rows.texts)
    copies = [source.apply(text, rate, random).text for text, (source, rate) in zip(rows.texts, draws, strict=True)]
    return Rows(rows.texts + copies, rows.labels * 2, rows.language)


def train_stock(rows: Rows, out: Path) -> None:
    from benchmarks.speed import peers

    peers.fine_tune(find_model(DEFAULT_BASE), rows.texts, rows.labels, out, epochs=TRAINER_EPOCHS)


def train_augmented(rows: Rows, out: Path) -> None:
    from benchmarks.speed import peers
    from tongyin.nn.hardware import Hardware

    rows = with_noisy_copies(rows)
    *_, tuned = peers.trainers(Hardware.detect().precision).values()
    epochs = max(TRAINER_EPOCHS, round(LEAST_STEPS * peers.BATCH_SIZE / len(rows.texts)))
    peers.fine_tune(find_model(DEFAULT_BASE), rows.texts, rows.labels, out, epochs=epochs, **tuned)


def predict_with_pipeline(folder: Path, texts: list[str]) -> list[int]:
    from benchmarks.speed import peers

    pipeline = peers.classifier(folder)
    distinct = sorted(set(texts), key=len)
    results = dict(zip(distinct, pipeline(distinct, batch_size=peers.BATCH_SIZE, truncation=True), strict=True))
    return [pipeline.model.config.label2id[results[text]["label"]] for text in texts]


def _embedded(model: Any, tokenizer: Any, texts: list[str]) -> Any:
    from tongyin.nn.hardware import Hardware

    inputs = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
    with Hardware.detect().autocast():
        hidden = model(**inputs).last_hidden_state.float()
    is_real = inputs["attention_mask"][..., None]
    return (hidden * is_real).sum(dim=1) / is_real.sum(dim=1)


def _all_embedded(folder: Path, texts: list[str]) -> Any:
    import torch
    from transformers import AutoModel, AutoTokenizer

    model = AutoModel.from_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    distinct = sorted(set(texts), key=len)
    with torch.no_grad():
        parts = [_embedded(model, tokenizer, distinct[at : at + 32]) for at in range(0, len(distinct), 32)]
    of_text = dict(zip(distinct, torch.cat(parts).numpy(), strict=True))
    return [of_text[text] for text in texts]


def train_setfit(rows: Rows, out: Path) -> None:
    """Tune the encoder so that two texts' cosine says whether they share a label, and then fit a head on it."""
    import torch
    from sklearn.linear_model import LogisticRegression
    from transformers import AutoModel, AutoTokenizer, get_linear_schedule_with_warmup

    torch.manual_seed(0)
    random = Random(0)
    model = AutoModel.from_pretrained(find_model(DEFAULT_BASE)).train()
    tokenizer = AutoTokenizer.from_pretrained(find_model(DEFAULT_BASE))
    steps = min(2 * SETFIT_PAIRS * len(rows.texts) // SETFIT_BATCH_SIZE, SETFIT_MOST_STEPS)
    optimiser = torch.optim.AdamW(model.parameters(), SETFIT_RATE, fused=True)
    schedule = get_linear_schedule_with_warmup(optimiser, steps // 10, steps)
    are_alike = [at % 2 == 0 for at in range(SETFIT_BATCH_SIZE)]
    labelled = list(zip(rows.texts, rows.labels, strict=True))
    for _ in range(steps):
        anchors = random.choices(labelled, k=SETFIT_BATCH_SIZE)
        others = [
            random.choice([text for text, own in labelled if (own == label) == is_alike])
            for (_, label), is_alike in zip(anchors, are_alike, strict=True)
        ]
        first, second = _embedded(model, tokenizer, [text for text, _ in anchors] + others).chunk(2)
        torch.nn.functional.mse_loss(torch.cosine_similarity(first, second), torch.tensor(are_alike).float()).backward()
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    model.save_pretrained(out)
    tokenizer.save_pretrained(out)
    head = LogisticRegression(max_iter=500).fit(_all_embedded(out, rows.texts), rows.labels)
    joblib.dump(head, out / "head.joblib")


def predict_with_setfit(folder: Path, texts: list[str]) -> list[int]:
    return joblib.load(folder / "head.joblib").predict(_all_embedded(folder, texts)).tolist()


def ngrams(text: str, language: str) -> list[str]:
    """Return the characters and the syllables of a text, alone and in pairs."""
    characters = list(text.lower())
    syllables = [f"/{get_language(language).main_reading(simplified(each)) or each}" for each in characters]
    pairs = (map(str.__add__, units, units[1:]) for units in (characters, syllables))
    return [*characters, *syllables, *(pair for own in pairs for pair in own)]


def train_linear(rows: Rows, out: Path) -> None:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    from benchmarks.speed import classifier_peers  # so that the pickle names this module, and not __main__

    rows = with_noisy_copies(rows)
    features = TfidfVectorizer(analyzer=partial(classifier_peers.ngrams, language=rows.language), sublinear_tf=True)
    out.mkdir(exist_ok=True)
    joblib.dump(make_pipeline(features, LinearSVC()).fit(rows.texts, rows.labels), out / "model.joblib")


def predict_with_linear(folder: Path, texts: list[str]) -> list[int]:
    return joblib.load(folder / "model.joblib").predict(texts).tolist()


class Peer(NamedTuple):
    title: str
    train: Callable[[Rows, Path], None]
    predict: Callable[[Path, list[str]], list[int]]  # places among the sorted labels


PEERS = {
    "trainer": Peer("transformers `Trainer`, stock", train_stock, predict_with_pipeline),
    "augmented": Peer("`Trainer`, tuned, with noisy copies", train_augmented, predict_with_pipeline),
    "setfit": Peer("SetFit's method", train_setfit, predict_with_setfit),
    "linear": Peer("Linear, on characters and syllables, with noisy copies", train_linear, predict_with_linear),
}


def main() -> None:
    method, path, language, out = sys.argv[1:]
    records = [json.loads(line) for line in Path(path).read_text(encoding="utf-8").split("\n") if line]
    names = sorted({record["label"] for record in records})
    rows = Rows([record["text"] for record in records], [names.index(record["label"]) for record in records], language)
    PEERS[method].train(rows, Path(out))


if __name__ == "__main__":
    main()
