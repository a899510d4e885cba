"""The options and inputs that several commands share."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tongyin.errors import TongyinError

Encoding = Annotated[str, Option(metavar="NAME", help="Encoding of the text files, such as gbk or big5.")]
Columns = Annotated[
    str | None,
    Option(metavar="ROLES", help="Name a table's columns: text,label with no header, or text=NAME,label=NAME."),
]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same result.")]
Base = Annotated[str, Option(metavar="MODEL", help="The BERT to start from: a folder or a hub name.")]
OutFolder = Annotated[str, Option(metavar="DIR", help="The folder to save the model in.")]
OutFile = Annotated[str, Option(metavar="FILE", help="The file to write.")]
Language = Annotated[str | None, Option(metavar="cmn|yue", help="Mandarin (the default) or Cantonese.")]
Resume = Annotated[bool, Option("--resume", help="Go on from the last checkpoint of a stopped run.")]
Markers = Annotated[
    bool | None,
    Option("--markers/--no-markers", show_default=False, help="Mark word ends. Default: as the model was trained."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
BatchSize = Annotated[int | None, Option(metavar="N", help="Examples in a step.")]
LearningRate = Annotated[float | None, Option(metavar="X", help="The peak learning rate.")]
Confusions = Annotated[str | None, Option(metavar="FILE", help="Your own list of wrong characters.")]
Errors = Annotated[str, Option(metavar="KINDS", help="Any of homophone,near,word,drop,insert.")]
Input = Annotated[str | None, Option("--input", metavar="FILE", help="One text a line, or a table.")]
JsonLines = Annotated[bool, Option("--json", help="Print one line of JSON for each text.")]
Hotwords = Annotated[
    str | None, Option(metavar="FILE", help="Names to match by sound: one a line, or a table with name and id.")
]
Backend = Annotated[
    str | None, Option(metavar="int8|onnx|torch", help="What runs the network. Default: what suits the model.")
]
Source = Annotated[str, Option(metavar="typed|speech", help="Where the errors come from, for a corrector.")]
Context = Annotated[str | None, Option(metavar="KEY=VALUE,...", help="What templates may require, such as area=客厅.")]
Threshold = Annotated[float | None, Option(metavar="X", help="Make only the edits whose score is at least this.")]


if TYPE_CHECKING:
    from tongyin.tasks.examples import Example


def read_arguments(text: list[str] | None, file: str | None, encoding: str, columns: str | None) -> "Iterable[Example]":
    from tongyin.tasks.datasets import read_inputs

    if bool(text) == (file is not None):
        raise TongyinError("Give either texts or --input FILE.")
    return [] if file is None else read_inputs(file, encoding, columns)
