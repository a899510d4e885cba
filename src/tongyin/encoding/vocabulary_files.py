"""A vocabulary from and to the files that transformers keeps it in."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tongyin.errors import TongyinError
from tongyin.storage.checksums import is_saved
from tongyin.storage.layout import CONFIG_FILE

WORD_LIST, PIPELINE, SETTINGS, ADDED = "vocab.txt", "tokenizer.json", "tokenizer_config.json", "added_tokens.json"


@dataclass(frozen=True)
class SavedVocabulary:
    tokens: list[str]
    added: list[str]  # those that were added to the base as words, and are found whole
    pipeline: dict[str, Any] | None  # the content of tokenizer.json, where the tokens are not WordPiece's


def read_vocabulary(folder: Path) -> SavedVocabulary:
    pipeline, settings = _read_json(folder / PIPELINE), _read_json(folder / SETTINGS)
    if "ByteLevel" in json.dumps(pipeline.get("pre_tokenizer")):
        raise TongyinError(
            f"{folder} splits Chinese characters into bytes, where tongyin needs a token for each character. "
            "Name a Chinese or multilingual base, such as bert-base-chinese or xlm-roberta-base."
        )
    is_word_piece = pipeline.get("model", {}).get("type", "WordPiece") == "WordPiece"
    if is_word_piece and (folder / WORD_LIST).exists():
        # Not splitlines(): U+2028 is an entry of bert-base-chinese.
        tokens = dict(enumerate((folder / WORD_LIST).read_text(encoding="utf-8").removesuffix("\n").split("\n")))
    elif pipeline:
        listed = pipeline["model"]["vocab"]
        is_scored = isinstance(listed, list)
        tokens = dict(enumerate(row[0] for row in listed)) if is_scored else {i: t for t, i in listed.items()}
    else:
        raise FileNotFoundError(f"there is no {WORD_LIST} or {PIPELINE}")
    # Each version of transformers has its own place for added tokens.
    entries = [{"content": token, "id": index} for token, index in _read_json(folder / ADDED).items()]
    entries += [entry | {"id": int(index)} for index, entry in settings.get("added_tokens_decoder", {}).items()]
    entries += pipeline.get("added_tokens", [])
    config = _read_json(folder / CONFIG_FILE) if is_saved(folder, CONFIG_FILE) else {}
    rows = config.get("vocab_size", float("inf"))  # a token may have been given no row
    added = {e["id"]: e for e in entries if e["id"] < rows and tokens.setdefault(e["id"], e["content"]) == e["content"]}
    return SavedVocabulary(
        [tokens.get(index, f"[gap{index}]") for index in range(max(tokens) + 1)],
        [entry["content"] for entry in added.values() if not entry.get("special")],
        None if is_word_piece else pipeline,
    )


def write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")


def _read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text(encoding="utf-8"))) if path.exists() else {}
