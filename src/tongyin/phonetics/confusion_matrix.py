"""The one matrix of how syllables are misheard. It is fitted on real recogniser output, and logs add to it."""

import tomllib
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Indel

from tongyin.phonetics.characters import CharacterSounds, get_character_sounds

MATRIX_FILE = Path(__file__).with_suffix(".toml")
# Of wrong characters, the shares that keep the syllable, and that change its initial, its final or both.
SAME_SYLLABLE, OTHER_INITIAL, OTHER_FINAL, OTHER_BOTH = 0.6, 0.17, 0.15, 0.08
# What was known before counts for as much as this many observed errors, of a part and of a whole syllable.
PART_PRIOR, SYLLABLE_PRIOR = 20, 8
NEAR_PRIOR = 6  # errors that are granted to the sounds that accents merge, such as z and zh


class ConfusionMatrix:
    def __init__(self, language: str, confusions: Mapping[str, int] | None = None) -> None:
        """`confusions` count a user's own errors, by the syllables said and heard: {"niu liu": 3}."""
        self.sounds, self.confusions = get_character_sounds(language), dict(confusions or {})

    def __reduce__(self) -> tuple[object, tuple[str, dict[str, int]]]:
        return ConfusionMatrix, (self.sounds.language.code, self.confusions)

    @cached_property
    def log_chance(self) -> np.ndarray:
        """[heard, said]: the log probability of a syllable, given the one that was said and a wrong character."""
        sounds, own = self.sounds, part_confusions(self.confusions, self.sounds)
        known = tomllib.loads(MATRIX_FILE.read_text(encoding="utf-8"))[sounds.language.code]
        blurred = sounds.language.blurred
        initials = _slips(sounds.initials, Counter(known["initials"]) + own["initials"], lambda i: blurred(f"{i}a"))
        finals = _slips(sounds.finals, Counter(known["finals"]) + own["finals"], blurred)
        same_initial, same_final = np.eye(len(initials), dtype=np.float32), np.eye(len(finals), dtype=np.float32)
        chance = np.kron(same_initial, SAME_SYLLABLE * same_final + OTHER_FINAL * finals)
        chance += np.kron(initials, OTHER_INITIAL * same_final + OTHER_BOTH * finals)
        chance = np.pad(chance, (1, 0))
        seen = np.zeros_like(chance)
        for pair, count in self.confusions.items():
            said, heard = map(sounds.number, pair.split())
            seen[said, heard] += count
        # The user's own errors add to what is possible, and make nothing else less so.
        learnt = (seen + SYLLABLE_PRIOR * chance) / (seen.sum(axis=1, keepdims=True) + SYLLABLE_PRIOR)
        chance = np.maximum(chance, np.minimum(learnt, SAME_SYLLABLE))
        return np.ascontiguousarray(np.log(chance + 1e-7).T)

    def between(self, said: np.ndarray, heard: np.ndarray, rare_reading: float) -> np.ndarray:
        """[said, heard]: `log_chance` for code points, by their closest readings. A rare one adds `rare_reading`."""
        sounds = self.sounds
        sounds.learn(np.concatenate([said, heard]))
        said_penalty, heard_penalty = (rare_reading * ~sounds.usual[points] for points in (said, heard))
        hearing = (self.log_chance[sounds.readings[heard]] + heard_penalty[..., None]).max(axis=1)
        return (hearing.T[sounds.readings[said]] + said_penalty[..., None]).max(axis=1)


@cache
def get_confusion_matrix(language: str) -> ConfusionMatrix:
    return ConfusionMatrix(language)


def part_confusions(confusions: Mapping[str, int], sounds: CharacterSounds) -> dict[str, Counter[str]]:
    """The errors that changed only the initial, and those that changed only the final."""
    parts: dict[str, Counter[str]] = {"initials": Counter(), "finals": Counter()}
    for pair, count in confusions.items():
        initials, finals = zip(*map(sounds.language.split, pair.split()), strict=True)
        if initials[0] != initials[1] and finals[0] == finals[1]:
            parts["initials"][">".join(initials)] += count
        elif initials[0] == initials[1] and finals[0] != finals[1]:
            parts["finals"][">".join(finals)] += count
    return parts


def _slips(parts: list[str], counts: Mapping[str, int], blurred: Callable[[str], str]) -> np.ndarray:
    """[said, heard], where the two differ. Without counts, parts that are spelt alike are likelier."""
    alike = np.array([[8 ** Indel.normalized_similarity(a, b) * (a != b) for b in parts] for a in parts])
    seen = np.array([[counts.get(f"{a}>{b}", 0) for b in parts] for a in parts])
    near = np.array([[a != b and blurred(a) == blurred(b) for b in parts] for a in parts])
    weights = NEAR_PRIOR * near + PART_PRIOR * alike / alike.sum(axis=1, keepdims=True) + seen + 0.3 * seen.T
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
