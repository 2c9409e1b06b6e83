"""Turn the daemon's stream into events. Pure: messages and the time come in as values.

Every client hears when any thread starts or changes its status. The rest comes only to a
thread's subscribers. Until a thread has been `joined`, that rest is dropped: joining gives the
turn so far, and makes Codex send its pending requests again.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from msgspec import convert

from unstick._core.model.events import (
    AskClosed,
    AskRaised,
    Event,
    EventSkipped,
    Progressed,
    SessionRemoved,
    SessionSeen,
)
from unstick._runtimes.codex import schema
from unstick._runtimes.codex.schema import Json, RequestId, Thread, Turn
from unstick._runtimes.codex.translation.asks import pending_of
from unstick._runtimes.codex.translation.items import made_at, result_of, seconds
from unstick._runtimes.codex.translation.message_asks import TAKEN_PLAN
from unstick._runtimes.codex.translation.phases import OPENING, phase_news
from unstick._runtimes.codex.translation.turn import TurnLog
from unstick._runtimes.codex.translation.watched import PREVIEW, Watched

Events = Iterator[Event]

_TEXT = {"item/agentMessage/delta", "item/plan/delta"}
_THINKING = {"item/reasoning/summaryTextDelta", "item/reasoning/textDelta"}
# Known, and of no use to a monitor. Codex is asked not to send them.
UNWANTED = (
    "account/updated",
    "app/list/updated",
    "configWarning",
    "deprecationNotice",
    "guardianWarning",
    "item/reasoning/summaryPartAdded",
    "remoteControl/status/changed",
    "skills/changed",
    "thread/archived",
    "thread/closed",
    "thread/compacted",
    "thread/queue/changed",
    "thread/readState/changed",
    "thread/settings/updated",
    "thread/unarchived",
    "turn/diff/updated",
    "turn/plan/updated",
    "warning",
)


class Translator:
    def __init__(self, file: Callable[[str], object] = str, *, contained: bool = False) -> None:
        """`file` gives the way to a file that Codex names."""
        self._file, self._contained = file, contained
        self.threads: dict[str, Watched] = {}
        self.active: set[str] = set()  # by Codex's own word; their ids may be all that is known

    def describe(self, thread: Thread) -> Watched:
        thread.preview = thread.preview[:PREVIEW]
        thread.path = thread.path and str(self._file(thread.path))
        if not (watched := self.threads.get(thread.id)):
            watched = self.threads[thread.id] = Watched(thread)
            watched.background = self._is_background(thread)
        thread.name = thread.name or watched.thread.name
        watched.thread = thread
        self._set_status(thread.id, thread.status)
        return watched

    def forget(self, thread: str) -> None:
        self.threads.pop(thread, None)
        self.active.discard(thread)

    def catch_up(self, watched: Watched, turn: Turn) -> list[Event]:
        """Take a thread's latest turn from its history."""
        return [*watched.catch_up(turn), *self._review_subagents(watched)]

    def plans_taken_elsewhere(self) -> Events:
        """The terminal can take a plan to a fresh thread, and tells the old one nothing."""
        for fresh in self.threads.values():
            if fresh.thread.preview.startswith(TAKEN_PLAN):
                plans = [
                    (old, name)
                    for old in self.threads.values()
                    for name, said in old.message_asks.items()
                    if said.ask.plan
                    and old.thread.cwd == fresh.thread.cwd
                    and (said.ask.at or math.inf) < (made_at(fresh.thread.id) or 0)
                ]
                if len(plans) == 1:
                    yield from plans[0][0].settle(plans[0][1])

    def request(self, request: RequestId, method: str, params: Json) -> Events:
        watched = self.threads.get(params.get("threadId", ""))
        # `item/tool/call` is work for the terminal that offered the tool, and shows as a call.
        if watched and watched.joined and method != "item/tool/call":
            log = watched.turn
            changes, calls = (log.changes, list(log.calls.values())) if log else ({}, [])
            pending = pending_of(
                request,
                method,
                params,
                watched.thread.cwd,
                changes,
                calls,
                contained=self._contained,
            )
            watched.requests[request] = pending
            if log and pending.ask.call:
                log.asked.add(pending.ask.call)
            yield AskRaised(pending.ask)

    def notification(self, method: str, params: Json, now: float) -> Events:
        """Raises msgspec's ValidationError where a known message has another shape."""
        name = params.get("threadId", "")
        watched = self.threads.get(name)
        if method == "thread/started":
            self.describe(convert(params, schema.ThreadResult).thread)
        elif method == "thread/status/changed":
            self._set_status(name, convert(params, schema.StatusChanged).status)
            if watched:
                watched.status_changes += 1
                yield from watched.review_message_asks()
        elif method == "thread/deleted":
            self.forget(name)
            yield SessionRemoved(name)
        elif method == "thread/name/updated":
            if watched:
                watched.thread.name = convert(params, schema.Renamed).thread_name
            if watched and watched.turn:
                yield watched.seen()
        elif method == "account/rateLimits/updated":
            reset = convert(params, schema.LimitsNews).rate_limits.reset
            for each in self.threads.values():
                each.limit_resets = reset or each.limit_resets
        elif method == "mcpServer/startupStatus/updated":
            if watched and params.get("status") != "starting":
                watched.started_servers.add(str(params.get("name")))
        elif watched and watched.joined:
            yield from self._of_thread(watched, method, params, now)
        elif not name:
            yield EventSkipped(method)

    def _set_status(self, name: str, status: schema.Status) -> None:
        (self.active.add if status.active else self.active.discard)(name)
        if watched := self.threads.get(name):
            watched.thread.status = status
            if status.type == "notLoaded":
                watched.joined = False

    def _is_background(self, thread: Thread) -> bool | None:
        """A parent blocks on a subagent only while it is in a wait that the subagent would end."""
        if not thread.parent_thread_id:
            return None
        parent = self.threads.get(thread.parent_thread_id)
        waits = parent.turn.waits.values() if parent and parent.turn else ()
        return not any(thread.id in awaited or not awaited for awaited in waits)

    def _review_subagents(self, parent: Watched) -> Events:
        for name, child in self.threads.items():
            if child.thread.parent_thread_id == parent.thread.id:
                before, child.background = child.background, self._is_background(child.thread)
                if child.turn and child.background != before:
                    yield SessionSeen(name, background=child.background)

    def _of_thread(self, watched: Watched, method: str, params: Json, now: float) -> Events:
        detached = watched.detached
        if method == "turn/started":
            turn = convert(params, schema.TurnNews).turn
            if not watched.turn or watched.turn.id != turn.id:
                yield from watched.begin(turn)
        elif method == "serverRequest/resolved":
            request = convert(params, schema.Resolved).request_id
            if pending := watched.requests.pop(request, None):
                watched.thread.status.active_flags = []  # Codex says so a moment later
                watched.settled.add(pending.ask.id)
                yield AskClosed(pending.ask.id)
        elif method in ("thread/goal/updated", "thread/goal/cleared"):
            goal = convert(params, schema.GoalNews).goal
            watched.has_goal = goal is not None and goal.status == "active"
            if watched.has_goal and watched.running:  # a goal's turn has no prompt to wait for
                yield from watched.running.phases.end(OPENING)
        elif method == "item/commandExecution/outputDelta":
            delta = convert(params, schema.Delta)
            if delta.item_id in detached.calls:
                yield from detached.output(delta)
            elif watched.running:
                yield from watched.running.output(delta)
        elif method == "item/completed":
            item = convert(params, schema.ItemNews).item
            if item.id in detached.calls:
                yield from detached.end(item.id, result_of(item), seconds(item.completed_at_ms))
            elif watched.running:
                yield from watched.running.item_completed(item)
                watched.questions.note(item)
                yield from watched.review_message_asks()
                if item.tool == "wait":
                    yield from self._review_subagents(watched)
        elif log := watched.running:
            yield from self._of_turn(watched, log, method, params, now)

    def _of_turn(
        self, watched: Watched, log: TurnLog, method: str, params: Json, now: float
    ) -> Events:
        session = log.session
        if method in _TEXT or method in _THINKING:
            if text := convert(params, schema.Delta).delta:
                if log.writing and method in _TEXT:
                    log.writing.text += text
                yield from log.wrote(Progressed(session, text, thinking=method in _THINKING), now)
            return
        match method:
            case "item/started":
                item = convert(params, schema.ItemNews).item
                yield from log.item_started(item)
                yield from watched.name_after(item)
                if item.tool == "wait":
                    yield from self._review_subagents(watched)
            case "item/commandExecution/terminalInteraction":
                poll = convert(params, schema.Delta)
                if call := watched.detached.calls.get(poll.item_id):
                    # It is this turn's business now. To count as a new call it must start later.
                    yield from watched.detached.end(call.call, at=now - 0.001)
                    yield from log.open(replace(call, detached=False, at=now))
                yield from log.polled(poll)
            case "item/fileChange/patchUpdated" | "item/mcpToolCall/progress":
                yield Progressed(session)
            case "thread/tokenUsage/updated":
                usage = convert(params, schema.UsageNews).token_usage
                watched.meter.count(usage, now)
                yield watched.total()
                yield from log.step_over(now, usage.total.total_tokens)
            case "error":
                news = convert(params, schema.ErrorNews)
                if news.will_retry:
                    yield from log.phases.end(OPENING)
                    yield log.retry(news.error, now)
            case "turn/completed":
                turn = convert(params, schema.TurnNews).turn
                if turn.id in (log.id, log.review):
                    yield from watched.end(log, turn)
                    yield from self._review_subagents(watched)
            case _ if found := phase_news(method, params):
                phase, under_way = found
                if phase.waits_for:  # what the turn opened with is over, or is this
                    yield from log.phases.end(OPENING)
                yield from log.phases.begin(phase, now) if under_way else log.phases.end(phase)
            case _:
                yield EventSkipped(method)
