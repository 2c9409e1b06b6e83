"""Read a running session's messages less and less often while nothing about it changes."""

from collections.abc import Mapping, Set
from dataclasses import dataclass

from unstick._core.model.events import CallSeen

_FIRST_SKIPPED, _MOST_SKIPPED = 2, 5  # polls in a row


@dataclass(slots=True)
class _LastRead:
    signs: object  # what the cheap requests said of it
    length: int  # of its replay
    calls: Mapping[str, CallSeen]
    gap: int  # how many polls may skip it
    skipped: int = 0


class QuietSessions:
    def __init__(self) -> None:
        self._last: dict[str, _LastRead] = {}

    def may_skip(self, session: str, signs: object) -> bool:
        last = self._last.get(session)
        if last is None or last.signs != signs or last.skipped >= last.gap:
            return False
        last.skipped += 1
        return True

    def note(self, session: str, signs: object, length: int, calls: Mapping[str, CallSeen]) -> None:
        last, gap = self._last.get(session), _FIRST_SKIPPED
        if last and (last.signs, last.length) == (signs, length):
            gap = _MOST_SKIPPED
        elif last:
            gap = 0
        self._last[session] = _LastRead(signs, length, calls, gap)

    def stir(self, session: str) -> None:
        """Something was done to it, so the next polls must look."""
        if last := self._last.get(session):
            last.signs = None

    def calls_of(self, session: str) -> Mapping[str, CallSeen]:
        """Its running calls, as last read."""
        return self._last[session].calls if session in self._last else {}

    def keep_only(self, sessions: Set[str]) -> None:
        self._last = {session: last for session, last in self._last.items() if session in sessions}
