"""From texts to corrections: the user's rules, then hot words and stand-ins, then the language model's edits."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tongyin.backends.backend import Backend
from tongyin.corrector.conversion import converted
from tongyin.corrector.document import Document
from tongyin.corrector.edits import HOTWORD_THRESHOLD, Draft, edits_of, hotword_edits
from tongyin.corrector.generation import CandidateGenerator
from tongyin.corrector.language_model import EXTRA_FLAG, LanguageModel
from tongyin.corrector.passages import Candidate, Passage, by_passage, passages_of
from tongyin.corrector.ranking import Reading, best_edits, note_errors, rank
from tongyin.corrector.rules import Rules
from tongyin.corrector.stand_ins import STAND_IN_THRESHOLD, stand_in_edits
from tongyin.corrector.tidying import tidying_edits
from tongyin.corrector.weights import CorrectorConfig, Weights
from tongyin.names.index import Hotwords
from tongyin.nn.cpus import thread_limit
from tongyin.phonetics.word_paths import WordList, get_word_list
from tongyin.tasks.correct import Correction, Edit
from tongyin.tasks.examples import Example
from tongyin.text.script import HAN, is_han
from tongyin.text.spans import ADDRESS, Terms

ROUNDS = 4
# Each holds two rows of some 30 kB while its passage is ranked.
TOKENS_AT_ONCE = 750

# The translations in bilingual subtitles would stand between each line and its context.
_FOREIGN_LINE = re.compile(rf"^(?=[^\n]*[A-Za-z])[^{HAN}\n]*+$", re.MULTILINE)

Found = list[list[Edit]]  # for each text


class _Piece(NamedTuple):
    """One text of a document. `before` and `after` count the characters that only repeat its neighbours."""

    draft: Draft
    before: int = 0
    after: int = 0

    @property
    def own_part(self) -> slice:
        return slice(self.before, len(self.draft.text) - self.after)

    @property
    def closed(self) -> np.ndarray:
        """Mark the characters that the language model reads but may not edit."""
        closed = np.ones(len(self.draft.text), dtype=bool)
        closed[self.own_part] = self.draft.protected[self.own_part]
        return closed


@dataclass(frozen=True)
class Corrector:
    """The generator holds all that is slow to load, so a copy with other options is free."""

    generator: CandidateGenerator
    config: CorrectorConfig
    keep: Terms = field(default_factory=lambda: Terms(()))
    rules: Rules = field(default_factory=lambda: Rules({}))
    threshold: float | None = None
    keep_length: bool = False
    tidy: bool = False
    script: str | None = None
    hotwords: Hotwords | None = None  # for examples that bring no list of their own

    @property
    def model(self) -> LanguageModel:
        return self.generator.model

    @property
    def language(self) -> str:
        return self.generator.language

    @property
    def words(self) -> WordList:
        return get_word_list(self.language)

    @property
    def backend(self) -> Backend:
        return self.model.backend

    def predict(self, examples: Sequence[Example]) -> list[Correction]:
        """Correct each text. Each text is a document of its own, so its result does not depend on the others."""
        return self._corrected([[_Piece(self._draft(example))] for example in examples])

    def correct_document(
        self,
        texts: Sequence[str],
        margins: Sequence[tuple[int, int]] = (),
        is_one_text: bool = True,
        on_progress: Callable[[int], object] = int,
    ) -> list[Correction]:
        """Correct the texts of one document, which are evidence for one another.

        Unless they are the rows of a table, one lends its names to another. `margins` count the characters at each
        text's ends that only repeat its neighbours. `on_progress` is told of each further number of characters that is
        done.
        """
        ends = margins or [(0, 0)] * len(texts)
        pieces = [_Piece(self._draft(Example(text)), *own) for text, own in zip(texts, ends, strict=True)]
        return self._corrected([pieces], is_one_text, on_progress)

    def restore(self, examples: Sequence[Example]) -> list[str]:
        return [correction.corrected for correction in self.predict(examples)]

    def passages(
        self, texts: Sequence[str], protected: Sequence[np.ndarray] = (), documents: Sequence[Document] = ()
    ) -> Iterator[dict[Passage, int]]:
        """Yield the texts' passages in groups of bounded size, each passage with the index of its text."""
        owners = {}
        for owner, text in enumerate(texts):
            closed = protected[owner] if protected else self._protected(Draft(text)).protected
            for passage in passages_of(text, self.model.tokenizer, self.model.framer.longest, closed):
                passage.document = documents[owner] if documents else None
                owners[passage] = owner
        return ({passage: owners[passage] for passage in group} for group in _groups(owners))

    def _corrected(
        self, sections: list[list[_Piece]], is_one_text: bool = True, on_progress: Callable[[int], object] = int
    ) -> list[Correction]:
        """Correct every piece, where each section holds the pieces of one document."""
        pieces = [piece for section in sections for piece in section]
        documents = []
        for section in sections:
            own_texts = [piece.draft.text[piece.own_part] for piece in section]
            documents += [Document(own_texts, self.words, is_one_text)] * len(section)
        texts = [_chinese_lines(piece.draft.text) for piece in pieces]
        found = self._model_edits(texts, [piece.closed for piece in pieces], documents, on_progress)
        for piece, edits in zip(pieces, found, strict=True):
            piece.draft.apply(filter(piece.draft.allows, edits))
        return [self._in_script(piece.draft.correction(self.threshold or 0)) for piece in pieces]

    def _in_script(self, correction: Correction) -> Correction:
        if self.script is None:
            return correction
        return converted(correction, self.script, self.language, self._protected(Draft(correction.text)).protected)

    def _protected(self, draft: Draft) -> Draft:
        draft.protect([*self.keep.find(draft.text), *(found.span() for found in ADDRESS.finditer(draft.text))])
        return draft

    def _least(self, usual: float) -> float:
        """Return the threshold to search with.

        The usual edits are made whatever the user's threshold, so that a higher one gives a subset of the results.
        """
        return usual if self.threshold is None else min(self.threshold, usual)

    def _draft(self, example: Example) -> Draft:
        """Make the edits that come from lists, of words that the language model has never met."""
        draft = self._protected(Draft(example.text))
        forced = self.rules.edits(draft.text, self.keep.find(draft.text))
        if forced:
            draft.apply(forced)
            self._protected(draft)
        if self.tidy:
            draft.apply(filter(draft.allows, tidying_edits(draft.text, self.language)))
        text = _chinese_lines(draft.text)
        hotwords = self.hotwords if example.hotwords is None else example.hotwords
        edits, names = hotword_edits(text, hotwords, self._least(HOTWORD_THRESHOLD)) if hotwords else ([], [])
        edits = [edit for edit in edits if self._allows(edit.original, edit.replacement) and draft.allows(edit)]
        draft.protect(names)
        if self.config.weights:
            stand_ins = filter(draft.allows, stand_in_edits(text, self.language))
            edits += [edit for edit in stand_ins if edit.score >= self._least(STAND_IN_THRESHOLD)]
        draft.apply(edits)
        return draft

    def _model_edits(
        self,
        texts: list[str],
        protected: list[np.ndarray],
        documents: list[Document],
        on_progress: Callable[[int], object],
    ) -> Found:
        owners = {each: owner for group in self.passages(texts, protected, documents) for each, owner in group.items()}
        weights = self.config.weights
        edits = self._ranked_edits(owners, weights, on_progress) if weights else self._likeliest(owners, on_progress)
        of_text: Found = [[] for _ in texts]
        for owner, edit in edits:
            of_text[owner].append(edit)
        return of_text

    def _ranked_edits(
        self, owners: dict[Passage, int], weights: Weights, on_progress: Callable[[int], object]
    ) -> Iterator[tuple[int, Edit]]:
        """Yield the ranker's edits, each with the index of its text.

        An edited passage is read again until nothing more is found, so that a second run would change nothing.
        """
        thresholds = {kind: self._least(usual) for kind, usual in weights.thresholds.items()}
        shortlist = self.shortlist(owners, weights, on_progress)
        note_errors(shortlist, weights)
        for rounds_left in reversed(range(ROUNDS)):
            rank(shortlist, weights)
            edited = {}
            for passage, ranked in by_passage(shortlist).items():
                chosen = best_edits(ranked, thresholds)
                yield from ((owners[passage], edit) for candidate in chosen for edit in edits_of(candidate))
                if chosen and rounds_left:
                    edited[self._edited(passage, chosen)] = owners[passage]
            owners = edited
            shortlist = self.shortlist(filter(self.model.framer.fits, edited), weights)

    def shortlist(
        self, passages: Iterable[Passage], weights: Weights, on_progress: Callable[[int], object] = int
    ) -> list[Candidate]:
        """Return the candidates that the pruner keeps, ready to be ranked."""

        def of_group(group: list[Passage]) -> list[Candidate]:
            reading = Reading(group, self.generator, weights)
            return reading.shortlist([each for each in reading.candidates() if self._allows(each.written, each.meant)])

        groups = list(_groups(passages))
        shortlist = []
        for group, candidates in zip(groups, _overlapped(of_group, groups), strict=True):
            shortlist += candidates
            on_progress(sum(map(len, group)))
        return shortlist

    def _allows(self, written: str, meant: str) -> bool:
        return not self.keep_length or len(written) == len(meant)

    def _edited(self, passage: Passage, candidates: list[Candidate]) -> Passage:
        for each in sorted(candidates, key=lambda candidate: -candidate.start):
            passage = passage.edited(each.start, each.end, each.meant, self.model.ids(each.meant).tolist())
        return passage

    def _likeliest(
        self, owners: dict[Passage, int], on_progress: Callable[[int], object]
    ) -> Iterator[tuple[int, Edit]]:
        """Yield the edits of a plain model, which writes its likeliest character at each position."""
        for group in _groups(owners):
            for passage, answer in zip(group, self.model.read(group), strict=True):
                for at in np.flatnonzero(passage.editable).tolist():
                    column = int(answer.log_probabilities[at, :EXTRA_FLAG].argmax())
                    meant = self.model.alphabet[column]
                    if column != self.model.column_of_id[passage.ids[at]] and is_han(meant):
                        offset = int(passage.offsets[at])
                        chance = float(np.exp(answer.log_probabilities[at, column]))
                        yield owners[passage], Edit(offset, offset + 1, passage.characters[at], meant, chance)
            on_progress(sum(map(len, group)))


def _groups(passages: Iterable[Passage]) -> Iterator[list[Passage]]:
    group = []
    size = 0
    for passage in passages:
        group.append(passage)
        size += len(passage)
        if size >= TOKENS_AT_ONCE:
            yield group
            group = []
            size = 0
    if group:
        yield group


def _overlapped(
    find: Callable[[list[Passage]], list[Candidate]], groups: list[list[Passage]]
) -> Iterator[list[Candidate]]:
    """Yield each group's candidates.

    Two threads keep the cores busy: one group is described while the network reads another.
    """
    if len(groups) < 2 or thread_limit() == 1:
        yield from map(find, groups)
        return
    context = copy_context()  # holds the server's way to pause the work
    with ThreadPoolExecutor(2) as threads:
        yield from threads.map(lambda group: context.copy().run(find, group), groups)


def _chinese_lines(text: str) -> str:
    """Return the text with spaces in place of each line that is not Chinese, so that offsets hold."""
    return _FOREIGN_LINE.sub(lambda line: " " * len(line[0]), text) if "\n" in text else text
