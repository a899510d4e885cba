"""The documents that the default weights are fitted on: real errors, nearly right text, and generated errors."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from random import Random

from benchmarks.correction import generated_errors as generated
from benchmarks.datasets import error_sets as sets
from benchmarks.documents.harm import subtitle_files
from benchmarks.documents.subtitles import CUTS, cues
from tongyin.corrector.document import sections
from tongyin.io.files import read_lines
from tongyin.phonetics.noise import Noise
from tongyin.tasks.examples import Example
from tongyin.text.script import HAN_RUN, is_han, simplified
from tongyin.training.corrector.adapting import each_alone

CUES_AT_ONCE = 10
ONE_ALONE_IN = 5
SHARE_WITH_TYPO = 0.1  # of the sentences of a nearly right document
_SENTENCE = re.compile(r"[^。！？\n]{8,110}[。！？]")


@dataclass(frozen=True)
class TuningSet:
    documents: list[list[Example]]
    source: str = "typed"
    language: str = "cmn"
    has_detector: bool = True

    @property
    def pairs(self) -> list[Example]:
        return [pair for document in self.documents for pair in document]


def tuning_sets(data: Path) -> dict[str, TuningSet]:
    real = _typed(data) | _spoken(data)
    return {name: _with_rows_alone(each) for name, each in real.items()} | _nearly_right(data) | _generated(data)


def _with_rows_alone(tuning: TuningSet) -> TuningSet:
    """Users also pass single sentences, so some rows are made documents of their own."""
    alone = [[pair] for document in tuning.documents for pair in document[::ONE_ALONE_IN]]
    rest = [[pair for at, pair in enumerate(document) if at % ONE_ALONE_IN] for document in tuning.documents]
    return replace(tuning, documents=rest + alone)


def _typed(data: Path) -> dict[str, TuningSet]:
    cscd = sets.cscd(data, True)
    learners = sets.sample(sets.sighan(data, "train15"), 1500) + sets.sample(sets.sighan(data, "train14"), 500)
    # Nearly every sentence of this set has an error, so others are used in their corrected form.
    corrected = _right(pair.label for pair in sets.sample(sets.sighan(data, "train15"), None)[1500:])
    by_clause, by_length = CUTS.values()
    return {
        "cscd": TuningSet(_files(cscd)),
        "cues": TuningSet(_files(_as_cues(cues(cscd[:500], by_clause)) + _as_cues(cues(cscd[500:900], by_length)))),
        "sighan": TuningSet(_files(sets.sample(learners + corrected, None))),
        "midu": TuningSet(_files(sets.midu(data, True))),
        "cctc": TuningSet(_files(sets.cctc(data, True))),
        "law": TuningSet(_files(sets.ecspell(data, "law", True))),
        "medicine": TuningSet(_files(sets.sample(sets.ecspell(data, "med", True), 500))),
        "no detector": TuningSet(_files(cscd[:250] + learners[:150] + corrected[:100]), has_detector=False),
    }


def _spoken(data: Path) -> dict[str, TuningSet]:
    """Each document is a run of one speaker's utterances, so names and errors recur in it."""
    news = sets.aishell(data, True)
    talks = [news[start : start + 180] for start in range(0, len(news), 500)]
    chats = sets.aidatatang(data, True)
    raw = [_as_cues((pair.text.rstrip("。"), pair.label.rstrip("。")) for pair in talk) for talk in talks[::3]]
    heard = [pair for name in sets.CANTONESE_SETS for pair in sets.cantonese(data, name, True)]
    heard = [replace(pair, label=simplified(pair.label)) for pair in heard]
    return {
        "aishell": TuningSet(talks[1::3] + talks[2::3] + raw, "speech"),
        "aidatatang": TuningSet([chats[start : start + 300] for start in range(0, len(chats), 400)], "speech"),
        "catslu": TuningSet(_files(sets.sample(sets.catslu(data, True), 2500), 400), "speech"),
        "cantonese": TuningSet(_files(heard, 200), "speech", "yue"),
    }


def _nearly_right(data: Path) -> dict[str, TuningSet]:
    """Edited prose, with a few of the misspellings that the real sets hold."""
    random = Random(0)
    misspelt = generated.misspelt_words(sets.cscd(data, True) + sets.midu(data, True) + sets.cctc(data, True))

    def with_typos(texts: Sequence[str]) -> list[Example]:
        pairs = zip(texts, _right(texts), strict=True)
        return [
            generated.with_real_typo(text, misspelt, random) if random.random() < SHARE_WITH_TYPO else right
            for text, right in pairs
        ]

    lines = [[line for line in read_lines(path) if HAN_RUN.search(line)] for path in subtitle_files(data, "tune")]
    course = [_as_cues((pair.text, pair.label) for pair in with_typos(own)) for own in lines]
    requests = [json.loads(line)["text"] for line in read_lines(data / "massive/train.jsonl") if line]
    prose = {name: [with_typos(sentences[:120]) for sentences in own] for name, own in articles(data, 0).items()}
    return {
        "news": TuningSet(_up_to(30_000, prose["news"])),
        "encyclopaedia": TuningSet(_up_to(30_000, prose["encyclopaedia"])),
        "abstracts": TuningSet(_up_to(12_000, prose["abstracts"])),
        "course": TuningSet(course),
        "requests": TuningSet(_files(with_typos(random.sample(requests, 700)), 100)),
    }


