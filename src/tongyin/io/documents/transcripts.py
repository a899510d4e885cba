"""A recogniser's JSON, which holds the same speech several times: whole, in segments and word by word."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

from rapidfuzz.distance import Levenshtein

from tongyin.io.documents.cells import is_aligned, is_timed, times_of, with_quotes
from tongyin.io.documents.json_strings import JsonString
from tongyin.io.documents.prose import Prose, Run

Record = dict[str, Any]

# The names in Whisper, whisper.cpp, the transformers pipeline, FunASR, WhisperX, sherpa-onnx and Vosk.
_SEGMENT_KEYS = ("segments", "transcription", "chunks", "sentence_info")
_WORD_KEYS = ("words", "tokens", "chars", "word_segments", "result", "stamp_sents")
_TEXT_KEYS = ("text", "word", "char", "sentence", "text_seg")
# Recognisers keep adding copies, such as text_tn and timestamps[].token, so these are known by a part of their name.
_NAMES_A_COPY = re.compile(r"\b(?:text|word|token|char|sentence)s?\b")
_NAMES_NO_COPY = re.compile(
    r"\b(?:ref|reference|target|gold|gt|true|truth|correct\w*|expected|label|original|prompt|translat\w+"
    r"|hypothes[ei]s|n ?best|alternative|entit(?:y|ies)|span|pair)s?\b"
)
_SHORTEST_STRETCH = 4


def as_transcript(value: Any) -> Record | None:
    """Return the value as a transcript, if it is one. So is a bare list of timed segments, as from faster-whisper."""
    if isinstance(value, list) and all(isinstance(item, dict) and {"start", "end"} <= item.keys() for item in value):
        value = {"segments": value}
    return value if isinstance(value, dict) and _segments(value) else None


def is_speech(record: Mapping[str, Any]) -> bool:
    """Return whether a recogniser wrote the record. Typed text may have tokens too, but it has no times."""
    has_stamps = any(
        key.endswith(("timestamp", "timestamps", "time_stamps")) and _is_list(record[key]) for key in record
    )
    # The start and the end of a token are offsets, in the files of annotation tools.
    parts = (part for key in (*_SEGMENT_KEYS, *_WORD_KEYS) if key != "tokens" for part in _pieces(record, key))
    is_from_funasr = "key" in record and not record.keys().isdisjoint({"raw_text", "text_tn"})
    return has_stamps or is_from_funasr or is_timed(record) or "hypotheses" in record or any(map(times_of, parts))


def _is_list(value: Any) -> bool:
    """Return whether a value is a list, or one within a string, as FunASR's server sends its timestamps."""
    return value.written.startswith("[[") if isinstance(value, JsonString) else isinstance(value, list)


def transcript_prose(transcript: Record) -> Iterator[Prose]:
    """Yield the segments. Each of their characters also has the places of its copies, which an edit then changes."""
    segments = _segments(transcript)
    spoken = []
    for segment in segments:
        characters = with_quotes(_characters(segment), segment)
        _join_copies(characters, segment)
        spoken.append(characters)

    whole = [character for characters in spoken for character in characters]
    unsegmented: list[list[Run]] = []
    if segments[0] is not transcript:
        unsegmented = _join(whole, _characters(transcript))
        segments_key = next(key for key in _SEGMENT_KEYS if _pieces(transcript, key))
        _join_copies(whole, {key: value for key, value in transcript.items() if key != segments_key})

    keeps_length = is_aligned(transcript)
    is_heard = is_speech(transcript)
    rest = iter(whole)
    for index, (segment, characters) in enumerate(zip(segments, spoken, strict=True)):
        yield Prose(
            list(islice(rest, len(characters))),
            _where(segment),
            continues=index > 0 or is_timed(transcript),
            times=times_of(segment),
            revisits=index > 0,
            keeps_length=keeps_length,
            is_speech=is_heard,
        )
    for runs in unsegmented:
        yield Prose(runs, _where(transcript), revisits=True, keeps_length=keeps_length, is_speech=is_heard)


