"""From texts to corrections: the user's rules, then hot words and stand-ins, then the language model's edits."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate, groupby

import numpy as np

from tongyin.backends.backend import Backend
from tongyin.corrector.document import CONTEXT, Document, chance_of, with_error_rate
from tongyin.corrector.edits import HOTWORD_THRESHOLD, Conversion, Draft, edits_of, hotword_edits
from tongyin.corrector.generation import CandidateGenerator
from tongyin.corrector.language_model import EXTRA_FLAG, LanguageModel
from tongyin.corrector.listed_edits import set_phrase_edits, stand_in_edits
from tongyin.corrector.passages import (
    KINDS,
    SWAPPED,
    Candidate,
    Passage,
    alternatives_to,
    best_apart,
    by_passage,
    passages_of,
)
from tongyin.corrector.ranking import Ranker
from tongyin.corrector.rules import Forced, Rules
from tongyin.corrector.tidying import tidying_edits
from tongyin.corrector.weights import CorrectorConfig, Weights
from tongyin.names.index import Hotwords
from tongyin.nn.cpus import thread_limit
from tongyin.phonetics.word_paths import WordList, WordPaths, get_word_list
from tongyin.tasks.correct import Correction, Edit, correction_of, kind_of
from tongyin.tasks.examples import Example
from tongyin.text.script import HAN, SCRIPTS, in_script, is_han, simplified, traditional_places
from tongyin.text.spans import ADDRESS, Span, Terms

ROUNDS = 4
ALTERNATIVES = 3
# Edits nearer than this were each judged beside the other's error, so only the better one is made in a round.
EDIT_SPACING = 2
# Each holds two rows of some 30 kB while its passage is ranked.
TOKENS_AT_ONCE = 750

# The translations in bilingual subtitles would stand between each line and its context.
_FOREIGN_LINE = re.compile(rf"^(?=[^\n]*[A-Za-z])[^{HAN}\n]*+$", re.MULTILINE)

Found = list[list[Edit]]  # for each text, or for each passage of a group


@dataclass
class _Piece:
    """One text of a document. `before` and `after` count the characters that only repeat its neighbours."""

    draft: Draft
    before: int = 0
    after: int = 0
    edits: list[Edit] = field(default_factory=list)  # not yet made

    @property
    def own_text(self) -> str:
        return self.draft.text[self.before : len(self.draft.text) - self.after]

    def owns(self, edit: Edit) -> bool:
        return self.before <= edit.start and edit.end <= len(self.draft.text) - self.after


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
        """Each text is a document of its own, so its result does not depend on the others."""
        return self._corrected([[_Piece(self._draft(example))] for example in examples])

    def correct_document(
        self,
        texts: Sequence[str],
        margins: Sequence[tuple[int, int]] = (),
        is_one_text: bool = True,
        on_progress: Callable[[int], object] = int,
    ) -> list[Correction]:
        """The texts are evidence for one another. Unless they are the rows of a table, a name gets one spelling.

        `margins` count the characters at each text's ends that only repeat its neighbours. `on_progress` is told of
        each further number of characters that is done.
        """
        ends = margins or [(0, 0)] * len(texts)
        pieces = [_Piece(self._draft(Example(text)), *own) for text, own in zip(texts, ends, strict=True)]
        return self._corrected([pieces], is_one_text, on_progress)

    def restore(self, examples: Sequence[Example]) -> list[str]:
        return [correction.corrected for correction in self.predict(examples)]

    def passages(
        self, texts: Sequence[str], protected: Sequence[np.ndarray] = (), documents: Sequence[Document] = ()
    ) -> Iterator[dict[Passage, int]]:
        """In groups of bounded size, each passage with the index of its text."""
        group: dict[Passage, int] = {}
        size = 0
        for owner, text in enumerate(texts):
            closed = protected[owner] if protected else self._protected(Draft(text)).protected
            for passage in passages_of(text, self.model.tokenizer, self.model.framer.longest, closed):
                passage.document = documents[owner] if documents else None
                group[passage], size = owner, size + len(passage)
                if size >= TOKENS_AT_ONCE:
                    yield group
                    group, size = {}, 0
        if group:
            yield group

    def _corrected(
        self, sections: list[list[_Piece]], is_one_text: bool = True, on_progress: Callable[[int], object] = int
    ) -> list[Correction]:
        """Each section holds the pieces of one document."""
        documents = [Document("\n".join(piece.own_text for piece in pieces), self.words) for pieces in sections]
        drafts = [piece.draft for pieces in sections for piece in pieces]
        of_draft = [document for document, pieces in zip(documents, sections, strict=True) for _ in pieces]
        texts, protected = [_chinese_lines(each.text) for each in drafts], [each.protected for each in drafts]
        found = iter(self._model_edits(texts, protected, of_draft, on_progress))
        for document, pieces in zip(documents, sections, strict=True):
            for piece in pieces:
                piece.edits = list(filter(piece.draft.allows, next(found)))
            if weights := self.config.weights:
                self._weigh_by_error_rate(pieces, document, weights)
                if is_one_text:
                    self._unify_spellings(pieces, document, self._least(weights.threshold))
            for piece in pieces:
                piece.draft.apply(piece.edits)
        return [self._in_script(draft.correction(self.threshold or 0)) for draft in drafts]

    def _weigh_by_error_rate(self, pieces: list[_Piece], document: Document, weights: Weights) -> None:
        for piece in pieces:
            piece.edits = [edit for edit in piece.edits if piece.owns(edit)]
        scores = iter(with_error_rate([edit.score for piece in pieces for edit in piece.edits], document.characters))
        for piece in pieces:
            weighed = [replace(edit, score=next(scores)) for edit in piece.edits]
            piece.edits = [edit for edit in weighed if edit.score >= self._least(weights.threshold_for(_kind(edit)))]

    def _unify_spellings(self, pieces: list[_Piece], document: Document, threshold: float) -> None:
        """A variant takes the document's own spelling, in place of whatever the language model proposed there."""
        starts = [0, *accumulate(len(piece.own_text) + 1 for piece in pieces)]

        def located(at: int, size: int) -> tuple[_Piece, Edit]:
            piece = pieces[index := bisect_right(starts, at) - 1]
            start = at - starts[index] + piece.before
            return piece, Edit(start, start + size, piece.draft.text[start : start + size], "", 0)

        for variant in document.variants():
            (piece, edit), (other, model) = (
                located(at, variant.end - variant.start) for at in (variant.start, variant.source)
            )
            rivals = [each for each in other.edits if _overlap(model, each)]
            if not piece.draft.allows(edit) or (rivals and self._is_better(rivals, other, model, edit.original)):
                continue
            other.edits = [each for each in other.edits if each not in rivals]
            log_probabilities = self.model.masked_log_probabilities(
                piece.draft.text, edit.start, (edit.original, model.original)
            )
            if (score := chance_of(variant, *log_probabilities)) >= threshold:
                others = [each for each in piece.edits if not _overlap(edit, each, reach=1)]
                script = SCRIPTS[int(traditional_places(piece.draft.text)[edit.start])]
                meant = in_script(model.original, script, self.language)
                piece.edits = [*others, replace(edit, replacement=meant, score=score)]

    def _is_better(self, edits: list[Edit], piece: _Piece, spelling: Edit, variant: str) -> bool:
        """Whether edits to the document's own spelling give the variant or a word, and not a third guess."""
        edited = correction_of(piece.draft.text, edits).corrected
        if len(edited) != len(piece.draft.text) or edited[spelling.start : spelling.end] == variant:
            return True
        first = max(spelling.start - CONTEXT, 0)
        words = WordPaths(simplified(edited[first : spelling.end + CONTEXT]), self.words).words
        return all(len(word) > 1 for word in words[spelling.start - first : spelling.end - first])

    def _in_script(self, correction: Correction) -> Correction:
        """Kept terms, web addresses and what a rule wrote stay as they are."""
        if self.script is None:
            return correction
        text, wanted = correction.text, in_script(correction.corrected, self.script, self.language)
        kept, edits, done, shift = self._protected(Draft(text)).protected, list[Edit](), 0, 0
        for edit in [*correction.edits, Edit(len(text), len(text), "", "", 1)]:
            differs = (at for at in range(done, edit.start) if text[at] != wanted[at + shift] and not kept[at])
            for _, run in groupby(enumerate(differs), lambda pair: pair[1] - pair[0]):
                start, end = (places := [at for _, at in run])[0], places[-1] + 1
                edits.append(Conversion(start, end, text[start:end], wanted[start + shift : end + shift], 1.0))
            replacement = wanted[edit.start + shift :][: len(edit.replacement)]
            edits.append(edit if isinstance(edit, Forced) else replace(edit, replacement=replacement))
            done, shift = edit.end, shift + len(edit.replacement) - len(edit.original)
        return correction_of(text, [edit for edit in edits if edit.original != edit.replacement])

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
        if self.tidy:
            draft.apply(filter(draft.allows, tidying_edits(draft.text, self.language)))
        text, hotwords = _chinese_lines(draft.text), self.hotwords if example.hotwords is None else example.hotwords
        edits, names = hotword_edits(text, hotwords, self._least(HOTWORD_THRESHOLD)) if hotwords else ([], [])
        edits = [edit for edit in edits if self._allows(edit.original, edit.replacement) and draft.allows(edit)]
        draft.protect(names)
        if weights:
            listed = stand_in_edits(text) if self.language == "yue" else set_phrase_edits(text)
            edits += [edit for edit in listed if edit.score >= self._least(weights.threshold) and draft.allows(edit)]
        draft.apply(edits)
        return draft

    def _model_edits(
        self,
        texts: list[str],
        protected: list[np.ndarray],
        documents: list[Document],
        on_progress: Callable[[int], object],
    ) -> Found:
        weights, groups = self.config.weights, list(self.passages(texts, protected, documents))
        find = partial(self._rounds, weights=weights) if weights else self._likeliest
        of_text: Found = [[] for _ in texts]
        for group, found in zip(groups, _overlapped(find, list(map(list, groups))), strict=True):
            for owner, edits in zip(group.values(), found, strict=True):
                of_text[owner] += edits
            on_progress(sum(map(len, group)))
        return of_text

    def _rounds(self, passages: list[Passage], weights: Weights) -> Found:
        thresholds = {kind: self._least(weights.threshold_for(kind)) for kind in KINDS}
        edits: Found = [[] for _ in passages]
        # An edited passage is read again until nothing more is found, so that a second run would change nothing.
        open_passages = dict(zip(passages, edits, strict=True))
        for _ in range(ROUNDS):
            ranker = Ranker(list(open_passages), self.generator, weights)
            masked = ranker.masked(each for each in ranker.as_written() if self._allows(each.written, each.meant))
            considered, again = by_passage(masked), {}
            for passage, candidates in by_passage(ranker.with_grounds(ranker.weighed(masked))).items():
                made, own = best_apart(candidates, thresholds, EDIT_SPACING), open_passages[passage]
                for candidate in made:
                    candidate.alternatives = alternatives_to(candidate, considered[passage], ALTERNATIVES)
                    own += edits_of(candidate)
                if made:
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


def _kind(edit: Edit) -> str:
    is_swap = len(edit.original) > 1 and sorted(edit.original) == sorted(edit.replacement)
    return SWAPPED if is_swap else kind_of(Span(edit.start, edit.end, edit.replacement))


def _overlap(one: Edit, other: Edit, reach: int = 0) -> bool:
    return one.start < other.end + reach and other.start < one.end + reach


def _overlapped(find: Callable[[list[Passage]], Found], groups: list[list[Passage]]) -> Iterator[Found]:
    """In two threads, so that no core waits for Python: one group is ranked while the network reads another."""
    if len(groups) < 2 or thread_limit() == 1:
        yield from map(find, groups)
        return
    context = copy_context()  # holds the server's way to pause the work
    with ThreadPoolExecutor(2) as threads:
        yield from threads.map(lambda group: context.copy().run(find, group), groups)


def _chinese_lines(text: str) -> str:
    """With spaces in place of any other line, so that offsets hold."""
    return _FOREIGN_LINE.sub(lambda line: " " * len(line[0]), text) if "\n" in text else text
