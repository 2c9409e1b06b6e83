"""One wait from start to result. The clock runs apart from the looks, so no look can hold it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum

from unstick._core.text import one_line, span, visible
from unstick._wait.arguments import Arguments
from unstick._wait.conditions import Condition, Look, Target, condition_for, mode_of

_LAST_LOOK = 0.25  # before the cap, however long the poll interval


class Ending(StrEnum):
    MET = "met"
    TIMED_OUT = "timed_out"
    SOFT_CANCELLED = "soft_cancelled"
    ENDED_BY_PERSON = "ended_by_person"


_WORDS = {
    Ending.MET: "Met",
    Ending.TIMED_OUT: "Timed out",
    Ending.SOFT_CANCELLED: "Soft-cancelled",
    Ending.ENDED_BY_PERSON: "Ended by a person",
}


@dataclass(frozen=True, slots=True)
class Result:
    outcome: Ending
    elapsed_s: float
    detail: str
    extended_s: float = 0
    match: str | None = None

    def __str__(self) -> str:
        text = f"{_WORDS[self.outcome]} after {self.elapsed_s:.1f}s"
        text += f": {self.detail}." if self.detail else "."
        if self.extended_s:
            text += f" A person extended the wait by {span(self.extended_s)}."
        if self.match is not None:
            text += f"\nMatched text: {visible(self.match)}"
        return text


class Wait:
    """`limit` is the most seconds that it may last, extensions included."""

    def __init__(
        self,
        arguments: Arguments,
        limit: float,
        make: Callable[[Arguments, Target], Condition] = condition_for,
    ) -> None:
        self.reason = one_line(arguments.reason)
        self.limit = limit
        self.cap = self._first_cap = min(arguments.seconds, limit)
        self._arguments = arguments
        self._cancel = make(arguments, "cancel_if_file") if arguments.cancel_if_file else None
        mode = mode_of(arguments)
        self._condition = make(arguments, mode) if mode else None
        self.seen = self._condition.first if self._condition else Look()
        self._began = time.monotonic()
        self._ended = asyncio.Event()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    def extend_to(self, cap: float) -> None:
        self.cap = max(self.cap, min(cap, self.limit))

    def end(self) -> None:
        self._ended.set()

    async def run(self, *watchers: Callable[["Wait"], Awaitable[None]]) -> Result:
        """Wait. Each watcher runs alongside, to show progress, and is cancelled at the end."""
        endings = [
            self._until_cancelled(),
            self._until_met(),
            self._until_ended(),
            self._until_cap(),
        ]
        racing = [asyncio.ensure_future(ending) for ending in endings]
        tasks = [*racing, *(asyncio.ensure_future(watcher(self)) for watcher in watchers)]
        try:
            await asyncio.wait(racing, return_when=asyncio.FIRST_COMPLETED)
            ending, look = next(task for task in racing if task.done()).result()
            extended = round(self.cap - self._first_cap, 1)
            return Result(ending, round(self.elapsed, 1), look.detail, extended, look.match)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _until_cap(self) -> tuple[Ending, Look]:
        while (remaining := self.cap - self.elapsed) > 0:
            await asyncio.sleep(remaining)
        if self._condition:
            return Ending.TIMED_OUT, self.seen
        if self.cap < self._arguments.seconds:
            return Ending.TIMED_OUT, Look("the agent allows no longer tool call")
        return Ending.MET, Look("the delay is over")

    async def _until_ended(self) -> tuple[Ending, Look]:
        await self._ended.wait()
        return Ending.ENDED_BY_PERSON, self.seen

    async def _until_met(self) -> tuple[Ending, Look]:
        if self._condition is None:
            return await asyncio.Future()
        try:
            while not self.seen.met:
                self.seen = await self._condition.look()
                if not self.seen.met:
                    await self._pause()
        finally:
            await self._condition.aclose()
        return Ending.MET, self.seen

    async def _until_cancelled(self) -> tuple[Ending, Look]:
        if self._cancel is None:
            return await asyncio.Future()
        try:
            while not (look := await self._cancel.look()).met:
                await self._pause()
        finally:
            await self._cancel.aclose()
        return Ending.SOFT_CANCELLED, look

    async def _pause(self) -> None:
        interval = self._arguments.poll_interval_ms / 1000
        await asyncio.sleep(max(0.1, min(interval, self.cap - self.elapsed - _LAST_LOOK)))
