"""The spoken lines of SRT, WebVTT, ASS, SSA and LRC files."""

import html
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

from tongyin.errors import error_at
from tongyin.io.documents.prose import Line, Prose, Run, Spelling, Times, runs_between

# A time is negative where a whole file was shifted to start earlier.
_TIME = r"-?(?:\d{1,4}:)?\d{1,2}:\d{1,2}(?:[,.:]\d{1,6})?"
_LOOSE_TIME = r"\d++[:：]\d++[:：]\d++[,.，]\d++"
_TIMING = re.compile(rf"\s*+(?P<start>{_TIME})\s*+-->\s*+(?P<end>{_TIME})(?:\s|$)")
_LIKE_TIMING = re.compile(rf"\s*+(?:{_TIME}\s*+(?:[-–—=]++\s*+>|→|-->)|{_LOOSE_TIME}(?:\W*+$|\W++{_LOOSE_TIME}))")
_NOT_A_CUE = re.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")
# Ruby readings, tags, the overrides that SRT borrows from ASS, and entities.
_CUE_MARKS = re.compile(r"<rt\b[^<]*+|</?[A-Za-z\d][^<>]*+>|\{(?:\\|[A-Za-z]:)[^{}]*+\}|\\[Nnh]|&#?\w{1,8};")
_SRT_TIMES_EXPECTED = "a cue's times are expected here, as in 00:00:01,000 --> 00:00:02,500."
_VTT_TIMES_EXPECTED = "a cue's times are expected here, as in 00:00:01.000 --> 00:00:02.500."
_END = Line(0, 0, "", "")


def srt_prose(path: Path, lines: Iterable[Line]) -> Iterator[Prose]:
    """Yield all that follows a cue's times as its text, up to the next cue's number or times.

    Empty lines do not end a cue, since editors drop and double them.
    """
    filled = (line for line in lines if line.text.strip("\x1a \t\u3000"))
    timing = None
    next_cue_number = "1"
    previous = _END
    for line, following in pairwise(chain(filled, [_END])):
        text = line.text.strip()
        opens_block = timing is None or line.number > previous.number + 1
        has_line_below = following.number == line.number + 1
        is_cue_name = text.isdecimal() or (opens_block and has_line_below)
        if _TIMING.match(line.text):
            timing = _TIMING.match(line.text)
        elif _LIKE_TIMING.match(line.text) and (opens_block or previous.text.strip().isdecimal()):
            raise error_at(path, line.number, _SRT_TIMES_EXPECTED)
        elif is_cue_name and _TIMING.match(following.text):
            next_cue_number = str(int(text) + 1) if text.isdecimal() and len(text) < 10 else ""
        elif opens_block and has_line_below and text == next_cue_number:
            raise error_at(path, following.number, _SRT_TIMES_EXPECTED)
        elif timing:
            yield _cue_line(line, timing, str)
        previous = line
    if timing is None and previous is not _END:
        raise error_at(path, 1, f"this is not an SRT file: {_SRT_TIMES_EXPECTED}")


def vtt_prose(path: Path, lines: Iterable[Line]) -> Iterator[Prose]:
    """Yield the lines of each cue. A later block with no times of its own is still the text of that cue."""
    timing = None
    is_skipping = False  # within the header, a note or a style
    opens_block = True
    has_started = False
    for line, following in pairwise(chain(lines, [_END])):
        if not line.text.strip():
            # YouTube starts a cue's text with a line of one space, so only an empty line is sure to end a block.
            if not line.text or is_skipping or _TIMING.match(following.text) or _NOT_A_CUE.match(following.text):
                opens_block = True
                is_skipping = False
            continue
        is_header = line.text.lstrip().startswith("WEBVTT")
        if not has_started and not is_header:
            raise error_at(path, line.number, "a WebVTT file starts with the word WEBVTT.")
        has_started = True
        if _TIMING.match(line.text):
            timing = _TIMING.match(line.text)
            is_skipping = False
        elif is_skipping or (opens_block and (is_header or _NOT_A_CUE.match(line.text))):
            is_skipping = True
        elif _is_broken_timing(line.text, opens_block):
            raise error_at(path, line.number, _VTT_TIMES_EXPECTED)
        elif opens_block and _LIKE_TIMING.match(following.text):
            continue  # This is the cue's name.
        elif timing is None:
            raise error_at(path, following.number if following.text else line.number, _VTT_TIMES_EXPECTED)
        else:
            yield _cue_line(line, timing, partial(html.escape, quote=False))
        opens_block = False


def _is_broken_timing(text: str, opens_block: bool) -> bool:
    has_arrow = "-->" in text
    return (opens_block or has_arrow) if _LIKE_TIMING.match(text) else (opens_block and has_arrow)


