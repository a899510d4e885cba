"""The pairs that the default weights are fitted on: real errors, and generated ones of the kinds that those lack."""

import re
from dataclasses import replace
from pathlib import Path
from random import Random

import rjieba

from benchmarks.datasets import error_sets as sets
from tongyin.io.files import read_lines
from tongyin.phonetics.noise import Noise
from tongyin.tasks.examples import Example
from tongyin.text.script import is_han, simplified

PARTICLE_TAGS = {"ud": "得", "uv": "地", "uj": "的"}


def tuning_sets(data: Path) -> dict[str, list[Example]]:
    sighan = sets.sample(sets.sighan(data, "train15"), 1000)
    heard = [pair for name in sets.CANTONESE_SETS for pair in sets.cantonese(data, name, True)]
    written = Random(0).sample([line for line in read_lines(data / "cantonese-sentences/abc/yue.txt") if line], 400)
    clauses, sentences = _newspaper(data, "[^，。！？；：\n]{5,24}[，。！？]"), _newspaper(data, "(?m)^.{20,50}$")
    edited = [clause[:-1] for clause in clauses if is_han(clause[:-1])]
    return {
        "cscd": sets.cscd(data, True),
        "midu": sets.midu(data, True),
        "cctc": sets.cctc(data, True),
        "law": sets.sample(sets.ecspell(data, "law", True), 300),
        # Nearly every sentence of this set has an error, so some are used in their corrected form too.
        "sighan": sighan + [replace(pair, text=pair.label) for pair in sighan[:300]],
        "aishell": sets.sample(sets.aishell(data, True), 1500),
        "catslu": sets.sample(sets.catslu(data, True), 1200),
        "gaps": _with_noise(edited[:200], Noise("cmn", ["drop", "insert"]), 0.8)
        + list(map(_with_gap, sentences[:450])),
        "swaps": list(map(_with_swap, edited[200:300] + sentences[450:630])),
        "doubles": list(map(_with_double, edited[-130:] + sentences[630:750])),
        "clean": [Example(text, label=text) for text in edited[300:800]],
        "particles": _with_wrong_particles(edited[800:], 130),
        "cantonese": [replace(pair, label=simplified(pair.label)) for pair in sets.sample(heard, 600)],
        "cantonese generated": _with_noise(written, Noise("yue", ["homophone", "near", "word"]), 0.4),
    }


def detector_pairs(data: Path) -> list[Example]:
    """Real sets have few missing characters, so more are generated."""
    tuning = tuning_sets(data)
    used = {pair.label for name, pairs in tuning.items() if name != "doubles" for pair in pairs}
    sentences = [text for text in _newspaper(data, "(?m)^.{15,60}$") if text not in used]
    names = ("cscd", "midu", "cctc", "law", "sighan", "aishell", "gaps", "swaps", "clean")
    return [*(pair for name in names for pair in tuning[name]), *map(_with_gap, sentences[:1300])]


def _newspaper(data: Path, pattern: str) -> list[str]:
    """Pieces of text whose editors kept 的, 地 and 得 apart."""
    lines = (data / "msra-ner/dev.char.bmes").read_text(encoding="utf-8").splitlines()
    pieces = sorted(set(re.findall(pattern, "".join(line[:1] or "\n" for line in lines))))
    return Random(0).sample(pieces, len(pieces))


def _with_noise(targets: list[str], noise: Noise, errors: float) -> list[Example]:
    random = Random(0)
    return [Example(noise.apply(text, min(errors / len(text), 1), random).text, label=text) for text in targets]


def _with_gap(text: str) -> Example:
    """A character of a longer word: where a whole word is dropped, the sentence is often still right."""
    starts = [start for word, start, _ in rjieba.tokenize(text) if len(word) > 1 and is_han(word)]
    if not starts:
        return Example(text, label=text)
    random = Random(text)
    at = random.choice(starts) + random.randrange(2)
    return Example(text[:at] + text[at + 1 :], label=text)


def _with_double(text: str) -> Example:
    """Mostly one character; otherwise a word."""
    random = Random(text)
    parts = list(text) if random.random() < 0.8 else rjieba.cut(text)
    at = random.choice([at for at, part in enumerate(parts) if is_han(part)])
    return Example("".join([*parts[: at + 1], *parts[at:]]), label=text)


def _with_swap(text: str) -> Example:
    """Mostly two characters, as a hand slips; otherwise two words."""
    random = Random(text)
    parts = list(text) if random.random() < 0.75 else rjieba.cut(text)
    at = random.randrange(max(len(parts) - 1, 1))
    parts[at : at + 2] = parts[at : at + 2][::-1]
    return Example("".join(parts), label=text)


def _with_wrong_particles(texts: list[str], each: int) -> list[Example]:
    """Writers mostly put 的 for the other two, so most sentences with 的 are left right."""
    pairs: dict[str, list[Example]] = {particle: [] for particle in PARTICLE_TAGS.values()}
    for text in texts:
        tagged, random = rjieba.tag(text), Random(text)
        places = [at for at, (word, tag) in enumerate(tagged) if PARTICLE_TAGS.get(tag) == word]
        if places:
            words, at = [word for word, _ in tagged], random.choice(places)
            right = words[at]
            words[at] = random.choice("的的的的的的地得" if right == "的" else "的的的的的的的地得")
            pairs[right].append(Example("".join(words), label=text))
    return [pair for particle, found in pairs.items() for pair in found[: each * (2 if particle == "的" else 1)]]
