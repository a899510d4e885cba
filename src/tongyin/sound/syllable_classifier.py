"""A linear classifier over syllables and their pairs. A homophone cannot move it, so it steadies the network."""

from collections import Counter
from dataclasses import dataclass, fields
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from zlib import crc32

import numpy as np
from safetensors.numpy import load_file, save

from tongyin.sound.languages import get_language
from tongyin.storage.layout import SYLLABLES_FILE
from tongyin.text.script import simplified


@lru_cache(maxsize=50_000)
def _sounds(character: str, language: str) -> tuple[str, str]:
    """Exact, and blurred so that near sounds are equal, as are all digits."""
    sounds = get_language(language)
    if syllable := sounds.main_reading(simplified(character)):
        return syllable, sounds.blurred(syllable)
    return character.lower(), "0" if character.isdigit() else character.lower()


def count_features(text: str, language: str) -> Counter[int]:
    rows = [("^", "^"), *(_sounds(character, language) for character in text if not character.isspace()), ("$", "$")]
    features = []
    for kind, sounds in enumerate(zip(*rows, strict=True)):
        features += [f"{kind} {sound}" for sound in sounds] + [f"{kind} {a} {b}" for a, b in pairwise(sounds)]
    return Counter(crc32(feature.encode()) for feature in features)


def weigh_features(counts: Counter[int], known: np.ndarray, rarity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places in `known` of a text's features, and their TF-IDF values."""
    keys, times = np.array(list(counts.items())).T
    places = np.minimum(np.searchsorted(known, keys), len(known) - 1)
    places, times = places[known[places] == keys], times[known[places] == keys]
    values = (1 + np.log(times)) * rarity[places]
    return places, values / max(np.linalg.norm(values).item(), 1e-9)


@dataclass(frozen=True)
class SyllableClassifier:
    language: str
    features: np.ndarray  # sorted
    rarity: np.ndarray
    weights: np.ndarray  # [features, labels]
    bias: np.ndarray
    mix: np.ndarray  # the factors of the network's logits and of its own

    def logits(self, text: str) -> np.ndarray:
        places, values = weigh_features(count_features(text, self.language), self.features, self.rarity)
        return values @ self.weights[places] + self.bias

    def mixed(self, network_logits: np.ndarray, text: str) -> np.ndarray:
        return self.mix[0] * network_logits + self.mix[1] * self.logits(text)

    def save(self, folder: Path) -> None:
        arrays = {field.name: np.ascontiguousarray(getattr(self, field.name)) for field in fields(self)[1:]}
        (folder / SYLLABLES_FILE).write_bytes(save(arrays))

    @classmethod
    def load(cls, folder: Path, language: str) -> "SyllableClassifier":
        return cls(language, **load_file(folder / SYLLABLES_FILE))
