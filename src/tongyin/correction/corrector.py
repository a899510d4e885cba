"""From texts to corrections: hot words first, then rounds of examination."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from tongyin.backends.protocol import Backend
from tongyin.correction.examination import Examination, by_passage
from tongyin.correction.hotwords import Hotwords
from tongyin.correction.language_model import EXTRA, LanguageModel
from tongyin.correction.passages import Doubt, Passage, passages_of
from tongyin.correction.suspects import Suspects
from tongyin.correction.weights import Weights
from tongyin.storage.layout import CORRECTOR_FILE
from tongyin.tasks.correct import Correction, Edit, correction_of
from tongyin.tasks.examples import Example
from tongyin.text.script import is_han

ROUNDS = 3
# Edits nearer than this were each judged beside the other's error, so only the better one is made in a round.
EDIT_SPACING = 2
WORTH_ANOTHER_ROUND = 0.05
# Each holds a row of some 30 kB while its passage is examined.
TOKENS_AT_ONCE = 1500


@dataclass(frozen=True)
class Learnt:
    """What training adds to a corrector, besides the network."""

    weights: Weights | None  # None for a plain model, which writes its likeliest character at each position
    phrases: Collection[str] = ()
    hotwords: Sequence[str] = ()

    def save(self, folder: Path) -> None:
        weights = self.weights and {"tables": self.weights.tables, "threshold": self.weights.threshold}
        content = {"weights": weights, "phrases": sorted(self.phrases), "hotwords": self.hotwords}
        (folder / CORRECTOR_FILE).write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Learnt":
        content = json.loads((folder / CORRECTOR_FILE).read_text(encoding="utf-8"))
        return cls(content["weights"] and Weights(**content["weights"]), set(content["phrases"]), content["hotwords"])


@dataclass
class Corrector:
    model: LanguageModel
    language: str
    learnt: Learnt
    keep: Sequence[str] = ()
    threshold: float | None = None
    suspects: Suspects = field(init=False)

    def __post_init__(self) -> None:
        self.suspects = Suspects(self.model, self.language, self.learnt.phrases)
        self._hotwords = Hotwords(self.learnt.hotwords, self.language)
        terms = sorted({*self.keep, *self.learnt.hotwords}, key=len, reverse=True)
        self._kept = re.compile(f"(?=({'|'.join(map(re.escape, terms))}))") if terms else None

    @property
    def backend(self) -> Backend:
        return self.model.backend

    def predict(self, examples: Sequence[Example]) -> list[Correction]:
        weights, texts = self.learnt.weights, [example.text for example in examples]
        usual = weights.threshold if weights else 0.0
        threshold = usual if self.threshold is None else self.threshold
        edits: list[list[Edit]] = [[] for _ in texts]
        for group in self.passages(texts):
            # Rounds go on from the usual edits, so that a higher threshold gives a subset of them.
            found = (
                self._rounds(list(group), weights, min(threshold, usual)) if weights else self._likeliest(list(group))
            )
            for owner, own in zip(group.values(), found, strict=True):
                edits[owner] += [edit for edit in own if edit.score >= threshold]
        return list(map(correction_of, texts, edits))

    def restore(self, texts: Sequence[str]) -> list[str]:
        return [correction.corrected for correction in self.predict(list(map(Example, texts)))]

    def passages(self, texts: Sequence[str]) -> Iterator[dict[Passage, int]]:
        """In groups of bounded size, each passage with the index of its text."""
        group: dict[Passage, int] = {}
        size = 0
        for owner, text in enumerate(texts):
            kept = np.zeros(len(text), dtype=bool)
            for found in self._kept.finditer(text) if self._kept else ():
                kept[found.start(1) : found.end(1)] = True
            for passage in passages_of(text, self.model.tokenizer, self.model.framer.longest, kept):
                group[passage], size = owner, size + len(passage)
                if size >= TOKENS_AT_ONCE:
                    yield group
                    group, size = {}, 0
        if group:
            yield group

    def _rounds(self, passages: list[Passage], weights: Weights, threshold: float) -> list[list[Edit]]:
        edits: list[list[Edit]] = [[] for _ in passages]
        open_passages = {
            self._edited(passage, _apart(self._hotwords.doubts(passage), threshold, 0), own): own
            for passage, own in zip(passages, edits, strict=True)
        }
        for _ in range(ROUNDS):
            examination = Examination(list(open_passages), self.model, self.suspects, weights)
            masked = examination.masked(examination.as_written())
            left, again = by_passage(masked), {}
            for passage, doubts in by_passage(examination.weighed(masked)).items():
                made, own = _apart(doubts, threshold, EDIT_SPACING), open_passages[passage]
                edited = self._edited(passage, made, own)
                others = (doubt for doubt in left[passage] if all(doubt.distance(other) >= 0 for other in made))
                if made and any(doubt.score >= WORTH_ANOTHER_ROUND for doubt in others):
                    again[edited] = own
            open_passages = again
        return edits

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

    def _edited(self, passage: Passage, doubts: list[Doubt], edits: list[Edit]) -> Passage:
        """Make the edits, and add them to `edits`."""
        for doubt in sorted(doubts, key=lambda doubt: -doubt.start):
            start = int(passage.offsets[doubt.start])
            edits += _edits(Edit(start, start + len(doubt.written), doubt.written, doubt.meant, doubt.score))
            passage = passage.edited(doubt.start, doubt.end, doubt.meant, self.model.ids(doubt.meant).tolist())
        return passage


def _apart(doubts: list[Doubt], threshold: float, spacing: int) -> list[Doubt]:
    chosen: list[Doubt] = []
    for doubt in sorted(doubts, key=lambda doubt: -doubt.score):
        if doubt.score >= threshold and all(doubt.distance(other) >= spacing for other in chosen):
            chosen.append(doubt)
    return chosen


def _edits(edit: Edit) -> Iterator[Edit]:
    """Without the characters that stay, which a hot word may have anywhere."""
    if len(edit.original) != len(edit.replacement):
        yield edit
        return
    changed = "".join("=" if one == other else "x" for one, other in zip(edit.original, edit.replacement, strict=True))
    for run in re.finditer("x+", changed):
        part, start = slice(*run.span()), edit.start + run.start()
        yield replace(
            edit, start=start, end=start + len(run[0]), original=edit.original[part], replacement=edit.replacement[part]
        )
