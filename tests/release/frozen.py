"""Read what the releases wrote, and describe today's code in the same terms.

The files in `golden` were made by the code of commit 73df6a0, and those in a folder that is named
for a commit by that one's. Never change one to make a test pass.
"""

import json
import types
import typing
from pathlib import Path

import click

GOLDEN = Path(__file__).with_name("golden")
JSON_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "list",
    dict: "object",
    types.NoneType: "null",
}


def golden(name: str):
    return json.loads((GOLDEN / name).read_text())


def as_far_as(released, today):
    """`today` without the keys that were added since `released`, at any depth."""
    if isinstance(released, dict) and isinstance(today, dict):
        return {key: as_far_as(released[key], today[key]) for key in released if key in today}
    if isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        return [as_far_as(*pair) for pair in zip(released, today, strict=True)]
    return today


def shape_of(annotation) -> dict:
    """A row's type as data: its JSON `types`, and any `keys`, `items` and fixed `values`."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        shapes = [shape_of(argument) for argument in arguments]
        merged = {key: value for shape in shapes for key, value in shape.items()}
        return merged | {"types": sorted(name for shape in shapes for name in shape["types"])}
    if origin is typing.Literal:
        return {"types": ["string"], "values": dict.fromkeys(arguments, True)}
    if origin in (list, dict):
        return {"types": [JSON_TYPES[origin]], "items": shape_of(arguments[-1])}
    if typing.is_typeddict(annotation):
        hints, always = typing.get_type_hints(annotation), annotation.__required_keys__
        keys = {key: shape_of(hint) | {"always": key in always} for key, hint in hints.items()}
        return {"types": ["object"], "keys": keys}
    return {"types": [JSON_TYPES.get(annotation, repr(annotation))]}


def usage_of(command: click.Command) -> dict:
    """How a command may be called: its flags, its arguments and the commands below it."""
    context = click.Context(command)
    options = [each for each in command.params if isinstance(each, click.Option)]
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    names = command.list_commands(context) if isinstance(command, click.Group) else []
    return {
        "flags": {
            flag: _parameter(each) | {"takes_value": not each.is_flag, "repeats": each.multiple}
            for each in options
            for flag in (*each.opts, *each.secondary_opts)
        },
        "arguments": {
            str(place): _parameter(each) | {"repeats": each.nargs == -1}
            for place, each in enumerate(arguments)
        },
        "commands": {name: usage_of(command.get_command(context, name)) for name in names},
    }


def _parameter(parameter):
    choices = getattr(parameter.type, "choices", ())
    return {"required": parameter.required, "choices": dict.fromkeys(map(str, choices), True)}
