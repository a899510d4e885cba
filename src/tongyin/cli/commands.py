"""The commands, in the order of `--help`. Each passes its arguments to the Python function of the same name."""

from typing import Annotated

from typer import Exit, Option, Typer

from tongyin.cli import corpus, correct, demo, evaluate, export, lookup, noise, predict, pretrain, serve, train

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
    train.train, predict.predict, evaluate.evaluate, correct.correct, lookup.lookup, export.export, train.distill,
    serve.serve, pretrain.pretrain, corpus.corpus, pretrain.vocab, pretrain.fill, noise.noise, noise.confusions,
    demo.demo,
):  # fmt: skip
    app.command()(command)
