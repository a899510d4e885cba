"""Teach a network to do by itself what it did with its restorer, for a runtime that has only the weights."""

from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch.nn import functional

from tongyin.backends.torch_backend import TorchBackend
from tongyin.inference.labeller import Labeller
from tongyin.inference.loading import load_labeller
from tongyin.nn.encoder import pack, split_evenly
from tongyin.nn.hardware import Hardware
from tongyin.nn.networks import Network
from tongyin.nn.weights import save_network
from tongyin.phonetics.noise import Augmenter
from tongyin.phonetics.words import word_counts
from tongyin.restorer.lexicon import LONGEST_NGRAM
from tongyin.restorer.restorer import Restorer
from tongyin.storage.manifest import Manifest
from tongyin.tasks.examples import Example
from tongyin.text.script import simplified, traditional
from tongyin.training.engine.loop import Loop, Schedule

LENGTHS = (5, 18)
FLATTENING = 0.5  # or most texts would be about the commonest phrases


def own_ngrams(restorer: Restorer, language: str) -> dict[str, float]:
    """Return the phrases that came from the user's text and not from the word list, with their probabilities."""
    index = restorer.index
    listed = word_counts(language)
    joined = "".join(map(chr, restorer.alphabet[index.characters].tolist()))
    rows = np.flatnonzero((np.diff(index.offsets) <= LONGEST_NGRAM) & (restorer.phrase_probabilities > 0))
    phrases = (
        (joined[index.offsets[row] : index.offsets[row + 1]], restorer.phrase_probabilities[row]) for row in rows
    )
    return {phrase: float(probability) for phrase, probability in phrases if phrase not in listed}


def practice_texts(ngrams: dict[str, float], count: int, random: Random) -> list[str]:
    """Return made-up texts. Each starts as one n-gram, and grows at both ends by those that overlap it."""
    before: dict[str, dict[str, float]] = defaultdict(dict)
    after: dict[str, dict[str, float]] = defaultdict(dict)
    for gram, probability in ngrams.items():
        if len(gram) == LONGEST_NGRAM:
            before[gram[1:]][gram[0]] = probability
            after[gram[:-1]][gram[-1]] = probability

    def draw(options: dict[str, float]) -> str:
        return random.choices(list(options), list(options.values()))[0] if options else ""

    texts = []
    overlap = LONGEST_NGRAM - 1
    for text in random.choices(list(ngrams), [share**FLATTENING for share in ngrams.values()], k=count):
        length = random.randint(*LENGTHS)
        while len(text) < length:
            start = draw(before[text[:overlap]])
            end = draw(after[text[-overlap:]])
            if not (start or end):
                break
            text = start + text + end
        texts.append(text)
    return texts


ERROR_RATE = 0.3
OWN_SHARE = 0.8  # of a character's prior, for the user's text against the word list
SHARPENING = 1.5  # a mean over many homophones is like none of them
NOISY_SHARE = 0.8
LEARNING_RATE = 5e-5
BATCH_SIZE = 32
TEXTS_PER_EXAMPLE = 3
MOST_STEPS = 1000


