"""`fill`: what a pretrained model would put at each [MASK]."""

from collections.abc import Iterable

import numpy as np

from tongyin.errors import TongyinError, require_positive, require_torch
from tongyin.io.files import StrPath, check_text
from tongyin.nn.architectures import require_bert
from tongyin.nn.tokens import Tokenizer
from tongyin.nn.windows import Choices, Windower
from tongyin.storage.folders import find_model
from tongyin.storage.manifest import loading_from
from tongyin.tasks.task import log_softmax

MASK = "[MASK]"


def fill(model: StrPath, texts: str | Iterable[str], *, top: int = 5) -> list[list[dict[str, float]]]:
    """Return the `top` likeliest tokens with their probabilities, for each `[MASK]` in each text."""
    require_positive(top=top)
    texts = [check_text(text) for text in ([texts] if isinstance(texts, str) else texts)]
    unmasked = [text for text in texts if MASK not in text]
    if unmasked:
        raise TongyinError(f"{unmasked[0]!r:.60} has no {MASK} to fill.")
    folder = find_model(model)
    require_bert(folder, "Filling masks")
    require_torch()
    from tongyin.backends.torch_backend import MaskBackend

    with loading_from(folder):
        tokenizer = Tokenizer.load(folder)
    backend = MaskBackend(folder, tokenizer.mask_id)
    windower = Windower(backend.positions, tokenizer.cls_id, tokenizer.sep_id)
    results = []
    for text in texts:
        ids = np.concatenate([np.append(tokenizer.tokenize(part).ids, tokenizer.mask_id) for part in text.split(MASK)])
        logits = backend.logits(windower.for_tokens(Choices.certain(ids[:-1])))[:, : len(tokenizer.vocabulary)]
        rows = np.exp(log_softmax(logits))
        results.append([{tokenizer.vocabulary[at]: float(row[at]) for at in np.argsort(-row)[:top]} for row in rows])
    return results
