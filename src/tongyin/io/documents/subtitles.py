"""The spoken lines of SRT, WebVTT, ASS, SSA and LRC files."""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

from tongyin.errors import error_at
from tongyin.io.documents.prose import Line, Prose, Run, Spelling, runs_between

_TIME = r"(?:\d{1,4}:)?\d{1,2}:\d{1,2}(?:[,.:]\d{1,6})?"
_LOOSE_TIME = r"\d++[:：]\d++[:：]\d++[,.，]\d++"
_TIMING = re.compile(rf"\s*+(-?{_TIME})\s*+-->\s*+(-?{_TIME})(?:\s|$)")
_LIKE_TIMING = re.compile(rf"\s*+(?:{_TIME}\s*+(?:[-–—=]++\s*+>|→|-->)|{_LOOSE_TIME}(?:\W*+$|\W++{_LOOSE_TIME}))")
_NOT_A_CUE = re.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")
# Ruby readings, tags, the overrides that SRT borrows from ASS, and entities.
_MARKS = re.compile(r"<rt\b[^<]*+|</?[A-Za-z\d][^<>]*+>|\{(?:\\|[A-Za-z]:)[^{}]*+\}|\\[Nnh]|&#?\w{1,8};")
_ASS_MARKS = re.compile(r"\{[^{}]*+\}|\\[Nnh{}]")
_ASS_FIELDS = ["layer", "start", "end", "style", "name", "marginl", "marginr", "marginv", "effect", "text"]
# A line's times, those of single words, and tags such as [ar:...].
_LRC_MARKS = re.compile(rf"[\[<](?P<time>{_TIME})[\]>]|\[[A-Za-z#]++:.*\]")
SUNG_SECONDS = 0.5  # for a character. LRC says only when a line starts
_EXPECTED = "a cue's times are expected here, as in 00:00:01{0}000 --> 00:00:02{0}500."
_END = Line(0, 0, "", "")


def srt_prose(path: Path, lines: Iterable[Line]) -> Iterator[Prose]:
    """Empty lines are not relied on, since editors drop and double them: a cue starts at its number or its times."""
    time, last, has_text = None, 0, False
    for line, following in pairwise(chain((line for line in lines if line.text.strip("\x1a \t\u3000")), [_END])):
        after_gap, last = line.number > last + 1, line.number
        is_number = line.text.strip().isdecimal()
        opens_cue = time is None or after_gap
        if timing := _TIMING.match(line.text):
            time, has_text = timing, False
        elif _LIKE_TIMING.match(line.text):
            raise error_at(path, line.number, _EXPECTED.format(","))
        elif _TIMING.match(following.text) and (is_number or (opens_cue and following.number == line.number + 1)):
            continue
        elif is_number and opens_cue and (has_text or time is None):
            raise error_at(path, following.number or line.number, _EXPECTED.format(","))
        elif time is None:
            raise error_at(path, line.number, f"this is not an SRT file: {_EXPECTED.format(',')}")
        else:
            has_text = True
            yield _spoken(line, time, str)


def vtt_prose(path: Path, lines: Iterable[Line]) -> Iterator[Prose]:
    time, skipping, started = None, False, False
    for line, following in pairwise(chain(lines, [_END])):
        if not line.text.strip():
            # YouTube starts a cue's text with a line of one space, so only an empty line is sure to end a block.
            if not line.text or _TIMING.match(following.text) or _NOT_A_CUE.match(following.text) or time is None:
                time, skipping = None, False
        elif not started:
            if not line.text.lstrip().startswith("WEBVTT"):
                raise error_at(path, line.number, "a WebVTT file starts with the word WEBVTT.")
            started = skipping = True
        elif timing := _TIMING.match(line.text):
            time, skipping = timing, False
        elif skipping:
            continue
        elif _LIKE_TIMING.match(line.text):
            raise error_at(path, line.number, _EXPECTED.format("."))
        elif time is None and (_NOT_A_CUE.match(line.text) or line.text.startswith("WEBVTT")):
            skipping = True
        elif time is None and not _TIMING.match(following.text):
            raise error_at(path, following.number if following.text else line.number, _EXPECTED.format("."))
        elif time is not None:
            yield _spoken(line, time, partial(html.escape, quote=False))


def ass_prose(path: Path, lines: Iterable[Line]) -> Iterator[Prose]:
    """The text of each Dialogue line. It is the last field, and may hold commas."""
    fields, section = _ASS_FIELDS, None
    for line in lines:
        kind, _, rest = line.text.partition(":")
        if (kind := kind.strip().casefold()).startswith("["):
            section = kind
        elif kind and section is None and not kind.startswith(";"):
            raise error_at(path, line.number, "an ASS or SSA file starts with [Script Info].")
        elif kind == "format" and section == "[events]":
            fields = [name.strip().casefold() for name in rest.split(",")]
            if fields[-1] != "text" or not {"start", "end"} <= set(fields):
                raise error_at(path, line.number, "the format of events must have Start and End, and end with Text.")
        elif kind == "dialogue":
            values = dict(zip(fields, rest.split(",", len(fields) - 1), strict=False))
            start, end = (values.get(name, "").strip() for name in ("start", "end"))
            if "text" not in values or not (re.fullmatch(_TIME, start) and re.fullmatch(_TIME, end)):
                raise error_at(path, line.number, f"a Dialogue line has these fields: {', '.join(fields)}.")
            offset = line.start + len(line.text) - len(text := values["text"])
            runs = runs_between(_ASS_MARKS, text, offset, _ass_escaped, _read_ass_mark)
            yield Prose(runs, f"line {line.number}, {start}", continues=True, times=(_seconds(start), _seconds(end)))


def _ass_escaped(text: str) -> str:
    """A brace would open an override. ASS has no escape for a backslash, so a word joiner follows it."""
    return re.sub("[{}]", r"\\\g<0>", text.replace("\\", "\\\u2060"))


def _read_ass_mark(mark: re.Match[str], _: int) -> Run:
    return Run({r"\N": "\n", r"\n": "\n", r"\h": " ", r"\{": "{", r"\}": "}"}.get(mark[0], ""))


def lrc_prose(lines: Iterable[Line]) -> Iterator[Prose]:
    for line in lines:
        if runs := runs_between(_LRC_MARKS, line.text, line.start, str, lambda *_: Run("")):
            prose = Prose(runs, f"line {line.number}", continues=True)
            if (mark := _LRC_MARKS.search(line.text)) and (time := mark["time"]):
                start = _seconds(":".join(time.split(":")[:2]))  # a second colon stands before the hundredths
                prose = replace(
                    prose, where=f"{prose.where}, {time}", times=(start, start + SUNG_SECONDS * len(prose.text))
                )
            yield prose


def _spoken(line: Line, timing: re.Match[str], spell: Spelling) -> Prose:
    runs = runs_between(_MARKS, line.text, line.start, spell, _read_mark)
    times = _seconds(timing[1]), _seconds(timing[2])
    return Prose(runs, f"line {line.number}, {timing[1]}", continues=True, times=times, needs_text=True)


def _seconds(time: str) -> float:
    parts = re.split("[,.]", time.removeprefix("-"))[0].split(":")[:3]
    return sum(int(part) * 60**at for at, part in enumerate(reversed(parts)))


def _read_mark(mark: re.Match[str], _: int) -> Run:
    return Run(html.unescape(mark[0]) if mark[0].startswith("&") else "")
