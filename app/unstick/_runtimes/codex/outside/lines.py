"""The lines of one rollout file as events. Pure.

The file has each call as the model made it, and each message once it is complete. It has neither
asks nor text as it streams.
"""

from contextlib import suppress
from dataclasses import replace

import msgspec

from unstick._adapters.provider_errors import is_full_context
from unstick._adapters.wait_calls import mark_wait
from unstick._core.model import events as e
from unstick._core.text import clip
from unstick._runtimes.codex import rollout, schema
from unstick._runtimes.codex.schema import Json
from unstick._runtimes.codex.translation.items import text_of
from unstick._runtimes.codex.translation.meter import Meter

_KEPT = 60  # of a turn's events, for a poll: enough to show a loop


class Lines:
    def __init__(self) -> None:
        self.seen: e.SessionSeen | None = None
        self.version = ""
        self.running = False
        self.may_ask: dict[str, e.CallSeen] = {}  # open calls that Codex usually asks about
        self._calls: dict[str, e.CallSeen] = {}
        self._turn: list[e.SessionEvent] = []
        self._meter, self._provider, self._person_approves = Meter(), "", False

    def summary(self) -> list[e.SessionEvent]:
        if not (self.seen and self._turn):
            return []
        total = self._meter.until(self.seen.session, float("inf"))
        return [self.seen, *self._turn, *self._calls.values(), total]

    def take(self, line: rollout.Line) -> list[e.SessionEvent]:
        at, payload = line.timestamp.timestamp(), line.payload
        if line.type == "session_meta" and not self.seen:  # a fork also holds its parent's
            self._introduce(payload)
        if not self.seen:
            return []
        session = self.seen.session
        match payload:
            case {"model": str(model)} if line.type == "turn_context":
                reviewer = payload.get("approvals_reviewer", "user")
                asks = payload.get("approval_policy") != "never"
                self._person_approves = asks and reviewer == "user"
                self.seen = replace(self.seen, model=f"{self._provider}/{model}")
                return [self.seen]
            case {"type": "task_started"}:
                past = self._meter.until(session, at)
                self._turn = [e.TurnStarted(session, at, False, (0.0, past.tokens or 0))]
                self.running, self._calls, self.may_ask = True, {}, {}
                return [self.seen, past, *self._turn]
            case {"type": "token_count", "info": info}:
                if usage := rollout.read(info, schema.TokenUsage):
                    self._meter.count(usage, at)
                step = [e.StepStarted(session, at)] if self.running else []
                return [self._meter.until(session, at), *self._keep(*step)]
            case {"type": "item_completed"} if item := rollout.item(payload):
                if item.type == "userMessage" and not self.seen.title:
                    title = clip(text_of(item).strip().partition("\n")[0], 200)
                    self.seen = replace(self.seen, title=title or None)
                    return [self.seen]
                if item.type in ("agentMessage", "plan"):
                    return self._keep(e.Said(session, item.text[-8192:], at))
            case {"type": kind, "call_id": str(id), "name": str(tool)} if kind in rollout.CALLS:
                return [self._called(session, id, tool, payload, at)]
            case {"call_id": str(id), "output": output} if id in self._calls:
                self.may_ask.pop(id, None)
                # Its head holds a chunk's id and a duration, which would hide a loop.
                result = str(output).partition("Output:\n")[2] or str(output)
                return self._keep(self._calls.pop(id), e.CallEnded(session, id, result[-8192:], at))
            case {"type": "task_complete" | "turn_aborted"} if self.running:
                self.running, self._calls, self.may_ask = False, {}, {}
                return self._keep(_end(session, payload, at))
        return []

    def _introduce(self, meta: Json) -> None:
        parent: str | None = None
        match meta.get("source"):
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(above)}}}:
                parent = above
            case {"subagent": _}:  # Codex's own helper, such as its reviewer of approvals
                return
        self._provider, self.version = str(meta.get("model_provider")), str(meta.get("cli_version"))
        self.seen = e.SessionSeen(
            str(meta.get("id")),
            parent,
            str(meta.get("cwd") or ""),
            attended=meta.get("source") != "exec",
        )

    def _called(self, session: str, id: str, tool: str, payload: Json, at: float) -> e.CallSeen:
        given = str(payload.get("arguments") or payload.get("input") or "")
        arguments: Json = {"input": given}
        with suppress(msgspec.DecodeError):
            arguments = msgspec.json.decode(given, type=Json)
        if str(namespace := payload.get("namespace")).startswith("mcp__"):
            tool = f"{namespace}__{tool}"
        call = e.CallSeen(session, id, tool, e.CallKind.OTHER, at, "", arguments)
        if tool == "exec_command" and isinstance(command := arguments.get("cmd"), str):
            call = replace(call, tool="bash", kind=e.CallKind.SHELL, summary=command)
        elif tool == "wait_agent":
            call = replace(call, kind=e.CallKind.SUBAGENT, arguments={"id": id})
        self._calls[id] = call = mark_wait(call)
        escalated = arguments.get("sandbox_permissions") == "require_escalated"
        if tool == "request_user_input" or (escalated and self._person_approves):
            self.may_ask[id] = call
        return call

    def _keep(self, *events: e.SessionEvent) -> list[e.SessionEvent]:
        if self._turn:
            self._turn = [self._turn[0], *[*self._turn[1:], *events][-_KEPT:]]
        return list(events)


def _end(session: str, payload: Json, at: float) -> e.TurnEnded:
    match payload:
        case {"type": "turn_aborted"}:
            return e.TurnEnded(session, e.Outcome.CANCELLED, at=at)
        case {"error": {"message": str(error)} as failure}:
            full = failure.get("codex_error_info") == "context_window_exceeded"
            return e.TurnEnded(
                session, e.Outcome.FAILED, error, at, context_full=full or is_full_context(error)
            )
    return e.TurnEnded(session, at=at)
