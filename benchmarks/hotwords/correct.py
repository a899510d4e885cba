"""What a list of names does for `correct --source speech`, and what it costs the sentences that were right."""

import random
from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

import tongyin
from benchmarks.harness import parser, print_header, print_row
from benchmarks.hotwords.data import Utterance, aishell, padded, said_names, strangers

LIST_SIZES = (3_000, 60_000)


def shares(utterances: Sequence[Utterance], texts: Sequence[str]) -> list[str]:
    """Character errors, names that are right, and right sentences that were changed."""
    pairs = list(zip(utterances, texts, strict=True))
    errors = sum(Levenshtein.distance(each.said, text) for each, text in pairs) / sum(len(e.said) for e in utterances)
    names = [name.heard == name.said for each, text in pairs for name in each._replace(heard=text).names()]
    changed = [text != each.said for each, text in pairs if each.heard == each.said]
    return [f"{errors:.2%}", f"{sum(names) / len(names):.1%}", f"{sum(changed) / len(changed):.2%}"]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--part", choices=("tune", "score"), default="score")
    arguments.add_argument("--utterances", type=int, default=1500)
    args = arguments.parse_args()
    utterances = aishell(args.data, args.part)
    answers = said_names(utterances)
    sample = random.Random(0).sample(utterances, args.utterances)
    heard = [each.heard for each in sample]
    print_header(["List", "Character errors", "Names right", "Right sentences changed"])
    print_row("As recognised", *shares(sample, heard))
    for names in ([], *(padded(answers, strangers(args.data, answers), size) for size in LIST_SIZES)):
        results = tongyin.correct([f"{text}。" for text in heard], source="speech", hotwords=names)
        print_row(f"{len(names):,} entries", *shares(sample, [each.corrected.removesuffix("。") for each in results]))


if __name__ == "__main__":
    main()
