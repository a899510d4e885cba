"""Transcripts in CHAT, the format of CHILDES and TalkBank, as running text."""

import re
from collections.abc import Iterator
from random import Random

from tongyin.corpus.statistics import CorpusSource, report_bad_record
from tongyin.io.files import TextFile
from tongyin.text.script import is_han

# Utterances are short, so they are joined until a line is just longer than this.
LINE_LENGTH = 256
WIDENED_SHARE = 0.8
_WIDE = dict(zip(",.?!;:", "，。？！；：", strict=True))
_CODES = {"yue": {"yue"}, "cmn": {"cmn", "zho"}}
# Every pattern passes over an utterance once for each level of brackets, so its length is bounded.
LONGEST_UTTERANCE = 10_000
_SCOPE = r"(?:<[^<>]*>|(?<![^\s<>\[\]])[^\s<>\[\]]++)"
_OTHER_CODES = r"(?:\s*\[[^/:\]][^\]]*\])*"
# In order. Each takes out one kind of annotation.
_EDITS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        ("\x15[^\x15]*\x15|↫[^↫]*↫", " "),  # times, and stammered sounds
        (r"(?<!\S)\+[^\s]*?([.?!])(?!\S)", r"\1"),  # special ways to end an utterance
        (r'(?<!\S)\+[<^,+"≈≋](?!\S)', " "),  # and to begin one
        (rf"{_SCOPE}{_OTHER_CODES}\s*\[::? ([^\]]*)\]", lambda found: found[1].replace(" ", "_")),  # the word meant
        (rf"{_SCOPE}{_OTHER_CODES}\s*\[/[/?-]*\]", " "),  # what the speaker took back
        (r"\[[^\[\]]*\]", " "),
        (r"<([^<>]*)>", r" \1 "),
    ]
]
_NOT_SPEECH = re.compile(r"&.*|0\D*|xxx?|yyy?|www|\([\d:.]+\)|[-#]+")


def chat_lines(file: TextFile, language: str | None, source: CorpusSource, random: Random) -> Iterator[str]:
    line = ""
    wanted = _CODES[language] if language else set[str]().union(*_CODES.values())
    for number, tier in _tiers(file):
        if tier.startswith("@Languages:") and not wanted & set(re.findall(r"[a-z]+", tier.partition(":")[2].lower())):
            source.dropped["file in another language"] += 1
            return
        if tier.startswith(("@", "%")):
            continue
        if len(tier) > LONGEST_UTTERANCE:
            report_bad_record(source, file.path, number, f"an utterance has at most {LONGEST_UTTERANCE:,} characters.")
            continue
        words = _words(tier.partition(":")[2]) if re.match(r"\*[^\s:]+:", tier) else None
        if words is None:
            report_bad_record(source, file.path, number, "this is not a speaker's line, or its brackets do not match.")
        elif not any(character.isalnum() for word in words for character in word):
            source.dropped["no words"] += 1
        else:
            for word in words:
                line = _joined(line, _WIDE[word] if word in _WIDE and random.random() < WIDENED_SHARE else word)
            if len(line) > LINE_LENGTH:
                yield line
                line = ""
    yield line


def _tiers(file: TextFile) -> Iterator[tuple[int, str]]:
    """Yield each tier with its line's number. A line that starts with a tab continues the one before."""
    start = 0
    tier = ""
    for number, line in enumerate(file.last_pass(), 1):
        if line[:1].isspace() or not line:
            tier += line
            continue
        if tier.strip():
            yield start, tier
        start = number
        tier = line
    if tier.strip():
        yield start, tier


def _words(utterance: str) -> list[str] | None:
    for pattern, replacement in _EDITS:
        changes = 1
        while changes:  # scopes nest
            utterance, changes = pattern.subn(replacement, utterance)  # type: ignore[call-overload]
    if re.search("[<>\\[\\]\x15]", utterance):
        return None
    spoken = (word for word in re.sub("[„‡]", ",", utterance).split() if not _NOT_SPEECH.fullmatch(word))
    plain = (re.sub(r"@\S*|(?<=\w):+(?!\d)|[()^ˈˌ\u2190-\u23ff]", "", word) for word in spoken)
    return [part for word in plain for part in re.split("[+_]", word) if part]


def _joined(line: str, word: str) -> str:
    """Add a word to a line. A space stays only where two Latin words or numbers would run together."""
    needs_space = line and all(c.isalnum() and not is_han(c) for c in (line[-1], word[0]))
    return f"{line} {word}" if needs_space else line + word
