"""Estimate how likely one syllable is to be heard as another.

The matrix is fitted on real recogniser output, and the errors in a user's logs add to it.
"""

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
SAME_SYLLABLE = 0.6
OTHER_INITIAL = 0.17
OTHER_FINAL = 0.15
OTHER_BOTH = 0.08
# What was known before counts for as much as this many observed errors, of a part and of a whole syllable.
PART_PRIOR = 20
SYLLABLE_PRIOR = 8
NEAR_PRIOR = 6  # errors that are granted to the sounds that accents merge, such as z and zh


class ConfusionMatrix:
    def __init__(self, language: str, confusions: Mapping[str, int] | None = None) -> None:
        """`confusions` count a user's own errors, by the syllables said and heard: {"niu liu": 3}."""
        self.sounds = get_character_sounds(language)
        self.confusions = dict(confusions or {})

    def __reduce__(self) -> tuple[object, tuple[str, dict[str, int]]]:
        return ConfusionMatrix, (self.sounds.language.code, self.confusions)

    @cached_property
    def log_chance(self) -> np.ndarray:
        """Return log P(heard syllable | said syllable, the character is wrong), as [heard, said]."""
        chance = self._chance_from_parts()
        seen = np.zeros_like(chance)
        for pair, count in self.confusions.items():
            said, heard = map(self.sounds.number, pair.split())
            seen[said, heard] += count
        # The user's own errors add to what is possible, and make nothing else less so.
        learnt = (seen + SYLLABLE_PRIOR * chance) / (seen.sum(axis=1, keepdims=True) + SYLLABLE_PRIOR)
        chance = np.maximum(chance, np.minimum(learnt, SAME_SYLLABLE))
        return np.ascontiguousarray(np.log(chance + 1e-7).T)

    def _chance_from_parts(self) -> np.ndarray:
        """Return the probabilities [said, heard] that follow from how initials and finals are confused."""
        sounds = self.sounds
        blurred = sounds.language.blurred
        own = part_confusions(self.confusions, sounds)
        fitted = tomllib.loads(MATRIX_FILE.read_text(encoding="utf-8"))[sounds.language.code]
        initial_counts = Counter(fitted["initials"]) + own["initials"]
        final_counts = Counter(fitted["finals"]) + own["finals"]
        initials = _slips(sounds.initials, initial_counts, lambda initial: blurred(f"{initial}a"))
        finals = _slips(sounds.finals, final_counts, blurred)
        same_initial = np.eye(len(initials), dtype=np.float32)
        same_final = np.eye(len(finals), dtype=np.float32)
        chance = np.kron(same_initial, SAME_SYLLABLE * same_final + OTHER_FINAL * finals)
        chance += np.kron(initials, OTHER_INITIAL * same_final + OTHER_BOTH * finals)
        return np.pad(chance, (1, 0))  # syllable 0 is no reading

    def between(self, said: np.ndarray, heard: np.ndarray, rare_reading: float) -> np.ndarray:
        """Return `log_chance` for each pair of code points, by their closest readings, as [said, heard].

        `rare_reading` is added for each of the two readings that is not a usual one.
        """
        sounds = self.sounds
        sounds.learn(np.concatenate([said, heard]))
        said_penalty = rare_reading * ~sounds.usual[said]
        heard_penalty = rare_reading * ~sounds.usual[heard]
        hearing = (self.log_chance[sounds.readings[heard]] + heard_penalty[..., None]).max(axis=1)
        return (hearing.T[sounds.readings[said]] + said_penalty[..., None]).max(axis=1)


@cache
def get_confusion_matrix(language: str) -> ConfusionMatrix:
    return ConfusionMatrix(language)


def part_confusions(confusions: Mapping[str, int], sounds: CharacterSounds) -> dict[str, Counter[str]]:
    """Count the errors that changed only the initial, and those that changed only the final, by keys such as "n>l"."""
    parts: dict[str, Counter[str]] = {"initials": Counter(), "finals": Counter()}
    for pair, count in confusions.items():
        said, heard = pair.split()
        said_initial, said_final = sounds.language.split(said)
        heard_initial, heard_final = sounds.language.split(heard)
        if said_initial != heard_initial and said_final == heard_final:
            parts["initials"][f"{said_initial}>{heard_initial}"] += count
        elif said_initial == heard_initial and said_final != heard_final:
            parts["finals"][f"{said_final}>{heard_final}"] += count
    return parts


def _slips(parts: list[str], counts: Mapping[str, int], blurred: Callable[[str], str]) -> np.ndarray:
    """Return the probability that a misheard initial or final becomes each other one, as [said, heard].

    Where there are no counts, parts that are spelt alike are likelier.
    """

    def table(value: Callable[[str, str], float]) -> np.ndarray:
        return np.array([[value(said, heard) for heard in parts] for said in parts])

    alike = table(lambda said, heard: 0.0 if said == heard else 8 ** Indel.normalized_similarity(said, heard))
    seen = table(lambda said, heard: counts.get(f"{said}>{heard}", 0))
    near = table(lambda said, heard: said != heard and blurred(said) == blurred(heard))
    weights = NEAR_PRIOR * near + PART_PRIOR * alike / alike.sum(axis=1, keepdims=True) + seen + 0.3 * seen.T
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
