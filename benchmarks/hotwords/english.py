"""Listed terms in Latin letters: how many wrong spellings are mended, and how many other English words change.

The terms and their sentences come from subtitles, with generated slips, and from a recogniser's real output for speech
that mixes Cantonese and English. No model runs, since only the list edits Latin letters.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from random import Random
from string import ascii_lowercase

from rapidfuzz import fuzz, process

import tongyin
from benchmarks.datasets import error_sets
from benchmarks.documents.harm import subtitle_files
from benchmarks.harness import parser, print_header, print_row
from tongyin.names.latin import is_ordinary
from tongyin.tasks.correct import with_changes
from tongyin.text.script import HAN_RUN

WORD = re.compile("[A-Za-z]+")
Mender = Callable[[str], str]
Case = tuple[str, str]  # a text in which a term is spelt wrongly, and the term


def slipped(term: str, random: Random) -> str:
    at = random.randrange(1, len(term) - 1)
    return random.choice([
        term.lower(),
        f"{term[:at]} {term[at:]}".lower(),
        term[:at] + term[at + 1 :],
        term[:at] + term[at] + term[at:],
        term[:at] + term[at + 1] + term[at] + term[at + 2 :],
        term[:at] + random.choice(ascii_lowercase) + term[at + 1 :],
    ])  # fmt: skip


def subtitles(data: Path, part: str) -> tuple[list[str], list[Case], list[str]]:
    """The terms, the cases, and right lines in both languages. Half of the rare words are listed."""
    lines = [line for path in subtitle_files(data, part) for line in path.read_text(encoding="utf-8").splitlines()]
    chinese = list(filter(HAN_RUN.search, lines))
    random = Random(0)
    counts = Counter(word for line in chinese for word in WORD.findall(line) if len(word) > 3 and not is_ordinary(word))
    spellings = {word.lower(): word for word, _ in reversed(counts.most_common())}
    terms = random.sample(sorted(spellings.values()), len(spellings) // 2)

    def cases() -> Iterator[Case]:
        for term in terms:
            pattern = re.compile(rf"(?<![A-Za-z_.]){term}(?![A-Za-z_.])")
            for line in 3 * list(filter(pattern.search, chinese))[:2]:
                wrong = slipped(term, random)
                if wrong != term:
                    yield pattern.sub(wrong, line), term

    return terms, list(cases()), list(filter(WORD.search, lines))


def recognised(data: Path, part: str) -> tuple[list[str], list[Case], list[str]]:
    """Every rare word that was said is listed. A case is one that was not heard, in either letter case."""
    pairs = error_sets.cantonese(data, "mixed_cantonese_and_english", tuning=part == "tune")
    said = [(pair.text, word) for pair in pairs for word in WORD.findall(pair.label) if len(word) > 3]
    rare = [(text, word) for text, word in said if not is_ordinary(word)]
    terms = sorted({word.lower(): word for _, word in rare}.values())
    return terms, [case for case in rare if not has(*case, str.lower)], [pair.label for pair in pairs]


def has(text: str, term: str, form: Callable[[str], str] = str) -> bool:
    return form(term) in WORD.findall(form(text))


def with_tongyin(terms: Sequence[str], language: str) -> Mender:
    hotwords = tongyin.Hotwords(terms, language=language)
    return lambda text: with_changes(text, [c for each in hotwords.find(text, threshold=0.4) for c in each.changes])


def with_rapidfuzz(terms: Sequence[str], cutoff: int) -> Mender:
    """Pairs of words and then single words. It leaves the words of the same English dictionary alone."""

    def mend(text: str) -> str:
        for words in (r"([A-Za-z]+)(?![A-Za-z]) ([A-Za-z]+)", "([A-Za-z]+)"):
            done = 0
            while found := re.compile(rf"(?<![A-Za-z]){words}").search(text, done):
                parts = found.groups()
                done = found.end(1)
                least = cutoff if len(parts) == 1 else 100
                written = "".join(parts)
                best = process.extractOne(written, terms, scorer=fuzz.ratio, processor=str.lower, score_cutoff=least)
                if best and not (len(parts) == 1 and is_ordinary(written)):
                    term, _, _ = best
                    text = text[: found.start()] + term + text[found.end() :]
                    done = found.start() + len(term)
        return text

    return mend


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--part", choices=("tune", "score"), default="score")
    options = arguments.parse_args()
    print_header(["Text", "Method", "Terms", "Wrong spellings", "Mended", "Other words", "Changed"])
    for read, language, form in ((subtitles, "cmn", str), (recognised, "yue", str.lower)):
        terms, cases, right = read(options.data, options.part)
        listed = set(map(str.lower, terms))
        others = [Counter(word for word in WORD.findall(line) if word.lower() not in listed) for line in right]
        total = sum(each.total() for each in others)
        for name, mend in {"tongyin": with_tongyin(terms, language), "RapidFuzz": with_rapidfuzz(terms, 80)}.items():
            mended = sum(has(mend(text), term, form) for text, term in cases) / len(cases)
            lost = sum(
                (own - Counter(WORD.findall(mend(line)))).total() for line, own in zip(right, others, strict=True)
            )
            print_row(read.__name__, name, len(terms), len(cases), f"{mended:.1%}", total, f"{lost / total:.2%}")


if __name__ == "__main__":
    main()
