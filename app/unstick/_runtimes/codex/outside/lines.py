"""The lines of one rollout file as events. Pure.

The file has each call as the model made it, and each message once it is complete. It has neither
asks nor text as it streams.
"""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

import msgspec

from unstick._adapters.provider_errors import is_full_context
from unstick._adapters.wait_calls import mark_wait
from unstick._core.model import events as e
from unstick._core.text import clip
from unstick._runtimes.codex import rollout, schema
from unstick._runtimes.codex.schema import Json
from unstick._runtimes.codex.translation.items import command_line, text_of
from unstick._runtimes.codex.translation.meter import Meter
from unstick._runtimes.codex.translation.turn import is_answer

_KEPT = 60  # of a turn's events, for a poll: enough to show a loop
_WITH_THE_MODEL = "waiting for its model"


class Lines:
    def __init__(self) -> None:
        self.seen: e.SessionSeen | None = None
        self.version = ""
        self.running = False
        self.may_ask: dict[str, e.CallSeen] = {}  # open calls that Codex usually asks about
        self.calls: dict[str, e.CallSeen] = {}  # those that are open
        self.turns = 0
        self.finished: Counter[str] = Counter()  # this turn's items, by call and by `subject`
        self.person_approves = False
        self._answered: bool | None = None  # the model has spoken since its last prompt or call
        self._phase: list[e.PhaseChanged] = []
        self._turn: list[e.SessionEvent] = []
        self._meter, self._provider = Meter(), ""

    def summary(self) -> list[e.SessionEvent]:
        if not (self.seen and self._turn):
            return []
        total = self._meter.until(self.seen.session, float("inf"))
        return [self.seen, *self._turn, *self.calls.values(), *self._phase, total]

    def take(self, line: rollout.Line) -> list[e.SessionEvent]:
        events = self._take(line)
        if not (self.seen and self.running) or self.calls:
            self._phase = []
        elif events:  # with no call open it can only be the model's move
            at = line.timestamp.timestamp()
            self._phase = [e.PhaseChanged(self.seen.session, _WITH_THE_MODEL, False, at)]
            events += self._phase
        return events

    def _take(self, line: rollout.Line) -> list[e.SessionEvent]:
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
                self.person_approves = asks and reviewer == "user"
                self.seen = replace(self.seen, model=f"{self._provider}/{model}")
                return [self.seen]
            case {"type": "task_started"}:
                past = self._meter.until(session, at)
                self._turn = [e.TurnStarted(session, at, False, (0.0, past.tokens or 0))]
                self.running, self.calls, self.may_ask = True, {}, {}
                self.turns, self.finished = self.turns + 1, Counter()
                self._answered = None
                return [self.seen, past, *self._turn]
            case {"type": "token_count", "info": info}:
                if usage := rollout.read(info, schema.TokenUsage):
                    self._meter.count(usage, at)
                step = [e.StepStarted(session, at)] if self.running else []
                return [self._meter.until(session, at), *self._keep(*step)]
            case {"type": "item_completed"} if item := rollout.item(payload):
                self.may_ask.pop(item.id, None)
                self.finished[subject(item.type, command_line(item.command))] += 1
                if item.id in self.calls:
                    self.finished[item.id] += 1
                if is_answer(item) or item.type == "userMessage":
                    self._answered = is_answer(item)
                if item.type == "reasoning" and self.running:
                    return [e.Progressed(session, thinking=True, at=at)]
                if item.type == "userMessage" and not self.seen.title:
                    title = clip(text_of(item).strip().partition("\n")[0], 200)
                    self.seen = replace(self.seen, title=title or None)
                    return [self.seen]
                if item.type in ("agentMessage", "plan"):
                    return self._keep(e.Said(session, item.text[-8192:], at))
            case {"type": kind, "call_id": str(id), "name": str(tool)} if kind in rollout.CALLS:
                self._answered = False
                return [self._called(session, id, tool, payload, at)]
            case {"call_id": str(id), "output": output} if id in self.calls:
                self.may_ask.pop(id, None)
                # Its head holds a chunk's id and a duration, which would hide a loop.
                result = str(output).partition("Output:\n")[2] or str(output)
                return self._keep(self.calls.pop(id), e.CallEnded(session, id, result[-8192:], at))
            case {"type": "task_complete" | "turn_aborted"} if self.running:
                self.running, self.calls, self.may_ask = False, {}, {}
                return self._keep(_end(session, payload, at, silent=self._answered is False))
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
        self.calls[id] = call = mark_wait(call)
        escalated = arguments.get("sandbox_permissions") == "require_escalated"
        # A patch that needs no approval is applied at once.
        patches = tool == "apply_patch" or (call.summary or "").startswith("apply_patch")
        if tool == "request_user_input" or ((escalated or patches) and self.person_approves):
            self.may_ask[id] = call
        return call

    def _keep(self, *events: e.SessionEvent) -> list[e.SessionEvent]:
        if self._turn:
            self._turn = [self._turn[0], *[*self._turn[1:], *events][-_KEPT:]]
        return list(events)


def subject(item_type: str, command: str = "") -> str:
    return f"{item_type} {hash(command)}"


def _end(session: str, payload: Json, at: float, *, silent: bool) -> e.TurnEnded:
    match payload:
        case {"type": "turn_aborted"}:
            return e.TurnEnded(session, e.Outcome.CANCELLED, at=at)
        case {"error": {"message": str(error)} as failure}:
            full = failure.get("codex_error_info") == "context_window_exceeded"
            return e.TurnEnded(
                session, e.Outcome.FAILED, error, at, context_full=full or is_full_context(error)
            )
    return e.TurnEnded(session, e.Outcome.FAILED if silent else e.Outcome.FINISHED, at=at)
