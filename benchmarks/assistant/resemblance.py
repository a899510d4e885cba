"""Whether injected noise resembles real errors: the share of each kind among the wrong characters."""

import json
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from random import Random

from benchmarks.assistant.catslu import read_dialogues
from benchmarks.datasets.error_sets import aishell
from benchmarks.harness import parser, print_header, print_row
from tongyin.phonetics.error_counts import mishearings
from tongyin.phonetics.languages import get_language
from tongyin.phonetics.noise import Augmenter
from tongyin.text.script import is_han

KINDS = ("Same syllable", "Near", "Same initial or final", "Other", "Dropped", "Added")


def kind_of(said: str, heard: str) -> str:
    sounds = get_language("cmn")
    ours, theirs = (sounds.everyday_readings(character) for character in (said, heard))
    if ours.keys() & theirs.keys():
        return KINDS[0]
    if any(sounds.near(syllable) & theirs.keys() for syllable in ours):
        return KINDS[1]
    parts = (sounds.split(sounds.blurred(sounds.main_reading(character))) for character in (said, heard))
    return KINDS[2] if any(map(str.__eq__, *parts)) else KINDS[3]


def shares(pairs: Iterable[tuple[str, str]]) -> list[float]:
    """Of pairs as said and as heard."""
    counts: Counter[str] = Counter()
    for said, heard in chain.from_iterable(mishearings(*pair) for pair in pairs):
        counts.update(kind_of(one, other) for one, other in zip(said, heard, strict=False) if is_han(one + other))
        counts["Dropped" if len(said) > len(heard) else "Added"] += abs(len(said) - len(heard))
    return [100 * counts[kind] / counts.total() for kind in KINDS]


def main() -> None:
    options = parser(__doc__).parse_args()
    turns = chain.from_iterable(read_dialogues(options.data / "real-errors/catslu-map/train.json"))
    requests = [(turn["transcript"], turn["text"]) for turn in turns]
    sources = {
        "AISHELL-1, read news": [(pair.label, pair.text) for pair in aishell(options.data, tuning=True)],
        "CATSLU, requests in cars": (requests),
    }
    spoken = options.out / "smp2017-spoken.jsonl"
    if spoken.exists():
        rows = map(json.loads, spoken.read_text(encoding="utf-8").splitlines())
        sources["SMP2017, synthesised and heard by Whisper"] = [(row["transcript"], row["text"]) for row in rows]
    for style in ("written", "spoken"):
        augmenter = Augmenter("cmn", spoken=style == "spoken")
        random = Random(0)
        drawn = ((said, *augmenter.draw(random)) for said, _ in requests)
        sources[f"Training noise for {style} text"] = [
            (said, noise.apply(said, rate, random).text) for said, noise, rate in drawn
        ]
    print_header(["Errors", *KINDS])
    for name, pairs in sources.items():
        print_row(name, *shares(pairs))


if __name__ == "__main__":
    main()
