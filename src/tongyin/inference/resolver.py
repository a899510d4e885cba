"""Decide what each entity names. The order of evidence is stated in docs/hotwords.md, "What an entity resolves to"."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import exp, log
from pathlib import Path
from typing import Any

import numpy as np

from tongyin.names.entries import DEFAULT_THRESHOLD, DEFAULT_TOP, fitting_context, rows_with_context
from tongyin.names.index import Hotwords
from tongyin.names.matcher import Matcher, Scored, lookup_of
from tongyin.names.scoring import joins_two_nouns
from tongyin.phonetics.confusion_matrix import ConfusionMatrix, get_confusion_matrix
from tongyin.phonetics.word_paths import WordPaths, get_word_list, is_likely_person, is_ordinary_word
from tongyin.phonetics.words import parts_of_speech, word_counts
from tongyin.restorer.restorer import Restoration
from tongyin.storage.checksums import is_saved
from tongyin.storage.manifest import NAMES_FILE, SLOT_VALUES_FILE, Manifest
from tongyin.storage.part_migrations import migrated_names
from tongyin.tasks.examples import Slot
from tongyin.tasks.ner import SCHEME, Entity, with_candidates
from tongyin.text.normalising import NUMERALS, alters_number, comparable, numbers_in
from tongyin.text.script import is_traditional, simplified, traditional
from tongyin.text.spans import OUTSIDE, Span, Tokens, tags_from_spans

# Log odds for a listed name in the text. It gains TAGGER_AGREES, less a share of the capped log-probability margin by
# which the tagger prefers its own tags. Only a share, since a tagger is overconfident on names that it never met.
TAGGER_AGREES = 3.0
MARGIN_SHARE = 0.5
MOST_MARGIN = 8.0
LEAST_TEXT_SCORE = 0.02
# The chance that 和医生 is one name after 妈妈. The matcher sees the tagger's span alone, and would be sure of 何医生.
# This is under the threshold, so that entry is a candidate and no match.
DOUBTFUL_SPAN = 0.4
MOST_IN_CONTEXT = 20  # entities; among more, one does not speak of another
LONGEST_TO_CUT = 100  # characters of an entity; weighing the rest of a longer one for each name would be quadratic

COMMON_VALUE = 5  # a value that was meant this often is likelier than a new one, so one mishearing of it is enough
USUAL_VALUE = 3  # how often a slot must have had a value for it to be expected there
NAMES_SHARE = 0.15  # of a slot's values, from which it is a slot of names
FAMOUS = 500  # the dictionary count at which a two-character name, such as 深圳, outweighs its unknown homophones
DISTINCT_LENGTH = 4  # from here on, two names seldom sound alike by chance


@dataclass(frozen=True)
class TaggedText:
    """What the tagger made of a text. `scores` holds, for each token, the log probability of each of the `tags`."""

    text: str
    tokens: Tokens
    tags: Sequence[str]
    scores: np.ndarray
    restoration: Restoration | None
    entities: list[Entity]

    @cached_property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(tag[2:] for tag in self.tags if tag != OUTSIDE))

    def tokens_in(self, start: int, end: int) -> np.ndarray:
        """Return the indices of the tokens that overlap `text[start:end]`."""
        first = self.tokens.ends.searchsorted(start, side="right")
        last = self.tokens.starts.searchsorted(end)
        return np.arange(first, last)

    def margin(self, tokens: np.ndarray, tags: Sequence[str]) -> float:
        """Return how much less likely these tags are for the tokens than the likeliest ones, in log probability."""
        scores = self.scores[tokens]
        columns = list(map(self.tags.index, tags))
        return float(scores.max(axis=1).sum() - scores[np.arange(len(tokens)), columns].sum())


@dataclass(frozen=True)
class Resolver:
    """Resolves a tagger's entities to hot words or, failing that, to the spelling that was probably meant."""

    channel: ConfusionMatrix
    hotwords: Hotwords | None = None  # the list that was given to training
    values: dict[str, int] = field(default_factory=dict)  # how often the training data meant each
    mishearings: dict[str, dict[str, str]] = field(default_factory=dict)  # by label, and then by what was heard
    usual: dict[str, list[str]] = field(default_factory=dict)  # the recurring values of slots that hold no names

    @classmethod
    def fit(
        cls,
        language: str,
        values: Iterable[str] = (),
        hotwords: Hotwords | None = None,
        heard_slots: Iterable[tuple[str, Slot]] = (),
        command_slots: Iterable[Slot] = (),
    ) -> "Resolver":
        """Learn from the training data's slot `values`, which are given as often as they occur.

        `heard_slots` pair what was heard with the slot that was meant.
        `command_slots` are an assistant's. A tagger has none, since its entities are names.
        """
        channel = get_confusion_matrix(language)
        return cls(channel, hotwords, Counter(values), _habitual_mishearings(heard_slots), _usual_values(command_slots))

    @classmethod
    def load(cls, folder: Path, manifest: Manifest) -> "Resolver":
        language = manifest.language
        saved: dict[str, Any] = {"seen": {}, "hotwords": [], "confusions": {}}
        if is_saved(folder, NAMES_FILE):
            saved = migrated_names(json.loads((folder / NAMES_FILE).read_bytes()))
        return cls(
            _channel(language, saved["confusions"]),
            Hotwords(saved["hotwords"], language=language) if saved["hotwords"] else None,
            Counter(saved["seen"]),
            json.loads((folder / SLOT_VALUES_FILE).read_bytes()) if manifest.slot_values else {},
            saved.get("usual", {}),
        )

    def save(self, folder: Path, context_keys: Collection[str] = ()) -> None:
        """Save it in a model's folder. Of the list's other columns, which may be private, only `context_keys` stay."""
        rows = rows_with_context(self.hotwords or (), context_keys)
        content = {"seen": self.values, "hotwords": rows, "confusions": self.channel.confusions, "usual": self.usual}
        (folder / NAMES_FILE).write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
        if self.mishearings:
            (folder / SLOT_VALUES_FILE).write_text(json.dumps(self.mishearings, ensure_ascii=False), encoding="utf-8")

    def resolve(self, tagged: TaggedText, hotwords: Hotwords | None = None) -> list[Entity]:
        """Return the text's entities, resolved. `hotwords` stand in place of the list that was given to training."""
        hotwords = self.hotwords if hotwords is None else hotwords
        matcher = hotwords.matcher(self.channel) if hotwords else None
        resolved = []
        for entity in _with_listed_names(tagged, matcher) if matcher else tagged.entities:
            meant = None if entity.match else self._respelt(entity, tagged.restoration, has_list=hotwords is not None)
            if meant and matcher:
                # The respelling may be on the list although what was heard was too far from it.
                listed = with_candidates(replace(entity, text=meant), matcher)
                if listed.match and listed.restored == meant:
                    entity = replace(listed, text=entity.text)
            resolved.append(replace(entity, restored=meant) if meant else entity)
        if not matcher or len(resolved) > MOST_IN_CONTEXT:
            return resolved
        slots = {entity.label: entity.restored for entity in resolved}
        return [_in_context(each, matcher, slots) if len(each.candidates) > 1 else each for each in resolved]

    def _respelt(self, entity: Entity, restoration: Restoration | None, has_list: bool) -> str | None:
        """Return what an entity that is on no list stands for, or None if nothing is likelier than what was heard."""
        heard = comparable(entity.text)
        if heard in self._comparable_values:
            return None
        plain = self._in_plain_words(entity, restoration) if entity.label in self.usual else None
        if plain and (not has_list or _is_common_word(plain)):
            return plain
        logged = self.mishearings.get(entity.label, {}).get(heard)
        if logged and comparable(logged) == f"第{heard}":
            return logged
        if _is_valid(entity.text):
            return None
        seen = self._by_sound.get(self._sound(entity.text))
        mended = restoration.sure(entity.text, entity.start) if restoration else None
        spellings = [logged] if logged else []
        spellings += [name for name in (seen, mended) if name and self._outweighs_homophones(name)]
        for meant in spellings:
            # The training data may hold other users' names, and a list says which names this user has.
            if not alters_number(entity.text, meant) and (not has_list or _is_common_word(meant)):
                return traditional(meant) if is_traditional(entity.text) else meant
        return None

    def _in_plain_words(self, entity: Entity, restoration: Restoration | None) -> str | None:
        """Respell the value of a slot that holds no names, where a misheard word is no one's own spelling.

        The restorer needs less to go on for one of the slot's usual values. The sound alone is enough for that where
        the words as heard mean nothing.
        """
        by_sound = self._usual_by_sound[entity.label]
        likeliest = restoration.text[entity.start : entity.end] if restoration else entity.text
        if simplified(likeliest) in by_sound.get(self._sound(likeliest), ()):
            return likeliest
        if _is_valid(entity.text):
            return None
        alike = by_sound.get(self._sound(entity.text), ())
        if len(alike) == 1 and not _alters_a_numeral(entity.text, alike[0]):
            return traditional(alike[0]) if is_traditional(entity.text) else alike[0]
        sure = restoration.sure(entity.text, entity.start) if restoration else entity.text
        return None if sure == entity.text else sure

    @cached_property
    def _usual_by_sound(self) -> dict[str, dict[str, list[str]]]:
        by_sound: dict[str, dict[str, list[str]]] = {label: {} for label in self.usual}
        for label, values in self.usual.items():
            for value in values:
                by_sound[label].setdefault(self._sound(value), []).append(value)
        return by_sound

    def _outweighs_homophones(self, name: str) -> bool:
        """Return whether a name is likelier than all the unknown names that sound the same."""
        count = word_counts("cmn").get(simplified(name), 0)
        if len(name) >= DISTINCT_LENGTH:
            return count > 0 or name in self.values
        return count >= (FAMOUS if len(name) <= 2 else 1)

    def _sound(self, name: str) -> str:
        language = self.channel.sounds.language
        return " ".join(language.main_reading(character) or character.lower() for character in name)

    @cached_property
    def _comparable_values(self) -> set[str]:
        return set(map(comparable, self.values))

    @cached_property
    def _by_sound(self) -> dict[str, str]:
        """Map each sound to the commonest value that has it. A value seen once is no likelier than a new one."""
        names = reversed(Counter(self.values).most_common())
        return {self._sound(name): name for name, count in names if count > 1 and len(name) > 1}


