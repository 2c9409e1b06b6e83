"""Copilot's tool calls, and the commands that outlast theirs. Pure."""

import re
from hashlib import sha256

from msgspec.structs import replace

from unstick._adapters.reporting.reports import Call
from unstick._runtimes.copilot.log import Json, count, table, text, within

_KEPT = 12  # calls that ended: enough to show a loop
_TAIL = 4000
# Copilot ends a shell's result with a remark, whose id would hide a loop.
_OVER = re.compile(r"\n?<shellId: (\S+) completed with exit code -?\d+>\s*$")
# It was started in the background, has outlasted its wait, or was moved there by a message.
_RUNS_ON = re.compile(r"<command (started in )?[a-z ]*with shellId: ([^\s>]+)[^\n]*\s*$")
# It writes git's header, with `a` and `b` stuck to paths that are absolute.
_HEADER = re.compile(
    r"^diff --git .*\n(?:\w+ file mode .*\n)?index .*\n--- a(/.*)\n\+\+\+ b(/.*)", re.MULTILINE
)


def plain_diff(diff: str) -> str:
    return _HEADER.sub(r"--- \1\n+++ \2", diff.lstrip())


def summary_of(tool: str, given: Json) -> str:
    keys = ("command",) if tool == "bash" else ("pattern", "path", "url", "name", "description")
    return next(filter(None, (text(given, key) for key in keys)), "")


def result_of(data: Json) -> str:
    return text(data, "result", "content") or text(data, "error", "message")


class Calls:
    """Those of one agent. A `Call` is replaced and never changed, so a list of them keeps."""

    def __init__(self) -> None:
        self.by_id: dict[str, Call] = {}
        self.given: dict[str, Json] = {}  # the arguments of those that have not returned
        self._shells: dict[str, str] = {}  # by Copilot's shell id: the call that runs on

    def begin(self, data: Json, at: float) -> None:
        id, tool, given = text(data, "toolCallId"), text(data, "toolName"), table(data, "arguments")
        if tool == "read_bash" and "turnId" not in data:
            return  # Copilot's own, when a command has ended; it would break the count of a loop
        # The model words its description anew each time that it repeats a command.
        same = {key: value for key, value in given.items() if key != "description"}
        digest = sha256(ascii(same).encode()).hexdigest()[:16]
        call = Call(id, tool, at, summary=summary_of(tool, given), arguments={"digest": digest})
        call.mcp = text(data, "mcpServerName") or None
        if tool == "bash":
            call.kind = "shell"
        elif tool == "task":
            call.kind = "subagent"
        elif tool == "read_agent":
            call.kind, call.child = "subagent", text(given, "agent_id") or None
        elif tool == "read_bash":
            read = self.by_id.get(self._shells.get(text(given, "shellId"), ""))
            call.kind, call.timeout = "wait", count(given, "delay") or None
            call.summary = f"waiting for `{read.summary}`" if read else "waiting for a command"
        self.by_id[id], self.given[id] = call, given

    def end(self, data: Json, at: float) -> None:
        id, result = text(data, "toolCallId"), result_of(data)[-_TAIL:]
        if (given := self.given.pop(id, None)) is None:
            return
        call, runs_on = self.by_id[id], _RUNS_ON.search(result)
        if call.tool == "bash" and runs_on and within(data, "shellExecution", "exitCode") is None:
            self.shell_ended(shell := runs_on[2], at)
            self._shells[shell] = id
            self.by_id[id] = replace(call, detached=True, background=bool(runs_on[1]))
            return
        if call.tool == "stop_bash" or (call.tool == "read_bash" and _OVER.search(result)):
            self.shell_ended(text(given, "shellId"), at)
        self._close(id, at, _OVER.sub("", result))

    def shell_ended(self, shell: str, at: float) -> None:
        if id := self._shells.pop(shell, None):
            self._close(id, at, "")

    def end_shells(self, at: float, *, only: str | None = None) -> None:
        for shell, id in list(self._shells.items()):
            if only in (None, id):
                self.shell_ended(shell, at)

    def forget_turn(self) -> None:
        self.given = {}
        self.by_id = {id: call for id, call in self.by_id.items() if call.detached}

    def _close(self, id: str, at: float, result: str) -> None:
        self.by_id[id] = replace(self.by_id.pop(id), ended=at, result=result)
        for old in [key for key, call in self.by_id.items() if call.ended][:-_KEPT]:
            del self.by_id[old]
