"""Fold a session's log into the state of its agent and subagents. Pure.

What the log calls a turn is a step, and no line says that the agent is idle. A turn is therefore
over when a step has ended and nothing follows: `settle` decides that.
"""

from msgspec import field
from msgspec.structs import astuple, replace

from unstick._adapters.provider_errors import is_full_context
from unstick._adapters.reporting import reports as r
from unstick._core.model.events import Outcome
from unstick._runtimes.copilot.calls import Calls
from unstick._runtimes.copilot.log import Json, Line, count, table, text, within

# Seconds of silence after a step, before the turn is taken to be over. The next step, an error or
# an abort follows within milliseconds.
AFTER_AN_ANSWER, AFTER_ANYTHING_ELSE = 1.0, 5.0
_OVERTAKES_BY = 20.0  # at most; after that a line is taken without what it refers to
_STEPS, _WORDS, _TITLE = 12, 8192, 80
_ASKING_TOOLS = ("ask_user", "exit_plan_mode")


class Pending(r.Strict):
    """A permission request, or else a call of one of the tools that ask."""

    id: str
    at: float
    request: Json
    tool: str = ""
    given: Json = field(default_factory=dict)  # the arguments of its call
    moved: bool = False  # the session has changed its directory


class State(r.Session):
    pending: list[Pending] = field(default_factory=list)


