"""One simulated session: the moves that a script can make, each reported as events.

An agent has a clock of its own, which may start in the past. Moves take no real time until that
clock catches up, so a scene opens with a history, and a stall is minutes old at once.
"""

import asyncio
import time
import uuid
import zlib
from collections.abc import Callable, Coroutine, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from unstick._adapters.interface import Emit
from unstick._core.model import events
from unstick._core.model.asks import Ask, Decision, Reply
from unstick._core.model.blocked import Blocker
from unstick._core.model.events import CallKind, CallSeen, Outcome, Process, Timer, WaitProgress
from unstick._runtimes.demo.record import Record
from unstick._runtimes.demo.texts import PROMPTS

Script = Callable[["Agent"], Coroutine[Any, Any, None]]

_DOLLARS_PER_TOKEN = 6e-6
_KINDS = {"bash": "shell", "edit": "edit", "write": "edit", "read": "read", "task": "subagent"}
_RESUME = "The user wants it tried again"  # as the note to the parent's model says it


class SimulatedFailureError(Exception):
    """Raised by a script to end its turn as failed."""


@dataclass(slots=True)
class Stage:
    """What the agents of one simulated server share."""

    emit: Emit
    movable_timers: bool
    agents: dict[str, "Agent"] = field(default_factory=dict)
    asks: dict[str, tuple[Ask, asyncio.Future[Decision]]] = field(default_factory=dict)
    always: set[tuple[str, str]] = field(default_factory=set)  # (directory, pattern)

    def cast(self, title: str, directory: str, model: str, parent: str | None = None) -> "Agent":
        """The same title gives the same agent, so a script played all day adds no sessions."""
        agent = Agent(self, title, directory, model, parent)
        return self.agents.setdefault(agent.id, agent)


def _new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


