"""From texts to corrections: the user's rules, then hot words and stand-ins, then the language model's edits."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from tongyin.backends.backend import Backend
from tongyin.corrector.generation import CandidateGenerator
from tongyin.corrector.language_model import EXTRA_FLAG, LanguageModel
from tongyin.corrector.passages import KINDS, Candidate, Passage, alternatives_to, best_apart, by_passage, passages_of
from tongyin.corrector.ranking import Ranker
from tongyin.corrector.rules import Rules
from tongyin.corrector.stand_ins import stand_in_edits
from tongyin.corrector.weights import CorrectorConfig, Search, Weights
from tongyin.names.index import Hotwords
from tongyin.names.matcher import Scored, apart
from tongyin.nn.cpus import thread_limit
from tongyin.tasks.correct import Correction, Edit, correction_of
from tongyin.tasks.examples import Example
from tongyin.text.script import HAN, is_han
from tongyin.text.spans import ADDRESS, Terms


def edits_of(candidate: Candidate) -> list[Edit]:
    """One edit, unless spaces lie inside the candidate: they stay where they are."""
    start, end, offsets = candidate.start, candidate.end, candidate.passage.offsets
    if start == end:
        at = int(offsets[start - 1]) + 1
        return [Edit(at, at, "", candidate.meant, candidate.score, candidate.alternatives)]
    cuts = [0, *(np.flatnonzero(np.diff(offsets[start:end]) > 1) + 1).tolist(), end - start]
    alternatives = candidate.alternatives if len(cuts) == 2 else {}
    parts = [(int(offsets[start + a]), candidate.written[a:b], candidate.meant[a:b]) for a, b in pairwise(cuts)]
    return [Edit(at, at + len(old), old, new, candidate.score, alternatives) for at, old, new in parts if old != new]


class Draft:
    """A text with some edits made. `protected` marks the characters of `text` that no further edit may touch."""

    def __init__(self, text: str) -> None:
        self.text, self.protected = text, np.zeros(len(text), dtype=bool)
        self._original, self._edits = text, list[Edit]()

    def protect(self, spans: Iterable[tuple[int, int]]) -> None:
        for start, end in spans:
            self.protected[start:end] = True

    def allows(self, edit: Edit) -> bool:
        """An insertion touches a protected term only from inside it."""
        if edit.original:
            return not self.protected[edit.start : edit.end].any()
        return not (0 < edit.start < len(self.text) and self.protected[edit.start - 1 : edit.start + 1].all())

    def apply(self, edits: Iterable[Edit]) -> None:
        """Their offsets point into `text`. What they write is protected. One that meets an earlier edit is dropped."""
        made = list(self._with_original_offsets(sorted(edits, key=lambda edit: (edit.start, edit.end))))
        pieces, done = [], 0
        for edit, _ in made:
            pieces += [self.protected[done : edit.start], np.ones(len(edit.replacement), dtype=bool)]
            done = edit.end
        self.protected = np.concatenate([*pieces, self.protected[done:]])
        correction = correction_of(self._original, [*self._edits, *(moved for _, moved in made)])
        self.text, self._edits = correction.corrected, correction.edits

    def correction(self, threshold: float) -> Correction:
        edits = [edit for edit in self._edits if edit.score >= threshold and edit.original != edit.replacement]
        return correction_of(self._original, edits)

    def _with_original_offsets(self, edits: list[Edit]) -> Iterator[tuple[Edit, Edit]]:
        earlier = self._edits
        shifts = [0, *accumulate(len(edit.replacement) - len(edit.original) for edit in earlier)]
        ends = [edit.end + shift for edit, shift in zip(earlier, shifts[1:], strict=True)]
        for edit in edits:
            is_insertion = edit.start == edit.end
            passed = bisect_left(ends, edit.start + (not is_insertion))
            moved = replace(edit, start=edit.start - shifts[passed], end=edit.end - shifts[passed])
            if passed == len(earlier) or moved.end + is_insertion <= earlier[passed].start:
                yield edit, moved


USUAL_THRESHOLD = 0.4  # whoever lists names wants them found, so it is lower than that of other edits
LEAST_ALTERNATIVE, MOST_ALTERNATIVES = 0.05, 3


def hotword_edits(text: str, hotwords: Hotwords, threshold: float) -> tuple[list[Edit], list[tuple[int, int]]]:
    """The edits that spell listed names as listed, and where the listed names are, which nothing else may edit."""
    scored = hotwords.matcher().in_text(text)
    chosen = apart(each for each in scored if each.score >= threshold)
    at_span = defaultdict(list)
    for each in scored:
        if each.score >= LEAST_ALTERNATIVE:
            at_span[each.hypothesis.span].append(each)
    edits = []
    for name in chosen:
        rivals = [own[0] for other in at_span[name.hypothesis.span] if len(own := _edits_of(text, other)) == 1]
        edits += [replace(edit, alternatives=_alternatives(edit, rivals)) for edit in _edits_of(text, name)]
    names = [*chosen, *(each for each in scored if each.hypothesis.is_exact)]
    return edits, sorted({each.hypothesis.span for each in names})


def _edits_of(text: str, name: Scored) -> list[Edit]:
    """Changes that touch are one edit."""
    edits: list[Edit] = []
    for start, end, meant in name.mention().changes:
        if edits and edits[-1].end == start:
            start, meant = edits[-1].start, edits.pop().replacement + meant
        edits.append(Edit(start, end, text[start:end], meant, name.score))
    return [edit for edit in edits if edit.original != edit.replacement]


def _alternatives(edit: Edit, rivals: list[Edit]) -> dict[str, float]:
    others = [e for e in rivals if (e.start, e.end) == (edit.start, edit.end) and e.replacement != edit.replacement]
    return {other.replacement: other.score for other in others[:MOST_ALTERNATIVES]}


ROUNDS = 3
ALTERNATIVES = 3
# Edits nearer than this were each judged beside the other's error, so only the better one is made in a round.
EDIT_SPACING = 2
# Each holds two rows of some 30 kB while its passage is ranked.
TOKENS_AT_ONCE = 750

# The translations in bilingual subtitles would stand between each line and its context.
_FOREIGN_LINE = re.compile(rf"^(?=[^\n]*[A-Za-z])[^{HAN}\n]*+$", re.MULTILINE)

Found = list[list[Edit]]  # for each text, or for each passage of a group


@dataclass(frozen=True)
class Corrector:
    """The generator holds all that is slow to load, so a copy with other options is free."""

    generator: CandidateGenerator
    config: CorrectorConfig
    keep: Terms = field(default_factory=lambda: Terms(()))
    rules: Rules = field(default_factory=lambda: Rules({}))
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
        drafts = list(map(self._draft, examples))
        found = self._model_edits([_chinese_lines(each.text) for each in drafts], [each.protected for each in drafts])
        for draft, edits in zip(drafts, found, strict=True):
            draft.apply(filter(draft.allows, edits))
        return [draft.correction(self.threshold or 0) for draft in drafts]

    def restore(self, examples: Sequence[Example]) -> list[str]:
        return [correction.corrected for correction in self.predict(examples)]

    def passages(self, texts: Sequence[str], protected: Sequence[np.ndarray] = ()) -> Iterator[dict[Passage, int]]:
        """In groups of bounded size, each passage with the index of its text."""
        group: dict[Passage, int] = {}
        size = 0
        for owner, text in enumerate(texts):
            closed = protected[owner] if protected else self._protected(Draft(text)).protected
            for passage in passages_of(text, self.model.tokenizer, self.model.framer.longest, closed):
                group[passage], size = owner, size + len(passage)
                if size >= TOKENS_AT_ONCE:
                    yield group
                    group, size = {}, 0
        if group:
            yield group

    def _protected(self, draft: Draft) -> Draft:
        draft.protect([*self.keep.find(draft.text), *(found.span() for found in ADDRESS.finditer(draft.text))])
        return draft

    def _least(self, usual: float) -> float:
        """The usual edits are made whatever the threshold, so that a higher one gives a subset of the results."""
        return usual if self.threshold is None else min(self.threshold, usual)

    def _draft(self, example: Example) -> Draft:
        """With the edits that come from lists, of words that the language model has never met."""
        draft, weights = self._protected(Draft(example.text)), self.config.weights
        if forced := self.rules.edits(draft.text, self.keep.find(draft.text)):
            draft.apply(forced)
            self._protected(draft)
        text, hotwords = _chinese_lines(draft.text), self.hotwords if example.hotwords is None else example.hotwords
        edits, names = hotword_edits(text, hotwords, self._least(USUAL_THRESHOLD)) if hotwords else ([], [])
        edits = [edit for edit in edits if self._allows(edit.original, edit.replacement) and draft.allows(edit)]
        draft.protect(names)
        if weights and self.generator.language == "yue":
            least = self._least(weights.threshold)
            edits += [edit for edit in stand_in_edits(text) if edit.score >= least and draft.allows(edit)]
        draft.apply(edits)
        return draft

    def _model_edits(self, texts: list[str], protected: list[np.ndarray]) -> Found:
        weights, groups = self.config.weights, list(self.passages(texts, protected))
        find = partial(self._rounds, weights=weights) if weights else self._likeliest
        of_text: Found = [[] for _ in texts]
        for group, found in zip(groups, _overlapped(find, list(map(list, groups))), strict=True):
            for owner, edits in zip(group.values(), found, strict=True):
                of_text[owner] += edits
        return of_text

    def _rounds(self, passages: list[Passage], weights: Weights) -> Found:
        thresholds = {kind: self._least(weights.kind_thresholds.get(kind, weights.threshold)) for kind in KINDS}
        edits: Found = [[] for _ in passages]
        open_passages = dict(zip(passages, edits, strict=True))
        for _ in range(ROUNDS):
            ranker = Ranker(list(open_passages), self.generator, weights)
            masked = ranker.masked(each for each in ranker.as_written() if self._allows(each.written, each.meant))
            considered, again = by_passage(masked), {}
            for passage, candidates in by_passage(ranker.weighed(masked)).items():
                made, own = best_apart(candidates, thresholds, EDIT_SPACING), open_passages[passage]
                for candidate in made:
                    candidate.alternatives = alternatives_to(candidate, considered[passage], ALTERNATIVES)
                    own += edits_of(candidate)
                if made and _is_unfinished(considered[passage], made, weights.search):
                    again[self._edited(passage, made)] = own
            open_passages = {passage: own for passage, own in again.items() if self.model.framer.fits(passage)}
        return edits

    def _allows(self, written: str, meant: str) -> bool:
        return not self.keep_length or len(written) == len(meant)

    def _edited(self, passage: Passage, candidates: list[Candidate]) -> Passage:
        for each in sorted(candidates, key=lambda candidate: -candidate.start):
            passage = passage.edited(each.start, each.end, each.meant, self.model.ids(each.meant).tolist())
        return passage

    def _likeliest(self, passages: list[Passage]) -> Found:
        edits: Found = [[] for _ in passages]
        answers = self.model.read(passages)
        for passage, (answer, _), own in zip(passages, answers, edits, strict=True):
            for at in np.flatnonzero(passage.editable).tolist():
                column = int(answer[at, :EXTRA_FLAG].argmax())
                meant, offset = self.model.alphabet[column], int(passage.offsets[at])
                if column != self.model.column_of_id[passage.ids[at]] and is_han(meant):
                    score = float(np.exp(answer[at, column]))
                    own.append(Edit(offset, offset + 1, passage.characters[at], meant, score))
        return edits


def _is_unfinished(candidates: list[Candidate], made: list[Candidate], search: Search) -> bool:
    likely = (candidate for candidate in candidates if candidate.score >= search.worth_another_round)
    return any(0 <= min(map(candidate.distance, made)) <= search.round_reach for candidate in likely)


def _overlapped(find: Callable[[list[Passage]], Found], groups: list[list[Passage]]) -> list[Found]:
    """In two threads, so that no core waits for Python: one group is ranked while the network reads another."""
    if len(groups) < 2 or thread_limit() == 1:
        return list(map(find, groups))
    context = copy_context()  # holds the server's way to pause the work
    with ThreadPoolExecutor(2) as threads:
        return list(threads.map(lambda group: context.copy().run(find, group), groups))


def _chinese_lines(text: str) -> str:
    """With spaces in place of any other line, so that offsets hold."""
    return _FOREIGN_LINE.sub(lambda line: " " * len(line[0]), text) if "\n" in text else text
