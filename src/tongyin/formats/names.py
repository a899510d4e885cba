"""The formats, and the endings of their files' names."""

from enum import StrEnum
from pathlib import Path

from tongyin.formats.files import suffix_of


class Format(StrEnum):
    TEXT = "plain text"
    MARKDOWN = "Markdown"
    SRT = "SRT"
    VTT = "WebVTT"
    SEPARATED = "CSV or TSV"
    JSON = "JSON"
    XLSX = "xlsx"
    PARQUET = "Parquet"
    CONLL = "CoNLL"
    RASA = "Rasa"
    CLASS_FOLDER = "a folder of classes"
    MEMORY = "data in memory"


SUFFIXES = {
    Format.MARKDOWN: (".md", ".markdown"),
    Format.SRT: (".srt",),
    Format.VTT: (".vtt",),
    Format.SEPARATED: (".csv", ".tsv"),
    Format.JSON: (".jsonl", ".json", ".ndjson"),
    Format.XLSX: (".xlsx", ".xlsm"),
    Format.PARQUET: (".parquet",),
    Format.CONLL: (".conll", ".bio", ".bmes", ".bioes", ".iob"),
    Format.RASA: (".yml", ".yaml"),
}
TABLE_FORMATS = (Format.SEPARATED, Format.JSON, Format.XLSX, Format.PARQUET)
PROSE_FORMATS = (Format.TEXT, Format.MARKDOWN, Format.SRT, Format.VTT)


def format_of_name(path: Path) -> Format | None:
    suffix = suffix_of(path)
    return next((found for found, suffixes in SUFFIXES.items() if suffix in suffixes), None)
