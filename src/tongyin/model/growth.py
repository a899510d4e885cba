"""Rows for new tokens, after the old ones, which do not move."""

from collections import defaultdict
from collections.abc import Sequence

import torch

from tongyin.model.networks import LanguageNetwork
from tongyin.model.sound_embedding import NO_SOUND, SoundEmbedding, token_counts
from tongyin.sound.languages import Language
from tongyin.text.tokens import Tokenizer


@torch.no_grad()
def grow(network: LanguageNetwork, tokenizer: Tokenizer, grown: Tokenizer, language: Language) -> None:
    """A new row starts as that of the token's other form, or else as the mean of its homophones, or of all rows."""
    added = grown.vocabulary[len(tokenizer.vocabulary) :]
    if not added:
        return
    size, words, decoder = len(tokenizer.vocabulary), network.bert.embeddings.word_embeddings, network.decoder
    homophones: dict[str, list[int]] = defaultdict(list)
    for index, token in enumerate(tokenizer.vocabulary):
        if len(token) == 1 and (reading := language.main_reading(token)):
            homophones[reading].append(index)

    def relatives(character: str) -> list[int]:
        if len(character) > 1:
            return []
        other_form = [index for index in tokenizer.tokenize(character).ids.tolist() if index != tokenizer.unknown_id]
        return other_form or homophones.get(language.main_reading(character), [])

    sources = [relatives(token.removeprefix("##")) for token in added]
    weights = (token_counts(tokenizer.vocabulary, size) + 1).sqrt()
    # Changed in place, and each once, so that the decoder stays tied to the embeddings.
    tables = [words.weight, *decoder.parameters(), network.cls["predictions"].get_parameter("bias")]
    for table in dict.fromkeys(tables):
        old = table.data[:size]
        mean = old.mean(dim=0)
        new = [weights[ids] @ old[ids] / weights[ids].sum() if ids else mean for ids in sources]
        table.data = torch.cat([old, torch.stack(new)])
    network.bert.config.vocab_size = words.num_embeddings = size + len(added)
    if network.sound is not None:
        _grow_sounds(network.sound, tokenizer.vocabulary, added, language)


def _grow_sounds(sound: SoundEmbedding, old: Sequence[str], added: Sequence[str], language: Language) -> None:
    """A sound that no old token has gets no vector."""

    def parts(token: str) -> tuple[str, ...]:
        return language.sound_parts(token, sound.representation) if len(token) == 1 else ()

    rows = sound.of_token[: len(old)].tolist()
    of_reading = dict(zip(map(parts, old), rows, strict=True))
    silent = [NO_SOUND] * sound.of_token.shape[1]
    sound.of_token = torch.tensor(rows + [of_reading.get(parts(token), silent) for token in added])
