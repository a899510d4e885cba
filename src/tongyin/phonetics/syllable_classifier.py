"""Classify a text by its syllables and their pairs. A homophone cannot move this model, so it steadies the network."""

from collections import Counter
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path
from zlib import crc32

import numpy as np
from safetensors.numpy import load_file, save

from tongyin.phonetics.languages import get_language
from tongyin.storage.manifest import SYLLABLES_FILE
from tongyin.storage.migrations import migrated_syllables
from tongyin.text.script import simplified


def _sounds(character: str, language: str) -> tuple[str, str]:
    """Return a character's exact sound, and a blurred one that is equal for near sounds and for all digits."""
    sounds = get_language(language)
    syllable = sounds.main_reading(simplified(character))
    if syllable:
        return syllable, sounds.blurred(syllable)
    return character.lower(), "0" if character.isdigit() else character.lower()


@lru_cache(maxsize=50_000)
def _hashed(character: str, language: str) -> tuple[int, bytes, int, bytes]:
    """Return the hash and the bytes of a character's exact sound, and then those of its blurred sound."""
    exact, blurred = (f" {sound}".encode() for sound in _sounds(character, language))
    return crc32(b"0" + exact), exact, crc32(b"1" + blurred), blurred


def count_features(text: str, language: str) -> Counter[int]:
    """Count the hashes of a text's sounds and of their adjacent pairs, both exact and blurred."""
    rows = [_hashed(character, language) for character in f"^{text}$" if not character.isspace()]
    exact, exact_bytes, blurred, blurred_bytes = zip(*rows, strict=True)
    # The hash of a pair goes on from the first sound's hash through the second sound's bytes.
    exact_pairs = map(crc32, exact_bytes[1:], exact)
    blurred_pairs = map(crc32, blurred_bytes[1:], blurred)
    return Counter([*exact, *exact_pairs, *blurred, *blurred_pairs])


def weigh_features(counts: Counter[int], known: np.ndarray, idf: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the places of a text's features among the `known` ones, and their TF-IDF values."""
    keys, times = np.array([list(counts), list(counts.values())])
    places = np.minimum(known.searchsorted(keys), len(known) - 1)
    is_known = known[places] == keys
    values = (1 + np.log(times[is_known])) * idf[places[is_known]]
    return places[is_known], values / max(np.linalg.norm(values).item(), 1e-9)


@dataclass(frozen=True)
class SyllableClassifier:
    """A linear model over the TF-IDF values of hashed syllables."""

    language: str
    features: np.ndarray  # sorted
    idf: np.ndarray
    weights: np.ndarray  # [features, labels]
    bias: np.ndarray
    mix: np.ndarray  # the factors of the network's logits and of its own

    def logits(self, text: str) -> np.ndarray:
        places, values = weigh_features(count_features(text, self.language), self.features, self.idf)
        return values @ self.weights[places] + self.bias

    def mixed(self, network_logits: np.ndarray, text: str) -> np.ndarray:
        """Return the weighted sum of the network's logits and this model's."""
        network_factor, own_factor = self.mix
        return network_factor * network_logits + own_factor * self.logits(text)

    def save(self, folder: Path) -> None:
        names = [field.name for field in fields(self) if field.name != "language"]
        arrays = {name: np.ascontiguousarray(getattr(self, name)) for name in names}
        (folder / SYLLABLES_FILE).write_bytes(save(arrays))

    @classmethod
    def load(cls, folder: Path, language: str) -> "SyllableClassifier":
        return cls(language, **migrated_syllables(load_file(folder / SYLLABLES_FILE)))
