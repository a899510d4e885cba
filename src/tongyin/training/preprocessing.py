"""How a model will read its text, chosen from the training data."""

import logging
from collections.abc import Sequence
from pathlib import Path

from tongyin.encoding.tokens import Tokenizer
from tongyin.encoding.vocabulary import missing_characters, tokens_to_add
from tongyin.storage.manifest import reading
from tongyin.tasks.examples import Example
from tongyin.tasks.tags import cuts_a_token
from tongyin.text.normalising import Normaliser

log = logging.getLogger(__name__)

# Past this share of entities that end inside a Latin word or a number, such words are read letter by letter.
CUT_TOKENS_SHARE = 0.005


def normaliser_for(examples: Sequence[Example], language: str) -> Normaliser | None:
    """Written text is only ever simplified, since the other direction has to guess, and either harms Cantonese."""
    are_logs = any(example.transcript or example.hypotheses or example.slots for example in examples)
    normaliser = Normaliser.fit([example.transcript or example.text for example in examples], are_logs)
    return normaliser if normaliser.spoken or (language, normaliser.script) == ("cmn", "simplified") else None


def tokenizer_for(
    base: Path, examples: Sequence[Example], grown: bool = False, normaliser: Normaliser | None = None
) -> Tokenizer:
    with reading(base):
        tokenizer = Tokenizer.load(base)
    if grown:
        texts = ([normaliser(text).text if normaliser else text for text in example.texts] for example in examples)
        missing = missing_characters(texts, tokenizer)
        learnable = [character for character, count in missing.items() if count > 1]
        log.info("Adding %d characters to the vocabulary.", len(learnable))
        tokenizer = tokenizer.extended(tokens_to_add(learnable, tokenizer))
    tokenized = ((example, tokenizer.tokenize(example.text)) for example in examples if example.spans)
    cuts = [cuts_a_token(span, tokens) for example, tokens in tokenized for span in example.spans]
    return tokenizer.spelling_out() if sum(cuts) > CUT_TOKENS_SHARE * len(cuts) else tokenizer
