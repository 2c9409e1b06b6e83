"""What the conversations of both dialects have in common: their calls, and unfinished texts."""

from difflib import unified_diff
from typing import Literal

import msgspec

from unstick._core.api.conversation import Message, TodoItem
from unstick._core.model import events as e
from unstick._runtimes.opencode.calls import call_seen
from unstick._runtimes.opencode.schema import BySession, Json, Wire, files_in, string, strings

Status = Literal["running", "done", "failed", "denied"]

_KINDS: dict[str, Literal["shell", "edit", "read", "subagent"]] = {
    **dict.fromkeys(("bash", "shell"), "shell"),
    **dict.fromkeys(("edit", "write", "patch", "apply_patch"), "edit"),
    **dict.fromkeys(("read", "grep", "glob", "list"), "read"),
    **dict.fromkeys(("task", "subagent"), "subagent"),
}
_MOST_PIECES = 200_000


def call(
    id: str,
    tool: str,
    arguments: Json,
    at: float | None,
    status: Status,
    output: str,
    metadata: Json,
    *,
    creates: bool = False,
) -> Message:
    """`creates`: it wrote a new file. OpenCode gives no diff for a file that is written whole."""
    files, kind = files_in(metadata), _KINDS.get(tool)
    names = (name for file in files for name in strings(file, "relativePath", "file")[:1])
    text = call_seen("", id, tool, arguments, at).summary or ", ".join(names)
    if status == "done" and kind == "shell" and metadata.get("exit", 0) != 0:
        status = "failed"
    message: Message = {"id": id, "role": "tool", "text": text, "at": at, "tool": tool}
    message |= {"kind": kind or "other", "status": status, "output": output}
    diff = string(metadata, "diff") or "".join(string(file, "patch") for file in files)
    if tool == "write" and not diff and (content := string(arguments, "content")):
        if creates:
            lines = unified_diff([], content.splitlines(), "/dev/null", text, lineterm="")
            diff = "\n".join(lines) + "\n"
        else:
            message["output"] = f"{output}\n\n{content}".lstrip("\n")
    if diff:
        message["diff"] = diff
    children = strings(metadata, "sessionId", "sessionID") + strings(arguments, "sessionID")
    if kind == "subagent" and children:
        message["child"] = children[0]
    return message


def compaction(id: str, summary: str, at: float, status: Status) -> Message:
    return call(id, "compact", {"description": "Compact the context"}, at, status, summary, {})


def error(id: str, text: str, at: float) -> Message:
    return call(f"{id}/error", "error", {"description": text}, at, "failed", text, {})


class _Todo(Wire):
    content: str
    status: Literal["pending", "in_progress", "completed", "cancelled"]


def todo_list(items: object) -> list[TodoItem]:
    """The model writes these, and OpenCode 1 takes any word as a status."""
    found: list[TodoItem] = []
    for item in items if isinstance(items, list) else ():
        try:
            todo = msgspec.convert(item, _Todo)
        except msgspec.ValidationError:
            todo = _Todo(string(item, "content") if isinstance(item, dict) else "", "pending")
        found.append({"text": todo.content, "status": todo.status})
    return found


class Drafts:
    """The text that each session is writing. OpenCode stores a text only once it is complete."""

    def __init__(self) -> None:
        self._pieces: BySession[list[str]] = BySession()

    def note(self, event: e.Event) -> None:
        if type(event) is e.Progressed:
            if event.text and not event.thinking:
                pieces = self._pieces.setdefault(event.session, ["…"])  # its start was missed
                if len(pieces) < _MOST_PIECES:
                    pieces.append(event.text)
        elif isinstance(event, e.StepStarted | e.Said | e.RetryScheduled):
            self._pieces[event.session] = []
        elif isinstance(event, e.TurnEnded | e.SessionRemoved):
            self._pieces.pop(event.session, None)

    def of(self, session: str) -> str:
        return "".join(self._pieces.get(session, ()))
