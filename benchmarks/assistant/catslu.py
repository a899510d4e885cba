"""CATSLU's map domain: slots tagged in transcripts for training, and looked for in real recogniser output."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

import tongyin
from benchmarks.harness import parser, print_header, print_row, won_back
from benchmarks.robustness.injected import train_pair
from tongyin.formats.tables.writing import write_table

Utterance = dict[str, Any]


def read_utterances(path: Path) -> list[Utterance]:
    utterances = [turn for dialogue in json.loads(path.read_text(encoding="utf-8")) for turn in dialogue]
    for turn in utterances:
        turn["manual_transcript"] = re.sub(r"\([a-z]+\)", "", turn["manual_transcript"])
        turn["asr_1best"] = "" if turn["asr_1best"] == "null" else turn["asr_1best"]
        turn["slots"] = {(f"{act}-{slot}", value) for act, slot, value in turn["semantic"]}
    return utterances


def tagged(turn: Utterance) -> dict[str, Any]:
    """Values have no offsets, so each takes its first free place, the longest first."""
    text = free = turn["manual_transcript"]
    entities = []
    for label, value in sorted(turn["slots"], key=lambda slot: (-len(slot[1]), slot)):
        if value and (start := free.find(value)) >= 0:
            entities.append({"start": start, "end": start + len(value), "label": label})
            free = free.replace(value, "\n" * len(value), 1)
    return {"text": text, "entities": entities}


def slot_f1(model: tongyin.Model, utterances: list[Utterance], side: str) -> float:
    """The challenge's measure: act, slot and value must all be right. The value is the restored spelling."""
    counts: Counter[str] = Counter()
    for turn, result in zip(utterances, model.predict([turn[side] for turn in utterances]), strict=True):
        assert isinstance(result, tongyin.Tagging)
        given = {(entity.label, entity.restored) for entity in result.entities}
        counts.update(right=len(given & turn["slots"]), given=len(given), wanted=len(turn["slots"]))
    return 200 * counts["right"] / (counts["given"] + counts["wanted"])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    source, folder = options.data / "real-errors/catslu-map", options.out / f"catslu-{options.seed}"
    folder.mkdir(parents=True, exist_ok=True)
    records = [tagged(turn) for turn in read_utterances(source / "train.json") if turn["manual_transcript"].strip()]
    write_table(folder / "train.jsonl", ["text", "entities"], records)
    models = {n: model for n, (model, _) in train_pair(folder, folder / "train.jsonl", "--seed", options.seed).items()}
    test = read_utterances(source / "development.json")
    # The data set's own list of places, which holds the answers, as a user's list of contacts or stops would.
    print_header(["Model", "Transcripts", "Recogniser output", "Won back"])
    plain: list[float] = []
    for name, model in models.items():
        scores = [slot_f1(model, test, side) for side in ("manual_transcript", "asr_1best")]
        plain = plain or scores
        print_row(name, *scores, won_back(plain[0], plain[1], scores[1]))


if __name__ == "__main__":
    main()
