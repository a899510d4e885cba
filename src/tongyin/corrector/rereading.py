"""More evidence for the few candidates that were not pruned: BERT reads their places masked, and then as edited."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tongyin.corrector.generation import CandidateGenerator
from tongyin.corrector.language_model import EXTRA_FLAG, Query, ScoredPassage, error_scores
from tongyin.corrector.passages import MISSING, WRONG, Candidate, Passage
from tongyin.corrector.scorer import Features

# Tokens on each side: of the masked places, of an edit that is read as made, and of a trial.
MASKED_CONTEXT = 24
EDITED_CONTEXT = 10
TRIAL_CONTEXT = 4
MASK_SPACING = 4  # places that are masked in one window have at least this many tokens between them
SHARED_WINDOWS = 3  # for each passage
GAPS_A_WINDOW = 2  # each makes the window longer
LEAST_INSERTION = -3  # the log probability, under the mask, of a missing character that is worth reading as made

Place = list[Candidate]  # with the same start and end


class Trial(NamedTuple):
    """A window with one neighbour of an edit masked, and that neighbour's column, unless it has none."""

    query: Query
    columns: list[int]


class Rereader:
    def __init__(self, generator: CandidateGenerator, scored: Mapping[Passage, ScoredPassage]) -> None:
        self._generator = generator
        self._model = generator.model
        self._scored = scored

    def reread(self, doubtful: Sequence[list[Place]]) -> list[Candidate]:
        """Return the candidates at these places, with more features, and any that the masked reading adds.

        The places are grouped by passage, with the most doubtful first.
        """
        windows = [window for places in doubtful for window in _windows(places)]
        answers = self._model.ask([self._masked_query(window) for window in windows])
        places: list[Place] = []
        for window, answer in zip(windows, answers, strict=True):
            ends = np.cumsum([_masks_for(place[0]) for place in window])
            places += map(self._under_mask, window, np.split(answer.log_probabilities, ends))
        leaders = [max(place, key=lambda each: each.features["channel_odds"]) for place in places]
        unsettled = list(filter(_needs_trial, leaders))
        self._read_edited(unsettled)
        self._try(unsettled)
        return [candidate for place in places for candidate in place]

    def _masked_query(self, window: list[Place]) -> Query:
        ids = window[0][0].passage.ids
        parts = []
        read: list[int] = []
        done = max(window[0][0].start - MASKED_CONTEXT, 0)
        for candidate, *_ in window:
            parts.append(ids[done : candidate.start])
            at = sum(map(len, parts))
            parts.append(np.full(_masks_for(candidate), self._model.tokenizer.mask_id))
            read += range(at, at + _masks_for(candidate))
            done = candidate.end
        return np.concatenate([*parts, ids[done : done + MASKED_CONTEXT]]), read

    def _under_mask(self, place: Place, hidden: np.ndarray) -> Place:
        """Return a place's candidates after the masked reading.

        `hidden` has the log probabilities that the context alone gives at each masked position.
        """
        like = place[0]
        scored = self._scored[like.passage]
        more = self._generator.under_mask(like, hidden, scored)
        shared = {
            "hidden_best": float(hidden[:, :EXTRA_FLAG].max(axis=1).sum()),
            "hidden_entropy": float(-(np.exp(hidden) * hidden).sum()),
        }
        if like.written:
            written = _sum_at(hidden, scored.columns[like.start : like.end])
            # The first few nats say more than the rest, where the model only knows that it is surprised.
            shared |= {"hidden_written": max(written, -20), "hidden_written_top": max(written, -4)}
            # All that might have been meant here, each weighed by how easily it turns into what was written.
            odds = [
                row[:EXTRA_FLAG] + self._generator.slips(like.passage, at).odds
                for at, row in enumerate(hidden, like.start)
            ]
            shared["hidden_alike"] = float(np.log(np.exp(odds).sum(axis=1) + 1e-12).sum())
        candidates = list({candidate.meant: candidate for candidate in (*more, *place)}.values())
        for candidate in candidates:
            candidate.features |= shared
            candidate.features |= self._masked_features(candidate, hidden)
        return candidates

    def _masked_features(self, candidate: Candidate, hidden: np.ndarray) -> Features:
        """Return a candidate's features from the masked reading.

        `channel_odds` are a noisy channel's log odds, with no fitted weight. They compare rival candidates.
        """
        known = candidate.features
        if not candidate.meant:
            return {"channel_odds": -known["hidden_written"] - 6}
        columns = [self._model.column[character] for character in candidate.meant]
        meant = _sum_at(hidden, columns)
        features = {"hidden_meant": max(meant, -20), "hidden_meant_top": max(meant, -4), "channel_odds": meant}
        if candidate.kind == MISSING:
            return features
        gain = features["hidden_meant"] - known["hidden_written"]
        features |= {"hidden_gain": min(gain, 6), "channel_odds": gain - 4}
        if candidate.kind == WRONG:
            slips = (
                self._generator.slips(candidate.passage, at).odds[column]
                for at, column in enumerate(columns, candidate.start)
            )
            slip = float(sum(odds for odds in slips if odds > -np.inf))
            features["channel_odds"] = gain + slip
            features["hidden_share"] = min(max(meant + slip - known["hidden_alike"], -10), 0)
            features["de_hidden_gain"] = gain * ("de" in known)
            features["unlike_hidden_meant"] = features["hidden_meant_top"] * ("shape" in known)
        return features

    def _read_edited(self, candidates: list[Candidate]) -> None:
        """Read each passage with its edit made. After a right edit, the detector finds less to suspect."""
        queries = list(map(self._edited_query, candidates))
        for candidate, (ids, read), answer in zip(candidates, queries, self._model.ask(queries), strict=True):
            _, log_error, suspicion = error_scores(answer, [self._model.column_of_id.get(ids[at]) for at in read])
            candidate.features |= {
                "read_edited": True,
                "suspicion_after": float(np.logaddexp.reduce(suspicion, axis=None)),
                "log_error_after": max(log_error),
            }

    def _edited_query(self, candidate: Candidate) -> Query:
        left = candidate.passage.ids[: candidate.start][-EDITED_CONTEXT:]
        right = candidate.passage.ids[candidate.end :][:EDITED_CONTEXT]
        around = range(max(len(left) - 1, 0), len(left) + len(candidate.meant) + min(len(right), 1))
        return np.concatenate([left, self._model.ids(candidate.meant), right]), around

    def _try(self, candidates: list[Candidate]) -> None:
        """Measure whether each edit makes its neighbours easier to guess.

        A mask cannot compare a character with none.
        """
        trials = [trial for candidate in candidates for trial in self._trials(candidate)]
        answers = self._model.ask([trial.query for trial in trials])
        guessed = [
            _sum_at(answer.log_probabilities, trial.columns) for trial, answer in zip(trials, answers, strict=True)
        ]
        both_sides = np.array(guessed).reshape(-1, 2, 2).sum(axis=2).tolist()
        for candidate, (before, after) in zip(candidates, both_sides, strict=True):
            candidate.features["around_gain"] = min(max(after - before, -12), 12)
            candidate.features["around_after"] = max(after, -20)

    def _trials(self, candidate: Candidate) -> Iterator[Trial]:
        """Mask the left neighbour and then the right one, before the edit and then after it."""
        ids = candidate.passage.ids
        column_of_id = self._model.column_of_id
        left = ids[: candidate.start][-TRIAL_CONTEXT:]
        right = ids[candidate.end :][:TRIAL_CONTEXT]
        for middle in (ids[candidate.start : candidate.end], self._model.ids(candidate.meant)):
            whole = np.concatenate([left, middle, right])
            for neighbour in (len(left) - 1, len(left) + len(middle)):
                read = [neighbour] if 0 <= neighbour < len(whole) and whole[neighbour] in column_of_id else []
                masked = whole.copy()
                masked[read] = self._model.tokenizer.mask_id
                yield Trial((masked, read), [column_of_id[index] for index in whole[read]])


def _windows(places: list[Place]) -> list[list[Place]]:
    """Share a few windows among the places of one passage. In each window they stand from left to right."""
    windows: list[list[Place]] = [[] for _ in range(SHARED_WINDOWS)]
    for place in places:
        for window in windows:
            taken = [other[0] for other in window]
            has_room = sum(other.kind == MISSING for other in taken) < GAPS_A_WINDOW
            if has_room and all(place[0].distance(other) >= MASK_SPACING for other in taken):
                window.append(place)
                break
    return [sorted(window, key=lambda place: place[0].start) for window in windows if window]


def _masks_for(candidate: Candidate) -> int:
    return max(candidate.end - candidate.start, 1)


def _needs_trial(candidate: Candidate) -> bool:
    """Return whether a candidate must also be judged by its neighbours.

    A mask settles a wrong character. Other edits are tried if the masked reading speaks for them at all.
    """
    if candidate.kind == MISSING:
        return candidate.features["hidden_meant"] > LEAST_INSERTION
    return candidate.kind != WRONG and candidate.features.get("hidden_gain", 1) > 0


def _sum_at(rows: np.ndarray, columns: Sequence[int | None]) -> float:
    return float(sum(row[column] for row, column in zip(rows, columns, strict=True)))
