"""A recogniser's JSON, which says the same words several times: whole, by segment, and word by word."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from rapidfuzz.distance import Levenshtein

from tongyin.formats.documents.cells import times_of, with_quotes
from tongyin.formats.documents.json_strings import JsonString
from tongyin.formats.documents.prose import Prose, Run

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
