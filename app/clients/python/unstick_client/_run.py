"""A run, and the steps, calls and subagents in it."""

import asyncio
import inspect
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TYPE_CHECKING

from unstick_client._asks import NOBODY, Ask, Decision, decision_of
from unstick_client._record import Json, Record
from unstick_client._scope import Cancelled, LimitExceeded, Scope

if TYPE_CHECKING:
    from unstick_client._reporter import Reporter


class Step(Scope):
    """One model request."""

    def __init__(self, run: "Run", limit: float | None, streams: bool) -> None:
        super().__init__(run._link, run._record, run, "the model's step", limit)
        self._streams = streams

    def _begin(self) -> None:
        began = self._record.begin_step()["started"]
        if self._timer:
            self._record.state["timers"]["step"] = self._timer
        if not self._streams:
            phase = {"name": "waiting for its model", "at": began, "visible": False}
            self._record.state["phase"] = phase

    def _end(self, error: BaseException | None) -> None:
        self._record.state["timers"].pop("step", None)
        if not self._streams:
            self._record.state["phase"] = {"name": "", "at": time.time()}


class Call(Scope):
    """One tool call. Set `result` to what it returned: Unstick compares results to find loops."""

    def __init__(
        self, run: "Run", tool: str, arguments: object, command: str | None, limit: float | None
    ) -> None:
        super().__init__(run._link, run._record, run, f"the call to {tool}", limit)
        self.id = run._reporter._new_id("call")
        self.result: object = ""
        self._tool, self._arguments, self._command = tool, arguments, command
        self._call: Json = {}

    @property
    def output(self) -> str:
        """The end of what was given to `write`."""
        return str(self._call.get("output", self._call.get("result", "")))

    def write(self, output: str) -> None:
        """Show more of its output, which also proves that it has not stalled."""
        with self._link.lock:
            self._record.show_output(self._call, self.output + output)
            self._link.touch(self._record, urgent=False)

    def _begin(self) -> None:
        self._call = self._record.begin_call(self.id, self._tool)
        if self._command or self._arguments is not None:  # or one call is not told from another
            self._record.describe_call(
                self._call, self._command or "", (self._command, self._arguments)
            )
        self._call |= {"kind": "shell" if self._command else "other", "timer": self._timer}

    def _end(self, error: BaseException | None) -> None:
        result = str(self.result) or self.output
        result = f"{result}\n{error}".strip() if error else result
        self._record.end_call(self._call, result, timed_out=isinstance(error, LimitExceeded))


