"""From passages to scored candidates. A pruner keeps the few worth reading again, and a ranker scores those."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from tongyin.corrector.document import Document
from tongyin.corrector.generation import CandidateGenerator, without_halves
from tongyin.corrector.language_model import ScoredPassage
from tongyin.corrector.passages import KINDS, Candidate, Passage, by_passage
from tongyin.corrector.promises import breaks_a_promise
from tongyin.corrector.ranking_features import add_error_rate_features, add_ranking_features
from tongyin.corrector.rereading import Place, Rereader
from tongyin.corrector.scorer import Scorer, probability
from tongyin.corrector.weights import Weights

LEAST_SHARE = 0.1  # of the score that a place needs, for a candidate to be kept with its place
ALTERNATIVES = 3
# Edits nearer than this were each judged beside the other's error, so only the better one is made in a round.
EDIT_SPACING = 2


class Reading:
    """What BERT makes of some passages as they are written. It takes some 30 kB for each token."""

    def __init__(self, passages: Sequence[Passage], generator: CandidateGenerator, weights: Weights) -> None:
        self._generator = generator
        self._weights = weights
        answers = generator.model.read(passages)
        self._scored = {
            passage: ScoredPassage.of(passage, answer, generator.model, generator.words)
            for passage, answer in zip(passages, answers, strict=True)
        }

    def candidates(self) -> list[Candidate]:
        """Propose candidates for every passage.

        BERT was taught to see through wrong tokens, so one pass with no mask shows where to look.
        """
        least = self._weights.least_suspicion
        return [each for scored in self._scored.values() for each in self._generator.everywhere(scored, least)]

    def shortlist(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Prune the candidates, and give the rest all the features that the ranker reads."""
        score(candidates, self._weights.pruner)
        doubtful = [self._doubtful_places(own) for own in by_passage(candidates).values()]
        kept = without_halves(Rereader(self._generator, self._scored).reread(doubtful), candidates)
        for own in by_passage(kept).values():
            add_ranking_features(own, self._generator.language)
        return kept

    def _doubtful_places(self, candidates: Iterable[Candidate]) -> list[Place]:
        least = self._weights.worth_rereading
        places = defaultdict(list)
        for candidate in candidates:
            if candidate.score >= LEAST_SHARE * least[candidate.kind]:
                places[candidate.start, candidate.end].append(candidate)
        return [place for place in places.values() if sum(each.score / least[each.kind] for each in place) >= 1]


def score(candidates: Sequence[Candidate], scorers: Mapping[str, Scorer]) -> None:
    for kind in KINDS:
        own = [candidate for candidate in candidates if candidate.kind == kind]
        for candidate, odds in zip(own, scorers[kind].log_odds([each.features for each in own]), strict=True):
            candidate.score = probability(odds)


def note_errors(shortlist: Sequence[Candidate], weights: Weights) -> None:
    """Tell each document how many errors the pruner expects in it. The shortlist is that of whole documents."""
    score(shortlist, weights.pruner)
    expected: dict[Document, float] = defaultdict(float)
    for candidate in shortlist:
        if candidate.passage.document:
            expected[candidate.passage.document] += candidate.score
    for document, errors in expected.items():
        document.note_errors(errors)


def rank(shortlist: Sequence[Candidate], weights: Weights) -> None:
    for candidate in shortlist:
        add_error_rate_features(candidate)
    score(shortlist, weights.ranker)


def best_edits(ranked: Sequence[Candidate], thresholds: Mapping[str, float]) -> list[Candidate]:
    """Choose among the candidates of one passage, which come with the likeliest first."""
    chosen: list[Candidate] = []
    for candidate in ranked:
        is_apart = all(candidate.distance(other) >= EDIT_SPACING for other in chosen)
        if candidate.score >= thresholds[candidate.kind] and is_apart and not breaks_a_promise(candidate):
            candidate.alternatives = _alternatives_to(candidate, ranked)
            chosen.append(candidate)
    return chosen


def _alternatives_to(chosen: Candidate, ranked: Sequence[Candidate]) -> dict[str, float]:
    """Return other replacements for the same characters. They share the probability that the chosen one leaves."""
    rivals = [each for each in ranked if each is not chosen and (each.start, each.end) == (chosen.start, chosen.end)]
    share = min((1 - chosen.score) / max(sum(rival.score for rival in rivals), 1e-9), 1)
    return {rival.meant: share * rival.score for rival in rivals[:ALTERNATIVES]}
