"""The command `lookup`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tongyin.cli import options
from tongyin.cli.inputs import read_arguments
from tongyin.cli.printing import on_one_line, print_json_line

if TYPE_CHECKING:
    from tongyin.hotwords.matches import Lookup, Match


def lookup(
    hotwords: Annotated[str, Option(metavar="FILE", help="The list: one term a line, a table, or a saved index.")],
    text: Annotated[list[str] | None, Argument(help="Names, or short requests with a name in them.")] = None,
    file: options.Input = None,
    label: Annotated[str | None, Option(metavar="NAME", help="Only the entries that may fill this slot.")] = None,
    top: Annotated[int, Option(metavar="N", help="How many candidates to show.")] = 5,
    threshold: Annotated[float, Option(metavar="X", help="The least score of a match.")] = 0.5,
    language: options.Language = None,
    save: Annotated[
        str | None, Option(metavar="FILE", help="Save the index as .safetensors, which opens fast.")
    ] = None,
    as_json: options.JsonLines = False,
    encoding: options.Encoding = "utf-8",
    columns: options.Columns = None,
) -> None:
    """Find the listed name that each text stands for, if any."""
    from tongyin.hotwords.index import Hotwords

    examples = [] if save and not text and file is None else read_arguments(text, file, encoding, columns)
    listed = Hotwords(hotwords, language=language, encoding=encoding)
    if save:
        listed.save(save)
    for each in text or (example.text for example in examples):
        _print(listed.lookup(each, label=label, top=top, threshold=threshold), as_json)


def _print(found: "Lookup", as_json: bool) -> None:
    """The text, the match or a dash, and the other candidates."""
    if as_json:
        print_json_line(found.to_dict())
        return
    others = ", ".join(_shown(match) for match in found.candidates[found.match is not None :])
    cells = [found.text, _shown(found.match) if found.match else "-", *filter(None, [others])]
    print(*map(on_one_line, cells), sep="\t")


def _shown(match: "Match") -> str:
    return f"{match.name}{f' [{match.id}]' if match.id else ''} {match.score:.3f}"
