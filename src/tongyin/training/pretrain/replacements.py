"""The tokens that masking shows in place of the right ones."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from tongyin.model.sound_embedding import token_counts
from tongyin.sound.languages import get_language


class Replacements:
    def __init__(self, vocabulary: Sequence[str], language: str, counts: np.ndarray) -> None:
        """Frequencies are the corpus's `counts`. The word list's weigh one token in all, for a corpus that is tiny."""
        listed = token_counts(vocabulary, len(vocabulary)).double().numpy()
        self._counts = counts + listed / max(listed.sum(), 1)
        self._ordinary = np.flatnonzero([not re.fullmatch(r"\[\w+\]", token) for token in vocabulary])
        groups: dict[str, list[int]] = defaultdict(list)
        for index, token in enumerate(vocabulary):
            if len(token) == 1 and self._counts[index] and (reading := get_language(language).main_reading(token)):
                groups[reading].append(index)
        self._homophones = {index: group for group in map(np.array, groups.values()) for index in group.tolist()}

    def draw(self, ids: np.ndarray, way: str, random: np.random.Generator) -> np.ndarray:
        """`way` is a recipe's `masking.replacement`. A token with no homophone stays."""
        if way == "random":
            return random.choice(self._ordinary, len(ids))
        return np.array([self._homophone(token, way == "homophone", random) for token in ids.tolist()], dtype=np.int64)

    def _homophone(self, token: int, by_frequency: bool, random: np.random.Generator) -> int:
        others = self._homophones.get(token, np.array([token]))
        others = others[others != token]
        if not len(others):
            return token
        return int(random.choice(others, p=self._counts[others] / self._counts[others].sum() if by_frequency else None))
