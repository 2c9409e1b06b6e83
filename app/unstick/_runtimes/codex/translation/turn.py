"""Follow one turn of one thread, and tell it as events.

Codex has no event for a step. It reports token usage once a model request and the calls that it
made are over, which is when the next request goes out; in a turn's history, a step is taken to
start whenever its last call has returned.

A command blocks its step for 30 s at most, then runs on, and the model polls it with no event
until each poll returns. So a command counts as what the session is doing until the model starts
some other call or types into it, and again whenever it is polled. A poll that brings no output is
not progress: the step after it, and the little that the model says before it polls again, are not
told.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from msgspec import ValidationError, convert

from unstick._core.model.events import (
    CallEnded,
    CallKind,
    CallSeen,
    Compacted,
    Outcome,
    Progressed,
    RetryScheduled,
    Said,
    SessionEvent,
    StepStarted,
    StopBlocked,
    TurnEnded,
    TurnStarted,
)
from unstick._runtimes.codex.schema import Change, Delta, Failure, Item, Turn
from unstick._runtimes.codex.translation.items import call_of, made_at, result_of, seconds
from unstick._runtimes.codex.translation.phases import COMPACTING, OPENING, REVIEW, Phases

Events = Iterator[SessionEvent]

_HISTORY = 12  # finished items told on joining: enough to show a loop
_OUTPUT_KEPT = 8192
_BETWEEN_POLLS = 30.0  # a model that writes for longer than this is doing more than polling
_MODEL_OUTPUT = {"agentMessage", "reasoning", "plan"}
_ANSWERS = {"agentMessage", "plan", "exitedReviewMode", "contextCompaction"}
_ATTEMPT = re.compile(r"(\d{1,6})/\d+")
_DELAY = re.compile(r"try again in (\d{1,6}(?:\.\d+)?) ?(ms|s)", re.IGNORECASE)


def start_of(turn: Turn) -> float | None:
    """`startedAt` is in whole seconds, too coarse to order turns."""
    made = made_at(turn.id)
    agrees = made and (turn.started_at is None or abs(made - turn.started_at) < 5)
    return made if agrees else turn.started_at


def review_around(turn: Turn) -> str | None:
    """In Codex 0.177 `/review` starts a turn within a turn, and only the outer one ends."""
    outer = turn.root_turn_id
    just_before = abs((made_at(turn.id) or 0) - (made_at(outer or "") or 0)) < 30
    return outer if outer != turn.id and just_before else None


def with_output(call: CallSeen, more: str) -> CallSeen:
    return replace(call, output=((call.output or "") + more)[-_OUTPUT_KEPT:])


def is_answer(item: Item) -> bool:
    """Whether a turn may well end with it. The rollout file spells its source in snake_case."""
    return item.type in _ANSWERS or item.source in ("userShell", "user_shell")


class TurnLog:
    def __init__(self, session: str, turn: Turn, *, by_agent: bool, tokens_before: int) -> None:
        self.session = session
        self.id = turn.id
        self.started = start_of(turn)
        self.by_agent = by_agent
        self._start = TurnStarted(session, self.started, by_agent, (0.0, tokens_before))
        self.ended: TurnEnded | None = None
        self.calls: dict[str, CallSeen] = {}  # those still running
        self.changes: dict[str, list[Change]] = {}  # of the file changes among them
        self.handles: dict[str, str] = {}  # Codex's own, of the commands among them
        self.waits: dict[str, list[str]] = {}  # whom each wait among them is for; empty: anyone
        self.asked: set[str] = set()  # calls that needed approval, and so may never have run
        self.plan = ""
        self.writing: Item | None = None  # the message that is under way, with its text so far
        self.steered: dict[str, str] = {}  # Unstick's messages that the model has yet to get
        self.unexplained_steps: set[int] = set()  # they made no item; see `rollout.calls_of`
        self.file_read_to = 0  # how long the rollout file was when `holdups` last read it
        self.review: str | None = None  # the id under which it will end, if it is a review
        self.phases = Phases(session)
        self._said: Said | None = None
        self._yielded: set[str] = set()  # commands that have outlived their step
        self.step_at: float | None = None
        self._returned_at: float | None = None  # of the step's last call
        self._answered: bool | None = None  # None: nothing of the turn was seen
        self._attempts = self._tokens = 0
        self._eventful = False  # the step has made a call, typed something or got output
        self._polled = False
        self._untold_step: float | None = None  # the start of one that follows an empty poll

    def summary(self) -> list[SessionEvent]:
        """The turn as it stands, in events that are no news to whoever heard them all."""
        events: list[SessionEvent] = [self._start]
        events += [self._said] if self._said else []
        if self.ended:
            return [*events, self.ended]
        if self.step_at:
            events.append(StepStarted(self.session, self.step_at))
        return [*events, *self.calls.values(), *self.phases.current()]

    def begin(self) -> Events:
        yield self._start
        if self.started:
            yield from self.next_step(self.started)
        if self.review:
            yield from self.phases.begin(REVIEW, self.started)

    def catch_up(self, turn: Turn) -> Events:
        """Tell what happened before Unstick was listening, short of the turn's end."""
        for index, raw in enumerate(turn.items, -len(turn.items)):
            running = raw.get("status") == "inProgress" or (
                raw.get("type") in ("sleep", "contextCompaction")
                and not raw.get("completedAtMs")
                and turn.status == "inProgress"
            )
            if index < -_HISTORY and not running:
                continue
            try:
                item = convert(raw, Item)
            except ValidationError:
                continue
            self._yielded.update(self.calls)
            yield from self.item_started(item)
            if not running:
                yield from self.item_completed(item, told=False)
                if self._returned_at and not self._blocked():
                    yield from self.next_step(self._returned_at)

    def step_over(self, at: float, tokens: int) -> Events:
        """A model request and its calls are over, and the thread has used `tokens` in all."""
        # For a request that was broken off, Codex repeats the total of the step before it.
        if not (self._polled or self._eventful) and tokens != self._tokens:
            self.unexplained_steps.add(tokens)
        self._tokens = tokens
        if self._polled and not self._eventful:
            self._polled, self._untold_step = False, at
        else:
            yield from self.next_step(at)

    def next_step(self, at: float) -> Events:
        self._returned_at = self._untold_step = None
        self._eventful = self._polled = False
        yielding, self._yielded = self.calls.keys() - self._yielded, set(self.calls)
        for name in yielding & self.handles.keys():  # the model sees it now, and may type into it
            yield from self._change(name, interactive=True)
        if at <= (self.step_at or 0):
            return
        self.step_at = at
        # A new step ends the calls that block the last one. These outlive it.
        lasting = [name for name, call in self.calls.items() if not call.background]
        yield from (CallSeen(self.session, name, background=True) for name in lasting)
        yield StepStarted(self.session, at)
        yield from (CallSeen(self.session, name, background=False) for name in lasting)
        yield from self.phases.again(at)

    def wrote(self, progress: Progressed, now: float | None) -> Events:
        self._attempts = 0
        yield from self.phases.model_is_heard()
        if self._untold_step and (now or 0) - self._untold_step < _BETWEEN_POLLS:
            return
        yield from self._stop_polling()
        yield progress

    def item_started(self, item: Item) -> Events:
        at = seconds(item.started_at_ms)
        yield from self.phases.model_is_heard()
        self.steered.pop(item.client_id or "", None)
        if item.type in _MODEL_OUTPUT:
            self.writing = item
            if self._returned_at:  # a provider that reports no usage
                yield from self.next_step(self._returned_at)
            yield from self.wrote(Progressed(self.session, "", item.type == "reasoning", at), at)
            return
        yield from self._stop_polling()
        self._eventful = True
        if found := call_of(self.session, item):
            if item.process_id:
                self.handles[item.id] = item.process_id
            if item.changes:
                self.changes[item.id] = item.changes
            if found.kind is CallKind.SUBAGENT:
                self.waits[item.id] = item.receiver_thread_ids
            yield from self.phases.end(REVIEW)
            yield from self.open(found)
        elif item.type == "contextCompaction":
            yield from self.phases.begin(COMPACTING, at)
        elif item.type == "userMessage" and self._answered is not None and at:
            if at > (self.step_at or 0) + 1:  # it breaks off the request that is under way
                yield from self.next_step(at)
        elif item.type in {"collabAgentToolCall", "subAgentActivity"}:
            yield Progressed(self.session, at=at)

    def item_completed(self, item: Item, *, told: bool = True) -> Events:
        """`told`: its text, if it has any, has already come in deltas."""
        at = seconds(item.completed_at_ms)
        yield from self.phases.end(OPENING)
        if is_answer(item):
            self._answered = True
        elif item.type == "userMessage" or (item.status and item.id not in self._yielded):
            self._answered = False
        if item.type in _MODEL_OUTPUT:
            self.writing = None
            text = "\n" if told else item.text + "\n"
            yield from self.wrote(Progressed(self.session, text, item.type == "reasoning", at), at)
        if item.type == "agentMessage" and item.text.strip():
            self._said = Said(self.session, item.text[-_OUTPUT_KEPT:], at)
            yield self._said
        elif item.type == "plan":
            self.plan = item.text
        elif item.type == "contextCompaction":
            yield from self.phases.end(COMPACTING)
            yield Compacted(self.session, at)
        elif item.type == "hookPrompt":
            yield StopBlocked(self.session, "\n".join(each.text for each in item.fragments), at)
        self.changes.pop(item.id, None)
        self.handles.pop(item.id, None)
        self.waits.pop(item.id, None)
        if self.calls.pop(item.id, None):
            yield from self._stop_polling()
            self._eventful = True
            if item.id not in self._yielded:
                self._returned_at = at
            yield CallEnded(self.session, item.id, result_of(item), at)
            if self.review and not self._blocked():
                yield from self.phases.begin(REVIEW, at)
        self._yielded.discard(item.id)

    def output(self, delta: Delta) -> Events:
        if call := self.calls.get(delta.item_id):
            call = self.calls[call.call] = with_output(call, delta.delta)
            self._eventful = True
            yield CallSeen(self.session, call.call, output=call.output)

    def polled(self, poll: Delta) -> Events:
        typed = bool(poll.stdin)
        self._eventful |= typed
        if poll.item_id in self.calls:
            self._polled = True
            # A command that the model types into is meant to wait for it between two lines.
            yield from self._change(poll.item_id, background=typed, interactive=typed)

    def is_being_polled(self, name: str) -> Events:
        """The model waits for the command, and has typed nothing."""
        if name in self.calls:
            yield from self._change(name, background=False, interactive=False)

    def retry(self, error: Failure, now: float) -> RetryScheduled:
        """Codex 0.177 says `Reconnecting... 2/5`; only the provider's words may say when."""
        text = error.additional_details or error.message
        attempt, delay = _ATTEMPT.search(error.message), _DELAY.search(text)
        wait = float(delay[1]) / (1000 if delay[2].lower() == "ms" else 1) if delay else 0
        self._attempts = int(attempt[1]) if attempt else self._attempts + 1
        return RetryScheduled(self.session, self._attempts, now + wait, text, now)

    def commands(self) -> list[CallSeen]:
        """Those that are known to be running, which the turn's end does not stop."""
        never_ran = self.asked - self._yielded
        shells = (call for call in self.calls.values() if call.kind is CallKind.SHELL)
        return [call for call in shells if call.call not in never_ran]

    def end(self, turn: Turn, *, goes_on: bool, limit_resets: float | None) -> TurnEnded:
        error = turn.error.message if turn.error else ""
        if turn.status == "failed":
            outcome = Outcome.FAILED
        elif turn.status == "completed":
            outcome = Outcome.FAILED if self._answered is False else Outcome.FINISHED
        else:
            outcome = Outcome.INTERRUPTED if turn.cut_short else Outcome.CANCELLED
        took = seconds(turn.duration_ms)
        at = self.started + took if self.started and took is not None else None
        limited = turn.error and turn.error.is_usage_limit
        self.ended = TurnEnded(
            self.session,
            outcome,
            error,
            at,
            resets_at=limit_resets if limited else None,
            resumes=goes_on and turn.status == "completed",
            context_full=bool(turn.error and turn.error.is_full_context),
        )
        self.waits.clear()
        self.changes.clear()
        self.calls.clear()
        return self.ended

    def _change(self, name: str, **facts: Any) -> Events:
        if (call := replace(self.calls[name], **facts)) != self.calls[name]:
            self.calls[name] = call
            yield CallSeen(self.session, name, **facts)

    def _blocked(self) -> bool:
        return any(not call.background for call in self.calls.values())

    def _stop_polling(self) -> Events:
        if self._untold_step:
            yield from self.next_step(self._untold_step)

    def open(self, call: CallSeen) -> Events:
        for name in self._yielded:
            other = self.calls.get(name)
            if other and other.kind is CallKind.SHELL and not other.background:
                yield from self._change(name, background=True)
        self.calls[call.call] = call
        self._attempts = 0
        yield call
