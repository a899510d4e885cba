"""Tie a tagger's entities to known names, and recover the listed names that it missed or cut short."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import exp, log
from pathlib import Path

import numpy as np

from tongyin.hotwords.channel import SoundChannel, count_confusions, get_channel
from tongyin.hotwords.index import Hotwords
from tongyin.hotwords.matcher import Matcher, Scored, lookup_of
from tongyin.hotwords.matches import DEFAULT_THRESHOLD, DEFAULT_TOP
from tongyin.restoration.restorer import Restoration
from tongyin.restoration.seen_names import SeenNames
from tongyin.sound.spelling_habits import is_ordinary_word
from tongyin.storage.layout import NAMES_FILE
from tongyin.storage.manifest import Manifest
from tongyin.tasks.ner import Entity
from tongyin.tasks.tags import SCHEME
from tongyin.text.spans import OUTSIDE, Span, Tokens, tags_from_spans

# In log odds, for a listed name in the text: the gain if the tagger likes its span as well as its own tags, the share
# of the tagger's dislike that counts, and the most that counts. A tagger is too sure of itself on names it never met.
TAGGER_AGREES, DISLIKE_SHARE, MOST_DISLIKE = 3.0, 0.5, 8.0
LEAST_TEXT_SCORE = 0.02


@dataclass(frozen=True)
class TaggedText:
    """What the tagger made of a text. `scores` holds, for each token, the log probability of each of the `tags`."""

    text: str
    tokens: Tokens
    tags: Sequence[str]
    scores: np.ndarray
    restoration: Restoration | None
    entities: list[Entity]

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(tag[2:] for tag in self.tags if tag != OUTSIDE))

    def tokens_in(self, start: int, end: int) -> np.ndarray:
        return np.flatnonzero((self.tokens.starts < end) & (self.tokens.ends > start))

    def dislike(self, tokens: np.ndarray, tags: Sequence[str]) -> float:
        """How much less likely these tags are than the likeliest, in log probability."""
        scores = self.scores[tokens]
        return float(scores.max(axis=1).sum() - scores[np.arange(len(tokens)), list(map(self.tags.index, tags))].sum())


@dataclass(frozen=True)
class EntityLinker:
    channel: SoundChannel
    seen: SeenNames
    hotwords: Hotwords | None  # the list that was given to training

    @classmethod
    def fit(
        cls, language: str, seen: Iterable[str], hotwords: Hotwords | None, pairs: Iterable[tuple[str, str]] = ()
    ) -> "EntityLinker":
        """`seen` are the training data's entities, with repeats. `pairs` are texts as heard and as said."""
        return cls(_channel(language, count_confusions(pairs, language)), SeenNames(language, seen), hotwords)

    @classmethod
    def load(cls, folder: Path, manifest: Manifest) -> "EntityLinker":
        path, language = folder / NAMES_FILE, manifest.language
        saved = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {"seen": {}, "hotwords": []}
        hotwords = Hotwords(saved["hotwords"], language=language) if saved["hotwords"] else None
        return cls(_channel(language, saved.get("confusions", {})), SeenNames(language, saved["seen"]), hotwords)

    def save(self, folder: Path) -> None:
        rows = self.hotwords.rows() if self.hotwords else []
        content = {"seen": self.seen.counts, "hotwords": rows, "confusions": self.channel.confusions}
        (folder / NAMES_FILE).write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")

    def with_hotwords(self, hotwords: Hotwords | None) -> "EntityLinker":
        return replace(self, hotwords=hotwords)

    def link(self, tagged: TaggedText, hotwords: Hotwords | None) -> list[Entity]:
        """`hotwords` stand in place of the list that was given to training."""
        hotwords = self.hotwords if hotwords is None else hotwords
        entities = [replace(e, restored=self.seen.meant_by(e.text) or e.restored) for e in tagged.entities]
        if not hotwords:
            return entities
        matcher = hotwords.matcher(self.channel)
        matcher.warn_of_labels(tagged.labels)
        entities = [_matched(entity, matcher) for entity in entities]
        for found in sorted(
            _recoverable(tagged, matcher), key=lambda entity: (entity.start - entity.end, -entity.score)
        ):
            displaced = [e for e in entities if e.start < found.end and found.start < e.end]
            if any(_is_listed(e) and e.end - e.start >= found.end - found.start for e in displaced):
                continue
            found = _matched(found, matcher, found.score)
            if _is_listed(found):
                entities = [*(entity for entity in entities if entity not in displaced), found]
        return sorted(entities, key=lambda entity: entity.start)


def _channel(language: str, confusions: dict[str, int]) -> SoundChannel:
    return SoundChannel(language, confusions) if confusions else get_channel(language)


def _is_listed(entity: Entity) -> bool:
    """Even if it is not sure as which entry."""
    return sum(match.score for match in entity.candidates) >= DEFAULT_THRESHOLD


def _matched(entity: Entity, matcher: Matcher, chance_of_span: float = 1.0) -> Entity:
    scored = (Scored(chance_of_span * score, each) for score, each in matcher.as_name(entity.text, entity.label))
    found = lookup_of(entity.text, scored, DEFAULT_TOP, DEFAULT_THRESHOLD)
    restored = found.match.name if found.match else entity.restored
    return replace(entity, restored=restored, match=found.match, candidates=found.candidates)


def _recoverable(tagged: TaggedText, matcher: Matcher) -> Iterator[Entity]:
    """Spans that the list and the tagger together take for names."""
    scored, at_span = matcher.in_text(tagged.text), defaultdict[tuple[int, int], float](float)
    for score, hypothesis in scored:
        at_span[hypothesis.span] += score  # homophones leave no doubt that a name is there
    for _, hypothesis in scored:
        (start, end), listed_as, score = hypothesis.span, hypothesis.entry.label, at_span[hypothesis.span]
        tokens = tagged.tokens_in(start, end)
        allowed = [label for label in tagged.labels if not listed_as or label.casefold() == listed_as.casefold()]
        if score < LEAST_TEXT_SCORE or not allowed or not len(tokens):
            continue
        dislike, label = min(
            (tagged.dislike(tokens, tags_from_spans([Span(0, len(tokens), label)], len(tokens), SCHEME)), label)
            for label in allowed
        )
        doubt = dislike if is_ordinary_word(hypothesis.written) else DISLIKE_SHARE * min(dislike, MOST_DISLIKE)
        log_odds = log(score / max(1 - score, 1e-6)) + TAGGER_AGREES - doubt
        # 北京 is not taken out of 北京西站, unless the tagger has its doubts about the rest.
        for entity in tagged.entities:
            if entity.start < end and start < entity.end:
                rest = np.setdiff1d(tagged.tokens_in(entity.start, entity.end), tokens)
                log_odds -= tagged.dislike(rest, [OUTSIDE] * len(rest)) if len(rest) else 0
        if log_odds > 0:
            text = tagged.text[start:end]
            yield Entity(start, end, text, label, 1 / (1 + exp(-log_odds)), text)