def _channel(language: str, confusions: dict[str, int]) -> ConfusionMatrix:
    return ConfusionMatrix(language, confusions) if confusions else get_confusion_matrix(language)


def _habitual_mishearings(heard_slots: Iterable[tuple[str, Slot]]) -> dict[str, dict[str, str]]:
    """Find what is usually meant by each spelling that the recogniser often gets wrong, by label and spelling."""
    meant_by: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    times: Counter[Slot] = Counter()
    for heard, slot in heard_slots:
        meant_by[slot.label, comparable(heard)][slot.value] += 1
        times[slot] += 1
    habits: dict[str, dict[str, str]] = {}
    for (label, heard), values in meant_by.items():
        ((value, count),) = values.most_common(1)
        is_habit = count > 1 or times[Slot(label, value)] >= COMMON_VALUE
        if comparable(value) != heard and is_habit and count >= 2 / 3 * values.total():
            habits.setdefault(label, {})[heard] = value
    return habits


def _usual_values(slots: Iterable[Slot]) -> dict[str, list[str]]:
    """Find each slot's recurring values. A slot of names has none, since the next user's names are others."""
    by_label: dict[str, Counter[str]] = defaultdict(Counter)
    for slot in slots:
        by_label[slot.label][simplified(slot.value)] += 1
    usual = {}
    for label, counts in by_label.items():
        names = sum(count for value, count in counts.items() if _has_a_name(value))
        if names < NAMES_SHARE * counts.total():
            usual[label] = [value for value, count in counts.most_common() if count >= USUAL_VALUE]
    return usual


