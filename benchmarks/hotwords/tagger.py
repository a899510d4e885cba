"""How much of the entity-value F1 that recognition costs is won back by a list that a tagger gets at prediction."""

import json
import random
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tongyin
from benchmarks.harness import parser, print_header, print_row
from benchmarks.hotwords.data import Utterance, aishell, padded, said_names, strangers

WITH_NAMES = 1100
WITHOUT_NAMES = 250  # sentences to train on
LIST_SIZE = 60_000


def train(data: Path, folder: Path) -> None:
    """On transcripts alone."""
    sentences = {each.said: each.spans for each in aishell(data, "tune")}
    draw = random.Random(0)
    ordered = sorted(sentences)
    chosen = draw.sample([text for text in ordered if sentences[text]], WITH_NAMES)
    chosen += draw.sample([text for text in ordered if not sentences[text]], WITHOUT_NAMES)
    rows = [{"text": text, "entities": [span._asdict() for span in sentences[text]]} for text in chosen]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "train.jsonl")
        path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
        tongyin.train(path, folder, epochs=1, batch_size=8)


def value_f1(utterances: Sequence[Utterance], results: Sequence[Any]) -> float:
    """An entity is right if its label and its `restored` spelling are those that were said."""
    right = total = 0
    for utterance, result in zip(utterances, results, strict=True):
        gold = Counter((name.label, name.said) for name in utterance.names())
        found = Counter((entity.label, entity.restored) for entity in result.entities)
        right = right + (gold & found).total()
        total = total + gold.total() + found.total()
    return 200 * right / total


def rewritten_share(utterances: Sequence[Utterance], results: Sequence[Any]) -> float:
    """Of the names that were heard rightly and tagged at their place."""
    kept = [
        entity.restored == entity.text
        for utterance, result in zip(utterances, results, strict=True)
        for name in utterance.names()
        for entity in result.entities
        if (entity.start, entity.text) == (name.start, name.said)
    ]
    return kept.count(False) / len(kept)


def report(model: Any, utterances: Sequence[Utterance], answers: list[str], others: list[str]) -> None:
    heard = [each.heard for each in utterances]
    clean = value_f1(utterances, model.predict([each.said for each in utterances]))
    lists = {
        "no list": None,
        f"the {len(answers):,} names": answers,
        f"{len(answers):,} other names": padded([], others, len(answers)),
        f"the names among {LIST_SIZE:,}": padded(answers, others, LIST_SIZE),
        f"{LIST_SIZE:,} other names": padded([], others, LIST_SIZE),
    }
    print(f"Transcripts, no list: F1 {clean:.1f}")
    print_header(["List", "F1", "Won back", "Rightly heard names rewritten"])
    baseline = None
    for title, names in lists.items():
        results = model.predict(heard, hotwords=names)
        f1 = value_f1(utterances, results)
        baseline = baseline or f1
        won = (f1 - baseline) / (clean - baseline)
        print_row(title, f1, f"{won:.0%}", f"{rewritten_share(utterances, results):.1%}")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--part", choices=("tune", "score"), default="score")
    arguments.add_argument("--utterances", type=int, default=1500)
    args = arguments.parse_args()
    folder = args.out / "aishell-tagger"
    if not folder.exists():
        train(args.data, folder)
    utterances = aishell(args.data, args.part)
    answers = said_names(utterances)
    sample = random.Random(0).sample(utterances, args.utterances)
    report(tongyin.load(folder), sample, answers, strangers(args.data, answers))


if __name__ == "__main__":
    main()
