"""Translate one item of a turn: a command, a file change or another tool call."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from uuid import UUID

from unstick._adapters.wait_calls import mark_wait
from unstick._core.model.events import CallKind, CallSeen
from unstick._core.model.size_caps import MAX_COMMAND, MAX_DIFF
from unstick._runtimes.codex.schema import Change, Item

# The model may name any program as its shell. Only an installed one is mere wrapping.
_WRAPPER = re.compile(
    r"(/usr|/usr/local|/opt/homebrew|/opt/local|/run/current-system/sw)?/bin/(ba|z|da)?sh -l?c "
)
# One piece of a quoted word. `shlex` would do, but takes half a minute over a megabyte.
_PIECE = re.compile(r"""'([^']*+)'?|"((?:[^"\\]++|\\.)*+)"?|\\(.?)|([^\s'"\\]++)|(\s)""", re.DOTALL)
_ESCAPED = re.compile(r"""\\([$`"\\])""")
LONGEST_COMMAND = 2 * MAX_COMMAND  # with its quoting; the rest is never parsed


def seconds(milliseconds: int | None) -> float | None:
    return None if milliseconds is None else milliseconds / 1000


def made_at(identifier: str) -> float | None:
    """When a thread or a turn was made, to the millisecond: its id is a UUIDv7."""
    with suppress(ValueError):
        if (uuid := UUID(identifier)).version == 7:
            return (uuid.int >> 80) / 1000
    return None


def command_line(command: str) -> str:
    """The line inside Codex's `/bin/bash -lc '…'`; any other command as it stands."""
    command = command[:LONGEST_COMMAND]
    if not (wrapper := _WRAPPER.match(command)):
        return command
    line = []
    for single, double, escaped, plain, space in _PIECE.findall(command, wrapper.end()):
        if space:  # another word follows the line
            return command
        line.append(single + escaped + plain + (double and _ESCAPED.sub(r"\1", double)))
    return "".join(line)


def is_shell(program: str) -> bool:
    """Whether the shell that a model names is an installed one."""
    path = program if "/" in program else f"/bin/{program}"
    return bool(_WRAPPER.fullmatch(f"{path} -c "))


def text_of(item: Item) -> str:
    """What a person typed, in a `userMessage`."""
    match item.content:
        case [{"text": str(text)}, *_]:
            return text
    return ""


def unified_diff(changes: Sequence[Change]) -> str:
    return "".join(map(_file_diff, changes))


def _file_diff(change: Change) -> str:
    # Codex 0.177 gives hunks for an update, but the bare content of an added or deleted file.
    body = change.diff[: MAX_DIFF + 1].removesuffix("\n")
    count = body.count("\n") + bool(change.diff)
    if change.kind.type == "add":
        head, sign = f"--- /dev/null\n+++ {change.path}\n@@ -0,0 +1,{count} @@", "+"
    elif change.kind.type == "delete":
        head, sign = f"--- {change.path}\n+++ /dev/null\n@@ -1,{count} +0,0 @@", "-"
    else:
        head, sign = f"--- {change.path}\n+++ {change.kind.move_path or change.path}", ""
    return head + (f"\n{body}".replace("\n", f"\n{sign}") if count else "") + "\n"


def mcp_tool_name(server: str, tool: str) -> str:
    return f"mcp__{server}__{tool}"


def call_of(session: str, item: Item) -> CallSeen | None:
    """The call that `item` is; None if it is none, or returns at once like starting a subagent."""
    kind, summary, timeout = CallKind.OTHER, "", None
    arguments = item.arguments if isinstance(item.arguments, dict) else {}
    match item.type:
        case "commandExecution":
            tool, kind, summary = "bash", CallKind.SHELL, command_line(item.command)
            arguments = {"command": summary}
        case "fileChange":
            tool, summary = "edit", ", ".join(change.path for change in item.changes)
            arguments = {"diff": unified_diff(item.changes)}
        case "mcpToolCall":
            tool = mcp_tool_name(item.server, item.tool)
        case "dynamicToolCall":
            tool = item.tool
        case "webSearch":
            tool, summary, arguments = "websearch", item.query, {"query": item.query or item.id}
        case "imageView":
            tool, summary, arguments = "read", item.path, {"path": item.path}
        case "collabAgentToolCall" if item.tool == "wait":
            # It may be for any subagent. One that times out is simply repeated, which is no loop.
            tool, kind, arguments = "wait_agent", CallKind.SUBAGENT, {"id": item.id}
        case "imageGeneration":  # it does not say what it was given, so no two may look alike
            tool, arguments = "image_generation", {"id": item.id}
        case "sleep":
            tool, kind, summary, arguments = "sleep", CallKind.WAIT, "sleeping", {"id": item.id}
            timeout = seconds(item.duration_ms)
        case _:
            return None
    at = seconds(item.started_at_ms)
    server = item.server or None
    return mark_wait(
        CallSeen(session, item.id, tool, kind, at, summary, arguments, timeout, mcp=server)
    )


def result_of(item: Item) -> str:
    if item.type == "commandExecution" and item.status != "declined":
        return f"{item.aggregated_output or ''}\nexit code {item.exit_code}"
    if found := item.error or item.result:
        return json.dumps(found, ensure_ascii=False)
    return item.status or ""