def _has_a_name(value: str) -> bool:
    """Return whether a value holds a place or a full name. The dictionary tags many everyday words as short names."""
    if value not in word_counts("cmn") and is_likely_person(value):
        return True
    words = WordPaths(value, get_word_list("cmn")).words
    tags = ((word, parts_of_speech().get(word)) for word in words if len(word) > 1)
    return any(tag == "ns" or (tag == "nr" and len(word) > 2) for word, tag in tags)


def _alters_a_numeral(heard: str, meant: str) -> bool:
    return any(one != other and one in NUMERALS for one, other in zip(heard, meant, strict=True))


def _is_common_word(text: str) -> bool:
    plain = simplified(text)
    return is_ordinary_word(plain) and word_counts("cmn").get(plain, 0) >= FAMOUS


def _is_valid(heard: str) -> bool:
    """Return whether somebody may well have said just this: a word, a person's name, or a number with its units."""
    plain = simplified(heard)
    if plain in word_counts("cmn") or is_likely_person(plain):
        return True
    if not numbers_in(plain):
        return False
    return all(character.isascii() or character in _IN_QUANTITIES for character in comparable(plain))


_IN_QUANTITIES = frozenset(
    "零一二三四五六七八九十百千万亿两幺第点半刻分之秒钟小时个天号日周星期礼拜月年今明后昨前上中下午早晚凌晨傍夜听朝"
    "度元块毛角蚊岁次遍档级层楼页集首条位人米公里斤克升倍折负"
)


