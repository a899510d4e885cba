"""JSON whose strings remember where they stand in the file."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tongyin.errors import error_at
from tongyin.io.documents.prose import Line, Place, Run, characters_of, runs_between

_DECODER = json.JSONDecoder(parse_int=float)  # Python refuses an integer of thousands of digits
_NOT_SPACE = re.compile(r"\S")
_STRING = re.compile(r'"(?P<written>(?:[^"\\]++|\\.)*+)"(?P<colon>\s*+:)?')
_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.")
_UPPER_CASE_ESCAPE = re.compile(r"\\u[0-9]{0,3}[A-F]")


@dataclass(frozen=True, slots=True)
class JsonString:
    written: str  # between the quotes, escapes and all
    start: int
    line: int

    def runs(self) -> list[Run]:
        """Return the string's runs. A character that is written as an escape is replaced by an escape."""
        spell = partial(_escaped, upper_case=bool(_UPPER_CASE_ESCAPE.search(self.written)))

        def read(escape: re.Match[str], start: int) -> Run:
            character = json.loads(f'"{escape[0]}"')
            if "\ud800" <= character <= "\udfff":  # half of a pair, which no model can read
                return Run("\ufffd")
            return Run(character, (Place(start, spell if escape[0][1] == "u" else _literal, len(escape[0])),))

        return runs_between(_ESCAPE, self.written, self.start, _literal, read)

    def characters(self) -> list[Run]:
        return characters_of(self.runs())


def json_values(path: Path, source: Line) -> Iterator[tuple[int, Any]]:
    """Yield each value in the text, with its line. A string that is not a key comes as a `JsonString`."""
    text = source.text
    strings = list[JsonString]()
    counted = 0
    line = source.number

    def line_at(offset: int) -> int:
        nonlocal counted, line
        line += text.count("\n", counted, offset)
        counted = offset
        return line

    def numbered(start: int, found: re.Match[str]) -> str:
        if found["colon"]:
            return found[0]
        offset = source.start + start + found.start("written")
        strings.append(JsonString(found["written"], offset, line_at(start + found.start())))
        return f'"{len(strings) - 1}"'

    def restored(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: restored(item) for key, item in value.items()}
        if isinstance(value, list):
            return [restored(item) for item in value]
        return strings[int(value)] if isinstance(value, str) else value

    end = 0
    try:
        while start := _NOT_SPACE.search(text, end):
            # It is first parsed as it is, so that an error points into the user's own text.
            first = line_at(start.start())
            _, end = _DECODER.raw_decode(text, start.start())
            stand_in = _STRING.sub(partial(numbered, start.start()), text[start.start() : end])
            yield first, restored(_DECODER.decode(stand_in))
    except json.JSONDecodeError as error:
        raise error_at(path, source.number + error.lineno - 1, f"not valid JSON ({error.msg}).") from None
    except RecursionError:
        raise error_at(path, line, "the JSON is nested too deeply.") from None


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _escaped(text: str, upper_case: bool) -> str:
    written = json.dumps(text)[1:-1]
    if upper_case:
        return _ESCAPE.sub(lambda escape: escape[0][:2] + escape[0][2:].upper().replace("\\U", "\\u"), written)
    return written
