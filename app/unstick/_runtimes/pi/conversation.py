"""A page of a session's conversation, from the file in which pi stores it."""

import glob
import json
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import msgspec

from unstick._core.api.conversation import Conversation, Message

_KINDS: dict[str, Literal["shell", "edit", "read"]] = {
    "bash": "shell",
    "edit": "edit",
    "write": "edit",
    **dict.fromkeys(("read", "grep", "find", "ls"), "read"),
}


class _Part(msgspec.Struct):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    arguments: dict[str, Any] = {}


class _Message(msgspec.Struct, rename="camel"):
    role: str
    content: str | list[_Part] = ""
    tool_call_id: str = ""
    is_error: bool = False

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "\n".join(part.text for part in self.content if part.type == "text")


class _Entry(msgspec.Struct, rename="camel"):
    id: str
    parent_id: str | None
    timestamp: datetime
    message: _Message | None = None


def read_page(
    configs: Iterable[Path], session: str, before: str | None, limit: int, *, running: bool
) -> Conversation | None:
    """`session` is the id that is shown, which ends with a pid."""
    pattern = f"sessions/*/*_{glob.escape(session.rpartition('.')[0])}.jsonl"
    path = next((path for config in configs for path in config.glob(pattern)), None)
    if not path or (before and not before.isdecimal()):
        return None
    messages = _messages(_branch(path), running=running)
    end = min(int(before), len(messages)) if before else len(messages)
    start = max(0, end - limit)
    earlier = str(start) if start else None
    return {"messages": messages[start:end], "earlier": earlier, "todo": [], "note": ""}


def _branch(path: Path) -> list[_Entry]:
    """The entries form a tree, and the last one written is on the branch that is in use."""
    entries: dict[str | None, _Entry] = {}
    last = None
    with suppress(OSError), path.open("rb") as file:
        for line in file:
            with suppress(ValueError, RecursionError):
                entry = msgspec.convert(json.loads(line), _Entry)
                entries[last := entry.id] = entry
    branch = []
    while found := entries.pop(last, None):
        branch.append(found)
        last = found.parent_id
    return branch[::-1]


def _messages(branch: list[_Entry], *, running: bool) -> list[Message]:
    messages: list[Message] = []
    calls: dict[str, Message] = {}  # the latest answer's, until they return
    for entry in branch:
        if not (said := entry.message):
            continue
        at = entry.timestamp.timestamp()
        if said.role == "toolResult" and (call := calls.pop(said.tool_call_id, None)):
            call["output"], call["status"] = said.text, "failed" if said.is_error else "done"
        elif said.role in ("user", "assistant"):
            if said.text.strip():
                role: Literal["user", "agent"] = "user" if said.role == "user" else "agent"
                messages.append({"id": entry.id, "role": role, "text": said.text, "at": at})
            parts = [] if isinstance(said.content, str) else said.content
            calls = {p.id: _call(entry.id, p, at) for p in parts if p.type == "toolCall"}
            messages += calls.values()
    for call in calls.values() if running else ():
        call["status"] = "running"
    return messages


def _call(entry: str, part: _Part, at: float) -> Message:
    """It has failed, unless it has a result or still runs."""
    named = (part.arguments.get(key) for key in ("command", "pattern", "path"))
    return {
        "id": f"{entry}-{part.id}",
        "role": "tool",
        "text": str(next(filter(None, named), "")),
        "at": at,
        "tool": part.name,
        "kind": _KINDS.get(part.name, "other"),
        "status": "failed",
    }
