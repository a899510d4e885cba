"""Vocabularies, and tokens with offsets into the caller's own string."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tongyin.errors import TongyinError, require_extra
from tongyin.storage.checksums import is_saved
from tongyin.storage.manifest import CONFIG_FILE
from tongyin.text.script import HAN, is_han, simplified
from tongyin.text.spans import Tokens

WORD_LIST = "vocab.txt"
PIPELINE = "tokenizer.json"
SETTINGS = "tokenizer_config.json"
ADDED = "added_tokens.json"


@dataclass(frozen=True)
class SavedVocabulary:
    tokens: list[str]
    added: list[str]  # those that were added to the base as words, and are found whole
    pipeline: dict[str, Any] | None  # the content of tokenizer.json, where the tokens are not WordPiece's


def read_vocabulary(folder: Path) -> SavedVocabulary:
    pipeline = _read_json(folder / PIPELINE)
    settings = _read_json(folder / SETTINGS)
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
        if isinstance(listed, list):  # a unigram model lists each token with its score
            tokens = dict(enumerate(row[0] for row in listed))
        else:
            tokens = {index: token for token, index in listed.items()}
    else:
        raise FileNotFoundError(f"there is no {WORD_LIST} or {PIPELINE}")
    # Each version of transformers has its own place for added tokens.
    entries = [{"content": token, "id": index} for token, index in _read_json(folder / ADDED).items()]
    entries += [entry | {"id": int(index)} for index, entry in settings.get("added_tokens_decoder", {}).items()]
    entries += pipeline.get("added_tokens", [])
    config = _read_json(folder / CONFIG_FILE) if is_saved(folder, CONFIG_FILE) else {}
    rows = config.get("vocab_size", float("inf"))  # a token may have been given no row
    added = {}
    for entry in entries:
        index = entry["id"]
        if index < rows:
            tokens.setdefault(index, entry["content"])
            if tokens[index] == entry["content"]:
                added[index] = entry
    return SavedVocabulary(
        [tokens.get(index, f"[gap{index}]") for index in range(max(tokens) + 1)],
        [entry["content"] for entry in added.values() if not entry.get("special")],
        None if is_word_piece else pipeline,
    )


def write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")


def _read_json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text(encoding="utf-8"))) if path.exists() else {}


LONGEST_WORD = 100
WORD_START = "▁"
_UNICODE_LETTER = rf"[\p{{L}}\p{{N}}&&[^{HAN}]]"


class Piece(NamedTuple):
    id: int
    length: int  # in characters of the word


class WordPieces:
    """BERT's subwords, where ## marks a piece that continues a word."""

    def __init__(self, ids: dict[str, int]) -> None:
        self._ids = ids

    def split(self, word: str) -> list[Piece]:
        """Split a word by taking the longest piece each time. Return no pieces if it cannot be split."""
        pieces = []
        start = 0
        while start < len(word) <= LONGEST_WORD:
            mark = "##" if start else ""
            end = next((end for end in range(len(word), start, -1) if mark + word[start:end] in self._ids), None)
            if end is None:
                return []
            pieces.append(Piece(self._ids[mark + word[start:end]], end - start))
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
    """XLM-R's subwords, where ▁ marks the start of a word. Its pieces of several Han characters are never used."""

    def __init__(self, ids: dict[str, int], pipeline: dict[str, Any]) -> None:
        require_extra("multilingual", "tokenizers")
        from tokenizers import Tokenizer

        self._ids = ids
        self._pipeline = Tokenizer.from_str(json.dumps(pipeline))
        self._model = self._pipeline.model

    def split(self, word: str) -> list[Piece]:
        if len(word) == 1 and word in self._ids and not word.isascii():
            return [Piece(self._ids[word], 1)]
        parts = self._model.tokenize(WORD_START + word if word.isalnum() else word)
        return [Piece(part.id, len(part.value.removeprefix(WORD_START))) for part in parts if part.value != WORD_START]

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
        cls = special["cls_token"]
        sep = special["sep_token"]
        pipeline.post_processor = processors.TemplateProcessing(
            f"{cls} $A {sep}", f"{cls} $A {sep} $B {sep}", [(token, self._ids[token]) for token in (cls, sep)]
        )
        (folder / PIPELINE).write_text(pipeline.to_str(), encoding="utf-8")
        # The architecture's own class would build its usual pipeline in place of this one.
        write_json(folder / SETTINGS, {"tokenizer_class": "PreTrainedTokenizerFast", **special})


# By transformers' name for each role: BERT's token, then XLM-R's.
SPECIAL_TOKENS = {
    "unk_token": ("[UNK]", "<unk>"),
    "cls_token": ("[CLS]", "<s>"),
    "sep_token": ("[SEP]", "</s>"),
    "mask_token": ("[MASK]", "<mask>"),
    "pad_token": ("[PAD]", "<pad>"),
}
# Hangul fillers and the empty Braille cell, which show nothing though Unicode counts them as letters or signs.
_BLANKS = "\u115f\u1160\u2800\u3164\uffa0"
_LETTER = rf"[^\W_{HAN}{_BLANKS}]"
# Everyday punctuation that bert-base-chinese lacks.
_STAND_INS = dict(zip("“”‘’…—–―`", "\"\"''⋯---'", strict=True))
# Controls, marks and private-use characters get no token, so they are never the first or last of an entity.
_INVISIBLE = ("Cc", "Cf", "Co", "Me", "Mn")


