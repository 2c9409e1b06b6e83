"""A page of a session's conversation, or a subagent's, from the log."""

from pathlib import Path
from typing import Literal

from unstick._core.api.conversation import MAX_CALL_TEXT, Conversation, Message
from unstick._runtimes.copilot.calls import plain_diff, result_of, summary_of
from unstick._runtimes.copilot.log import LOG, Line, Log, table, text

_KINDS: dict[str, Literal["shell", "edit", "read", "subagent"]] = {
    "bash": "shell",
    "create": "edit",
    "edit": "edit",
    "apply_patch": "edit",
    "view": "read",
    "grep": "read",
    "glob": "read",
    "task": "subagent",
}


def read_page(
    folder: Path, session: str, before: str | None, limit: int, *, running: bool
) -> Conversation | None:
    if not (folder / LOG).is_file() or (before and not before.isdecimal()):
        return None
    agent = None if session == folder.name else session
    messages: list[Message] = []
    calls: dict[str, Message] = {}  # those that have not returned
    for line in Log(folder / LOG).read_on():
        id = text(line.data, "toolCallId")
        if line.type == "subagent.started" and line.agent_id and id in calls:
            calls[id]["child"] = line.agent_id
        elif line.agent_id != agent:
            continue
        elif line.type == "tool.execution_complete" and id in calls:
            _finish(calls.pop(id), line)
        elif line.type == "assistant.turn_start":
            _abandon(calls)
        elif message := _message(line):
            messages.append(message)
            if message["role"] == "tool":
                calls[id] = message
    if not running:
        _abandon(calls)
    end = min(int(before), len(messages)) if before else len(messages)
    start = max(0, end - limit)
    earlier = str(start) if start else None
    return {"messages": messages[start:end], "earlier": earlier, "todo": [], "note": ""}


def _message(line: Line) -> Message | None:
    said = text(line.data, "content")
    message: Message = {"id": line.id, "role": "agent", "text": said, "at": line.at}
    match line.type:
        case "assistant.message" if said.strip():
            return message
        case "user.message" if said.strip() and text(line.data, "source") != "system":
            message["role"] = "user"
            return message
        case "tool.execution_start":
            tool = text(line.data, "toolName")
            message["role"], message["tool"], message["status"] = "tool", tool, "running"
            message["text"] = summary_of(tool, table(line.data, "arguments"))
            message["kind"] = _KINDS.get(tool, "other")
            return message
    return None


def _finish(call: Message, line: Line) -> None:
    data = line.data
    call["output"] = result_of(data)[-MAX_CALL_TEXT:]
    if text(data, "error", "code") == "denied":
        call["status"] = "denied"
    elif data.get("success") and not table(data, "shellExecution").get("exitCode"):
        call["status"] = "done"
    else:
        call["status"] = "failed"
    detail = text(data, "result", "detailedContent").lstrip()
    if call["kind"] == "edit" and detail.startswith("diff "):
        call["diff"] = plain_diff(detail)[:MAX_CALL_TEXT]


def _abandon(calls: dict[str, Message]) -> None:
    """An abort leaves a call with no end."""
    while calls:
        calls.popitem()[1]["status"] = "failed"
