"""`vocab`: the characters that a base lacks, and the base with them added."""

import logging
from collections.abc import Sequence
from pathlib import Path

from tongyin.corpus.documents import corpus_files, read_documents
from tongyin.defaults import DEFAULT_BASE
from tongyin.errors import require_torch
from tongyin.evaluation.model_card import write_card
from tongyin.io.files import Data, StrPath, as_sources
from tongyin.nn.architectures import require_bert
from tongyin.nn.tokens import Tokenizer, missing_characters, tokens_to_add
from tongyin.phonetics.languages import get_language
from tongyin.storage.folders import find_model, language_of, marker_kind
from tongyin.storage.manifest import Manifest, loading_from
from tongyin.storage.workspace import check_out, workspace

log = logging.getLogger(__name__)


def vocab(
    corpus: Data | Sequence[Data],
    out: StrPath | None = None,
    *,
    base: StrPath = DEFAULT_BASE,
    language: str | None = None,
    encoding: str = "utf-8",
) -> dict[str, int]:
    """Count the characters of `corpus` that `base` lacks. With `out`, also save the grown base there."""
    sources = as_sources(corpus)
    files = corpus_files(sources)
    folder = None if out is None else check_out(out, *files, base=base)
    if folder is not None:
        require_torch()
    base_folder = find_model(base)
    if folder is not None:
        require_bert(base_folder, "Growing a vocabulary")
    language = language_of(base_folder, language)
    with loading_from(base_folder):
        tokenizer = Tokenizer.load(base_folder)
    missing = missing_characters(read_documents(sources, encoding), tokenizer)
    log.info("The vocabulary lacks %d characters, which the corpus has %d times.", len(missing), sum(missing.values()))
    if folder is not None:
        _save_grown(base_folder, tokenizer, missing, language, folder)
        log.info("The grown model is in %s. Pretrain it with --base %s.", out, out)
    return missing


def _save_grown(base: Path, tokenizer: Tokenizer, missing: dict[str, int], language: str, out: Path) -> None:
    from tongyin.nn.weights import grow, load_base, save_network

    network = load_base(base, need_token_head=True)
    grown = tokenizer.extended(tokens_to_add(missing, tokenizer))
    grow(network, tokenizer, grown, get_language(language), missing)
    with workspace(out, {}, resume=False) as space:
        save_network(network, space.model)
        grown.save(space.model)
        markers = marker_kind(base, None)
        Manifest(task=None, language=language, vocabulary_size=len(grown.vocabulary), markers=markers).save(space.model)
        write_card(space.model)
