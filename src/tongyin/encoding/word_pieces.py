"""How a vocabulary splits a Latin word or a number, and how it is saved for transformers to split alike."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tongyin.encoding.vocabulary_files import ADDED, PIPELINE, SETTINGS, WORD_LIST, write_json
from tongyin.errors import require_extra
from tongyin.text.script import HAN

LONGEST_WORD = 100
WORD_START = "▁"
_UNICODE_LETTER = rf"[\p{{L}}\p{{N}}&&[^{HAN}]]"


class WordPieces:
    """BERT's, where ## marks a piece that continues a word."""

    def __init__(self, ids: dict[str, int]) -> None:
        self._ids = ids

    def split(self, word: str) -> list[tuple[int, int]]:
        """The id and the length of each piece, the longest first. None at all if the word cannot be split."""
        pieces, start = [], 0
        while start < len(word) <= LONGEST_WORD:
            mark = "##" * bool(start)
            end = next((end for end in range(len(word), start, -1) if mark + word[start:end] in self._ids), None)
            if end is None:
                return []
            pieces.append((self._ids[mark + word[start:end]], end - start))
            start = end
        return pieces

    def character_id(self, character: str, inside_word: bool) -> int | None:
        alone = self._ids.get(character)
        return self._ids.get(f"##{character}", alone) if inside_word else alone

    def save(self, folder: Path, vocabulary: Sequence[str], added: Sequence[str], special: Mapping[str, str]) -> None:
        (folder / WORD_LIST).write_text("\n".join(vocabulary) + "\n", encoding="utf-8", newline="")
        settings = {"tokenizer_class": "BertTokenizer", "do_lower_case": "A" not in self._ids}
        write_json(folder / SETTINGS, settings | dict(special))
        if added:
            write_json(folder / ADDED, {token: self._ids[token] for token in added})


class SentencePieces:
    """XLM-R's, where ▁ marks the start of a word. Its pieces of several Han characters are never used."""

    def __init__(self, ids: dict[str, int], pipeline: dict[str, Any]) -> None:
        require_extra("multilingual", "tokenizers")
        from tokenizers import Tokenizer

        self._ids, self._pipeline = ids, Tokenizer.from_str(json.dumps(pipeline))
        self._model = self._pipeline.model

    def split(self, word: str) -> list[tuple[int, int]]:
        if len(word) == 1 and word in self._ids and not word.isascii():
            return [(self._ids[word], 1)]
        parts = self._model.tokenize(WORD_START + word if word.isalnum() else word)
        return [(part.id, len(part.value.removeprefix(WORD_START))) for part in parts if part.value != WORD_START]

    def character_id(self, character: str, inside_word: bool) -> int | None:
        return self._ids.get(character, self._ids.get(WORD_START + character))

    def save(self, folder: Path, vocabulary: Sequence[str], added: Sequence[str], special: Mapping[str, str]) -> None:
        from tokenizers import Regex, Tokenizer, pre_tokenizers, processors

        pipeline = Tokenizer.from_str(self._pipeline.to_str())
        pipeline.add_tokens(list(vocabulary[pipeline.get_vocab_size() :]))
        pipeline.pre_tokenizer = pre_tokenizers.Sequence(
            [
                pre_tokenizers.Split(Regex(rf"{_UNICODE_LETTER}+|\S"), "removed", invert=True),
                pre_tokenizers.Metaspace(WORD_START),
                pre_tokenizers.Split(Regex(f"{WORD_START}(?!{_UNICODE_LETTER})"), "removed"),
            ]
        )
        cls, sep = special["cls_token"], special["sep_token"]
        pipeline.post_processor = processors.TemplateProcessing(
            f"{cls} $A {sep}", f"{cls} $A {sep} $B {sep}", [(token, self._ids[token]) for token in (cls, sep)]
        )
        (folder / PIPELINE).write_text(pipeline.to_str(), encoding="utf-8")
        # The architecture's own class would build its usual pipeline in place of this one.
        write_json(folder / SETTINGS, {"tokenizer_class": "PreTrainedTokenizerFast", **special})
