"""Three steps from every doubt about a text to the few that are worth acting on."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from tongyin.correction.language_model import EXTRA, LanguageModel, Question
from tongyin.correction.passages import Doubt, Passage
from tongyin.correction.suspects import Suspects
from tongyin.correction.weights import Weights

WORTH_MASKING = 0.008
WORTH_WEIGHING = {"wrong": 0.05, "missing": 0.1, "extra": 0.15}
MASK_SPACING = 4  # places that are masked in one pass have at least this many tokens between them
MASKED_PASSES = 3
MASKED_CONTEXT = 24
TRIED_CONTEXT = 9


class Examination:
    """Each step gathers evidence on some doubts and returns them, scored."""

    def __init__(self, passages: Sequence[Passage], model: LanguageModel, suspects: Suspects, weights: Weights) -> None:
        self._model, self._suspects, self._weights = model, suspects, weights
        answers = model.ask([(passage.ids, range(len(passage))) for passage in passages])
        self._readings = dict(zip(passages, map(suspects.reading, passages, answers), strict=True))

    def as_written(self) -> list[Doubt]:
        """BERT was taught to see through wrong tokens, so one pass with no mask shows where to look."""
        doubts = [doubt for reading in self._readings.values() for doubt in self._suspects.everywhere(reading)]
        return self._weights.scored(doubts, "written")

    def masked(self, doubts: Iterable[Doubt]) -> list[Doubt]:
        """What the context alone would put at the doubtful places."""
        passes = [each for group in by_passage(doubts).values() for each in _passes(group)]
        answers = self._model.ask([self._masked_question([place[0] for place in places]) for places in passes])
        found = []
        for places, answer in zip(passes, answers, strict=True):
            widths = np.cumsum([max(place[0].end - place[0].start, 1) for place in places])
            for place, hidden in zip(places, np.split(answer, widths), strict=False):
                more = self._suspects.under_mask(place[0], hidden, self._readings[place[0].passage])
                for doubt in {doubt.meant: doubt for doubt in (*more, *place)}.values():
                    doubt.evidence |= self._masked_evidence(doubt, hidden)
                    found.append(doubt)
        return self._weights.scored(found, "masked")

    def weighed(self, doubts: Iterable[Doubt]) -> list[Doubt]:
        """The likely doubts, each against its rivals."""
        chosen = []
        for group in by_passage(doubts).values():
            for doubt in (doubt for doubt in group if doubt.score >= WORTH_WEIGHING[doubt.kind]):
                others = [(doubt.distance(other), other.score) for other in group if other is not doubt]
                doubt.evidence["rival"] = max((score for gap, score in others if gap < 0), default=0)
                doubt.evidence["rival_beside"] = max((score for gap, score in others if gap == 0), default=0)
                doubt.evidence["errors_elsewhere"] = min(sum(score for gap, score in others if gap > 1), 2)
                chosen.append(doubt)
        self._try([doubt for doubt in chosen if doubt.kind != "wrong"])
        return self._weights.scored(chosen, "weighed")

    def _try(self, doubts: list[Doubt]) -> None:
        """A mask cannot compare a character with none, so see whether the edit makes the neighbours easier to guess."""
        trials = [trial for doubt in doubts for trial in self._trials(doubt)]
        answers = iter(self._model.ask([question for question, _ in trials]))
        scores = np.array([next(answers)[range(len(right)), right].sum() for _, right in trials]).reshape(-1, 4)
        for doubt, (left, right, new_left, new_right) in zip(doubts, scores.tolist(), strict=True):
            doubt.evidence["around_gain"] = min(max(new_left + new_right - left - right, -12), 12)
            doubt.evidence["around_after"] = max(new_left + new_right, -20)

    def _masked_question(self, places: list[Doubt]) -> Question:
        ids, parts, read = places[0].passage.ids, [], list[int]()
        done = max(places[0].start - MASKED_CONTEXT, 0)
        for place in places:
            parts.append(ids[done : place.start])
            at, width = sum(map(len, parts)), max(place.end - place.start, 1)
            parts.append(np.full(width, self._model.tokenizer.mask_id))
            read += range(at, at + width)
            done = place.end
        return np.concatenate([*parts, ids[done : done + MASKED_CONTEXT]]), read

    def _masked_evidence(self, doubt: Doubt, hidden: np.ndarray) -> dict[str, float]:
        model, evidence = self._model, {"hidden_best": float(hidden[:, :EXTRA].max(axis=1).sum())}
        for name, columns in {
            "hidden_written": [model.column_of_id[index] for index in doubt.passage.ids[doubt.start : doubt.end]],
            "hidden_meant": [model.column[character] for character in doubt.meant],
        }.items():
            if columns:
                value = float(hidden[range(len(columns)), columns].sum())
                # The first few nats say more than the rest, where the model only knows that it is surprised.
                evidence |= {name: max(value, -20), f"{name}_top": max(value, -4)}
        if "shape" in doubt.evidence:
            evidence["unlike_hidden_meant"] = max(evidence["hidden_meant"], -4)
        return evidence

    def _trials(self, doubt: Doubt) -> Iterable[tuple[Question, list[int]]]:
        """Mask the left neighbour, then the right one, before the edit and after it. With the right answers."""
        ids, model = doubt.passage.ids, self._model
        left, right = ids[max(doubt.start - TRIED_CONTEXT, 0) : doubt.start], ids[doubt.end :][:TRIED_CONTEXT]
        for middle in (ids[doubt.start : doubt.end], model.ids(doubt.meant)):
            whole = np.concatenate([left, middle, right])
            for neighbour in (len(left) - 1, len(left) + len(middle)):
                read = [neighbour] if 0 <= neighbour < len(whole) and whole[neighbour] in model.column_of_id else []
                masked = whole.copy()
                masked[read] = model.tokenizer.mask_id
                yield (masked, read), [model.column_of_id[index] for index in whole[read]]


def by_passage(doubts: Iterable[Doubt]) -> dict[Passage, list[Doubt]]:
    """The likeliest first."""
    groups = defaultdict(list)
    for doubt in sorted(doubts, key=lambda doubt: -doubt.score):
        groups[doubt.passage].append(doubt)
    return groups


def _passes(doubts: list[Doubt]) -> list[list[list[Doubt]]]:
    """For each pass over one passage, its places from left to right, and for each place its doubts."""
    places = defaultdict(list)
    for doubt in doubts:
        if doubt.score >= WORTH_MASKING / 10:
            places[doubt.start, doubt.end].append(doubt)
    passes: list[list[list[Doubt]]] = [[] for _ in range(MASKED_PASSES)]
    for place in places.values():
        if sum(doubt.score for doubt in place) >= WORTH_MASKING:
            for others in passes:
                gaps = sum(other[0].kind == "missing" for other in others)  # each makes the window longer
                if gaps < 2 and all(place[0].distance(other[0]) >= MASK_SPACING for other in others):
                    others.append(place)
                    break
    return [sorted(places, key=lambda place: place[0].start) for places in passes if places]