def _with_listed_names(tagged: TaggedText, matcher: Matcher) -> list[Entity]:
    """Return the tagger's entities matched to the list, with the listed names that it missed or cut short."""
    matcher.warn_of_labels(tagged.labels)
    language = matcher.channel.sounds.language.code
    at_place: list[Entity | None] = [None] * len(tagged.text)

    def within(start: int, end: int) -> list[Entity]:
        return list({entity.start: entity for entity in at_place[start:end] if entity}.values())

    def put(entity: Entity, content: Entity | None) -> None:
        at_place[entity.start : entity.end] = [content] * (entity.end - entity.start)

    def is_doubtful(entity: Entity) -> bool:
        return joins_two_nouns(tagged.text, entity.start, entity.end, language)

    for entity in tagged.entities:
        put(entity, with_candidates(entity, matcher, DOUBTFUL_SPAN if is_doubtful(entity) else 1.0))
    names = (name for name in _names_in(tagged, matcher) if not is_doubtful(name))
    recoverable = [_recovered(tagged, name, within(name.start, name.end)) for name in names]
    longest_first = sorted(filter(None, recoverable), key=lambda entity: (entity.start - entity.end, -entity.score))
    for found in longest_first:
        displaced = within(found.start, found.end)
        if any(_is_listed(entity) and len(entity.text) >= len(found.text) for entity in displaced):
            continue
        matched = with_candidates(found, matcher, found.score)
        if _is_listed(matched):
            for entity in displaced:
                put(entity, None)
            put(matched, matched)
    return within(0, len(at_place))


def _is_listed(entity: Entity) -> bool:
    """Return whether an entity is probably on the list, even if it is not sure which entry it is."""
    return sum(match.score for match in entity.candidates) >= DEFAULT_THRESHOLD


def _in_context(entity: Entity, matcher: Matcher, slots: dict[str, str]) -> Entity:
    """Choose among entries of one name by the request's other slots.

    Of two lights called 灯, the one whose `area` is the request's gets the other's share of the score.
    """
    scored = matcher.as_name(entity.text, entity.label)
    fitting = fitting_context([each.hypothesis.entry for each in scored], slots)
    kept = [each for each in scored if each.hypothesis.entry in fitting]
    if len(kept) == len(scored):
        return entity
    scale = sum(each.score for each in entity.candidates) / max(sum(each.score for each in kept), 1e-9)
    scaled = (Scored(min(scale * score, 1), each) for score, each in kept)
    found = lookup_of(entity.text, scaled, DEFAULT_TOP, DEFAULT_THRESHOLD)
    restored = found.match.name if found.match else entity.restored
    return replace(entity, restored=restored, match=found.match, candidates=found.candidates)


def _names_in(tagged: TaggedText, matcher: Matcher) -> Iterator[Entity]:
    """Yield the spans that sound like entries, each with its entry's label if that has one."""
    scored = matcher.in_text(tagged.text)
    at_span: dict[tuple[int, int], float] = defaultdict(float)
    for score, hypothesis in scored:
        at_span[hypothesis.span] += score  # homophones leave no doubt that a name is there
    labelled_spans = dict.fromkeys((hypothesis.span, hypothesis.entry.label or "") for _, hypothesis in scored)
    for (start, end), label in labelled_spans:
        score = at_span[start, end]
        if score >= LEAST_TEXT_SCORE:
            heard = tagged.text[start:end]
            yield Entity(start, end, heard, label, score, restored=heard)


def _recovered(tagged: TaggedText, name: Entity, overlapped: list[Entity]) -> Entity | None:
    """Return a listed name with the tagger's label for it, if the list and the tagger together take it for one."""
    tokens = tagged.tokens_in(name.start, name.end)
    allowed = [label for label in tagged.labels if not name.label or label.casefold() == name.label.casefold()]
    if not allowed or not len(tokens):
        return None

    def margin_as(label: str) -> float:
        tags = tags_from_spans([Span(0, len(tokens), label)], len(tokens), SCHEME)
        return tagged.margin(tokens, tags)

    margin, label = min((margin_as(label), label) for label in allowed)
    doubt = margin if is_ordinary_word(simplified(name.text)) else MARGIN_SHARE * min(margin, MOST_MARGIN)
    log_odds = log(name.score / max(1 - name.score, 1e-6)) + TAGGER_AGREES - doubt
    # 北京 is not taken out of 北京西站, unless the tagger has its doubts about the rest, and 十点 never out of 十点半.
    for entity in overlapped:
        if entity.start < name.start or name.end < entity.end:
            if len(entity.text) > LONGEST_TO_CUT or alters_number(entity.text, name.text):
                return None
            rest = np.setdiff1d(tagged.tokens_in(entity.start, entity.end), tokens)
            log_odds -= tagged.margin(rest, [OUTSIDE] * len(rest)) if len(rest) else 0
    return replace(name, label=label, score=1 / (1 + exp(-log_odds))) if log_odds > 0 else None