class Tokenizer:
    """Splits text as BERT does, with a known look-alike in place of a character that the vocabulary lacks.

    With `spell_out`, Latin words and numbers become single characters, so that an entity can end inside one.
    The tokens that are `added` are found whole. A `pipeline` is the tokenizer.json of a SentencePiece vocabulary.
    """

    def __init__(
        self,
        vocabulary: Sequence[str],
        spell_out: bool = False,
        added: Sequence[str] = (),
        pipeline: dict[str, Any] | None = None,
    ) -> None:
        self.vocabulary = list(vocabulary)
        self.spell_out = spell_out
        self._pipeline = pipeline
        self.ids = {token: index for index, token in enumerate(self.vocabulary)}
        self._special = _special_tokens(self.ids)
        self.unknown_id = self.ids[self._special["unk_token"]]
        self.cls_id = self.ids[self._special["cls_token"]]
        self.sep_id = self.ids[self._special["sep_token"]]
        self.mask_id = self.ids[self._special["mask_token"]]
        self._lower_case = "A" not in self.ids
        self._pieces = SentencePieces(self.ids, pipeline) if pipeline else WordPieces(self.ids)
        self._added = [token for token in added if len(token) > 1 and token not in self._special.values()]
        self._whole = {} if spell_out else {self._folded(token): self.ids[token] for token in self._added}
        # Brackets are pieces of their own, so a typed "[SEP]" can never become the special token.
        patterns = [*map(_whole_word, sorted(self._whole, key=len, reverse=True)), f"{_LETTER}+", r"\S"]
        self._piece = re.compile("|".join(patterns), re.IGNORECASE if self._whole and self._lower_case else 0)
        self._split = lru_cache(maxsize=100_000)(self._split_piece)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Tokenizer, self.arguments()

    def arguments(self) -> tuple[Any, ...]:
        """Return the constructor's arguments. Two tokenizers with equal ones split every text alike."""
        return self.vocabulary, self.spell_out, self._added, self._pipeline

    @classmethod
    def load(cls, folder: Path, spell_out: bool = False) -> "Tokenizer":
        saved = read_vocabulary(folder)
        return cls(saved.tokens, spell_out, saved.added, saved.pipeline)

    def save(self, folder: Path) -> None:
        self._pieces.save(folder, self.vocabulary, self._added, self._special)

    def extended(self, tokens: Sequence[str]) -> "Tokenizer":
        """Return a tokenizer that has more tokens, after the old ones."""
        return Tokenizer([*self.vocabulary, *tokens], self.spell_out, self._added, self._pipeline)

    def spelling_out(self) -> "Tokenizer":
        return Tokenizer(self.vocabulary, True, self._added, self._pipeline)

    def tokenize(self, text: str) -> Tokens:
        rows = [
            (token_id, piece.start() + start, piece.start() + end)
            for piece in self._piece.finditer(text)
            for token_id, start, end in self._split(piece[0])
        ]
        return Tokens(*np.array(rows, dtype=np.int64).reshape(-1, 3).T)

    def _split_piece(self, piece: str) -> list[tuple[int, int, int]]:
        """Return the id, the start and the end of each token in a word or a single character."""
        if len(piece) == 1 and (unicodedata.category(piece) in _INVISIBLE or piece in _BLANKS):
            return []
        whole = self._whole.get(self._folded(piece))
        if whole is not None:
            return [(whole, 0, len(piece))]
        word = "".join(map(self._known_form, piece))
        parts = [] if self.spell_out else self._pieces.split(word)
        ids = [part.id for part in parts]
        ends = list(accumulate(part.length for part in parts))
        if self.unknown_id not in ids and ends[-1:] == [len(word)]:
            return list(zip(ids, [0, *ends], ends, strict=False))
        alone = (self._pieces.character_id(character, at > 0) for at, character in enumerate(word))
        return [(self.unknown_id if index is None else index, at, at + 1) for at, index in enumerate(alone)]

    def _folded(self, text: str) -> str:
        return text.lower() if self._lower_case else text

    def _known_form(self, character: str) -> str:
        plain = self._folded(unicodedata.normalize("NFKC", character))
        unaccented = "".join(part for part in unicodedata.normalize("NFD", plain) if not unicodedata.combining(part))
        # Full-width letters and digits are narrowed; full-width punctuation is ordinary Chinese.
        forms = [plain, character] if character.isalnum() else [character, plain]
        forms += [_STAND_INS.get(character, ""), unaccented, simplified(character)]
        return next((form for form in forms if len(form) == 1 and form in self.ids), character)


def _special_tokens(vocabulary: Mapping[str, int]) -> dict[str, str]:
    """Return the vocabulary's token for each role. Only the one for padding may be missing."""
    found = {}
    missing = []
    for role, spellings in SPECIAL_TOKENS.items():
        known = [token for token in spellings if token in vocabulary]
        if known:
            found[role] = known[0]
        elif role != "pad_token":
            missing.append(spellings[0])
    if missing:
        raise TongyinError(f"The vocabulary lacks {', '.join(missing)}, so it is not that of an encoder like BERT.")
    return found


def _whole_word(token: str) -> str:
    """Return a pattern for an added token, which does not cut into a longer Latin word."""
    before = f"(?<!{_LETTER})" if re.match(_LETTER, token[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, token[-1]) else ""
    return before + re.escape(token) + after


def missing_characters(documents: Iterable[list[str]], tokenizer: Tokenizer) -> dict[str, int]:
    """Count the characters that the vocabulary lacks, the commonest first.

    A capital or a curly quote is not missing if a look-alike serves.
    """
    counts: Counter[str] = Counter()
    for lines in documents:
        counts.update("".join(lines))
    return {
        character: count
        for character, count in counts.most_common()
        if character not in tokenizer.ids
        and (is_han(character) or tokenizer.unknown_id in tokenizer.tokenize(character).ids)
    }


def tokens_to_add(characters: Iterable[str], tokenizer: Tokenizer) -> list[str]:
    forms = (token for character in characters for token in (character, f"##{character}"))
    return [token for token in forms if token not in tokenizer.ids]
