"""Measures of a pretrained model that a recipe and its control both have, on the same unseen text and masks."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

import tongyin
from benchmarks.pretraining.recipes import set_up
from tongyin.encoding.tokens import Tokenizer
from tongyin.encoding.windows import Windower
from tongyin.formats.files import read_lines
from tongyin.model.networks import LanguageNetwork
from tongyin.model.sound_embedding import MASKED_SOUND, NO_SOUND, sound_ids
from tongyin.model.weights import load_base
from tongyin.sound.languages import get_language
from tongyin.training.pretrain.batches import MaskedBatcher, Packer
from tongyin.training.pretrain.recipe_files import read_recipe
from tongyin.training.pretrain.word_swaps import NORMAL

SEQUENCES = 1000
LENGTH = 16
TESTS = {"Clean": "test.csv", "20% noise": "test-noise20.csv", "50% noise": "test-noise50.csv"}

Probe = Callable[[Path], float]


@torch.no_grad()
def _hidden(
    model: Path, texts: Sequence[np.ndarray], places: Sequence[np.ndarray]
) -> tuple[LanguageNetwork, torch.Tensor]:
    tokenizer, network = Tokenizer.load(model), load_base(model).eval().requires_grad_(False)
    if network.sound is not None:  # a masked token's sound is hidden with it
        network.sound.of_token[tokenizer.mask_id] = MASKED_SOUND
    packer = Packer(Windower(network.positions, tokenizer.cls_id, tokenizer.sep_id), 0)
    return network, network.hidden(packer.pack(texts, [at + 1 for at in places]))


def _masked(base: Path, test: Path) -> tuple[list[np.ndarray], list[np.ndarray], torch.Tensor]:
    """Texts with every seventh token masked if it is a Chinese character, those places, and the right tokens."""
    tokenizer, lines = Tokenizer.load(base), list(read_lines(test))
    texts = [tokenizer.tokenize(line).ids[:LENGTH] for line in lines[:: len(lines) // SEQUENCES + 1]]
    has_sound = (_syllables(base) != NO_SOUND).numpy()
    chosen = [has_sound[ids] & (np.arange(len(ids)) % 7 == 3) for ids in texts]
    right = np.concatenate([ids[at] for ids, at in zip(texts, chosen, strict=True)])
    shown = [np.where(at, tokenizer.mask_id, ids) for ids, at in zip(texts, chosen, strict=True)]
    return shown, list(map(np.flatnonzero, chosen)), torch.from_numpy(right)


def _syllables(base: Path) -> torch.Tensor:
    vocabulary = Tokenizer.load(base).vocabulary
    return sound_ids(vocabulary, len(vocabulary), get_language("cmn"), "syllable")[:, 0]


def token_loss(base: Path, test: Path) -> Probe:
    texts, places, right = _masked(base, test)

    def probe(model: Path) -> float:
        network, hidden = _hidden(model, texts, places)
        return torch.nn.functional.cross_entropy(network.masked_logits(hidden)[0], right).item()

    return probe


def syllable_loss(base: Path, test: Path) -> Probe:
    """A model without a sound head gives a syllable the summed probability of its characters."""
    (texts, places, right), syllables = _masked(base, test), _syllables(base)

    def probe(model: Path) -> float:
        network, hidden = _hidden(model, texts, places)
        tokens, sounds = network.masked_logits(hidden)
        if sounds is not None:
            return torch.nn.functional.cross_entropy(sounds[..., 0], syllables[right]).item()
        return -(tokens.softmax(dim=1) * (syllables == syllables[right, None])).sum(dim=1).log().mean().item()

    return probe


def detection(base: Path, test: Path, data: Path, scratch: Path) -> Probe:
    """A model with no detection head reads the text without markers, and scores a word by its loss on it."""
    recipe = read_recipe("markbert").model_copy(update={"sequence_length": LENGTH + 2})
    _, objective, sequences = set_up(recipe, base, test, data, scratch / "detection")
    assert isinstance(objective.prepare, MaskedBatcher)
    random, marker = np.random.default_rng(0), objective.tokenizer.ids["[unused1]"]
    masks = [objective.prepare.masker.mask(sequences[number], random) for number in range(len(sequences))]
    masks = [mask for mask in masks if len(mask.judged)]
    is_swapped = np.concatenate([mask.verdicts for mask in masks]) != NORMAL
    is_marker = [mask.original == marker for mask in masks]
    plain = [mask.ids[~marked] for mask, marked in zip(masks, is_marker, strict=True)]
    words = []  # each judged word, as places in its text without markers
    for mask, marked in zip(masks, is_marker, strict=True):
        word_of = marked.cumsum() - marked
        words.append([np.flatnonzero(word_of[~marked] == word_of[at]) for at in mask.judged])
    places, lengths = list(map(np.concatenate, words)), [len(word) for text in words for word in text]
    shown = torch.from_numpy(np.concatenate([ids[at] for ids, at in zip(plain, places, strict=True)]))

    def probe(model: Path) -> float:
        network, hidden = _hidden(model, [mask.ids for mask in masks], [mask.judged for mask in masks])
        if network.detection_head is not None:
            return roc_auc_score(is_swapped, 1 - network.detection_head(hidden).softmax(dim=1)[:, NORMAL])
        logits = network.masked_logits(_hidden(model, plain, places)[1])[0]
        losses = torch.nn.functional.cross_entropy(logits, shown, reduction="none")
        return roc_auc_score(is_swapped, [word.mean().item() for word in losses.split(lengths)])

    return probe


def intent_accuracies(base: Path, data: Path, out: Path) -> list[float]:
    """Fine-tuned on clean text with --plain, so that any robustness is the pretraining's."""
    folder = data / "noisy/smp2017"
    model = tongyin.train(
        folder / "train.csv", out, dev=folder / "dev.csv", base=base, plain=True, epochs=12, batch_size=32,
        learning_rate=2e-3, resume=True,
    )  # fmt: skip
    results = (tongyin.evaluate(model, folder / name, noise=0) for name in TESTS.values())
    return [100 * result.scores[0].metrics["accuracy"].value for result in results]