class Agent:
    def __init__(
        self, stage: Stage, title: str, directory: str, model: str, parent: str | None
    ) -> None:
        self.id = f"ses_{zlib.crc32(f'{parent}{title}'.encode()):08x}"
        self.turn: asyncio.Task[None] | None = None
        self.outcome: Outcome | None = None
        self.on_idle: Callable[[], None] = lambda: None
        self._stage = stage
        self._seen = events.SessionSeen(self.id, parent, directory, title, "build", model, 0.0, 0)
        self._clock = 0.0
        self._note = ""  # why it was cancelled, for its parent
        self._stop: str | None = None  # why its command was stopped
        self._heard: dict[str, str] = {}  # by the id of its message
        self.record = Record()
        self._calls: dict[str, CallSeen] = {}
        self._latest: dict[type, events.SessionEvent] = {}

    @property
    def directory(self) -> str:
        return self._seen.directory or ""

    # What the connection asks of it.

    def start(self, script: Script, at: float, prompt: str = "") -> asyncio.Task[None]:
        title = self._seen.title or ""
        self.record.add("user", prompt or PROMPTS.get(title, f"{title}."), at)
        self._clock, self.outcome, self._note = at, None, ""
        self._latest.clear()
        self._stage.emit(self._seen)
        self._tell(events.TurnStarted(self.id, at))
        self.turn = asyncio.create_task(script(self))
        self.turn.add_done_callback(self._end_turn)
        return self.turn

    def set_attended(self, attended: bool) -> None:
        self._seen = replace(self._seen, attended=attended)

    def cancel(self, note: str) -> None:
        if self.turn:
            self._note = note
            self.turn.cancel()

    def hear(self, text: str) -> None:
        """Take a person's message, which the next step acknowledges."""
        queued = self.record.add("user", text, time.time())
        self.record.amend(queued, queued=True)
        self._heard[queued] = text

    def stop_command(self, call: str, reason: str) -> bool:
        if call in self._calls:
            self._stop = reason
        return call in self._calls

    def move_timer(self, call: str, ends_at: float | None) -> bool:
        timer = self._calls[call].timer if call in self._calls else None
        if timer is None or not timer.movable:
            return False
        self._update(call, timer=replace(timer, ends_at=ends_at))
        return True

    def account(self) -> list[events.SessionEvent]:
        """The latest turn in short, as a server would list it."""
        return [self._seen, *self._latest.values(), *self._calls.values()]

    # The moves.

    async def think(self, seconds: float) -> None:
        """Start a step, and reason for a while."""
        self._begin_step()
        await self._pass(1)
        while self._heard:
            text = self._heard.pop(queued := next(iter(self._heard)))
            self.record.add("user", text, self._now(), queued)
            await self.say(f"Noted: “{text}”")
        for _ in range(round(seconds)):
            self._tell(events.Progressed(self.id, thinking=True, at=self._now()))
            await self._pass(1)
        self.spend(2400 + round(seconds * 650))

    def spend(self, more: int) -> None:
        tokens = (self._seen.tokens or 0) + more
        self._seen = replace(self._seen, tokens=tokens, cost=tokens * _DOLLARS_PER_TOKEN)
        self._stage.emit(self._seen)

    async def say(self, text: str) -> None:
        words, message = text.split(" "), self.record.add("agent", "", self._now())
        for first in range(0, len(words), 4):
            chunk = " ".join(words[first : first + 4]) + (" " if first + 4 < len(words) else "\n")
            self.record.amend(message, text=" ".join(words[: first + 4]))
            self._tell(events.Progressed(self.id, chunk, at=self._now()))
            await self._pass(0.5)
        self._tell(events.Said(self.id, text, self._now()))

    async def hang(self) -> None:
        """Start a step whose provider never answers."""
        self._begin_step()
        await asyncio.Event().wait()

    async def rate_limited(self, attempt: int, seconds: float) -> None:
        self._begin_step()
        await self._pass(1)
        due = self._clock + seconds
        self._tell(events.RetryScheduled(self.id, attempt, due, "Rate limited", self._now()))
        await self._pass(seconds)
        del self._latest[events.RetryScheduled]

    async def tool(
        self, tool: str, summary: str, seconds: float, ask: Ask | None = None, diff: str = ""
    ) -> None:
        call = self._begin_call(tool, CallKind.OTHER, summary)
        self.record.amend(call, diff=diff or (ask.diff if ask else ""))
        decision = await self._ask(ask, call) if ask else None
        if decision and decision.reply is Reply.REJECT:
            return await self._rejected(call, decision)
        await self._pass(seconds)
        self._end_call(call, "done")
        if decision and decision.answers:
            chosen = "; ".join(", ".join(answer) for answer in decision.answers)
            await self.think(2)
            await self.say(f"Understood: {chosen}.")
        return None

    async def dialog(self, form: Ask, seconds: float) -> None:
        """Wait at a dialog that only a terminal could answer, until someone there seems to."""
        ask = replace(form, id=_new_id("ask"), session=self.id, at=self._now())
        self._stage.asks[ask.id] = (ask, asyncio.get_running_loop().create_future())
        self._stage.emit(events.AskRaised(ask))
        try:
            await self._pass(seconds)
        finally:
            del self._stage.asks[ask.id]
        self._stage.emit(events.AskClosed(ask.id))

    async def shell(
        self,
        command: str,
        seconds: float,
        lines: Sequence[str],
        *,
        timeout: float = 120,
        ask: Ask | None = None,
    ) -> None:
        """Run a command that prints `lines` over `seconds`, unless its timer ends it first."""
        call = self._begin_call("bash", CallKind.SHELL, command)
        decision = await self._ask(ask, call) if ask else None
        if decision and decision.reply is Reply.REJECT:
            return await self._rejected(call, decision)
        started, self._stop, output = self._now(), None, ""
        timer = Timer(started, started + timeout, self._stage.movable_timers, given=True)
        self._update(call, timeout=timeout, timer=timer)
        for fraction in self._ticks(call, seconds):
            output = "".join(f"{line}\n" for line in lines[: 1 + int(fraction * len(lines))])
            if self._caught_up():
                self._update(call, output=output)
                self._stage.emit(
                    events.ProcessesSampled(
                        self.id, call, self._processes(command, started), active=True
                    )
                )
            else:
                self._tell(events.Progressed(self.id, at=self._now()))
            await self._pass(0.5)
        cut_short = self._clock < started + seconds
        ending = f"stopped: {self._stop}" if self._stop is not None else "timed out"
        timed_out = cut_short and self._stop is None
        if not cut_short:
            return self._end_call(call, output)
        self._end_call(call, output + ending, "failed", timed_out=timed_out)
        await self.think(2)
        return await self.say(f"The command did not finish ({ending}), so I will work around it.")

    async def blocked(self, command: str, blocker: Blocker, output: str = "") -> None:
        """Run a command that waits for what will never come, until it is stopped."""
        call = self._begin_call("bash", CallKind.SHELL, command)
        self._stop, quiet = None, self._processes(command, self._now(), busy=False)
        self._update(call, output=output)
        while self._stop is None:
            if self._caught_up():
                self._stage.emit(events.ProcessesSampled(self.id, call, quiet, blocker=blocker))
            await self._pass(0.5)
        self._end_call(call, self._stop, "failed")

    async def wait(self, reason: str, name: str, gigabytes: float, seconds: float) -> None:
        """Call the wait tool on a file that grows to `gigabytes` over `seconds`."""
        call = self._begin_call("unstick_wait", CallKind.WAIT, reason)
        started, cap, self._stop = self._now(), seconds * 1.5, None
        self._update(call, timeout=cap, timer=Timer(started, started + cap, True, given=True))
        for fraction in self._ticks(call, seconds):
            if self._caught_up():
                detail = f"{name}: {gigabytes * fraction:.1f} GB of {gigabytes:g} GB"
                self._update(call, wait=WaitProgress(reason, detail, round(fraction, 2)))
            await self._pass(0.5)
        self._end_call(call, "the wait ended")

    async def subagents(self, *tasks: tuple[str, Script], resumed: Script) -> None:
        """Run subagents side by side, and go on once all have returned.

        One that the person retries plays `resumed`.
        """
        seen = self._seen

        async def run(title: str, script: Script, started: float) -> bool:
            child = self._stage.cast(title, self.directory, seen.model or "", self.id)
            call = self._begin_call("task", CallKind.SUBAGENT, title, child.id)
            turn = child.turn or child.start(script, started)
            try:
                await asyncio.wait([turn])
            finally:
                turn.cancel()
            self._clock = max(self._clock, child._clock)
            self._end_call(call, child._note or "done")
            if _RESUME in child._note:
                return await run(title, resumed, self._now())
            return child.outcome is Outcome.CANCELLED

        if any(await asyncio.gather(*(run(*task, self._now()) for task in tasks))):
            await self.think(3)
            await self.say("A subagent was cancelled. I will go on with what it had found.")

    # Bookkeeping.

    def _now(self) -> float:
        return min(self._clock, time.time())

    def _caught_up(self) -> bool:
        # Output and CPU carry no time of their own, so in the past they would pass for progress.
        return self._clock > time.time() - 1

    async def _pass(self, seconds: float) -> None:
        self._clock += seconds
        if (ahead := self._clock - time.time()) > 0:
            await asyncio.sleep(ahead)

    def _ticks(self, call: str, seconds: float) -> Iterator[float]:
        """The fraction done, until the work is complete, stopped or out of time."""
        started = self._clock
        while self._clock < started + seconds and self._stop is None:
            timer = self._calls[call].timer
            if timer and timer.ends_at is not None and self._clock >= timer.ends_at:
                return
            yield (self._clock - started) / seconds

    def _processes(self, command: str, started: float, *, busy: bool = True) -> tuple[Process, ...]:
        pid, beat = 41_000 + int(self.id[-3:], 16), int(self._clock / 2) * 7 % 23
        return (
            Process(pid, started, 0, f"bash -c {command}", 0.0, 4 * 2**20),
            Process(pid + 1, started, pid, command, 61.0 + beat if busy else 0.0, 212 * 2**20),
        )

    def _tell(self, event: events.SessionEvent) -> None:
        self._stage.emit(event)
        self._latest.pop(type(event), None)
        quiet = replace(event, text="") if isinstance(event, events.Progressed) else event
        self._latest[type(event)] = quiet

    def _begin_step(self) -> None:
        self._tell(events.StepStarted(self.id, self._now()))

    def _begin_call(self, tool: str, kind: CallKind, summary: str, child: str | None = None) -> str:
        call = _new_id("call")
        self._calls[call] = CallSeen(
            self.id, call, tool, kind, self._now(), summary, {"input": summary}, child=child
        )
        self._stage.emit(self._calls[call])
        self.record.add("tool", summary, self._now(), call)
        self.record.amend(call, tool=tool, kind=_KINDS.get(tool, "other"), status="running")
        if child:
            self.record.amend(call, child=child)
        return call

    def _update(self, call: str, **news: Any) -> None:
        updated = replace(self._calls[call], **news)
        if updated != self._calls[call]:
            self._calls[call] = updated
            self._stage.emit(updated)
            self.record.amend(call, output=updated.output or "")

    def _end_call(
        self, call: str, result: str, status: str = "done", *, timed_out: bool = False
    ) -> None:
        del self._calls[call]
        self.record.amend(call, status=status, output=result)
        self._stage.emit(events.CallEnded(self.id, call, result, self._now(), timed_out))

    async def _ask(self, form: Ask, call: str) -> Decision | None:
        grants = {(self.directory, pattern) for pattern in form.always}
        if grants and grants <= self._stage.always:
            return None
        ask = replace(form, id=_new_id("ask"), session=self.id, call=call, at=self._now())
        answered: asyncio.Future[Decision] = asyncio.get_running_loop().create_future()
        self._stage.asks[ask.id] = (ask, answered)
        self._stage.emit(events.AskRaised(ask))
        try:
            decision = await answered
        finally:
            del self._stage.asks[ask.id]
        self._stage.emit(events.AskClosed(ask.id, decision.reply))
        if decision.reply is Reply.ALWAYS:
            self._stage.always |= grants
        self._clock = time.time()
        return decision

    async def _rejected(self, call: str, decision: Decision) -> None:
        self._end_call(call, decision.message, "denied")
        await self.think(2)
        await self.say(f"That was rejected, so I will do without it.\n\n> {decision.message}")

    def _end_turn(self, turn: asyncio.Task[None]) -> None:
        error = None if turn.cancelled() else turn.exception()
        if turn.cancelled():
            self._clock, self.outcome = time.time(), Outcome.CANCELLED
        else:
            self.outcome = Outcome.FAILED if error else Outcome.FINISHED
        self.turn = None
        for call in self._calls:
            self.record.amend(call, status="failed")
        self._calls.clear()
        self._tell(events.TurnEnded(self.id, self.outcome, str(error or ""), self._now()))
        self.on_idle()
