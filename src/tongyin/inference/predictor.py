"""`Model`: texts in, typed results out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, Protocol

from tongyin.assistant.situation import checked_context, checked_previous
from tongyin.assistant.values import as_moment
from tongyin.errors import TongyinError
from tongyin.inference.assistant import Assistant
from tongyin.io.files import is_table_in_memory
from tongyin.names.index import Hotwords, HotwordSource, as_hotwords, combined
from tongyin.storage.manifest import Manifest
from tongyin.tasks.classify import Classification, Labelling
from tongyin.tasks.correct import Correction
from tongyin.tasks.datasets import TASKS, read_inputs
from tongyin.tasks.examples import Example
from tongyin.tasks.logs import input_of
from tongyin.tasks.ner import Tagging
from tongyin.tasks.nlu import Interpretation

if TYPE_CHECKING:
    from pandas import DataFrame

Prediction = Classification | Labelling | Tagging | Interpretation | Correction


class Predictions(list[Prediction]):
    """A list with one result for each text."""

    def to_pandas(self) -> "DataFrame":
        """Return a data frame with a row for each text, and a column for each field of `to_dict`."""
        return data_frame([result.to_dict() for result in self])


def data_frame(rows: list[dict[str, Any]]) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame(rows)


class Engine(Protocol):
    @property
    def hotwords(self) -> Hotwords | None: ...

    def predict(self, examples: Sequence[Example]) -> Iterable[Any]: ...

    def restore(self, examples: Sequence[Example]) -> list[str]: ...


class Model:
    """A classifier, a tagger, an assistant model or a corrector. `tongyin.load` and `tongyin.train` return one."""

    def __init__(self, manifest: Manifest, engine: Engine, hotwords: Hotwords | None = None) -> None:
        self._manifest = manifest
        self._engine = engine
        self._hotwords = hotwords
        self._templates = engine.templates if isinstance(engine, Assistant) else None

    def __repr__(self) -> str:
        facts = [TASKS[self.task].noun, self.language]
        if self.labels:
            facts.append(f"{len(self.labels)} labels")
        if self.slot_labels:
            facts.append(f"{len(self.slot_labels)} slots")
        return f"<tongyin {', '.join(facts)}>"

    @property
    def task(self) -> str:
        return str(self._manifest.task)

    @property
    def labels(self) -> list[str]:
        return _together(self._manifest.labels, self._templates.intents if self._templates else ())

    @property
    def slot_labels(self) -> list[str]:
        """The slots of an `nlu` model, whose `labels` are its intents."""
        return _together(self._manifest.slot_labels, self._templates.slot_labels if self._templates else ())

    @property
    def language(self) -> str:
        return self._manifest.language

    @property
    def pairs(self) -> bool:
        """Whether each input is a `(text, text_pair)` tuple."""
        return self._manifest.pairs

    @property
    def restores(self) -> bool:
        """Whether the text is restored before the network reads it."""
        return self._manifest.restores

    @property
    def hotwords(self) -> Hotwords | None:
        """The list that was given to `load`, to training or to the export."""
        return self._engine.hotwords if self._hotwords is None else self._hotwords

    @property
    def training(self) -> dict[str, Any]:
        """A record of the training run, for people. Its keys may change."""
        return dict(self._manifest.training)

    def predict(
        self,
        texts: str | Iterable[Any],
        *,
        hotwords: HotwordSource | None = None,
        add_hotwords: HotwordSource | None = None,
        now: datetime | str | None = None,
        expect: str | None = None,
        context: Mapping[str, Any] | str | None = None,
        previous: Interpretation | Mapping[str, Any] | None = None,
    ) -> Predictions:
        """Return one result for each text, in order.

        An item is a string, a `(text, text_pair)` tuple, or a dict with `text` and the recogniser's `hypotheses`.
        A whole table needs a text column. `hotwords` stand in place of the list that was given to training, and
        `add_hotwords` go on top of either. An assistant model reads dates and times against `now`, and a bare answer
        as the slot `expect`. Templates read `context`, such as the speaker's room, and take a follow-up to refer to
        the result `previous`.
        """
        results = self.stream(
            as_examples(texts),
            hotwords=hotwords,
            add_hotwords=add_hotwords,
            now=now,
            expect=expect,
            context=context,
            previous=previous,
        )
        return Predictions(results)

    def stream(
        self,
        texts: str | Iterable[Any],
        *,
        hotwords: HotwordSource | None = None,
        add_hotwords: HotwordSource | None = None,
        now: datetime | str | None = None,
        expect: str | None = None,
        context: Mapping[str, Any] | str | None = None,
        previous: Interpretation | Mapping[str, Any] | None = None,
    ) -> Iterator[Any]:
        """Yield the results of `predict` as they are ready, so that a long input neither waits nor fills memory."""
        given = request_options(self, hotwords, add_hotwords, now, expect, context, previous)
        examples = (replace(example, **given) if given else example for example in _examples(texts))
        for group in in_groups(examples, TASKS[self.task].characters_at_once):
            check_shape(self, group)
            yield from self._engine.predict(group)

    def restore(self, texts: str | Iterable[str]) -> list[str]:
        """Return the likeliest intended spelling of each text. A plain classifier or tagger changes nothing."""
        examples = [replace(example, hotwords=self._hotwords) for example in as_examples(texts)]
        groups = in_groups(examples, TASKS[self.task].characters_at_once)
        return [text for group in groups for text in self._engine.restore(group)]


def _together(learnt: Sequence[str], templated: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*learnt, *templated]))


def request_options(
    model: Model,
    hotwords: HotwordSource | None,
    added: HotwordSource | None,
    now: object,
    expect: str | None,
    context: object = None,
    previous: object = None,
) -> dict[str, Any]:
    """Check a request's options, and return those that were given as fields of an `Example`."""
    if expect is not None and not (TASKS[model.task].gives_commands and expect in model.slot_labels):
        slots = ", ".join(model.slot_labels) or "none"
        raise TongyinError(f"expect must name a slot of an assistant model, not {expect!r:.40}. This one has: {slots}.")
    names = model._hotwords if hotwords is None else as_hotwords(hotwords, model.language)
    own = as_hotwords(added, model.language)
    if own is not None:
        names = combined(model.hotwords if names is None else names, own)
    given = {
        "hotwords": names,
        "now": as_moment(now),
        "expect": expect,
        "context": checked_context(context),
        "previous": checked_previous(previous),
    }
    return {name: value for name, value in given.items() if value is not None}