def articles(data: Path, part: int) -> dict[str, list[list[str]]]:
    """Return the sentences of each article. Parts 0 and 1 are tuned on, and part 2 is scored."""
    wikipedia = [
        *read_lines(data / "mandarin-text/wikipedia/wiki_00"),
        *read_lines(data / "mandarin-text/wikipedia/wiki_01"),
    ]
    texts = {
        "news": list(read_lines(data / "mandarin-text/news/documents_dup_part_1_part_1")),
        "encyclopaedia": [simplified(json.loads(line)["text"]) for line in wikipedia if line],
        "abstracts": [
            json.loads(line)["abst"] + "。" for line in read_lines(data / "csl/fewclue/test_public.json") if line
        ],
    }
    texts["abstracts"] = [re.sub(r"\.(?![0-9a-zA-Z])。?", "。", text) for text in texts["abstracts"]]
    found = {}
    for name, own in texts.items():
        chosen = list(dict.fromkeys(own))[part::3]
        Random(0).shuffle(chosen)
        found[name] = [list(dict.fromkeys(_SENTENCE.findall(text))) for text in chosen]
    return found


def _generated(data: Path) -> dict[str, TuningSet]:
    """No real document has errors so densely, so each of these sentences stands alone."""
    clauses = generated.newspaper(data, "[^，。！？；：\n]{5,24}[，。！？]")
    sentences = generated.newspaper(data, "(?m)^.{20,50}$")
    edited = [clause[:-1] for clause in clauses if is_han(clause[:-1])]
    gaps = generated.with_noise(edited[:200], Noise("cmn", ["drop", "insert"]), 0.8)
    gaps += map(generated.with_gap, sentences[:450])
    others = articles(data, 1)
    pieces = [
        clause for article in others["news"] for text in article for clause in re.findall(r"\w{6,24}[，。]", text)
    ]
    particles = generated.with_wrong_particles(edited[800:], 130) + generated.with_adverbial_before_noun(pieces)[:40]
    shorter = ([text for text in article if len(text) < 60] for own in others.values() for article in own[:260])
    terms = list(filter(None, map(generated.with_misheard_term, shorter)))
    later = [[text for text in article if len(text) < 60] for own in others.values() for article in own[260:]]
    coined = list(islice(filter(None, map(generated.with_coined_term, reversed(later))), 160))
    recurring = list(islice(filter(None, map(generated.with_recurring_term, later[::2])), 70))
    heard_terms = list(islice(filter(None, map(generated.with_term_as_words, later)), 110))
    heard_idioms = each_alone(generated.with_idioms_as_words(150))
    written = Random(0).sample([line for line in read_lines(data / "cantonese-sentences/abc/yue.txt") if line], 400)
    cantonese = generated.with_noise(written, Noise("yue", ["homophone", "near", "word"]), 0.4)
    return {
        "gaps": TuningSet(each_alone(gaps)),
        "swaps": TuningSet(each_alone(list(map(generated.with_swap, edited[200:300] + sentences[450:630])))),
        "doubles": TuningSet(each_alone(list(map(generated.with_double, edited[-130:] + sentences[630:750])))),
        "clean": TuningSet(each_alone(_right(edited[300:800]))),
        "particles": TuningSet(each_alone(particles)),
        "idioms": TuningSet(each_alone(generated.with_misheard_idioms(clauses[3000:])[:150])),
        "terms": TuningSet(terms),
        "heard terms": TuningSet(heard_terms + heard_idioms[:100], "speech"),
        "coined terms": TuningSet(coined[::2]),
        "heard coined terms": TuningSet(coined[1::2], "speech"),
        "recurring terms": TuningSet(recurring[:20]),
        "heard recurring terms": TuningSet(recurring[20:], "speech"),
        "bare idioms": TuningSet(heard_idioms[100:]),
        "cantonese generated": TuningSet(each_alone(cantonese), "typed", "yue"),
    }


def detector_pairs(data: Path) -> list[Example]:
    """Real sets have few missing characters, so more are generated."""
    tuning = tuning_sets(data)
    sizes = {"law": 300, "sighan": 1300, "aishell": 1500}
    names = ("cscd", "midu", "cctc", "law", "sighan", "aishell", "gaps", "swaps", "clean")
    pairs = [pair for name in names for pair in sets.sample(tuning[name].pairs, sizes.get(name))]
    used = {pair.label for pair in pairs}
    sentences = [text for text in generated.newspaper(data, "(?m)^.{15,60}$") if text not in used]
    return [*pairs, *map(generated.with_gap, sentences[:1300])]


def _right(texts: Iterable[str]) -> list[Example]:
    return [Example(text, label=text) for text in texts]


def _files(pairs: Sequence[Example], rows: int | None = None) -> list[list[Example]]:
    if rows:
        return [list(pairs[start : start + rows]) for start in range(0, len(pairs), rows)]
    return list(sections(pairs, lambda pair: len(pair.text)))


def _as_cues(lines: Iterable[tuple[str, str]]) -> list[Example]:
    """Join the lines as those of a subtitle file are, a few at a time."""
    groups = _files([Example(written, label=meant) for written, meant in lines], CUES_AT_ONCE)
    return [
        Example("\n".join(pair.text for pair in group), label="\n".join(pair.label for pair in group))
        for group in groups
    ]


def _up_to(characters: int, documents: Iterable[list[Example]]) -> list[list[Example]]:
    chosen = []
    for document in filter(None, documents):
        chosen.append(document)
        characters -= sum(len(pair.text) for pair in document)
        if characters <= 0:
            break
    return chosen
