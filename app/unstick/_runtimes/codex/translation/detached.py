"""A thread's commands that have outlived their turn."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from unstick._core.model.events import CallEnded, CallKind, CallSeen, SessionEvent
from unstick._runtimes.codex.schema import Delta, Terminal
from unstick._runtimes.codex.translation.turn import with_output

Events = Iterator[SessionEvent]


class DetachedCommands:
    def __init__(self, session: str) -> None:
        self._session = session
        self.calls: dict[str, CallSeen] = {}
        self.stale = True  # Codex may be running some that are not here
        self._strays: set[str] = set()

    def take(self, calls: Iterable[CallSeen]) -> Events:
        for call in calls:
            self.calls[call.call] = replace(call, detached=True, background=None, may_serve=True)
            yield self.calls[call.call]

    def output(self, delta: Delta) -> Events:
        call = self.calls[delta.item_id] = with_output(self.calls[delta.item_id], delta.delta)
        yield CallSeen(self._session, call.call, output=call.output, detached=True)

    def end(self, name: str, result: str = "", at: float | None = None) -> Events:
        if self.calls.pop(name, None):
            yield CallEnded(self._session, name, result, at)

    def compare(self, running: Sequence[Terminal], of_turn: Collection[str] | None) -> Events:
        """Take Codex's own list. `of_turn` are the calls of the running turn, if there is one."""
        listed = {terminal.item_id: terminal.command for terminal in running}
        for name in self.calls.keys() - listed.keys():
            yield from self.end(name)
        unknown = listed.keys() - self.calls.keys() - set(of_turn or ())
        # A turn's new command can be listed before it is announced, so it must be listed twice.
        found = unknown if of_turn is None else unknown & self._strays
        self._strays = unknown - found
        self.stale = bool(self._strays)
        yield from self.take(
            CallSeen(self._session, name, "bash", CallKind.SHELL, summary=listed[name])
            for name in sorted(found)
        )
