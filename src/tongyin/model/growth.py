"""Rows for new tokens, after the old ones, which do not move."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import torch

from tongyin.encoding.tokens import Tokenizer
from tongyin.model.networks import LanguageNetwork
from tongyin.model.sound_embedding import NO_SOUND, SoundEmbedding, token_counts
from tongyin.sound.languages import Language

# The mean of its homophones alone is a worse start than noise: it is like no row that the base has read.
HOMOPHONE_PULL = 0.3
UNSEEN_COUNT = 0.1


@torch.no_grad()
def grow(
    network: LanguageNetwork,
    tokenizer: Tokenizer,
    grown: Tokenizer,
    language: Language,
    counts: Mapping[str, int] | None = None,
) -> None:
    """A new token starts as what the base read in its place: its other form, or [UNK] drawn towards its homophones.

    The tokens that take one token's place share its probability, in proportion to their `counts`.
    """
    added = grown.vocabulary[len(tokenizer.vocabulary) :]
    if not added:
        return
    size, words = len(tokenizer.vocabulary), network.bert.get_input_embeddings()
    characters = [token.removeprefix("##") for token in added]
    read_as: list[list[int]] = [tokenizer.tokenize(each).ids.tolist() if len(each) == 1 else [] for each in characters]
    sources = torch.tensor([ids[0] if ids else tokenizer.unknown_id for ids in read_as])
    shares = torch.tensor([(counts or {}).get(token, 0) + UNSEEN_COUNT for token in added])
    shares /= torch.zeros(size).index_add(0, sources, shares)[sources]
    pull = HOMOPHONE_PULL * (sources == tokenizer.unknown_id)[:, None]
    # Changed in place, and each once, so that the decoder stays tied to the embeddings.
    tables = [words.weight.requires_grad_()]
    if network.cls:
        tables += [*network.decoder.parameters(), network.cls["predictions"].get_parameter("bias")]
    for table in dict.fromkeys(tables):
        old = table.data[:size]
        shift = shares.log() if old.ndim == 1 else pull * _sound_shifts(old, tokenizer.vocabulary, characters, language)
        table.data = torch.cat([old, old[sources] + shift])
    network.bert.config.vocab_size = words.num_embeddings = size + len(added)
    if network.sound is not None:
        _grow_sounds(network.sound, tokenizer.vocabulary, added, language)


def _sound_shifts(rows: torch.Tensor, old: Sequence[str], added: Sequence[str], language: Language) -> torch.Tensor:
    """For each added character, what sets the rows of its homophones apart from those of Han characters at large."""
    homophones: dict[str, list[int]] = defaultdict(list)
    for index, token in enumerate(old):
        if len(token) == 1 and (reading := language.main_reading(token)):
            homophones[reading].append(index)
    weights = (token_counts(old, len(old)) + 1).sqrt()

    def mean(ids: list[int]) -> torch.Tensor:
        return weights[ids] @ rows[ids] / weights[ids].sum().clamp(min=1)

    centre = mean([index for ids in homophones.values() for index in ids])
    groups = (homophones.get(language.main_reading(each)) if len(each) == 1 else None for each in added)
    return torch.stack([mean(ids) - centre if ids else torch.zeros_like(centre) for ids in groups])


def _grow_sounds(sound: SoundEmbedding, old: Sequence[str], added: Sequence[str], language: Language) -> None:
    """A sound that no old token has gets no vector."""

    def parts(token: str) -> tuple[str, ...]:
        return language.sound_parts(token, sound.representation) if len(token) == 1 else ()

    rows = sound.of_token[: len(old)].tolist()
    of_reading = dict(zip(map(parts, old), rows, strict=True))
    silent = [NO_SOUND] * sound.of_token.shape[1]
    sound.of_token = torch.tensor(rows + [of_reading.get(parts(token), silent) for token in added])
