"""The commands, in the order of `--help`. Each passes its arguments to the Python function of the same name."""

from typing import Annotated

from typer import Exit, Option, Typer

from tongyin.cli import models, text, training

app = Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("tongyin", version("tongyin"))
        raise Exit


@app.callback()
def _top(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    """Chinese text models that keep working when a recogniser or a keyboard picks the wrong character."""


for command in (
    training.train,
    models.predict,
    models.evaluate,
    models.audit,
    text.correct,
    text.lookup,
    models.export,
    training.distill,
    models.serve,
    training.pretrain,
    training.corpus,
    training.vocab,
    training.fill,
    text.noise,
    text.confusions,
    models.demo,
):
    app.command()(command)