def absorb_restorer(folder: Path, original: Labeller, manifest: Manifest, steps: int | None) -> None:
    """`folder` holds the `original`'s network alone, and gets the new weights. `manifest` is the original's."""
    restorer = original.encoder.restorer
    teacher = load_labeller(folder, manifest.bare(), backend="torch")
    assert restorer is not None and isinstance(teacher.backend, TorchBackend)
    if steps is None:
        steps = min(TEXTS_PER_EXAMPLE * manifest.training.get("examples", 0) // BATCH_SIZE, MOST_STEPS)
    network = deepcopy(teacher.backend.network)
    ngrams = own_ngrams(restorer, manifest.language)
    for module in network.modules():
        if isinstance(module, torch.nn.Dropout):  # each text is read once, so there is nothing to overfit
            module.p = 0.0
    script = manifest.normaliser.script if manifest.normaliser else None
    mix_homophones(network, teacher.encoder.tokenizer.ids, restorer, ngrams, script)
    if steps and ngrams:
        if manifest.frozen:  # its head and the layer that averages for it are scaled so that any step would spoil them
            for name, parameter in network.named_parameters():
                is_last = f".layer.{network.bert.config.num_hidden_layers - 1}." in name
                parameter.requires_grad_(".layer." in name and not is_last)
        texts = practice_texts(ngrams, steps * BATCH_SIZE, Random(0))
        examples = _examples(list(map(traditional, texts)) if script == "traditional" else texts, manifest.pairs)
        _imitate(network, teacher, restorer, examples)
    save_network(network, folder)


def _imitate(network: Network, teacher: Labeller, restorer: Restorer, examples: list[Example]) -> None:
    """Train `network` to give, on noisy text, the states and answers that `teacher` gives once that is restored."""
    assert isinstance(teacher.backend, TorchBackend)
    original = teacher.backend.network.eval()
    hardware = Hardware.detect()
    noise = Augmenter(teacher.language)
    cross_entropy = functional.binary_cross_entropy_with_logits if teacher.task.sigmoid else functional.cross_entropy

    def losses(step: int) -> Iterator[dict[str, torch.Tensor]]:
        random = Random(step)
        batch = examples[step * BATCH_SIZE : (step + 1) * BATCH_SIZE]
        copies = [each.augmented(noise, random) if random.random() < NOISY_SHARE else each for each in batch]
        restored = [window for item in teacher.encoder.encode(copies, restorer) for window in item.windows]
        written = [window for item in teacher.encoder.encode(copies) for window in item.windows]
        for part in split_evenly(list(map(len, written)), hardware.tokens_per_pass):
            with torch.no_grad():
                wanted_logits, wanted_states = original.outputs(pack(restored[part], hardware.device))
            logits, states = network.outputs(pack(written[part], hardware.device))
            wanted = wanted_logits.sigmoid() if teacher.task.sigmoid else wanted_logits.softmax(dim=1)
            share = len(written[part]) / len(written)
            distance = functional.mse_loss(states.float(), wanted_states.float(), reduction="sum")
            yield {
                "states": share * distance / max(states.numel(), 1),
                "answers": share * cross_entropy(logits, wanted, reduction="sum") / max(len(logits), 1),
            }

    with TemporaryDirectory() as scratch:  # an export is not resumed
        loop = Loop(network, _rate_of, hardware, 0, Path(scratch, "checkpoint.safetensors"))
        for _ in loop.run("Practising", losses, Schedule(steps=len(examples) // BATCH_SIZE)):
            pass


def _rate_of(name: str) -> float:
    """The embeddings are right already, and most of their rows would never be seen."""
    return 0 if name.startswith(("bert.embeddings", "sound")) else LEARNING_RATE


def _examples(texts: list[str], pairs: bool) -> list[Example]:
    """Half of the pairs have one text on both sides, since texts that are drawn apart are nearly never related."""
    return [Example(text, texts[at - at % 2] if pairs else None) for at, text in enumerate(texts)]


@torch.no_grad()
def mix_homophones(
    network: Network, ids: dict[str, int], restorer: Restorer, ngrams: dict[str, float], script: str | None
) -> None:
    """Each character's embedding becomes what the restorer would hand over for it with no context to go by.

    So a rare character reads as the common ones of its sound. `script` is the one that the network has learnt in.
    """
    index = restorer.index
    alphabet = list(map(chr, restorer.alphabet.tolist()))
    words = network.bert.get_input_embeddings().weight
    places = {character: place for place, character in enumerate(alphabet)}
    prior = _character_shares(restorer, ngrams, places)
    spellings = {"simplified": alphabet, "traditional": list(map(traditional, alphabet))}
    rows = {name: np.array([ids.get(character, -1) for character in spelt]) for name, spelt in spellings.items()}
    mixed = {}
    for token, own in ids.items():
        place = places.get(simplified(token)) if len(token) == 1 else None
        if place is None:
            continue
        of_script = rows[script or ("simplified" if token in places else "traditional")]
        meant = index.channel.meant[place]
        written = of_script[place] if script and of_script[place] >= 0 else own
        errors = ERROR_RATE * prior[meant] * index.channel.chance[place] * (of_script[meant] >= 0)
        shares = np.r_[(1 - ERROR_RATE) * prior[place], errors] ** SHARPENING
        if shares.sum():
            mixed[own] = words.new_tensor(shares / shares.sum()) @ words[np.r_[written, of_script[meant]].tolist()]
    for own, row in mixed.items():
        words[own] = row


def _character_shares(restorer: Restorer, ngrams: dict[str, float], places: dict[str, int]) -> np.ndarray:
    in_phrases = np.repeat(restorer.phrase_probabilities, np.diff(restorer.index.offsets))
    anywhere = restorer.unlisted.slots[0] + np.bincount(restorer.index.characters, in_phrases, len(places))
    own = np.zeros(len(places))
    for gram, probability in ngrams.items():
        own[[places[character] for character in gram]] += probability
    return OWN_SHARE * own / (own.sum() or 1) + (1 - OWN_SHARE) * anywhere / anywhere.sum()
