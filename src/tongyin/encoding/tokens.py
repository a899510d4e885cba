"""WordPiece tokens with offsets into the caller's own string."""

import json
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from tokenizers.models import WordPiece

from tongyin.errors import TongyinError
from tongyin.text.script import HAN, simplified
from tongyin.text.spans import Tokens

SPECIAL_TOKENS = ("[UNK]", "[CLS]", "[SEP]", "[MASK]")
TOKENIZER_FILES = ("vocab.txt", "tokenizer_config.json")
# Brackets are pieces of their own, so a typed "[SEP]" can never become the special token.
_PIECE = re.compile(rf"[^\W_{HAN}]+|\S")
# Everyday punctuation that bert-base-chinese lacks.
_STAND_INS = dict(zip("“”‘’…—–―`", "\"\"''⋯---'", strict=True))
_INVISIBLE = ("Cc", "Cf", "Mn")


class Tokenizer:
    """Splits text as BERT does, with a known look-alike in place of a character that the vocabulary lacks.

    With `spell_out`, Latin words and numbers become single characters, so that an entity can end inside one.
    """

    def __init__(self, vocabulary: Sequence[str], spell_out: bool = False) -> None:
        self.vocabulary = list(vocabulary)
        self.spell_out = spell_out
        self.ids = {token: index for index, token in enumerate(self.vocabulary)}
        if missing := [token for token in SPECIAL_TOKENS if token not in self.ids]:
            raise TongyinError(f"The vocabulary lacks {', '.join(missing)}, so it is not a BERT vocabulary.")
        self.unknown_id, self.cls_id, self.sep_id, self.mask_id = (self.ids[token] for token in SPECIAL_TOKENS)
        self._lower_case = "A" not in self.ids
        self._word_pieces = WordPiece(self.ids, unk_token="[UNK]")
        self._split = lru_cache(maxsize=100_000)(self._split_piece)

    @classmethod
    def load(cls, folder: Path, spell_out: bool = False) -> "Tokenizer":
        if (folder / "vocab.txt").exists():
            # Not splitlines(): U+2028 is an entry of the stock vocabulary.
            return cls((folder / "vocab.txt").read_text(encoding="utf-8").removesuffix("\n").split("\n"), spell_out)
        saved = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
        ids = saved["model"]["vocab"] | {token["content"]: token["id"] for token in saved["added_tokens"]}
        tokens = {index: token for token, index in ids.items()}
        return cls([tokens.get(index, f"[gap{index}]") for index in range(max(tokens) + 1)], spell_out)

    def save(self, folder: Path) -> None:
        (folder / "vocab.txt").write_text("\n".join(self.vocabulary) + "\n", encoding="utf-8", newline="")
        config = {"tokenizer_class": "BertTokenizer", "do_lower_case": self._lower_case}
        (folder / "tokenizer_config.json").write_text(json.dumps(config), encoding="utf-8")

    def tokenize(self, text: str) -> Tokens:
        rows = [
            (token_id, piece.start() + start, piece.start() + end)
            for piece in _PIECE.finditer(text)
            for token_id, start, end in self._split(piece[0])
        ]
        return Tokens(*np.array(rows, dtype=np.int64).reshape(-1, 3).T)

    def _split_piece(self, piece: str) -> list[tuple[int, int, int]]:
        if len(piece) == 1 and unicodedata.category(piece) in _INVISIBLE:
            return []
        word = "".join(map(self._known_form, piece))
        parts = [] if self.spell_out else self._word_pieces.tokenize(word)
        if not parts or parts[0].id == self.unknown_id:
            return [(self._character_id(character, at > 0), at, at + 1) for at, character in enumerate(word)]
        ends = np.cumsum([len(part.value.removeprefix("##")) for part in parts]).tolist()
        return list(zip([part.id for part in parts], [0, *ends], ends, strict=False))

    def _character_id(self, character: str, inside_word: bool) -> int:
        alone = self.ids.get(character, self.unknown_id)
        return self.ids.get(f"##{character}", alone) if inside_word else alone

    def _known_form(self, character: str) -> str:
        plain = unicodedata.normalize("NFKC", character)
        if self._lower_case:
            plain = plain.lower()
        unaccented = "".join(c for c in unicodedata.normalize("NFD", plain) if not unicodedata.combining(c))
        # Full-width letters and digits are narrowed; full-width punctuation is ordinary Chinese.
        forms = [plain, character] if character.isalnum() else [character, plain]
        forms += [_STAND_INS.get(character, ""), unaccented, simplified(character)]
        return next((form for form in forms if len(form) == 1 and form in self.ids), character)
