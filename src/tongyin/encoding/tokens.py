"""Tokens with offsets into the caller's own string."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from tongyin.encoding.vocabulary_files import read_vocabulary
from tongyin.encoding.word_pieces import SentencePieces, WordPieces
from tongyin.errors import TongyinError
from tongyin.text.script import HAN, simplified
from tongyin.text.spans import Tokens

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
        self.vocabulary, self.spell_out, self._pipeline = list(vocabulary), spell_out, pipeline
        self.ids = {token: index for index, token in enumerate(self.vocabulary)}
        self._special = {role: t for role, tokens in SPECIAL_TOKENS.items() for t in tokens[::-1] if t in self.ids}
        roles = list(SPECIAL_TOKENS)[:4]
        if missing := [SPECIAL_TOKENS[role][0] for role in roles if role not in self._special]:
            raise TongyinError(f"The vocabulary lacks {', '.join(missing)}, so it is not that of an encoder like BERT.")
        self.unknown_id, self.cls_id, self.sep_id, self.mask_id = (self.ids[self._special[role]] for role in roles)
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
        """Two tokenizers with equal arguments split every text alike."""
        return self.vocabulary, self.spell_out, self._added, self._pipeline

    @classmethod
    def load(cls, folder: Path, spell_out: bool = False) -> "Tokenizer":
        saved = read_vocabulary(folder)
        return cls(saved.tokens, spell_out, saved.added, saved.pipeline)

    def save(self, folder: Path) -> None:
        self._pieces.save(folder, self.vocabulary, self._added, self._special)

    def extended(self, tokens: Sequence[str]) -> "Tokenizer":
        """With more tokens, after the old ones."""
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
        if len(piece) == 1 and (unicodedata.category(piece) in _INVISIBLE or piece in _BLANKS):
            return []
        if (whole := self._whole.get(self._folded(piece))) is not None:
            return [(whole, 0, len(piece))]
        word = "".join(map(self._known_form, piece))
        parts = [] if self.spell_out else self._pieces.split(word)
        ids, ends = [index for index, _ in parts], list(accumulate(length for _, length in parts))
        if self.unknown_id not in ids and ends[-1:] == [len(word)]:
            return list(zip(ids, [0, *ends], ends, strict=False))
        alone = (self._pieces.character_id(character, at > 0) for at, character in enumerate(word))
        return [(self.unknown_id if index is None else index, at, at + 1) for at, index in enumerate(alone)]

    def _folded(self, text: str) -> str:
        return text.lower() if self._lower_case else text

    def _known_form(self, character: str) -> str:
        plain = self._folded(unicodedata.normalize("NFKC", character))
        unaccented = "".join(c for c in unicodedata.normalize("NFD", plain) if not unicodedata.combining(c))
        # Full-width letters and digits are narrowed; full-width punctuation is ordinary Chinese.
        forms = [plain, character] if character.isalnum() else [character, plain]
        forms += [_STAND_INS.get(character, ""), unaccented, simplified(character)]
        return next((form for form in forms if len(form) == 1 and form in self.ids), character)


def _whole_word(token: str) -> str:
    """An added token does not cut into a longer Latin word."""
    before, after = (bool(re.match(_LETTER, character)) for character in (token[0], token[-1]))
    return f"(?<!{_LETTER})" * before + re.escape(token) + f"(?!{_LETTER})" * after
