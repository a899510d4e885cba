"""The public surface is pinned in interface.txt. Lines may be added to it; none may change or go."""

import inspect
import re
from dataclasses import fields, is_dataclass
from pathlib import Path

from typer.main import get_command

import tongyin
from tongyin.cli.commands import app
from tongyin.exporting.agreement import Agreement
from tongyin.serving.routes import Results, Texts, create_app

ROOT = Path(__file__).parents[1]
# The first is for the library's own use, and scikit-learn generates the second.
NOT_PROMISED = ("Hotwords.matcher", "Classifier.set_score_request")


def arguments(name, function):
    yield f"python {name}()"
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        position = "" if each.kind is each.KEYWORD_ONLY else f"{place}: "
        default = "" if each.default is each.empty else f"={each.default!r}"
        if each.name != "self":
            yield f"python {name}({position}{each.name}{default})"


def python_surface():
    for name, value in {**{name: getattr(tongyin, name) for name in tongyin.__all__}, "Agreement": Agreement}.items():
        if inspect.isfunction(value):
            yield from arguments(name, value)
            continue
        yield f"python {name}"
        members = {member: each for member, each in vars(value).items() if not member.startswith("_")}
        members |= {field.name: None for field in fields(value)} if is_dataclass(value) else {}
        for member, each in members.items():
            if f"{name}.{member}" in NOT_PROMISED:
                continue
            yield from arguments(f"{name}.{member}", each) if inspect.isfunction(each) else [f"python {name}.{member}"]


def flags():
    for name, command in get_command(app).commands.items():
        for place, parameter in enumerate(command.params):
            for flag in parameter.opts + parameter.secondary_opts:
                yield name, flag if flag.startswith("-") else f"argument {place + 1}", parameter


def surface():
    yield from python_surface()
    for name, flag, parameter in flags():
        yield f"command {name} {flag} " + ("required" if parameter.required else f"= {parameter.default!r}")
    for path, methods in create_app({}).openapi()["paths"].items():
        yield from (f"route {method.upper()} {path}" for method in methods)
    yield from (f"route {body.__name__}.{field}" for body in (Texts, Results) for field in body.model_fields)


def test_the_public_surface_is_as_pinned():
    pinned = set((ROOT / "tests/interface.txt").read_text(encoding="utf-8").splitlines())
    now = set(surface())
    assert not pinned - now, "Programs depend on these."
    assert not now - pinned, "If these are meant to be public for good, add them to tests/interface.txt."


def test_the_reference_has_every_flag():
    text = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    documented = {
        (name, flag)
        for name, usage in re.findall(r"^tongyin (\w+)(.*(?:\n    .*)*)", text, re.MULTILINE)
        for flag in re.findall(r"--[\w-]+", usage)
    }
    assert documented == {(name, flag) for name, flag, _ in flags() if flag.startswith("-")}
