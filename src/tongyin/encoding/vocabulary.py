"""The characters of a corpus that a vocabulary lacks."""

from collections import Counter
from collections.abc import Iterable

from tongyin.encoding.tokens import Tokenizer
from tongyin.text.script import is_han


def missing_characters(documents: Iterable[list[str]], tokenizer: Tokenizer) -> dict[str, int]:
    """With their counts, the commonest first. A capital or a curly quote is not missing if a look-alike serves."""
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
    return [token for c in characters for token in (c, f"##{c}") if token not in tokenizer.ids]
