"""CATSLU's map domain, straight from its logs: slot F1 by value, on transcripts and on real recogniser output."""

import json
import re
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Any

import tongyin
from benchmarks.assistant.baselines import MODELS, Row, train_models, write_rows
from benchmarks.harness import parser, print_header, print_row


def read_dialogues(path: Path) -> list[list[Row]]:
    return [list(map(_as_log, dialogue)) for dialogue in json.loads(path.read_text(encoding="utf-8"))]


def _as_log(turn: dict[str, Any]) -> Row:
    """The challenge's measure wants act, slot and value all right, so the act is part of the label."""
    return {
        "text": "" if turn["asr_1best"] == "null" else turn["asr_1best"],
        "transcript": re.sub(r"\([a-z]+\)", "", turn["manual_transcript"]),
        "slots": [{"label": f"{act}-{slot}", "value": value} for act, slot, value in turn["semantic"]],
    }


def slot_f1(model: tongyin.Model, rows: list[Row], side: str, hotwords: tongyin.Hotwords | None) -> float:
    """Values must be equal to the letter, as in the challenge. `evaluate` would forgive letter case and digits."""
    counts: Counter[str] = Counter()
    for row, result in zip(rows, model.stream([row[side] for row in rows], hotwords=hotwords), strict=True):
        given = {(entity.label, entity.restored) for entity in result.entities}
        wanted = {(slot["label"], slot["value"]) for slot in row["slots"]}
        counts.update(right=len(given & wanted), given=len(given), wanted=len(wanted))
    return 200 * counts["right"] / (counts["given"] + counts["wanted"])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    arguments.add_argument(
        "--part", choices=("dev", "test"), default="test", help="dev is every tenth training dialogue"
    )
    options = arguments.parse_args()
    source = options.data / "real-errors/catslu-map"
    folder = options.out / f"catslu-{options.seed}"
    known = read_dialogues(source / "train.json")
    parts = {
        "train": [dialogue for at, dialogue in enumerate(known) if at % 10],
        "dev": known[::10],
        "test": read_dialogues(source / "development.json"),
    }
    folder.mkdir(parents=True, exist_ok=True)
    files = {name: write_rows(folder / f"{name}.jsonl", chain(*part)) for name, part in parts.items()}
    models = train_models(folder, files["train"], options.models, "--dev", files["dev"], "--seed", options.seed)
    # The data set's own list of places holds the answers, as a user's list of contacts or stops would.
    places = tongyin.Hotwords(source / "lexicon/poi_name.txt")
    rows = list(chain(*parts[options.part]))
    print_header(["Model", "List", "Transcripts", "Recogniser output"])
    for name, path in models.items():
        model = tongyin.load(path)
        for title, listed in {"none": None, "places": places}.items():
            print_row(name, title, *(slot_f1(model, rows, side, listed) for side in ("transcript", "text")))


if __name__ == "__main__":
    main()
