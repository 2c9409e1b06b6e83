"""The rows of Claude Code's transcript as messages. Pure. Rows are given newest first."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, Literal

from unstick._core.api.conversation import MAX_CALL_TEXT, Message
from unstick._runtimes.claude_code.edits import unified

Row = Mapping[str, Any]

_KINDS: dict[str, Literal["shell", "edit", "read", "subagent"]] = {
    **dict.fromkeys(("Bash", "PowerShell", "Monitor"), "shell"),
    **dict.fromkeys(("Edit", "Write", "NotebookEdit"), "edit"),
    **dict.fromkeys(("Read", "Grep", "Glob", "LSP"), "read"),
    **dict.fromkeys(("Agent", "Task"), "subagent"),
}
_SUMMARIES = (
    "command", "file_path", "notebook_path", "url", "pattern", "query", "subject", "description",
    "reason", "skill",
)  # fmt: skip
_PEOPLE = ("human", "plugin", "sdk", "bridge")
_NOT_TYPED = ("<task-notification>", "<local-command-", "<bash-stdout>", "[Request interrupted")
_SLASH = re.compile(
    r"<command-name>(.*?)</command-name>.*?(?:<command-args>(.*)</command-args>|$)", re.S
)
_BANG = re.compile(r"<bash-input>(.*)</bash-input>", re.S)


class Reading:
    """One page. A call's result comes before the call here, and a prompt before its queueing."""

    def __init__(self, *, running: bool) -> None:
        """`running`: the newest row is of a turn that is still under way."""
        self.messages: list[Message] = []
        self.queued: list[Message] = []
        self.results: dict[str, tuple[Row, Row]] = {}  # by a call that is yet to come
        self._running, self._has_queue = running, running
        self._taken: Counter[str] = Counter()

    def add(self, row: Row, place: int) -> None:
        """`place` is where the row begins in its file."""
        match row:
            case {"type": "assistant", "message": {"content": list(blocks)}}:
                self.messages += reversed(list(self._answer(row, blocks, place)))
            case {"type": "user", "message": {"content": content}}:
                blocks = content if isinstance(content, list) else []
                results = [block for block in blocks if block.get("type") == "tool_result"]
                self.results |= {block["tool_use_id"]: (row, block) for block in results}
                if not results and self._prompt(row, row, _text(content), place):
                    self._running = False
            case {"type": "attachment", "attachment": {"type": "queued_command"} as command}:
                self._prompt(row, command, _text(command.get("prompt")), place, counted=False)
            case {"type": "queue-operation", "operation": "enqueue", "content": str(text)}:
                # A slash command or a `!` line is stored in another form once it has run.
                plain = not text.startswith((*_NOT_TYPED, "/", "!"))
                if self._taken[text]:
                    self._taken[text] -= 1
                elif self._has_queue and plain:
                    self.queued.append(_message(row, str(place), "user", text) | {"queued": True})
            case {"type": "queue-operation", "content": str(text)}:
                self._taken[text] += 1

    def _prompt(self, row: Row, facts: Row, text: str, place: int, *, counted: bool = True) -> bool:
        if counted:
            self._taken[text] += 1
        origin = (facts.get("origin") or {}).get("kind")
        if facts.get("isMeta") or row.get("isCompactSummary") or origin not in (None, *_PEOPLE):
            return False
        if text.startswith(("<command-name>", "<command-message>")) and (
            slash := _SLASH.search(text)
        ):
            text = f"{slash[1]} {slash[2] or ''}".strip()
        elif bang := _BANG.match(text):
            text = f"! {bang[1]}"
        elif not text or (origin is None and text.startswith(_NOT_TYPED)):
            return False
        self.messages.append(_message(row, str(place), "user", text))
        return True

    def _answer(self, row: Row, blocks: list[Row], place: int) -> Iterator[Message]:
        made_up = row["message"].get("model") == "<synthetic>" and not row.get("isApiErrorMessage")
        for number, block in enumerate(blocks):
            match block:
                case {"type": "text", "text": str(text)} if text.strip() and not made_up:
                    yield _message(row, f"{place}.{number}", "agent", text)
                case {"type": "tool_use", "id": str(id), "name": str(tool), "input": dict(given)}:
                    yield self._call(row, f"{place}.{number}", id, tool, given)

    def _call(self, row: Row, key: str, id: str, tool: str, given: Row) -> Message:
        summary = next((str(given[name]) for name in _SUMMARIES if given.get(name)), "")
        call = _message(row, key, "tool", summary)
        call["tool"], call["kind"] = tool, _KINDS.get(tool, "other")
        call["status"] = "running" if self._running else "failed"
        outcome: Row = {}
        if id in self.results:
            reply, block = self.results.pop(id)
            outcome = told if isinstance(told := reply.get("toolUseResult"), dict) else {}
            call["status"] = "failed" if block.get("is_error") else "done"
            if reply.get("toolDenialKind"):
                call["status"] = "denied"
            call["output"] = _output(outcome, _text(block.get("content")))[:MAX_CALL_TEXT]
        if call["kind"] == "edit":
            call["diff"] = _diff(summary, given, outcome)[:MAX_CALL_TEXT]
        elif call["kind"] == "subagent" and outcome.get("agentId") != outcome.get("teammate_id"):
            call["child"] = str(outcome["agentId"])
        elif plan := given.get("plan"):
            call["output"] = f"{plan}\n\n{call.get('output', '')}".strip()[:MAX_CALL_TEXT]
        return call


def _message(row: Row, key: str, role: Literal["user", "agent", "tool"], text: str) -> Message:
    stamp = row.get("timestamp")
    at = datetime.fromisoformat(stamp).timestamp() if stamp else None
    return {"id": key, "role": role, "text": text, "at": at}


def _text(content: object) -> str:
    if not isinstance(content, list):
        return str(content or "")
    return "\n".join(block.get("text", f"[{block.get('type')}]") for block in content)


def _output(outcome: Row, told: str) -> str:
    """What the model was told, unless that is only a preview or a note on how to use the tool."""
    if outcome.get("persistedOutputPath"):
        return f"{outcome.get('stdout', '')}\n[The rest is in {outcome['persistedOutputPath']}]"
    if outcome.get("status") in ("async_launched", "teammate_spawned"):
        return "Started in the background."
    return told


def _diff(name: str, given: Row, outcome: Row) -> str:
    if hunks := outcome.get("structuredPatch"):
        head = "@@ -{oldStart},{oldLines} +{newStart},{newLines} @@"
        lines = (line for hunk in hunks for line in (head.format_map(hunk), *hunk["lines"]))
        return "\n".join((f"--- {name}", f"+++ {name}", *lines))
    new = given.get("new_string") or given.get("content") or given.get("new_source")
    return unified(name, str(given.get("old_string") or ""), str(new or ""))
