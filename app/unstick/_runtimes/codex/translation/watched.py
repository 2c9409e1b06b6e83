"""What is known of one thread, and how one of its turns leads to the next."""

import math
from collections.abc import Iterator
from contextlib import suppress

from msgspec import ValidationError, convert

from unstick._core.model.asks import Ask
from unstick._core.model.events import (
    AskClosed,
    AskRaised,
    Event,
    Outcome,
    SessionEvent,
    SessionSeen,
)
from unstick._core.text import clip
from unstick._runtimes.codex import schema
from unstick._runtimes.codex.schema import Item, RequestId, Thread, Turn
from unstick._runtimes.codex.translation.asks import Pending, unseen_ask
from unstick._runtimes.codex.translation.detached import DetachedCommands
from unstick._runtimes.codex.translation.items import text_of
from unstick._runtimes.codex.translation.message_asks import MessageAsk, OpenQuestions, plan_ask
from unstick._runtimes.codex.translation.meter import Meter
from unstick._runtimes.codex.translation.phases import OPENING
from unstick._runtimes.codex.translation.turn import TurnLog, review_around, start_of

Events = Iterator[Event]

PREVIEW = 1000
_ON_THIS_MACHINE = ("ollama", "lmstudio")  # the providers of `codex --oss`


class Watched:
    def __init__(self, thread: Thread) -> None:
        self.thread = thread
        self.turn: TurnLog | None = None
        self.joined = False
        self.status_changes = 0
        self.requests: dict[RequestId, Pending] = {}
        self.message_asks: dict[str, MessageAsk] = {}
        self.questions = OpenQuestions(thread.id)
        self.detached = DetachedCommands(thread.id)
        self.has_goal = False  # one that is active
        self.prompt_follows = False  # Unstick has queued one behind a compaction
        self.queued_prompt: str | None = None  # its id there
        self.meter = Meter()
        self.past_is_read = False  # from its rollout file, which may be on another machine
        self.started_servers: set[str] = set()  # MCP servers that were heard to be ready
        self.limit_resets: float | None = None
        self.background: bool | None = None
        self.clients: tuple[int, ...] | None = None
        self.closed: bool | None = None
        self.settled: set[str] = set()  # asks that are known to have been answered
        self._recalled: set[str] = set()  # commands whose earlier output was looked up

    @property
    def running(self) -> TurnLog | None:
        return self.turn if self.turn and not self.turn.ended else None

    @property
    def request_is_missing(self) -> bool:
        """Codex says that it waits for a person, and has not said for what."""
        return bool(self.running and self.thread.status.active_flags and not self.requests)

    @property
    def has_more_to_tell(self) -> bool:
        """Though idle, it is worth a subscription: unless that alone would keep it loaded."""
        unwanted = self.closed or self.thread.status.type == "notLoaded"
        return not unwanted and (bool(self.detached.calls) or self._goes_on)

    @property
    def _goes_on(self) -> bool:
        resumes = self.turn and self.turn.ended and self.turn.ended.resumes
        return bool(resumes and (self.has_goal or self.prompt_follows))

    def has_ended(self, turn: Turn) -> bool:
        return bool(self.turn and turn.id in (self.turn.id, self.turn.review) and self.turn.ended)

    def seen(self) -> SessionSeen:
        thread = self.thread
        match thread.source:
            case {"subAgent": {"thread_spawn": {"agent_path": str(path)}}}:
                # Multi-agent v2 hides a subagent's prompt, but names its task: /root/explore_api.
                task = path.rpartition("/")[2].replace("_", " ")
            case _:
                task = ""
        title = thread.name or task or thread.preview.strip().partition("\n")[0]
        return SessionSeen(
            thread.id,
            parent=thread.parent_thread_id,
            directory=thread.cwd,
            title=clip(title or thread.agent_nickname or "", 200) or None,
            agent=thread.agent_role,
            model=thread.model and f"{thread.model_provider}/{thread.model}",
            background=self.background,
            attended=thread.source != "exec",
            clients=self.clients,
            closed=self.closed,
            costless=thread.model_provider in _ON_THIS_MACHINE,
        )

    def summary(self) -> list[SessionEvent]:
        turn = self.turn.summary() if self.turn else ()
        return [self.seen(), *turn, self.total(), *self.detached.calls.values()]

    def asks(self) -> list[Ask]:
        asks = [each.ask for each in self.message_asks.values()]
        if self.running and self.request_is_missing:
            asks.append(unseen_ask(self.thread.id, self.running.id))
        return asks + [pending.ask for pending in self.requests.values()]

    def begin(self, turn: Turn) -> Iterator[Event]:
        before, session = self.turn, self.thread.id
        same = before is not None and before.id == turn.id
        by_agent = before.by_agent if before and same else self._goes_on
        if before and not before.ended and (not same or turn.status != "inProgress"):
            yield from self.detached.take(before.commands())  # its end was missed
        self.prompt_follows &= not self._goes_on
        past = self.meter.until(session, start_of(turn) or math.inf)
        log = self.turn = TurnLog(session, turn, by_agent=by_agent, tokens_before=past.tokens or 0)
        log.review = None if self.thread.parent_thread_id else review_around(turn)
        if not same and not by_agent:
            self.questions.clear()
            self.settled.clear()
        yield from self.review_message_asks()
        yield self.seen()
        yield past
        yield from log.begin()

    def catch_up(self, turn: Turn) -> Events:
        """Take the latest turn from the thread's history."""
        yield from self.begin(turn)
        log = self.turn
        assert log
        yield from log.catch_up(turn)
        yield self.total()
        for raw in turn.items:
            if raw.get("questions") or raw.get("type") == "userMessage":
                with suppress(ValidationError):
                    self.questions.note(convert(raw, Item))
        if turn.status != "inProgress":
            yield from self._finish(log, turn)
        elif not (turn.items or log.review or self.has_goal or self.thread.parent_thread_id):
            yield from log.phases.begin(OPENING, log.started)
        yield from self.review_message_asks()

    def end(self, log: TurnLog, turn: Turn) -> Events:
        yield from self.detached.take(log.commands())
        yield from self._finish(log, turn)
        yield from self.review_message_asks()

    def name_after(self, item: Item) -> Events:
        """A thread joined before its first prompt has no preview, and no event brings one."""
        if item.type == "userMessage" and not self.thread.preview:
            self.thread.preview = text_of(item)[:PREVIEW]
            yield self.seen()

    def unheard_commands(self) -> set[str]:
        """Those with no output so far, which they may have printed before Unstick listened."""
        calls = [*(self.running.commands() if self.running else ()), *self.detached.calls.values()]
        silent = {call.call for call in calls if call.output is None}
        self._recalled &= silent
        return silent - self._recalled

    def recall(self, call: str, printed: str) -> Events:
        if call in self.unheard_commands():
            self._recalled.add(call)
            holder = self.detached if call in self.detached.calls else self.running
            if holder and printed:
                yield from holder.output(schema.Delta(item_id=call, delta=printed))

    def total(self) -> SessionSeen:
        return self.meter.until(self.thread.id, math.inf)

    def settle(self, ask: str) -> Events:
        self.settled.add(ask)
        return self.review_message_asks()

    def review_message_asks(self) -> Events:
        found, log = self.questions.asks(), self.turn
        ended = log and log.ended
        if log and ended and log.plan and ended.outcome is Outcome.FINISHED:
            found.append(plan_ask(log.session, log.id, log.plan, ended.at))
        if self.thread.status.type == "notLoaded" or self.thread.parent_thread_id:
            found = []  # no terminal shows them
        before = self.message_asks
        self.message_asks = {e.ask.id: e for e in found if e.ask.id not in self.settled}
        yield from (AskClosed(name) for name in before if name not in self.message_asks)
        yield from (AskRaised(e.ask) for name, e in self.message_asks.items() if name not in before)

    def _finish(self, log: TurnLog, turn: Turn) -> Events:
        self.requests = {name: p for name, p in self.requests.items() if p.ask.standalone}
        self.detached.stale = True
        if turn.status == "interrupted":
            self.questions.clear()
        self.prompt_follows &= turn.status == "completed"
        goes_on = self.has_goal or self.prompt_follows
        yield log.end(turn, goes_on=goes_on, limit_resets=self.limit_resets)