def check_shape(model: Model, examples: Iterable[Example]) -> None:
    if any((example.pair is not None) != model.pairs for example in examples):
        raise TongyinError(
            "This model was trained on pairs, so each input needs a text and a text_pair."
            if model.pairs
            else "This model was trained on single texts, but the input has pairs."
        )


def examples_of_arguments(model: Model, texts: Sequence[str]) -> list[Example]:
    """Turn a command's arguments into examples. It has no tuples, so a model of pairs takes its texts two by two."""
    if not model.pairs:
        return as_examples(texts)
    if len(texts) % 2:
        raise TongyinError("This model was trained on pairs, so give its texts two by two.")
    return as_examples(zip(texts[::2], texts[1::2], strict=True))


def as_examples(texts: str | Iterable[Any]) -> list[Example]:
    return list(_examples(texts))


def _examples(texts: Any) -> Iterator[Example]:
    if is_table_in_memory(texts) and not isinstance(texts, list | tuple) and not _is_one_row(texts):
        yield from read_inputs(texts)
        return
    if hasattr(texts, "to_pylist"):  # an Arrow column
        texts = texts.to_pylist()
    is_one = isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable)
    for index, item in enumerate([texts] if is_one else texts):
        try:
            yield input_of(item.tolist() if hasattr(item, "tolist") else item)
        except TongyinError as error:
            raise error if is_one else TongyinError(f"The input at index {index}: {error}") from None


def _is_one_row(texts: Any) -> bool:
    """Return whether this is one input with only an N-best list, which looks like a table of one column."""
    return isinstance(texts, Mapping) and list(texts) == ["hypotheses"]


def in_groups(examples: Iterable[Example], characters: int) -> Iterator[list[Example]]:
    """Yield the examples in groups of about so many characters, counting each hypothesis."""
    group: list[Example] = []
    size = 0
    for example in examples:
        group.append(example)
        size += (sum(map(len, example.texts)) + 2) * max(len(example.hypotheses), 1)
        if size >= characters:
            yield group
            group = []
            size = 0
    if group:
        yield group
