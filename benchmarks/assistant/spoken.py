"""SMP2017's test requests, spoken and heard again, given to models that were trained on clean text only."""

import json
import re
from pathlib import Path
from random import Random

import tongyin
from benchmarks.assistant.baselines import MODELS, Row, train_models
from benchmarks.assistant.scope import read_rows
from benchmarks.harness import parser, print_header, print_row, won_back
from tongyin.text.script import simplified


def heard_again(rows: list[Row], path: Path, voices: Path) -> list[Row]:
    """Each row is saved in `path` as soon as it is heard, so that a later run goes on from there."""
    done = list(map(json.loads, path.read_text(encoding="utf-8").splitlines())) if path.exists() else []
    if len(done) < len(rows):
        from benchmarks.assistant.speech import Recogniser, Speaker

        speaker = Speaker(voices)
        recogniser = Recogniser(path.parent / "whisper-int8")
        with path.open("a", encoding="utf-8") as file:
            for at, row in enumerate(rows[len(done) :], len(done)):
                hypotheses = recogniser.hear(speaker.say(row["text"], at))
                done.append(row | {"text": hypotheses[0]["text"], "transcript": row["text"], "hypotheses": hypotheses})
                print(json.dumps(done[-1], ensure_ascii=False), file=file, flush=True)
    return done[: len(rows)]


def tidied(text: str) -> str:
    """What a user would do about Whisper's habits before a plain model reads its text."""
    return simplified(text).rstrip("。？！.?!")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("voices", type=Path, help="the voices folder of the npm package kokoro-js")
    arguments.add_argument("--rows", type=int, help="speak a sample of so many, to save time")
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--models", nargs="*", choices=MODELS, default=MODELS)
    options = arguments.parse_args()
    source = options.data / "noisy/smp2017"
    folder = options.out / f"smp2017-{options.seed}"
    folder.mkdir(parents=True, exist_ok=True)
    # The voices cannot say Latin words.
    sayable = [row for row in read_rows(source / "test.csv") if not re.search("[A-Za-z]", row["text"])]
    sample = Random(0).sample(sayable, len(sayable))[: options.rows]
    rows = heard_again(sample, options.out / "smp2017-spoken.jsonl", options.voices)
    models = train_models(
        folder, source / "train.csv", options.models, "--dev", source / "dev.csv", "--seed", options.seed
    )
    heard = [row["text"] for row in rows]
    inputs = [row["transcript"] for row in rows], heard, list(map(tidied, heard)), rows
    print_header(["Model", "Transcripts", "Recogniser output", "Tidied", "With the 4-best list", "Won back"])
    plain: list[float] = []
    for name, path in models.items():
        model = tongyin.load(path)
        labels = ([result.label for result in model.stream(texts)] for texts in inputs)
        scores = [100 * sum(map(str.__eq__, own, (row["label"] for row in rows))) / len(rows) for own in labels]
        plain = plain or scores
        print_row(name, *scores, ", ".join(won_back(plain[0], plain[1], score) for score in scores[1:]))


if __name__ == "__main__":
    main()
