"""What a request may hold, and what comes back."""

import json
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Discriminator, Field, Tag, model_validator
from pydantic_core import PydanticCustomError

from tongyin.inference.predictor import Prediction
from tongyin.io.files import HALF_A_PAIR, SURROGATE
from tongyin.names.entries import DEFAULT_TOP, Lookup
from tongyin.serving import limits
from tongyin.tasks.logs import MOST_HYPOTHESES


def _shape(item: Any) -> str | None:
    """Return the shape of an item, as it was sent or once it is checked."""
    if isinstance(item, list | tuple):
        return "pair"
    if isinstance(item, dict | BaseModel):
        return "object"
    return "string" if isinstance(item, str) else None


def _by_shape(expected: str) -> Discriminator:
    """Choose a union's member by shape, so that a refusal speaks of the shape that was sent and of no other."""
    return Discriminator(_shape, custom_error_type="shape", custom_error_message=expected)


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Request(_Strict):
    @model_validator(mode="before")
    @classmethod
    def _refuse_lone_surrogates(cls, body: Any) -> Any:
        """JSON can carry one in any string, and an answer that repeats it could not be written as UTF-8."""
        if isinstance(body, dict) and SURROGATE.search(json.dumps(body, ensure_ascii=False)):
            raise PydanticCustomError("string_unicode", HALF_A_PAIR)
        return body


Text = Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)]
_Name = Annotated[str, Field(max_length=limits.LOOKUP_CHARACTERS)]
_String = Annotated[Text, Tag("string")]


class Hypothesis(_Strict):
    text: Text = Field(validation_alias=AliasChoices("text", "transcript"))
    score: float | None = Field(
        None, validation_alias=AliasChoices("score", "confidence"), description="A log probability, or a confidence."
    )


_Hypothesis = Annotated[
    _String | Annotated[Hypothesis, Tag("object")], _by_shape("Input should be a string, or an object with a text")
]


class Heard(_Strict):
    """What a recogniser wrote, with its N-best list."""

    text: Text | None = Field(None, description="By default, the best hypothesis.")
    text_pair: Text | None = None
    hypotheses: list[_Hypothesis] | None = Field(None, max_length=MOST_HYPOTHESES)


_Input = Annotated[
    _String | Annotated[tuple[Text, Text], Tag("pair")] | Annotated[Heard, Tag("object")],
    _by_shape("Input should be a string, a pair of strings, or an object with a text"),
]
# `Hotwords` checks the entries. This is always a list, since it would take a string for the path of a file.
Entries = list[
    Annotated[
        Annotated[str, Tag("string")] | Annotated[dict[str, Any], Tag("object")],
        _by_shape("Input should be a name, or an object with a name"),
    ]
]


class _WithHotwords(_Request):
    hotwords: Entries | None = Field(
        None,
        max_length=limits.HOTWORDS,
        description="For this request alone, in place of the default list. Each is a name, or an object with `name` "
        "and optionally `id`, `label`, `aliases` and `weight`.",
    )


class Texts(_WithHotwords):
    texts: list[_Input] = Field(max_length=limits.TEXTS, examples=[["名天会下鱼吗"]])
    model: str | None = Field(None, description="A name from /models. Needed only if several could answer.")
    add_hotwords: Entries | None = Field(
        None, max_length=limits.HOTWORDS, description="For this request alone, on top of the list."
    )
    now: str | None = Field(None, max_length=40, description="When it was said, in ISO 8601. By default, now.")
    expect: str | None = Field(None, max_length=200, description="The slot that a bare answer fills.")
    context: dict[str, Any] | None = Field(
        None, description="What is known of the speaker, for `requires_context`.", examples=[{"area": "客厅"}]
    )
    previous: dict[str, Any] | None = Field(None, description="The result of the turn before, as it was returned.")


class Names(_WithHotwords):
    texts: list[_Name] = Field(max_length=limits.TEXTS, examples=[["红桥机场"]])
    model: str | None = Field(None, description="The model whose language the names are in. By default, the first.")
    label: str | None = Field(None, description="Only entries that may fill this slot.")
    top: int = Field(DEFAULT_TOP, ge=1, le=limits.CANDIDATES)
    threshold: float | None = Field(None, ge=0, le=1, description="The lowest score that makes a match.")


class Trial(_Request):
    """A request from the page. Its route checks the lengths, since a person reads the refusal."""

    text: str
    text_pair: str = ""
    model: str | None = None  # without one, the answer holds what the models share
    hotwords: list[str] = []  # lines, as in a file
    noise: float = Field(0, ge=0, le=1)
    seed: int = 0
    room: str = ""
    previous: dict[str, dict[str, Any]] = {}  # by model


class Utterance(_Request):
    """A Wyoming event, to which a later version of the protocol may add fields."""

    model_config = ConfigDict(extra="ignore")

    text: Text
    context: dict[str, Any] | None = None


class Results(BaseModel):
    model: str
    results: list[Prediction]


class Lookups(BaseModel):
    results: list[Lookup]


class Reloaded(BaseModel):
    entries: int
