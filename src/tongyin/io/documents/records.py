"""The prose in JSON: records, and recognisers' transcripts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from rapidfuzz.distance import Levenshtein

from tongyin.errors import error_at
from tongyin.io.documents.cells import is_aligned, is_timed, no_prose_column, prose_columns, times_of, with_quotes
from tongyin.io.documents.json_strings import JsonString, json_values
from tongyin.io.documents.prose import Line, Prose, Run
from tongyin.io.files import TextFile, read_pieces, require_holdable, suffix_of
from tongyin.io.tables.records import is_json_lines
from tongyin.io.tables.table import Columns

# The names in Whisper, whisper.cpp, the transformers pipeline, FunASR, WhisperX, sherpa-onnx and Vosk.
_SEGMENTS = ("segments", "transcription", "chunks", "sentence_info")
_WORDS = ("words", "tokens", "chars", "word_segments", "result", "stamp_sents")
_TEXTS = ("text", "word", "char", "sentence", "text_seg")
_COPIES = ("sentence", "raw_text", "text_seg")
_SHORTEST_STRETCH = 4


def as_transcript(value: Any) -> dict[str, Any] | None:
    """A bare list of timed segments, as faster-whisper's users save it, is a transcript too."""
    if isinstance(value, list) and all(isinstance(item, dict) and {"start", "end"} <= item.keys() for item in value):
        value = {"segments": value}
    return value if isinstance(value, dict) and _segments(value) else None


def transcript_prose(transcript: dict[str, Any], keeps_length: bool, continues: bool) -> Iterator[Prose]:
    """The segments are what is read. Each of their characters also takes the places of its copies."""
    segments = _segments(transcript)
    spoken = [_characters([segment]) for segment in segments]
    for segment, characters in zip(segments, spoken, strict=True):
        characters[:] = with_quotes(characters, segment)
        _join_words(characters, segment)
    whole = [character for characters in spoken for character in characters]
    unsegmented: list[list[Run]] = []
    if segments[0] is not transcript:
        unsegmented = _join(whole, _characters([transcript]))
        _join_words(whole, transcript)
    rest = iter(whole)
    for at, (segment, characters) in enumerate(zip(segments, spoken, strict=True)):
        runs = list(islice(rest, len(characters)))
        yield Prose(runs, _where(segment), continues or at > 0, times_of(segment), at > 0, keeps_length)
    for runs in unsegmented:
        yield Prose(runs, _where(transcript), revisits=True, keeps_length=keeps_length)


def _segments(transcript: dict[str, Any]) -> list[dict[str, Any]]:
    """A transcript with words but no segments is one segment."""
    for key in _SEGMENTS:
        if segments := _pieces(transcript, key):
            return segments
    has_copy = any(_pieces(transcript, key) for key in _WORDS) or {"key", "raw_text"} <= transcript.keys()
    return [transcript] if _string(transcript) and has_copy and "text_pair" not in transcript else []


def _pieces(holder: dict[str, Any], key: str) -> list[dict[str, Any]]:
    listed = found if isinstance(found := holder.get(key), list) else []
    pieces = ({"text": piece} if isinstance(piece, JsonString) else piece for piece in listed)
    return [piece for piece in pieces if isinstance(piece, dict) and _string(piece)]


def _string(piece: dict[str, Any]) -> JsonString | None:
    return next((piece[key] for key in _TEXTS if isinstance(piece.get(key), JsonString)), None)


def _characters(pieces: Sequence[dict[str, Any]]) -> list[Run]:
    return [character for string in filter(None, map(_string, pieces)) for character in string.characters()]


def _join_words(characters: list[Run], holder: dict[str, Any]) -> None:
    for key in _WORDS:
        _join(characters, _characters(_pieces(holder, key)))
    for copy in map(holder.get, _COPIES):
        if isinstance(copy, JsonString) and copy is not _string(holder):
            _join(characters, copy.characters())


def _join(characters: list[Run], copy: list[Run]) -> list[list[Run]]:
    """Add the copy's places wherever the two agree, and return the longer stretches that only the copy has.

    Copies differ in their spaces, and words may lack punctuation.
    """
    own = [at for at, character in enumerate(characters) if character.places and not character.text.isspace()]
    copy = [character for character in copy if not character.text.isspace()]
    written, copied = "".join(characters[at].text for at in own), "".join(character.text for character in copy)
    unmatched, done = [], 0
    for start, copy_start, size in Levenshtein.opcodes(written, copied, score_hint=64).as_matching_blocks():
        if copy_start - done >= _SHORTEST_STRETCH:
            unmatched.append(copy[done:copy_start])
        done = copy_start + size
        for at, twin in zip(own[start : start + size], copy[copy_start : copy_start + size], strict=True):
            characters[at] = Run(twin.text, characters[at].places + twin.places)
    return unmatched


def _where(segment: dict[str, Any]) -> str:
    string, seconds = _string(segment), segment.get("start")
    assert string
    if not (isinstance(seconds, float) and 0 <= seconds < 1e6) or "timestamp" in segment:  # FunASR counts milliseconds
        return f"line {string.line}"
    return f"line {string.line}, {seconds // 60:.0f}:{seconds % 60 // 1:02.0f}"


_LIKE_A_RECORD = re.compile(r"\s*+\{.*\}\s*")


def json_prose(file: TextFile, codec: str, lines: Iterable[Line], naming: Columns) -> Iterator[Prose]:
    """JSON Lines are read one at a time, and other JSON whole."""
    is_named = suffix_of(file.path) in (".jsonl", ".ndjson")
    if not (is_json_lines(file) and (is_named or all(map(_LIKE_A_RECORD.fullmatch, [*file.top, ""][:2])))):
        require_holdable(file.path)
        source = "".join(read_pieces(file.path, codec))
        body = source.removeprefix("\ufeff")
        lines = [Line(1, len(source) - len(body), body, "")]
    return _prose(file.path, (value for line in lines for value in json_values(file.path, line)), naming)


def _prose(path: Path, values: Iterable[tuple[int, Any]], naming: Columns) -> Iterator[Prose]:
    """A record may lack the text, but not every record."""
    names: dict[str, None] = {}
    has_text = False
    for line, value in values:
        for record in [value] if as_transcript(value) or not isinstance(value, list) else value:
            if (transcript := as_transcript(record)) and naming.renamed.get("text", "text") == "text":
                has_text = True
                yield from transcript_prose(transcript, is_aligned(transcript), is_timed(transcript))
            elif isinstance(record, dict):
                columns = prose_columns(record, naming)
                has_text = has_text or bool(columns)
                names = names or dict.fromkeys(record)
                yield from _record_prose(path, line, record, columns)
            elif record is not None:
                advice = 'Save each record as an object, such as {"text": ...}.'
                raise error_at(path, getattr(record, "line", line), f"this record is a bare value or a list. {advice}")
    if names and not has_text:
        raise no_prose_column(path, names)


def _record_prose(path: Path, line: int, record: dict[str, Any], columns: list[str]) -> Iterator[Prose]:
    for name in columns:
        if isinstance(record[name], list | dict):
            raise error_at(path, line, f"{name} holds several values, where one is needed.")
    strings = [record[name] for name in columns if isinstance(record[name], JsonString)]
    for string in sorted(strings, key=lambda string: string.start):
        runs = with_quotes(string.characters(), record) if is_aligned(record) else string.runs()
        yield Prose(runs, f"line {string.line}", is_timed(record), times_of(record), keeps_length=is_aligned(record))
