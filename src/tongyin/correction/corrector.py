"""From texts to corrections: hot words first, then rounds of ranker."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby

import numpy as np

from tongyin.backends.protocol import Backend
from tongyin.correction.config import CorrectorConfig
from tongyin.correction.generation import CandidateGenerator
from tongyin.correction.hotwords import Hotwords as HotwordMatcher
from tongyin.correction.language_model import EXTRA, LanguageModel
from tongyin.correction.passages import Candidate, Passage, passages_of
from tongyin.correction.ranking import Ranker, by_passage
from tongyin.correction.weights import Weights
from tongyin.hotwords.index import Hotwords
from tongyin.tasks.correct import Correction, Edit, correction_of
from tongyin.tasks.examples import Example
from tongyin.text.script import is_han

ROUNDS = 3
ALTERNATIVES = 3
# Edits nearer than this were each judged beside the other's error, so only the better one is made in a round.
EDIT_SPACING = 2
WORTH_ANOTHER_ROUND = 0.05
# Each holds a row of some 30 kB while its passage is examined.
TOKENS_AT_ONCE = 1500


Learnt = CorrectorConfig  # until exporting/ has moved


@dataclass(frozen=True)
class Corrector:
    """The generator holds all that is slow to load, so a copy with other options is free."""

    generator: CandidateGenerator
    config: CorrectorConfig
    keep: Sequence[str] = ()
    threshold: float | None = None
    keep_length: bool = False
    hotwords: Hotwords | None = None  # for examples that bring no list of their own

    @property
    def model(self) -> LanguageModel:
        return self.generator.model

    @property
    def backend(self) -> Backend:
        return self.model.backend

    def predict(self, examples: Sequence[Example]) -> list[Correction]:
        runs = groupby(examples, lambda example: self.hotwords if example.hotwords is None else example.hotwords)
        return [each for hotwords, run in runs for each in self._correct([e.text for e in run], hotwords)]

    def _correct(self, texts: Sequence[str], hotwords: Hotwords | None) -> list[Correction]:
        weights, names = self.config.weights, () if hotwords is None else tuple(hotwords.names())
        matcher = _matcher(names, self.generator.language)
        usual = weights.threshold if weights else 0.0
        threshold = usual if self.threshold is None else self.threshold
        edits: list[list[Edit]] = [[] for _ in texts]
        for group in self.passages(texts, names):
            # Rounds go on from the usual edits, so that a higher threshold gives a subset of them.
            found = (
                self._rounds(list(group), weights, min(threshold, usual), matcher)
                if weights
                else self._likeliest(list(group))
            )
            for owner, own in zip(group.values(), found, strict=True):
                edits[owner] += [edit for edit in own if edit.score >= threshold]
        return list(map(correction_of, texts, edits))

    def restore(self, examples: Sequence[Example]) -> list[str]:
        return [correction.corrected for correction in self.predict(examples)]

    def passages(self, texts: Sequence[str], names: Sequence[str] = ()) -> Iterator[dict[Passage, int]]:
        """In groups of bounded size, each passage with the index of its text."""
        group: dict[Passage, int] = {}
        size, kept_terms = 0, _any_of((*self.keep, *names))
        for owner, text in enumerate(texts):
            kept = np.zeros(len(text), dtype=bool)
            for found in kept_terms.finditer(text) if kept_terms else ():
                kept[found.start(1) : found.end(1)] = True
            for passage in passages_of(text, self.model.tokenizer, self.model.framer.longest, kept):
                group[passage], size = owner, size + len(passage)
                if size >= TOKENS_AT_ONCE:
                    yield group
                    group, size = {}, 0
        if group:
            yield group

    def _rounds(
        self, passages: list[Passage], weights: Weights, threshold: float, matcher: HotwordMatcher
    ) -> list[list[Edit]]:
        edits: list[list[Edit]] = [[] for _ in passages]
        open_passages = {
            self._edited(passage, _apart(matcher.doubts(passage), threshold, 0), own): own
            for passage, own in zip(passages, edits, strict=True)
        }
        for _ in range(ROUNDS):
            ranker = Ranker(list(open_passages), self.model, self.generator, weights)
            masked = ranker.masked(filter(self._is_allowed, ranker.as_written()))
            left, again = by_passage(masked), {}
            for passage, candidates in by_passage(ranker.weighed(masked)).items():
                made, own = _apart(candidates, threshold, EDIT_SPACING), open_passages[passage]
                for candidate in made:
                    candidate.alternatives = _alternatives(candidate, left[passage])
                edited = self._edited(passage, made, own)
                others = (
                    candidate for candidate in left[passage] if all(candidate.distance(other) >= 0 for other in made)
                )
                if made and any(candidate.score >= WORTH_ANOTHER_ROUND for candidate in others):
                    again[edited] = own
            open_passages = again
        return edits

    def _is_allowed(self, candidate: Candidate) -> bool:
        return not self.keep_length or len(candidate.meant) == candidate.end - candidate.start

    def _likeliest(self, passages: list[Passage]) -> list[list[Edit]]:
        edits: list[list[Edit]] = [[] for _ in passages]
        answers = self.model.ask([(passage.ids, range(len(passage))) for passage in passages])
        for passage, answer, own in zip(passages, answers, edits, strict=True):
            for at in np.flatnonzero(passage.editable).tolist():
                column = int(answer[at, :EXTRA].argmax())
                meant, offset = self.model.alphabet[column], int(passage.offsets[at])
                if column != self.model.column_of_id[passage.ids[at]] and is_han(meant):
                    own.append(
                        Edit(offset, offset + 1, passage.characters[at], meant, float(np.exp(answer[at, column])))
                    )
        return edits

    def _edited(self, passage: Passage, candidates: list[Candidate], edits: list[Edit]) -> Passage:
        """Make the edits, and add them to `edits`."""
        for candidate in sorted(candidates, key=lambda candidate: -candidate.start):
            start = int(passage.offsets[candidate.start])
            edits += _edits(
                Edit(
                    start,
                    start + len(candidate.written),
                    candidate.written,
                    candidate.meant,
                    candidate.score,
                    candidate.alternatives,
                )
            )
            passage = passage.edited(
                candidate.start, candidate.end, candidate.meant, self.model.ids(candidate.meant).tolist()
            )
        return passage


_matcher = lru_cache(maxsize=8)(HotwordMatcher)


@lru_cache(maxsize=8)
def _any_of(terms: tuple[str, ...]) -> re.Pattern[str] | None:
    longest_first = sorted(set(terms), key=len, reverse=True)
    return re.compile(f"(?=({'|'.join(map(re.escape, longest_first))}))") if terms else None


def _alternatives(chosen: Candidate, candidates: list[Candidate]) -> dict[str, float]:
    """Other replacements for the same characters. They share the probability that the chosen one leaves."""
    rivals = [c for c in candidates if c is not chosen and (c.start, c.end) == (chosen.start, chosen.end)]
    share = min((1 - chosen.score) / max(sum(rival.score for rival in rivals), 1e-9), 1)
    return {rival.meant: share * rival.score for rival in rivals[:ALTERNATIVES]}


def _apart(candidates: list[Candidate], threshold: float, spacing: int) -> list[Candidate]:
    chosen: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        if candidate.score >= threshold and all(candidate.distance(other) >= spacing for other in chosen):
            chosen.append(candidate)
    return chosen


def _edits(edit: Edit) -> Iterator[Edit]:
    """Without the characters that stay, which a hot word may have anywhere."""
    if len(edit.original) != len(edit.replacement):
        yield edit
        return
    changed = "".join("=" if one == other else "x" for one, other in zip(edit.original, edit.replacement, strict=True))
    for run in re.finditer("x+", changed):
        part, start = slice(*run.span()), edit.start + run.start()
        others = edit.alternatives if len(run[0]) == len(changed) else {}
        yield replace(
            edit,
            alternatives=others,
            start=start,
            end=start + len(run[0]),
            original=edit.original[part],
            replacement=edit.replacement[part],
        )
