"""Three steps from every candidate about a text to the few that are worth acting on."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from tongyin.correction.generation import CandidateGenerator
from tongyin.correction.language_model import EXTRA, LanguageModel, Query
from tongyin.correction.passages import Candidate, Passage
from tongyin.correction.weights import Weights

WORTH_MASKING = 0.008
WORTH_WEIGHING = {"wrong": 0.05, "missing": 0.1, "extra": 0.15}
MASK_SPACING = 4  # places that are masked in one pass have at least this many tokens between them
MASKED_PASSES = 3
MASKED_CONTEXT = 24
TRIED_CONTEXT = 9


class Ranker:
    """Each step gathers evidence on some candidates and returns them, scored."""

    def __init__(
        self, passages: Sequence[Passage], model: LanguageModel, generator: CandidateGenerator, weights: Weights
    ) -> None:
        self._model, self._generator, self._weights = model, generator, weights
        answers = model.ask([(passage.ids, range(len(passage))) for passage in passages])
        self._readings = dict(zip(passages, map(generator.reading, passages, answers), strict=True))

    def as_written(self) -> list[Candidate]:
        """BERT was taught to see through wrong tokens, so one pass with no mask shows where to look."""
        candidates = [
            candidate for reading in self._readings.values() for candidate in self._generator.everywhere(reading)
        ]
        return self._weights.scored(candidates, "written")

    def masked(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """What the context alone would put at the doubtful places."""
        passes = [each for group in by_passage(candidates).values() for each in _passes(group)]
        answers = self._model.ask([self._masked_query([place[0] for place in places]) for places in passes])
        found = []
        for places, answer in zip(passes, answers, strict=True):
            widths = np.cumsum([max(place[0].end - place[0].start, 1) for place in places])
            for place, hidden in zip(places, np.split(answer, widths), strict=False):
                more = self._generator.under_mask(place[0], hidden, self._readings[place[0].passage])
                for candidate in {candidate.meant: candidate for candidate in (*more, *place)}.values():
                    candidate.features |= self._masked_evidence(candidate, hidden)
                    found.append(candidate)
        return self._weights.scored(found, "masked")

    def weighed(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """The likely candidates, each against its rivals."""
        chosen = []
        for group in by_passage(candidates).values():
            for candidate in (candidate for candidate in group if candidate.score >= WORTH_WEIGHING[candidate.kind]):
                others = [(candidate.distance(other), other.score) for other in group if other is not candidate]
                candidate.features["rival"] = max((score for gap, score in others if gap < 0), default=0)
                candidate.features["rival_beside"] = max((score for gap, score in others if gap == 0), default=0)
                candidate.features["errors_elsewhere"] = min(sum(score for gap, score in others if gap > 1), 2)
                chosen.append(candidate)
        self._try([candidate for candidate in chosen if candidate.kind != "wrong"])
        return self._weights.scored(chosen, "weighed")

    def _try(self, candidates: list[Candidate]) -> None:
        """A mask cannot compare a character with none, so see whether the edit makes the neighbours easier to guess."""
        trials = [trial for candidate in candidates for trial in self._trials(candidate)]
        answers = iter(self._model.ask([query for query, _ in trials]))
        scores = np.array([next(answers)[range(len(right)), right].sum() for _, right in trials]).reshape(-1, 4)
        for candidate, (left, right, new_left, new_right) in zip(candidates, scores.tolist(), strict=True):
            candidate.features["around_gain"] = min(max(new_left + new_right - left - right, -12), 12)
            candidate.features["around_after"] = max(new_left + new_right, -20)

    def _masked_query(self, places: list[Candidate]) -> Query:
        ids, parts, read = places[0].passage.ids, [], list[int]()
        done = max(places[0].start - MASKED_CONTEXT, 0)
        for place in places:
            parts.append(ids[done : place.start])
            at, width = sum(map(len, parts)), max(place.end - place.start, 1)
            parts.append(np.full(width, self._model.tokenizer.mask_id))
            read += range(at, at + width)
            done = place.end
        return np.concatenate([*parts, ids[done : done + MASKED_CONTEXT]]), read

    def _masked_evidence(self, candidate: Candidate, hidden: np.ndarray) -> dict[str, float]:
        model, features = self._model, {"hidden_best": float(hidden[:, :EXTRA].max(axis=1).sum())}
        for name, columns in {
            "hidden_written": [
                model.column_of_id[index] for index in candidate.passage.ids[candidate.start : candidate.end]
            ],
            "hidden_meant": [model.column[character] for character in candidate.meant],
        }.items():
            if columns:
                value = float(hidden[range(len(columns)), columns].sum())
                # The first few nats say more than the rest, where the model only knows that it is surprised.
                features |= {name: max(value, -20), f"{name}_top": max(value, -4)}
        if "shape" in candidate.features:
            features["unlike_hidden_meant"] = max(features["hidden_meant"], -4)
        return features

    def _trials(self, candidate: Candidate) -> Iterable[tuple[Query, list[int]]]:
        """Mask the left neighbour, then the right one, before the edit and after it. With the right answers."""
        ids, model = candidate.passage.ids, self._model
        left, right = (
            ids[max(candidate.start - TRIED_CONTEXT, 0) : candidate.start],
            ids[candidate.end :][:TRIED_CONTEXT],
        )
        for middle in (ids[candidate.start : candidate.end], model.ids(candidate.meant)):
            whole = np.concatenate([left, middle, right])
            for neighbour in (len(left) - 1, len(left) + len(middle)):
                read = [neighbour] if 0 <= neighbour < len(whole) and whole[neighbour] in model.column_of_id else []
                masked = whole.copy()
                masked[read] = model.tokenizer.mask_id
                yield (masked, read), [model.column_of_id[index] for index in whole[read]]


def by_passage(candidates: Iterable[Candidate]) -> dict[Passage, list[Candidate]]:
    """The likeliest first."""
    groups = defaultdict(list)
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        groups[candidate.passage].append(candidate)
    return groups


def _passes(candidates: list[Candidate]) -> list[list[list[Candidate]]]:
    """For each pass over one passage, its places from left to right, and for each place its candidates."""
    places = defaultdict(list)
    for candidate in candidates:
        if candidate.score >= WORTH_MASKING / 10:
            places[candidate.start, candidate.end].append(candidate)
    passes: list[list[list[Candidate]]] = [[] for _ in range(MASKED_PASSES)]
    for place in places.values():
        if sum(candidate.score for candidate in place) >= WORTH_MASKING:
            for others in passes:
                gaps = sum(other[0].kind == "missing" for other in others)  # each makes the window longer
                if gaps < 2 and all(place[0].distance(other[0]) >= MASK_SPACING for other in others):
                    others.append(place)
                    break
    return [sorted(places, key=lambda place: place[0].start) for places in passes if places]
