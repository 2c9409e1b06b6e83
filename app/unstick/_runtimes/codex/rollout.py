"""Read a thread's rollout file, for the few facts that the protocol does not give."""

import os
import re
import shlex
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from unstick._runtimes.codex import schema
from unstick._runtimes.codex.schema import Json
from unstick._runtimes.codex.translation.meter import Meter

T = TypeVar("T")

_TAIL = 2**20
CALLS = ("function_call", "custom_tool_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")


class Line(msgspec.Struct):
    timestamp: datetime
    payload: Json
    type: str = ""


class Call(NamedTuple):
    id: str
    tool: str
    arguments: str
    output: str


def spending(path: str) -> tuple[Meter, float | None]:
    """All that the thread has spent, and when its usage limit resets if that is used up."""
    meter, resets = Meter(), None
    for line in _lines(path, "token_count", whole=True):
        if usage := read(line.payload.get("info"), schema.TokenUsage):
            meter.count(usage, line.timestamp.timestamp())
        if limits := read(line.payload.get("rate_limits"), schema.Limits):
            resets = limits.reset
    return meter, resets


def output_of(path: str, call: str) -> object:
    """The JSON that the model got as the result of `call`; None until it is written."""
    for line in _lines(path, call):
        match line.payload:
            case {"type": "function_call_output", "call_id": name, "output": str(output)}:
                if name == call:
                    try:
                        return msgspec.json.decode(output)
                    except msgspec.DecodeError:
                        return output
    return None


def printed_by(path: str, process: str) -> str | None:
    """What a running command has printed, as given to the model; None until its first return."""
    header = f"Process running with session ID {process}\n"
    parts = []
    for line in _lines(path, "function_call_output"):
        head, _, printed = str(line.payload.get("output")).partition("Output:\n")
        if header in head:
            parts.append(printed)
    return "".join(parts) if parts else None


def calls_of(path: str, steps: Collection[int]) -> list[Call]:
    """The calls of some recent steps. A step is known by Codex's total of tokens at its end."""
    found: list[Call] = []
    made: dict[str, Call] = {}
    for line in _lines(path, "token_count", *CALLS, *_OUTPUTS):
        match line.payload:
            case {"type": kind, "call_id": str(id), "name": str(tool)} if kind in CALLS:
                given = line.payload.get("arguments") or line.payload.get("input") or ""
                made[id] = Call(id, tool, str(given), "")
            case {"call_id": str(id), "output": output} if id in made:
                made[id] = made[id]._replace(output=str(output))
            case {"info": {"total_token_usage": {"total_tokens": int(total)}}}:
                found += made.values() if total in steps else ()
                made = {}
    return found


def polled(path: str) -> set[str]:
    """The handles of the commands that the model is polling. The stream tells only afterwards."""
    waiting: dict[str, str] = {}
    for line in _lines(path, "write_stdin", "function_call_output"):
        match line.payload:
            case {"name": "write_stdin", "call_id": str(id), "arguments": str(given)}:
                with suppress(msgspec.DecodeError):
                    arguments = msgspec.json.decode(given, type=Json)
                    if not arguments.get("chars"):
                        waiting[id] = str(arguments.get("session_id"))
            case {"type": "function_call_output", "call_id": str(id)}:
                waiting.pop(id, None)
    return set(waiting.values())


def to_do(path: str) -> list[schema.PlanStep]:
    """The model's own list as it last wrote it, which the protocol tells only as it changes."""
    steps: list[schema.PlanStep] = []
    for line in _lines(path, "update_plan", whole=True):
        match line.payload:
            case {"type": "function_call", "name": "update_plan", "arguments": str(given)}:
                with suppress(msgspec.DecodeError):
                    steps = msgspec.json.decode(given, type=schema.PlanUpdate).plan
    return steps


def items(path: str, before: int | None, limit: int) -> tuple[list[schema.Item], int]:
    """The last `limit` of its first `before` items, and how many there are before those."""
    last: deque[bytes] = deque(maxlen=limit)
    count = 0
    for count, text in enumerate(_texts(path, "item_completed", whole=True), 1):
        last.append(text)
        if count == before:
            break
    found = (item(line.payload) for line in decoded(last))
    return list(filter(None, found)), count - len(last)


def item(completed: Json) -> schema.Item | None:
    """A stored item in the form that the protocol gives it."""
    match completed:
        case {"item": {"type": str(kind)} as stored}:
            found = completed | stored | {"type": kind[:1].lower() + kind[1:]}
        case _:
            return None
    match stored:
        case {"type": "AgentMessage", "content": list(parts)}:
            found["text"] = "".join(str(p.get("text", "")) for p in parts if isinstance(p, dict))
        case {"command": list(words)}:
            found["command"] = shlex.join(map(str, words))
        case {"changes": dict(changes)}:
            found["changes"] = [
                {"path": path, "kind": c, "diff": c.get("content") or c.get("unified_diff") or ""}
                for path, c in changes.items()
                if isinstance(c, dict)
            ]
    return read({_camel(key): value for key, value in found.items()}, schema.Item, deep=False)


def read(stored: object, shape: type[T], *, deep: bool = True) -> T | None:
    """The file spells in snake_case what the protocol spells in camelCase."""
    try:
        return msgspec.convert(_respelt(stored) if deep else stored, shape)
    except msgspec.ValidationError:
        return None


def _respelt(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {_camel(key.removesuffix("_token_usage")): _respelt(v) for key, v in value.items()}


def _camel(key: str) -> str:
    return re.sub(r"_([a-z])", lambda found: found[1].upper(), key)


def _lines(path: str, *words: str, whole: bool = False) -> Iterator[Line]:
    return decoded(_texts(path, *words, whole=whole))


def decoded(texts: Iterable[bytes]) -> Iterator[Line]:
    for text in texts:
        with suppress(msgspec.DecodeError):  # the first and the last may be partial
            yield msgspec.json.decode(text, type=Line)


def _texts(path: str, *words: str, whole: bool) -> Iterator[bytes]:
    """The lines that hold one of `words` as a string: in the `whole` file, or near its end."""
    quoted = [msgspec.json.encode(word) for word in words]
    with suppress(OSError), Path(path).open("rb") as file:  # there is none until the first prompt
        if not whole:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL))
        yield from (text for text in file if any(word in text for word in quoted))
