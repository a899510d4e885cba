"""Ten typos in 15,000 right characters: how many are mended in the file, and how many with each sentence alone.

The typos are misspellings that people made in the scored rows of CSCD-NS. The right text is news and Wikipedia.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import tongyin
from benchmarks.correction.generated_errors import misspelt_words, with_real_typo
from benchmarks.correction.tuning_sets import articles
from benchmarks.datasets.error_sets import cscd
from benchmarks.harness import parser, print_header, print_row
from tongyin.tasks.correct import differences
from tongyin.tasks.examples import Example

CHARACTERS = 15_000
TYPOS = 10


def with_typos(sentences: Iterator[str], misspelt: dict[str, Counter[str]], random: Random) -> list[Example]:
    pairs: list[Example] = []
    while sum(len(pair.text) for pair in pairs) < CHARACTERS:
        sentence = next(sentences)
        pairs.append(Example(sentence, label=sentence))
    spoilt = {at: with_real_typo(pair.text, misspelt, random) for at, pair in enumerate(pairs)}
    for at in random.sample([at for at, pair in spoilt.items() if pair.text != pair.label], TYPOS):
        pairs[at] = spoilt[at]
    return pairs


def as_one_file(pairs: Sequence[Example]) -> list[str]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "article.txt")
        path.write_text("\n".join(pair.text for pair in pairs), encoding="utf-8")
        tongyin.correct_file(path, path)
        return path.read_text(encoding="utf-8").split("\n")


def is_mended(pair: Example, corrected: str) -> bool:
    return set(differences(pair.text, pair.label)) <= set(differences(pair.text, corrected))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--files", type=int, default=2, help="of each kind of text")
    options = arguments.parse_args()
    misspelt = misspelt_words(cscd(options.data, tuning=False))
    random = Random(0)
    print_header(["Text", "Typos", "Mended alone", "Mended in the file", "Right sentences changed"])
    for name in ("news", "encyclopaedia"):
        sentences = (sentence for article in articles(options.data, 2)[name] for sentence in article)
        for _ in range(options.files):
            pairs = with_typos(sentences, misspelt, random)
            answers = list(zip(pairs, as_one_file(pairs), strict=True))
            spoilt = [(pair, text) for pair, text in answers if pair.text != pair.label]
            alone = sum(is_mended(pair, tongyin.correct(pair.text)[0].corrected) for pair, _ in spoilt)
            changed = [text != pair.text for pair, text in answers if pair.text == pair.label]
            in_file = sum(is_mended(pair, text) for pair, text in spoilt)
            print_row(name, len(spoilt), alone, in_file, f"{sum(changed)} of {len(changed)}")


if __name__ == "__main__":
    main()