class Actor:
    """The session's own agent, or a subagent."""

    def __init__(self, state: State) -> None:
        self.state, self.calls = state, Calls()
        self.permissions: dict[str, Pending] = {}
        self.hooks: dict[str, r.Phase] = {}
        self.compacting: r.Phase | None = None
        self.writing = False  # its step's model has yet to answer
        self.answered = False  # its step's model said something, and called nothing
        self.rested: float | None = None  # when its step ended, if no other has begun
        self.error = ""  # in its step, which may yet go on
        self._by_github = False  # it serves the model, at its own prices

    def snapshot(self) -> State:
        calls, pending = list(self.calls.by_id.values()), list(self.permissions.values())
        pending += (
            Pending(call.id, call.started, {}, call.tool, self.calls.given[call.id])
            for call in calls
            if call.tool in _ASKING_TOOLS and call.id in self.calls.given
        )
        return replace(self.state, calls=calls, pending=pending)

    def begin_turn(self, at: float, *, by_agent: bool) -> None:
        state = self.state
        turn = r.Turn(at, by_agent=by_agent, spent_before=r.Spent(0.0, state.tokens or 0))
        state.previous, state.turn, state.steps, state.phase = state.turn, turn, [], None
        state.progressed = None
        self.calls.forget_turn()
        self.writing, self.answered, self.rested, self.error = False, False, None, ""

    def end_turn(self, at: float, outcome: Outcome = Outcome.FINISHED, error: str = "") -> None:
        if self.state.turn and self.state.running:
            full = is_full_context(error)
            self.state.turn = replace(
                self.state.turn, ended=at, outcome=outcome, error=error[:4000], context_full=full
            )
            self.permissions, self.calls.given, self.hooks = {}, {}, {}
            self.writing, self.rested, self.compacting = False, None, None

    def rest(self) -> None:
        """End a turn whose last step is over."""
        if self.rested is not None:
            failed = bool(self.error) and not self.answered
            outcome = Outcome.FAILED if failed else Outcome.FINISHED
            self.end_turn(self.rested, outcome, self.error if failed else "")

    def take(self, line: Line) -> None:
        state, data, at = self.state, line.data, line.at
        match line.type:
            case "user.message" if data.get("delivery") != "steering":
                self.rest()
                source = text(data, "source")
                by_agent = bool(data.get("isAutopilotContinuation")) or source == "system"
                if not state.running:
                    self.begin_turn(at, by_agent=by_agent)
                state.title = state.title or text(data, "content").strip().split("\n")[0][:_TITLE]
            case "assistant.turn_start" if not self._is_winding_down(at):
                if not state.running:
                    self.begin_turn(at, by_agent=True)
                number = state.steps[-1].number + 1 if state.steps else 1
                state.steps = [*state.steps[1 - _STEPS :], r.Step(number, at)]
                self.writing, self.answered, self.rested, self.error = True, False, None, ""
            case "assistant.message":
                said = text(data, "content")
                self.writing, state.progressed = False, at
                self.answered = bool(said.strip()) and not data.get("toolRequests")
                if said.strip():
                    state.said = r.Words(said[-_WORDS:], at)
            case "session.task_complete" if summary := text(data, "summary"):
                state.said = r.Words(summary[-_WORDS:], at)
            case "assistant.turn_end" if state.running:
                self.writing, self.rested = False, at
            case "tool.execution_start" if state.running:  # it can be written after an abort
                self.writing = False
                self.calls.begin(data, at)
            case "tool.execution_complete":
                self.calls.end(data, at)
            case "session.error" if state.running:
                self.error = text(data, "message")
                if self.rested is not None or not state.steps:
                    self.end_turn(at, Outcome.FAILED, self.error)
            case "abort":
                self.end_turn(at, Outcome.CANCELLED)
            case "subagent.completed":
                self.end_turn(at, Outcome.CANCELLED if data.get("cancelled") else Outcome.FINISHED)
            case "subagent.failed":
                self.end_turn(at, Outcome.FAILED, text(data, "error"))
            case "session.usage_record":
                self._spend(table(data, "usage"))
            case "session.model_change":
                self.use(text(data, "newModel"))
            case _:
                self._take_holdup(line)

    def _is_winding_down(self, at: float) -> bool:
        """A step can begin just after an abort, only to end at once."""
        turn = self.state.turn
        cancelled = turn.ended if turn and turn.outcome is Outcome.CANCELLED else None
        return cancelled is not None and at - cancelled < AFTER_ANYTHING_ELSE

    def use(self, model: str) -> None:
        if model:
            self.state.model = f"copilot/{model}" if self._by_github else model

    def _take_holdup(self, line: Line) -> None:
        at, hook = line.at, text(line.data, "hookInvocationId")
        match line.type:
            case "hook.start" if self.state.running:
                name = text(line.data, "hookType")
                self.hooks[hook] = r.Phase(f"running its {name} hook", at, True, "hook", name)
            case "hook.end" if self.hooks.pop(hook, None):
                self._go_on(at)
            case "session.compaction_start":
                if line.data.get("trigger") == "manual" and not self.state.running:
                    self.begin_turn(at, by_agent=False)
                if self.state.running:
                    self.compacting = r.Phase("compacting its context", at, visible=False)
            case "session.compaction_complete":
                self._end_compaction(line)

    def _end_compaction(self, line: Line) -> None:
        data, self.compacting = line.data, None
        self._go_on(line.at)
        if usage := table(data, "compactionTokensUsed"):  # it gets no usage record
            self._spend(usage)
        if data.get("success"):
            self.state.compacted = line.at
        if data.get("trigger") != "manual" or self.state.steps:  # `/compact` is a turn of no steps
            return
        if data.get("success") or data.get("outcome") == "not_applicable":  # too short to compact
            self.end_turn(line.at)
        elif data.get("outcome") == "cancelled":
            self.end_turn(line.at, Outcome.CANCELLED)
        else:
            self.end_turn(line.at, Outcome.FAILED, text(data, "error"))

    def _go_on(self, at: float) -> None:
        self.state.phase = r.Phase("", at)
        self.rested = self.rested and at

    def _spend(self, usage: Json) -> None:
        """Its `cost` counts premium requests, not dollars, and its input includes the cache."""
        read, written = count(usage, "cacheReadTokens"), count(usage, "cacheWriteTokens")
        fresh = max(0, count(usage, "inputTokens") - read - written)
        new = fresh, count(usage, "outputTokens"), read, written
        totals = [a + b for a, b in zip(astuple(self.state.usage or r.Usage()), new, strict=True)]
        self.state.usage, self.state.tokens = r.Usage(*totals), sum(totals)
        if text(usage, "interactionType").startswith("conversation"):  # not one for a title
            self._by_github = not usage.get("isByok")
            self.use(text(usage, "model"))


