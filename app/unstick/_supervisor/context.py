"""What the supervisor's parts share: the state, the clock, background tasks and problems."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from unstick._core.model.events import AskClosed, AskRaised, Event, Progressed, TurnStarted
from unstick._core.model.facts import Fact, GraceGiven
from unstick._core.model.state import Server, State
from unstick._core.update import from_stream, from_supervisor
from unstick._supervisor.timings import Timings

T = TypeVar("T")

log = logging.getLogger("unstick")

SLEEP_GAP = 5.0  # the clock is read every second; a longer gap, or a step back, counts as sleep
BATCH = 0.1  # changes wait this long for company, except asks and what a budget counts
ERROR_SHOWN_FOR = 300.0


class Context:
    def __init__(self, clock: Callable[[], float], timings: Timings) -> None:
        self.state, self.timings = State(), timings
        self.problems: dict[str, str] = {}
        self.woken = asyncio.Event()
        self.touched: set[str] = set()  # sessions that anything happened to, since the last second
        self.on_wake_from_sleep: Callable[[], None] = lambda: None
        self._clock = clock
        self._last_read = clock()
        self._batch: asyncio.TimerHandle | None = None
        self._tasks: set[asyncio.Task[Any]] = set()
        self._error_at = 0.0

    def now(self) -> float:
        """The time. Sleep is noticed here, so nothing can act on a time from after it unawares."""
        before, now = self._last_read, self._clock()
        self._last_read = now
        if not -1 < now - before < SLEEP_GAP:
            log.info("the clock moved by %.0f s; running work gets its grace", now - before)
            from_supervisor.apply(self.state, GraceGiven(max(0.0, now - before)), now)
            self.on_wake_from_sleep()
        return now

    def apply(self, fact: Fact) -> None:
        from_supervisor.apply(self.state, fact, self.now())

    def emit(self, server: Server, event: Event) -> None:
        from_stream.apply(self.state, server, event, self.now())
        if session := getattr(event, "session", None):
            self.touched.add(session)
        counted = type(event) is TurnStarted and self.state.config.budget.subagents
        if counted or type(event) in (AskRaised, AskClosed):
            self.wake()
        elif self.state.changed and type(event) is not Progressed:  # words wait for the next second
            self.wake_soon()

    def wake_soon(self) -> None:
        if self._batch is None:
            self._batch = asyncio.get_running_loop().call_later(BATCH, self._end_batch)

    def wake(self) -> None:
        """Have a pass made now."""
        self.woken.set()

    def _end_batch(self) -> None:
        self._batch = None
        self.wake()

    def report(self, key: str, problem: str) -> None:
        """Show a standing problem; an empty one clears it."""
        if problem and self.problems.get(key) != problem:
            log.warning("%s", problem)
            self.problems[key] = problem
        elif not problem:
            self.problems.pop(key, None)

    def report_error(self, where: str, error: BaseException) -> str:
        problem = f"internal error in {where}: {type(error).__name__}; the log has the details"
        if self.problems.get("error") != problem:
            log.error("internal error in %s", where, exc_info=error)
        self.problems["error"], self._error_at = problem, self._last_read
        return problem

    def expire_errors(self, now: float) -> None:
        if now - self._error_at > ERROR_SHOWN_FOR:
            self.problems.pop("error", None)

    def spawn(self, name: str, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run `work` until it ends or the supervisor does. An error is logged and shown."""
        task = asyncio.get_running_loop().create_task(work, name=name)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.report_error(task.get_name(), error)

    def repeat(
        self,
        name: str,
        work: Callable[[], Awaitable[None]],
        every: float,
        sooner: asyncio.Event | None = None,
    ) -> None:
        """Run `work` again and again, whatever becomes of one round."""

        async def rounds() -> None:
            while True:
                try:
                    await work()
                except Exception as error:
                    self.report_error(name, error)
                await nap(sooner or asyncio.Event(), every)

        self.spawn(name, rounds())

    async def aclose(self) -> None:
        while tasks := [task for task in self._tasks if not task.done()]:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=1)
        if self._batch:
            self._batch.cancel()


async def until(condition: Callable[[], object], seconds: float) -> bool:
    """Wait for a condition on the state. False if it has not come about in that time."""
    loop = asyncio.get_running_loop()
    end, pause = loop.time() + seconds, 0.01
    while not condition():
        if loop.time() >= end:
            return False
        await asyncio.sleep(pause)
        pause = min(0.1, pause * 1.5)
    return True


async def nap(event: asyncio.Event, seconds: float) -> None:
    """Sleep, unless `event` is set first."""
    timer = asyncio.get_running_loop().call_later(seconds, event.set)
    try:
        await event.wait()
    finally:
        timer.cancel()
    event.clear()
