"""The cantonese recipe: its effect on the loss on Cantonese and on Mandarin, and what the new rows' start is worth."""

import shutil
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

import tongyin
from benchmarks.harness import parser, print_header, print_row, run_tongyin
from tongyin.backends.torch_backend import MaskBackend
from tongyin.defaults import DEFAULT_BASE
from tongyin.encoding.tokens import Tokenizer
from tongyin.encoding.windows import Choices, Windower
from tongyin.formats.files import read_lines
from tongyin.storage.checksums import write_checksums
from tongyin.storage.folders import find_model
from tongyin.tasks.task import log_softmax
from tongyin.text.script import is_han

SENTENCES = 250
CHARACTERS = 64

# Whether to mask the character of a text at an offset.
Masking = Callable[[str, int], bool]


def loss(model: Path, texts: list[str], masks: Masking) -> float:
    tokenizer = Tokenizer.load(model)
    backend, losses = MaskBackend(model, tokenizer.mask_id), []
    for text in texts[:: len(texts) // SENTENCES + 1]:
        ids, starts, _ = tokenizer.tokenize(text[:CHARACTERS])
        chosen = np.array([is_han(text[at]) and masks(text, at) for at in starts], dtype=bool)
        if chosen.any():
            masked = Choices.certain(np.where(chosen, tokenizer.mask_id, ids))
            logits = backend.logits(Windower(backend.positions, tokenizer.cls_id, tokenizer.sep_id).for_tokens(masked))
            losses += (-log_softmax(logits)[range(chosen.sum()), ids[chosen]]).tolist()
    return float(np.mean(losses))


def with_random_rows(grown: Path, old: int, out: Path) -> Path:
    """As transformers starts a new row."""
    shutil.copytree(grown, out, dirs_exist_ok=True)
    weights = load_file(out / "model.safetensors")
    weights["bert.embeddings.word_embeddings.weight"][old:].normal_(0, 0.02, generator=torch.Generator().manual_seed(0))
    weights["cls.predictions.bias"][old:] = 0
    save_file(weights, out / "model.safetensors", {"format": "pt"})
    write_checksums(out)
    return out


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("length", nargs="*", default=["--minutes", "30"], help="after --, options for pretrain")
    arguments.add_argument("--random-rows", action="store_true", help="pretrain the base with random rows as well")
    options = arguments.parse_intermixed_args()
    data, out, stock = options.data, options.out, find_model(DEFAULT_BASE)
    corpus, grown = out / "cantonese.txt", out / "cantonese-grown"
    tongyin.build_corpus([data / "cantonese-wikipedia", data / "cantonese-chat"], corpus, language="yue")
    added, old = set(tongyin.vocab(corpus, grown, language="yue")), len(Tokenizer.load(stock).vocabulary)
    models = {"Random rows": with_random_rows(grown, old, out / "cantonese-random"), "Grown": grown}
    for name, base in list(models.items())[not options.random_rows :]:
        models[f"{name}, pretrained"] = result = base.with_name(f"{base.name}-pretrained")
        if not result.exists():
            run_tongyin("pretrain", corpus, "--recipe", "cantonese", "--base", base, *options.length, "--out", result)

    cantonese = [line for line in read_lines(data / "cantonese-sentences/abc/yue.txt") if len(line) > 8]
    mandarin = list(islice(filter(None, read_lines(data / "mandarin-text/CLUECorpusSmall_bert_sampled.txt")), 9000))
    with_added = [line for line in cantonese if added & set(line)]
    columns: dict[str, tuple[list[str], Masking]] = {
        "Cantonese": (cantonese, lambda _, at: at % 7 == 3),
        "Added characters": (with_added, lambda text, at: text[at] in added),
        "The character after one": (with_added, lambda text, at: text[at - 1 : at] in added),
        "Mandarin": (mandarin, lambda _, at: at % 7 == 3),
    }
    print_header(["Masked loss", *columns])
    for name, model in models.items():
        print_row(name, *(f"{loss(model, *each):.2f}" for each in columns.values()))


if __name__ == "__main__":
    main()