class Story:
    def __init__(self, session: str, directory: str) -> None:
        self.root = Actor(State(session, directory=directory))
        self.actors = {session: self.root}
        self.version = ""
        self.last_at = 0.0
        self.shut_down = False
        self._moved = False
        self._early: list[Line] = []

    def take(self, line: Line) -> None:
        """A subagent's lines pass through each agent above it, so an ask can overtake its call."""
        if line.type == "permission.completed":
            answered = text(line.data, "requestId")
            self._early = [x for x in self._early if text(x.data, "requestId") != answered]
        self._early.append(line)
        self._take_early(line.at)

    def _take_early(self, now: float) -> None:
        while due := next((x for x in self._early if self._is_due(x, now)), None):
            self._early.remove(due)
            self._take(due)

    def _is_due(self, line: Line, now: float) -> bool:
        if now - line.at > _OVERTAKES_BY:
            return True
        if line.type == "subagent.started":
            return bool(self._caller(text(line.data, "toolCallId")))
        call = text(line.data, "permissionRequest", "toolCallId")
        if call and not self._caller(call):
            return False
        return not line.agent_id or line.agent_id in self.actors

    def _take(self, line: Line) -> None:
        data, actor = line.data, self.actors.get(line.agent_id or self.root.state.id)
        match line.type:
            case "session.start" | "session.resume" if actor is self.root:
                self.break_off(Outcome.INTERRUPTED)
                self.version = text(data, "copilotVersion") or self.version
                self.root.use(text(data, "selectedModel"))
                self._enter(text(data, "context", "cwd"))
                self.shut_down = False
            case "session.context_changed" if actor is self.root:
                self._moved |= text(data, "cwd") != self.root.state.directory
                self._enter(text(data, "cwd"))
            case "session.shutdown" if actor is self.root:
                failed = data.get("shutdownType") == "error"
                self.break_off(Outcome.INTERRUPTED if failed else Outcome.CANCELLED, line.at)
                self.shut_down = not failed
            case "subagent.started" if line.agent_id:
                self._spawn(line.agent_id, line)
            case "permission.requested" if not data.get("resolvedByHook"):
                self._ask(actor or self.root, line)
            case "permission.completed":
                for each in self.actors.values():
                    each.permissions.pop(text(data, "requestId"), None)
            case "system.notification" if shell := text(data, "kind", "shellId"):
                (actor or self.root).calls.shell_ended(shell, line.at)
            case "abort" | "subagent.completed" if actor:
                if line.type == "abort" or data.get("cancelled"):
                    self._cancel_awaited(actor, line.at)
                actor.take(line)
            case _ if actor:
                actor.take(line)
        self.last_at = max(self.last_at, line.at)

    def settle(self, now: float, *, busy: bool | None) -> None:
        """`busy`: the extension, if there is one, sees the session's own agent at work."""
        self._take_early(now)
        for actor in self.actors.values():
            known = busy if actor is self.root else None
            if actor.rested is None or actor.hooks or known or (actor.compacting and known is None):
                continue
            after_answer = AFTER_AN_ANSWER if known is None else 0.0
            if now - actor.rested >= (after_answer if actor.answered else AFTER_ANYTHING_ELSE):
                actor.rest()

    def break_off(self, outcome: Outcome, at: float | None = None) -> None:
        """The process that wrote the log so far has gone."""
        self._early = []
        for actor in self.actors.values():
            actor.rest()
            actor.end_turn(at or self.last_at, outcome)
            actor.calls.end_shells(at or self.last_at)
            actor.permissions = {}

    def _cancel_awaited(self, actor: Actor, at: float) -> None:
        """Their last lines would have to pass through an agent that has gone."""
        for call in actor.calls.by_id.values():
            awaited = call.tool == "task" and call.id in actor.calls.given
            if awaited and (child := self.actors.get(call.child or "")):
                self._cancel_awaited(child, at)
                child.end_turn(at, Outcome.CANCELLED)

    def _enter(self, directory: str) -> None:
        for actor in self.actors.values():
            actor.state.directory = directory or actor.state.directory

    def _caller(self, call: str) -> Actor | None:
        return next((each for each in self.actors.values() if call in each.calls.by_id), None)

    def _spawn(self, id: str, line: Line) -> None:
        data, call = line.data, text(line.data, "toolCallId")
        if caller := self._caller(call):
            caller.calls.by_id[call] = replace(caller.calls.by_id[call], child=id)
        parent = (caller or self.root).state
        state = State(id, parent.id, parent.directory, text(data, "agentDisplayName") or None)
        state.agent, state.model = text(data, "agentName") or None, parent.model
        child = self.actors.setdefault(id, Actor(state))
        child.use(text(data, "model"))
        if not child.state.running:
            child.begin_turn(line.at, by_agent=False)

    def _ask(self, actor: Actor, line: Line) -> None:
        id, call = text(line.data, "requestId"), text(line.data, "permissionRequest", "toolCallId")
        actor = self._caller(call) or actor
        given = actor.calls.given.get(call)
        tool = "" if given is None else actor.calls.by_id[call].tool
        if id and within(line.data, "permissionRequest"):
            actor.permissions[id] = Pending(id, line.at, line.data, tool, given or {}, self._moved)
