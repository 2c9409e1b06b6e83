"""Copilot's `settings.json`, which may hold comments: read it, and edit one value in place."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from unstick._core.model.abilities import Unavailable
from unstick._runtimes.copilot.log import Json
from unstick._runtimes.copilot.manifest import NOT_INSTALLED, extension_folder

SETTINGS = "settings.json"
NOT_EXPERIMENTAL = Unavailable(
    "Copilot loads extensions only with its experimental setting: "
    "run `unstick install copilot`, and restart Copilot",
    "copilot",
)
_TURNED_OFF = Unavailable(
    "this Copilot was started with --no-experimental, so it has no extensions"
)
_NOT_LOADED = Unavailable(
    "Unstick's extension has not reported from this session: answer Copilot's question about it, "
    "or restart Copilot"
)
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|//[^\r\n]*|/\*.*?\*/|\w+|[^\s\ufeff]', re.DOTALL)
_MEMBER = '"experimental": true'


def _tokens(text: str) -> list[re.Match[str]]:
    return [each for each in _TOKEN.finditer(text) if not each[0].startswith(("//", "/*"))]


def parse(text: str) -> Json:
    """Raises `ValueError`."""
    words = [each[0] for each in _tokens(text)] or ["{", "}"]
    pairs = zip(words, [*words[1:], ""], strict=True)
    found = json.loads("".join(a for a, b in pairs if not (a == "," and b in ("}", "]"))))
    if not isinstance(found, dict):
        raise ValueError("it is not an object")
    return found


def read(config: Path) -> Json:
    with suppress(OSError, ValueError, RecursionError):
        return parse((config / SETTINGS).read_bytes().decode())
    return {}


def is_experimental(config: Path) -> bool:
    return read(config).get("experimental") is True


def streams(config: Path) -> bool:
    return read(config).get("stream") is not False


def why_no_extension(config: Path, flags: Collection[str]) -> Unavailable:
    if not extension_folder(config).is_dir():
        return NOT_INSTALLED
    if "--no-experimental" in flags:
        return _TURNED_OFF
    return _NOT_LOADED if "--experimental" in flags or is_experimental(config) else NOT_EXPERIMENTAL


def turned_on(text: str) -> tuple[str, str, str]:
    """The text with the setting on, what was added to it if anything, and the value before."""
    if value := _value(text):
        return with_value(text, "true"), "", value[0]
    if not (tokens := _tokens(text)):
        added = f"\n{{{_MEMBER}}}\n" if text else f"{{{_MEMBER}}}\n"
        return text + added, added, ""
    start = tokens[0].end()
    gap = text[start : len(text) - len(text[start:].lstrip())]
    added = _MEMBER if tokens[1][0] == "}" else f"{gap}{_MEMBER},"
    return text[:start] + added + text[start:], added, ""


def turned_back(text: str, added: str, before: str) -> str:
    """Undo `turned_on`. If the file has been laid out anew, the setting stays in it, turned off."""
    if added and added in text:
        with suppress(ValueError):
            if "experimental" not in parse(without := text.replace(added, "", 1)):
                return without
    return with_value(text, before or "false")


def with_value(text: str, new: str) -> str:
    old = _value(text)
    return text[: old.start()] + new + text[old.end() :] if old else text


def _value(text: str) -> re.Match[str] | None:
    tokens, depth, found = _tokens(text), 0, None
    for token, colon, value in zip(tokens, tokens[1:], tokens[2:], strict=False):
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
        if depth == 1 and (token[0], colon[0]) == ('"experimental"', ":"):
            found = value
    return found
