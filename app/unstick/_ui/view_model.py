"""What the window knows: the rows so far, and the questions that several parts ask of them."""

from collections import Counter
from collections.abc import Iterator
from itertools import count
from operator import itemgetter
from typing import Literal

from unstick._core.api.needs_you import ORDER, blind_spots, is_open, needs_you
from unstick._core.api.row_cache import RowCache
from unstick._core.api.rows import (
    STALE_AFTER,
    NeedName,
    ServerRow,
    SessionRow,
    StateName,
    Update,
)

# What something counts as in a summary. Each has a mark of its own.
Tally = StateName | NeedName | Literal["overdue", "unreachable", "cancelled"]

# How long an ended turn stays in the tree once it needs nobody.
FINISHED_LINGERS = 30.0
FAILED_SUBAGENT_LINGERS = 600.0

PRESSING: tuple[Tally, ...] = tuple(name for name in ORDER if name != "your_turn")
TALLIES: tuple[Tally, ...] = (
    *ORDER,
    *("overdue", "unreachable", "unknown", "retrying", "working", "waiting"),
)
_shape_of = itemgetter(
    "parent_id", "directory", "repo", "attended", "terminal", "state", "running", "needs_you"
)


class ViewModel(RowCache):
    def __init__(self) -> None:
        super().__init__()
        self.broken = ""  # why no updates are coming, if that is known
        self.ranks: dict[str, int] = {}  # sessions keep the order in which they were first seen
        self.shape = 0  # goes up when sessions come, go, move or change state
        self._next_rank = count()
        self._needs: dict[str, NeedName] | None = None
        self._open_asks: list[str] | None = None

    def start_over(self) -> None:
        self.sessions.clear()
        self.asks.clear()
        self.ranks.clear()
        self.shape += 1
        self.broken, self._needs, self._open_asks = "", None, None

    def apply(self, update: Update) -> None:
        if update["asks"] or update["removed_asks"]:
            self._needs = self._open_asks = None
        for row in update["sessions"]:
            if row["id"] not in self.ranks:
                self.ranks[row["id"]] = next(self._next_rank)
            before = self.sessions.get(row["id"])
            if _need_of(row) != _need_of(before):
                self._needs = None
            if before is None or _shape_of(row) != _shape_of(before):
                self.shape += 1
        for gone in update["removed_sessions"]:
            self.ranks.pop(gone, None)
            self.shape += 1
            if _need_of(self.sessions.get(gone)):
                self._needs = None
        super().apply(update)

    @property
    def needs(self) -> dict[str, NeedName]:
        """What needs a person, in order, by the id of its ask or session.

        It stays the same object until the list changes, so that most updates cost nothing.
        """
        if self._needs is None:
            listed = needs_you(self.sessions.values(), self.asks.values())
            self._needs = {need.id: need.name for need in listed}
        return self._needs

    @property
    def open_asks(self) -> list[str]:
        """The asks that still want an answer, oldest first."""
        if self._open_asks is None:
            asks = filter(None, map(self.asks.get, self.needs))
            self._open_asks = [row["id"] for row in asks if is_open(row)]
        return self._open_asks

    @property
    def demo(self) -> bool:
        return bool(self.supervisor and self.supervisor["demo"])

    @property
    def starting(self) -> bool:
        return self.supervisor is None and not self.broken

    @property
    def running_servers(self) -> list[ServerRow]:
        return [server for server in self.servers.values() if not server["ended"]]

    def live(self, now: float) -> bool:
        """Whether the rows can be believed."""
        if self.broken or not self.supervisor:
            return False
        return now - self.supervisor["passed_at"] <= STALE_AFTER

    def blind_spots(self, now: float) -> list[str]:
        if not self.live(now):
            return ["It is starting." if self.starting else "Nothing is supervising."]
        searching = bool(self.supervisor and self.supervisor["searching"])
        return blind_spots(
            self.sessions.values(),
            self.servers.values(),
            len(self.unreachable),
            searching=searching,
        )

    def lineage(self, row: SessionRow) -> Iterator[SessionRow]:
        """A session and then its known ancestors, each once even if they form a cycle."""
        seen = set()
        each: SessionRow | None = row
        while each and each["id"] not in seen:
            seen.add(each["id"])
            yield each
            each = self.sessions.get(each["parent_id"] or "")

    def counts(self, now: float) -> dict[Tally, int]:
        """How many there are of each kind, most urgent first."""
        found = Counter(tally(row, now) for row in self.sessions.values())
        found["ask"], found["unreachable"] = len(self.open_asks), len(self.unreachable)
        return {kind: found[kind] for kind in TALLIES if found[kind]}

    def counted_as(self, kind: Tally, now: float) -> list[str]:
        """The ids behind one of the counts."""
        if kind == "ask":
            return self.open_asks
        if kind in ORDER:
            return [id for id, name in self.needs.items() if name == kind]
        return [id for id, row in self.sessions.items() if tally(row, now) == kind]


def _need_of(row: SessionRow | None) -> tuple[NeedName, float | None] | None:
    return (row["needs_you"], row["needs_you_at"]) if row and row["needs_you"] else None


def folded(row: SessionRow, now: float) -> bool:
    """Whether a session has been over for long enough to leave the tree."""
    if row["running"] or row["needs_you"] or row["state"] not in ("idle", "failed", "unknown"):
        return False
    if row["retry_at"] or (row["resets_at"] or 0) > now:
        return False
    failed_subagent = row["state"] == "failed" and row["parent_id"]
    lingers = FAILED_SUBAGENT_LINGERS if failed_subagent else FINISHED_LINGERS
    return now - (row["ended_at"] or 0) > lingers


def tally(row: SessionRow, now: float) -> Tally | None:
    """What a session counts as in a summary. One that asks is counted by its asks."""
    state, deadline = row["state"], row["deadline"]
    if row["needs_you"]:
        return row["needs_you"]
    if state in ("idle", "failed") or folded(row, now):
        return None
    overdue = deadline and deadline["remaining_s"] < 0 and deadline["limit"] != "wait"
    return "overdue" if overdue and state in ("working", "waiting") else state


def pressing(counts: dict[Tally, int]) -> int:
    """How many things need a person, leaving out turns that have only ended."""
    return sum(counts.get(kind, 0) for kind in PRESSING)


def matches(words: list[str], *texts: str) -> bool:
    """Whether each of the filter's casefolded words is somewhere in `texts`."""
    haystack = " ".join(texts).casefold()
    return all(word in haystack for word in words)
