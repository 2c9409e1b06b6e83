"""A wait's arguments. The MCP schema and the command's options are both made from this table."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from unstick._core.text import one_line

MAX_SECONDS = 3600


class ArgumentError(ValueError):
    """The message names the argument at fault and what it should be."""


def _text(description: str, longest: int = 4096) -> Meta:
    return Meta(max_length=longest, description=description)


def _number(description: str, least: int, most: int) -> Meta:
    return Meta(ge=least, le=most, description=description)


class Arguments(Struct, frozen=True):
    seconds: Annotated[
        float, _number("The longest to wait; with no condition, the delay.", 1, MAX_SECONDS)
    ]
    reason: Annotated[str, _text("What you are waiting for, in a few words for the person.")]
    until_file: Annotated[str, _text("Until this file exists and has stopped growing.")] = ""
    stable_ms: Annotated[
        int, _number("With until_file: how long its size must stay the same.", 0, 3_600_000)
    ] = 10_000
    min_size_bytes: Annotated[
        int, _number("With until_file: the least size that counts.", 0, 2**53 - 1)
    ] = 0
    until_url: Annotated[str, _text("Until this http(s) URL answers with until_url_status.")] = ""
    until_url_status: Annotated[int, _number("With until_url: the HTTP status.", 100, 599)] = 200
    until_pid_exit: Annotated[int, _number("Until this process has ended.", 1, 2**31 - 1)] = 0
    until_text: Annotated[str, _text("Until the end of this file matches until_text_pattern.")] = ""
    until_text_pattern: Annotated[str, _text("With until_text: a regular expression.", 1000)] = ""
    text_pattern_flags: Annotated[
        str,
        _text("With until_text: any of i (ignore case), m (multiline), s (dot matches all).", 16),
    ] = ""
    text_tail_bytes: Annotated[
        int, _number("With until_text: how much of the file's end to search.", 256, 1_048_576)
    ] = 32_768
    poll_interval_ms: Annotated[int, _number("How often to look.", 100, 60_000)] = 500
    cancel_if_file: Annotated[str, _text("Stop early, with no error, if this file exists.")] = ""


# Each mode, and the arguments that mean nothing without it.
_MODES = {
    "until_file": ("stable_ms", "min_size_bytes"),
    "until_url": ("until_url_status",),
    "until_pid_exit": (),
    "until_text": ("until_text_pattern", "text_pattern_flags", "text_tail_bytes"),
}


@cache
def schema() -> dict[str, Any]:
    """The arguments as a flat JSON Schema, which is the kind that every provider accepts."""
    whole = msgspec.json.schema(Arguments)["$defs"]["Arguments"]
    for described in whole["properties"].values():
        if not described.get("default"):
            described.pop("default", None)
    return {key: whole[key] for key in ("type", "properties", "required")}


def parse_arguments(given: Mapping[str, object]) -> Arguments:
    """Check what a model or a person asked for. Null and "" count as not given."""
    fields = {field.name: field for field in msgspec.structs.fields(Arguments)}
    values: dict[str, Any] = {}
    for name, value in given.items():
        if name not in fields:
            raise ArgumentError(f"{one_line(name, 50)} is not an argument; use {', '.join(fields)}")
        if value is None or value == "":
            continue
        try:
            values[name] = msgspec.convert(value, fields[name].type, strict=False)
        except (msgspec.ValidationError, UnicodeError):
            got = one_line(repr(value), 50)
            raise ArgumentError(f"{name} must be {_expected(name)}, not {got}") from None
    for name in schema()["required"]:
        if not str(values.get(name, "")).strip():
            raise ArgumentError(f"{name} is required: {_expected(name)}")

    modes = [mode for mode in _MODES if mode in values]
    if len(modes) > 1:
        raise ArgumentError(f"{' and '.join(modes)} cannot be used together: give one of them")
    for mode, options in _MODES.items():
        for name in options:
            # Some models send every argument, with its default.
            if mode not in values and values.get(name) not in (None, fields[name].default):
                raise ArgumentError(f"{name} needs {mode}")
    if "until_text" in values and "until_text_pattern" not in values:
        raise ArgumentError("until_text needs until_text_pattern")
    return Arguments(**values)


def _expected(name: str) -> str:
    described = schema()["properties"][name]
    if described["type"] == "string":
        return f"text of at most {described['maxLength']} characters"
    kind = "a whole number" if described["type"] == "integer" else "a number"
    return f"{kind} from {described['minimum']} to {described['maximum']}"
