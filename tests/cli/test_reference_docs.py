"""docs/json.md and docs/command-line.md list all that is public, and nothing that is not there."""

import dataclasses
import inspect
import re
from pathlib import Path
from typing import Literal, get_args, get_origin, is_typeddict

import click
import pytest

from unstick._cli.main import unstick
from unstick._control import server
from unstick._core.api import conversation, requests, rows

DOCS = Path(__file__).parents[2] / "docs"
JSON = (DOCS / "json.md").read_text()
SHAPES = [shape for shape in (vars(rows) | vars(conversation)).values() if is_typeddict(shape)]


def section(heading):
    return re.split(r"\n#+ ", re.split(rf"\n#+ {heading}\n", JSON)[1])[0]


def table(heading):
    """The cells of each row of the table under a heading."""
    lines = section(heading).splitlines()
    return [line.split("|")[1:-1] for line in lines if line.startswith("| `")]


def keys_under(heading):
    """A large shape's keys are its table's first column, and a small one's are bold in prose."""
    in_table = {key for first, _ in table(heading) for key in quoted(first)}
    return in_table | set(re.findall(r"\*\*`(\w+)`\*\*", section(heading)))


def quoted(text):
    return re.findall(r"`([^`]+)`", text)


def literals(annotation):
    if get_origin(annotation) is Literal:
        return set(get_args(annotation))
    return {value for each in get_args(annotation) for value in literals(each)}


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.__name__)
def test_every_key_and_each_of_its_fixed_values_is_listed(shape):
    heading = " ".join(re.findall("[A-Z][a-z]+", shape.__name__.removesuffix("Row"))).capitalize()
    keys = shape.__annotations__
    inherited = {rows.Update: rows.Snapshot, rows.TotalsRow: rows.SpendRow}.get(shape)
    own = set(keys) - set(inherited.__annotations__ if inherited else ())

    assert keys_under(heading) == own
    assert literals(tuple[*(keys[key] for key in own)]) <= set(quoted(section(heading)))


def test_every_action_is_listed_with_its_fields():
    def fields(request):
        return ", ".join(
            f"`{each.name}`" if each.default is dataclasses.MISSING else f"[`{each.name}`]"
            for each in dataclasses.fields(request)
        )

    assert {quoted(name)[0]: listed.strip() for name, listed, _ in table("Actions")} == {
        name: fields(action.request) for name, action in requests.ACTIONS.items()
    }


def test_every_route_is_listed():
    served = re.findall(r'web\.(get|post)\("([^"]+)"', inspect.getsource(server))
    assert {route for first, _ in table("Routes") for route in quoted(first)} == {
        f"{method.upper()} {path.replace(':.+', '')}" for method, path in served
    }


def test_every_command_is_listed_with_its_flags():
    page, context = (DOCS / "command-line.md").read_text(), click.Context(unstick)
    for name in unstick.list_commands(context):
        usage = " ".join(re.findall(rf"`unstick {name}\b[^`]*`", page))
        options = (each.opts[0] for each in unstick.get_command(context, name).params)
        missing = [flag for flag in options if flag.startswith("--") and flag not in usage]
        assert usage and (" …`" in usage or not missing), f"add `unstick {name}` {missing}"