def _segments(transcript: Record) -> list[Record]:
    """Return the segments. A recogniser's record that has none is one segment itself."""
    for key in _SEGMENT_KEYS:
        segments = _pieces(transcript, key)
        if segments:
            return segments
    if not _string(transcript) or "text_pair" in transcript:
        return []
    has_words = any(_pieces(transcript, key) for key in _WORD_KEYS)
    return [transcript] if has_words or (is_speech(transcript) and _copies(transcript)) else []


def _pieces(holder: Mapping[str, Any], key: str) -> list[Record]:
    """Return the items of a list that hold text."""
    items = holder.get(key)
    if not isinstance(items, list):
        return []
    pieces = ({"text": item} if isinstance(item, JsonString) else item for item in items)
    return [piece for piece in pieces if isinstance(piece, dict) and _string(piece)]


def _string(piece: Record) -> JsonString | None:
    return next((piece[key] for key in _TEXT_KEYS if isinstance(piece.get(key), JsonString)), None)


def _characters(piece: Record) -> list[Run]:
    string = _string(piece)
    return string.characters() if string else []


@lru_cache(maxsize=1024)
def _is_named(key: str, pattern: re.Pattern[str]) -> bool:
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+", key)
    return bool(pattern.search(" ".join(words).lower()))


def _copies(holder: Record) -> list[list[JsonString]]:
    """Return each further copy of the holder's text, as the strings that stand under one path of keys."""
    found: dict[tuple[str, ...], list[JsonString]] = defaultdict(list)
    own = _string(holder)

    def gather(value: Any, path: tuple[str, ...]) -> None:
        if isinstance(value, dict):
            for key, item in value.items():
                if not _is_named(key, _NAMES_NO_COPY):
                    gather(item, (*path, key))
        elif isinstance(value, list):
            for item in value:
                gather(item, path)
        elif isinstance(value, JsonString) and value is not own and _is_named(path[-1], _NAMES_A_COPY):
            found[path].append(value)

    gather(holder, ())
    return list(found.values())


def _join_copies(characters: list[Run], holder: Record) -> None:
    for strings in _copies(holder):
        _join(characters, [character for string in strings for character in string.characters()])


def _join(characters: list[Run], copy: list[Run]) -> list[list[Run]]:
    """Add the copy's places wherever the two agree, and return the longer stretches that only the copy has.

    Copies differ in their spaces, and words may lack punctuation. A text that mostly differs is no copy.
    """
    offsets = [at for at, character in enumerate(characters) if character.places and not character.text.isspace()]
    copy = [character for character in copy if not character.text.isspace()]
    written = "".join(characters[at].text for at in offsets)
    copied = "".join(character.text for character in copy)
    blocks = Levenshtein.opcodes(written, copied, score_hint=64).as_matching_blocks()
    if 2 * sum(block.size for block in blocks) < min(len(written), len(copied)):
        return [copy] if len(copy) >= _SHORTEST_STRETCH else []

    unmatched = []
    done = 0
    for block in blocks:
        if block.b - done >= _SHORTEST_STRETCH:
            unmatched.append(copy[done : block.b])
        done = block.b + block.size
        for at, twin in zip(offsets[block.a : block.a + block.size], copy[block.b : done], strict=True):
            characters[at] = Run(twin.text, characters[at].places + twin.places)
    return unmatched


def _where(segment: Record) -> str:
    string = _string(segment)
    assert string
    seconds = segment.get("start")
    counts_milliseconds = "timestamp" in segment  # as FunASR does
    if counts_milliseconds or not (isinstance(seconds, float) and 0 <= seconds < 1e6):
        return f"line {string.line}"
    return f"line {string.line}, {seconds // 60:.0f}:{seconds % 60 // 1:02.0f}"
