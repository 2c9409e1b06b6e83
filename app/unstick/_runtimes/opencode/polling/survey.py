"""One poll of a server, as far as it has got."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from unstick._adapters.interface import RuntimeFaultError, Scope, UnauthorizedError
from unstick._core.model.events import CallEnded, CallKind, CallSeen, SessionEvent, SessionSeen
from unstick._runtimes.opencode.schema import understood

T = TypeVar("T")

_AT_ONCE = 6


@dataclass(frozen=True, slots=True)
class Listed:
    seen: SessionSeen
    updated: float
    created: float = 0  # in milliseconds; an OpenCode 1 fork has messages from before then
    began: float = 0  # its latest turn, in milliseconds; only OpenCode 2 says
    ended: float = 0
    outcome: str = ""

    @property
    def id(self) -> str:
        return self.seen.session

    @property
    def directory(self) -> str:
        return self.seen.directory or ""


@dataclass(slots=True)
class Survey:
    scope: Scope
    began: float
    listed: dict[str, Listed]
    busy: dict[str, object] = field(default_factory=dict)  # each running session's status
    unread: set[str] = field(default_factory=set)
    asks_unread: set[str] = field(default_factory=set)
    replays: dict[str, list[SessionEvent]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    async def each(
        self, what: str, items: Iterable[T], work: Callable[[T], Awaitable[None]]
    ) -> list[T]:
        """Do `work` on a few items at a time, and return those for which it failed."""
        waiting, failed = list(items), []

        async def worker() -> None:
            while waiting:
                item = waiting.pop()
                try:
                    with understood(what):
                        await work(item)
                except UnauthorizedError:
                    waiting.clear()
                    raise
                except RuntimeFaultError as error:
                    failed.append(item)
                    self.problems.append(f"could not read {what}: {error}")

        await asyncio.gather(*(worker() for _ in range(min(_AT_ONCE, len(waiting)))))
        return failed

    def busy_in(self, directory: str) -> set[str]:
        return {
            s.id for s in self.listed.values() if s.id in self.busy and s.directory == directory
        }

    def calls_of(self, session: str) -> Mapping[str, CallSeen]:
        """Its running calls; none if its messages could not be read."""
        return running_calls(self.replays.get(session, ()))

    def mark_background(self) -> None:
        """A running subagent is in the background if no call of its parent's waits for it."""
        for child in self.busy.keys() & self.replays.keys():
            seen = self.listed[child].seen
            if (replay := self.replays.get(seen.parent or "")) is None:
                continue
            title = seen.title or ""
            awaited = any(
                call.child == child if call.child else title.startswith(call.summary or "")
                for call in running_calls(replay).values()
                if call.kind is CallKind.SUBAGENT
            )
            self.replays[child].append(SessionSeen(child, background=not awaited))


def running_calls(replay: Sequence[SessionEvent]) -> Mapping[str, CallSeen]:
    calls: dict[str, CallSeen] = {}
    for event in replay:
        if isinstance(event, CallSeen):
            calls.setdefault(event.call, event)
        elif isinstance(event, CallEnded):
            calls.pop(event.call, None)
    return calls