class Run(Scope):
    """One turn of a session: the work from a prompt to its end. Get one from `Reporter.run`."""

    def __init__(
        self,
        reporter: "Reporter",
        id: str,
        facts: Json,
        limit: float | None,
        parent: "Run | None" = None,
        call: Call | None = None,
    ) -> None:
        name = "the subagent" if parent else "the run"
        super().__init__(reporter._link, Record(id), call or parent, name, limit)
        self._reporter, self._facts, self._parent, self._call = reporter, facts, parent, call
        self._spawning: Json = {}  # the parent's call that stands for this subagent
        self._messages: list[str] = []
        self._on_message: Callable[[str], object] = self._messages.append

    @property
    def id(self) -> str:
        return self._record.id

    @property
    def shown_id(self) -> str:
        """Its id in Unstick's window and command line."""
        return self._reporter.shown_id(self.id)

    def step(self, *, limit: float | None = None, streams: bool = True) -> Step:
        """Wrap one model request. If it does not stream, its silence is not taken for a stall."""
        return Step(self, limit, streams)

    def tool(
        self,
        name: str,
        arguments: object = None,
        *,
        command: str | None = None,
        limit: float | None = None,
    ) -> Call:
        """Wrap one tool call. Give the `command` if it runs a shell command line."""
        return Call(self, name, arguments, command, limit)

    def subagent(
        self,
        title: str,
        *,
        model: str | None = None,
        limit: float | None = None,
        call: Call | None = None,
    ) -> "Run":
        """Wrap a subagent that this run waits for, perhaps from inside one of its calls."""
        directory = self._facts["directory"]
        facts = {"parent": self.id, "title": title, "model": model, "directory": directory}
        return Run(self._reporter, self._reporter._new_id("sub"), facts, limit, self, call)

    def progress(self, text: str = "", *, thinking: bool = False) -> None:
        """The model produced something. Call it for each chunk, never for a keepalive."""
        with self._link.lock:
            self._record.progress(text, thinking)
            self._link.touch(self._record, urgent=False)

    def say(self, text: str) -> None:
        """The model completed a message to the person."""
        with self._changing() as record:
            record.say(text)

    def spend(self, *, tokens: int = 0, cost: float = 0.0) -> None:
        """Add to its tokens and to its cost in US dollars."""
        with self._changing() as record:
            record.state["tokens"] = record.state.get("tokens", 0) + max(0, int(tokens))
            record.state["cost"] = record.state.get("cost", 0.0) + max(0.0, float(cost))

    def retrying(self, attempt: int, error: str = "", *, delay: float | None = None) -> None:
        """The provider failed, and attempt number `attempt` follows in `delay` seconds."""
        with self._changing() as record:
            record.retry(attempt, error, None if delay is None else time.time() + delay)

    def compacted(self) -> None:
        """The conversation was shortened to fit the model's context."""
        with self._changing() as record:
            record.state["compacted"] = time.time()

    def take_messages(self) -> list[str]:
        """What a person has sent since the last call. Give it to the model's next request."""
        with self._link.lock:
            messages = self._messages.copy()
            self._messages.clear()
        return messages

    def on_message(self, callback: Callable[[str], object]) -> None:
        """Have each message passed to `callback`, on another thread, and not kept."""
        self._on_message = callback

    def ask(self, ask: Ask) -> Decision:
        """Wait for a decision. Meanwhile the limits of this run, and those above it, stand."""
        with self._asking(ask) as decided:
            if (decision := decided.result()) is not None:
                return decision
            answer = self._fall_back(ask)
            if inspect.iscoroutine(answer):
                answer.close()
                raise TypeError("the fallback is a coroutine function, so use ask_async")
            return decision_of(answer)

    async def ask_async(self, ask: Ask) -> Decision:
        """`ask`, for a coroutine."""
        with self._asking(ask) as decided:
            if (decision := await asyncio.wrap_future(decided)) is not None:
                return decision
            answer = self._fall_back(ask)
            return decision_of(await answer if inspect.isawaitable(answer) else answer)

    def _fall_back(self, ask: Ask) -> object:
        self.check()
        fallback = self._reporter.fallback
        return fallback(ask) if fallback else NOBODY

    @contextmanager
    def _asking(self, ask: Ask) -> Iterator["Future[Decision | None]"]:
        id = self._reporter._new_id("ask")
        with self._link.lock:
            self.check()
            held = list(self._blocked_by_an_ask())
            for scope in held:
                scope._hold(1)
            decided = self._reporter._raise_ask(self._record, id, ask)

        def withdraw() -> None:
            self._reporter._settle(id, None)

        self.on_stop(withdraw)
        try:
            yield decided
            self.check()
        finally:
            withdraw()
            with self._link.lock:
                self._callbacks = [each for each in self._callbacks if each is not withdraw]
                for scope in held:
                    scope._hold(-1)

    def _blocked_by_an_ask(self) -> Iterator[Scope]:
        yield from (each for each in self._inner if not isinstance(each, Run))
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope._outer

    @contextmanager
    def _changing(self) -> Iterator[Record]:
        with self._link.lock:
            yield self._record
            self._link.touch(self._record)

    def _begin(self) -> None:
        self._record = record = self._reporter._admit(self)
        record.state |= self._facts
        if record.state.get("attended"):
            record.state["clients"] = [os.getpid()]
        record.begin_turn()
        if self._timer:
            record.state["timers"]["subagent" if self._parent else "turn"] = self._timer
        if parent := self._parent:
            if self._call:  # the subagent has limits of its own
                self._call._hold(1)
            if self._call and not self._call._call.get("child"):
                self._spawning = self._call._call
            else:
                self._spawning = parent._record.begin_call(f"call-{self.id}", "subagent")
                parent._record.describe_call(self._spawning, self._facts["title"], self.id)
            self._spawning |= {"kind": "subagent", "child": self.id}
            self._link.touch(parent._record)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            super().__exit__(kind, error, traceback)
        finally:
            if not self._parent:
                self._reporter._run_ended()

    def _end(self, error: BaseException | None) -> None:
        if error is None:
            self._record.end_turn("finished")
        elif isinstance(error, Cancelled) or not isinstance(error, Exception):
            self._record.end_turn("cancelled")
        else:
            self._record.end_turn("failed", str(error) or type(error).__name__)
        self._reporter._runs.pop(self.id, None)  # absent in the child of a fork
        if parent := self._parent:
            if self._call:
                self._call._hold(-1)
            if self._call and self._spawning is self._call._call:
                self._spawning |= {"kind": "other", "child": None}
            else:
                parent._record.end_call(self._spawning, str(error or ""))
            self._link.touch(parent._record)