def _cue_line(line: Line, timing: re.Match[str], spell: Spelling) -> Prose:
    runs = runs_between(_CUE_MARKS, line.text, line.start, spell, _read_cue_mark)
    times = Times(_seconds(timing["start"]), _seconds(timing["end"]))
    return Prose(runs, f"line {line.number}, {timing['start']}", continues=True, times=times, needs_text=True)


def _read_cue_mark(mark: re.Match[str], _: int) -> Run:
    return Run(html.unescape(mark[0]) if mark[0].startswith("&") else "")


def _seconds(time: str) -> float:
    """Return the whole seconds of a time such as `0:01:02.50`."""
    sign = -1 if time.startswith("-") else 1
    whole = re.split("[,.]", time.removeprefix("-"))[0]
    parts = whole.split(":")[:3]
    return sign * sum(int(part) * 60**power for power, part in enumerate(reversed(parts)))


# After the override \p1 comes a drawing, which is no text. It runs up to \p0.
_DRAWING = r"\{[^{}]*?\\p\s*+0*+[1-9](?![^{}]*?\\p\s*+0(?!\d))[^{}]*+\}.*?(?=\{[^{}]*?\\p\s*+0(?!\d)|$)"
_ASS_MARKS = re.compile(rf"{_DRAWING}|\{{[^{{}}]*+\}}|\\[Nnh{{}}]")
_ASS_ESCAPES = {r"\N": "\n", r"\n": "\n", r"\h": " ", r"\{": "{", r"\}": "}"}
_ASS_FIELDS = ["layer", "start", "end", "style", "name", "marginl", "marginr", "marginv", "effect", "text"]


def ass_prose(path: Path, lines: Iterable[Line]) -> Iterator[Prose]:
    """Yield the text of each Dialogue line. It is the last field, and may hold commas."""
    fields = _ASS_FIELDS
    section = None
    for line in lines:
        name, _, rest = line.text.partition(":")
        kind = name.strip().casefold()
        if kind.startswith("["):
            section = kind
        elif kind and section is None and not kind.startswith(";"):
            raise error_at(path, line.number, "an ASS or SSA file starts with [Script Info].")
        elif kind == "format" and section == "[events]":
            fields = [field.strip().casefold() for field in rest.split(",")]
            if fields[-1] != "text" or not {"start", "end"} <= set(fields):
                raise error_at(path, line.number, "the format of events must have Start and End, and end with Text.")
        elif kind == "dialogue":
            values = dict(zip(fields, rest.split(",", len(fields) - 1), strict=False))
            start = values.get("start", "").strip()
            end = values.get("end", "").strip()
            if "text" not in values or not (re.fullmatch(_TIME, start) and re.fullmatch(_TIME, end)):
                raise error_at(path, line.number, f"a Dialogue line has these fields: {', '.join(fields)}.")
            offset = line.start + len(line.text) - len(values["text"])
            runs = runs_between(_ASS_MARKS, values["text"], offset, _ass_escaped, _read_ass_mark)
            times = Times(_seconds(start), _seconds(end))
            yield Prose(runs, f"line {line.number}, {start}", continues=True, times=times)


def _ass_escaped(text: str) -> str:
    """Escape a brace, which would open an override. A backslash has no escape, so a word joiner follows it."""
    return re.sub("[{}]", r"\\\g<0>", text.replace("\\", "\\\u2060"))


def _read_ass_mark(mark: re.Match[str], _: int) -> Run:
    return Run(_ASS_ESCAPES.get(mark[0], ""))


_LRC_TAG_VALUE = r"(?:[^\[\]]|\[[^\[\]]*+\])*+"
# Before a line's time, a tag may have any name, as [编曲:张三] has. After it, brackets are mostly sung or shown.
_LRC_MARKS = re.compile(
    rf"[\[<](?P<time>{_TIME})[\]>]"
    rf"|^(?:\s*+\[(?!{_TIME}\])[^\[\]:：]++[:：]{_LRC_TAG_VALUE}\])++"
    rf"|\[[A-Za-z#]++:{_LRC_TAG_VALUE}\]"
)
SUNG_SECONDS = 0.5  # for each character, since LRC says only when a line starts


def lrc_prose(lines: Iterable[Line]) -> Iterator[Prose]:
    """Yield each line's lyrics, without its tags and the times of its words."""
    for line in lines:
        runs = runs_between(_LRC_MARKS, line.text, line.start, str, lambda *_: Run(""))
        if not runs:
            continue
        time = next((mark["time"] for mark in _LRC_MARKS.finditer(line.text) if mark["time"]), None)
        if time is None:
            yield Prose(runs, f"line {line.number}", continues=True)
            continue
        start = _seconds(":".join(time.split(":")[:2]))  # A second colon stands before the hundredths.
        end = start + SUNG_SECONDS * sum(len(run.text) for run in runs)
        yield Prose(runs, f"line {line.number}, {time}", continues=True, times=Times(start, end))
