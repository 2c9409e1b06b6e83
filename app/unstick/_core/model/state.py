"""Everything that is known now: servers, trees of sessions, and asks.

Only the `update` package writes it. The records are mutable because a stream brings thousands of
events a second.
"""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from unstick._core.api.rows import CONNECTING, Health, NeedName, RepoRow
from unstick._core.model.abilities import Ability, Unavailable
from unstick._core.model.asks import Ask, Decision, Reply
from unstick._core.model.blocked import Halt
from unstick._core.model.config import Config, Policy
from unstick._core.model.events import CallKind, ServerSeen, Terminal
from unstick._core.model.ruling import Grounds, Ruling
from unstick._core.model.run import Absence, Run
from unstick._core.model.saved_session import SavedSession
from unstick._core.model.spending import Account, Price
from unstick._core.model.turn import Call, Turn

__all__ = [
    "Answers",
    "Call",
    "ClosedAsk",
    "PendingAsk",
    "Server",
    "Session",
    "State",
    "Turn",
]

FROZEN_AFTER = 60.0  # of spinning without a word


@dataclass(frozen=True, slots=True)
class Answers:
    """The latest run of turns that did the same work and gave the same answer."""

    work: int = 0
    words: str = ""
    count: int = 0
    novelties: int = 0  # the distinct calls of each such turn


@dataclass(slots=True)
class Session:
    id: str
    server: str
    seen_at: float
    family: str = ""  # of the source that first reported it; no other may speak of it
    parent: str | None = None
    directory: str = ""
    repo: RepoRow | None = None
    repo_of: str | None = None  # the directory for which `repo` was looked up
    title: str = ""
    agent: str = ""
    model: str = ""
    account: Account = field(default_factory=Account)
    background: bool = False
    last_turn: Turn | None = None
    output: str = ""
    returned: dict[str, float] = field(default_factory=dict)  # when each call did, oldest first
    compactions: tuple[float, ...] = ()
    asks: dict[str, "PendingAsk"] = field(default_factory=dict)
    saved: SavedSession = field(default_factory=SavedSession)
    changed_at: float = 0.0  # the stream last reported a turn, step, call or retry
    stopped_at: float = 0.0  # the stream last reported it idle
    acting: int = 0  # commands on their way to it
    failures: int = 0  # of automatic commands, in a row
    not_before: float = 0.0  # no automatic command until then, because the last one failed
    also_on: set[str] = field(default_factory=set)  # other servers that are running it too
    detached: dict[str, Call] = field(default_factory=dict)  # commands that outlive their turn
    answers: Answers = Answers()  # alike, in turns that nobody prompted
    advised: tuple[str, ...] = ()  # the latest matters that Unstick told its model of
    unobserved: tuple[tuple[float, float], ...] = ()  # the machine slept, or its agent was halted
    woken: int = 0  # times in its run that it was prompted about a stopped background command
    stopped: tuple[str, ...] = ()  # the latest commands in its run that ran out of time
    attended: bool = True
    closed: bool = False
    clients: tuple[int, ...] = ()
    terminals: tuple[Terminal, ...] = ()
    run: Run | None = None  # the current or last; only a root has one
    run_turn: str | None = None  # the token of the turn that its run last met
    turn_before: Turn | None = None  # the one before `last_turn`
    spending: deque[tuple[float, float]] | None = None  # its run's cost at recent times
    need: tuple[NeedName, float] | None = None  # as last presented, and since when

    @property
    def calls(self) -> Mapping[str, Call]:
        """Those that are running, detached or not."""
        turn = self.turn
        own = turn.calls if turn else {}
        return {**own, **self.detached} if self.detached else own

    @property
    def turn(self) -> Turn | None:
        """The turn that is running."""
        turn = self.last_turn
        return turn if turn and turn.outcome is None else None

    def has_returned(self, call: str | None, started: float | None) -> bool:
        """Some providers reuse a call's id, so a call that started later is another call."""
        return call in self.returned and (started is None or started <= self.returned[call])

    def unobserved_since(self, start: float) -> float:
        return sum(max(0.0, end - max(begin, start)) for begin, end in self.unobserved)

    @property
    def name(self) -> str:
        return self.title or self.id


@dataclass(slots=True)
class PendingAsk:
    ask: Ask
    at: float
    seen_at: float
    server: str  # where it was raised, and so where it is answered
    digest: str
    refused: bool = False  # the server refused a decision on it, so it is left to the person
    error: str = ""  # why the last delivery failed
    ruled: tuple[Grounds, Ruling] | None = None  # kept, because every pass needs it


@dataclass(frozen=True, slots=True)
class ClosedAsk:
    at: float
    answered: bool  # otherwise it expired with its turn or its call
    reply: Reply | None = None


@dataclass(slots=True)
class Server:
    id: str
    url: str
    family: str = ""  # its source's name
    origin: Literal["flag", "config", "found"] = "found"
    info: ServerSeen | None = None
    contact: Literal["connected", "unauthorized", "lost"] = "lost"
    problem: str = CONNECTING
    missed: bool = False  # the last poll showed something that the stream had not
    checked_at: float | None = None
    heard_at: float | None = None
    grace_from: float = 0.0
    skipped: int = 0
    leaving: bool = False  # its program said that it is exiting normally
    ended: bool = False  # its program is gone
    halt: Halt | None = None

    def halted(self, now: float) -> Literal["suspended", "frozen"] | None:
        if not self.halt or self.ended:
            return None
        if self.halt.how == "stopped":
            return "suspended"
        return "frozen" if now - max(self.halt.since, self.heard_at or 0) >= FROZEN_AFTER else None

    @property
    def in_contact(self) -> bool:
        return self.contact == "connected"

    @property
    def health(self) -> Health:
        return "degraded" if self.in_contact and (self.missed or self.problem) else self.contact

    def lack(self, ability: Ability) -> Unavailable | None:
        return (
            self.info.lacks.get(ability)
            if self.info
            else Unavailable("the server has not answered")
        )


@dataclass(slots=True)
class State:
    config: Config = field(default_factory=Config)
    servers: dict[str, Server] = field(default_factory=dict)
    sessions: dict[str, Session] = field(default_factory=dict)
    child_ids: dict[str, dict[str, None]] = field(default_factory=dict)
    asks: dict[str, PendingAsk] = field(default_factory=dict)
    closed_asks: dict[str, ClosedAsk] = field(default_factory=dict)
    decisions: dict[str, Decision] = field(default_factory=dict)  # being delivered, by ask
    stored: dict[str, SavedSession] = field(
        default_factory=dict
    )  # of sessions that are not in view
    flag_policies: dict[str, Policy] = field(default_factory=dict)  # by session, for this run only
    changed: set[str] = field(default_factory=set)  # sessions to look at in the next pass
    overflow: str = ""  # which stated limit was reached
    started_at: float = 0.0  # when this supervisor did
    budget_from: float = 0.0  # when enforcement or the budget last changed
    absence: Absence | None = None
    beyond_phone: frozenset[str] = frozenset()  # asks that it is no use holding for it
    stored_runs: dict[str, Run] = field(default_factory=dict)  # by session, if that is not in view
    unsaved_runs: dict[str, Run] = field(default_factory=dict)  # by id
    deaths: list[Run] = field(default_factory=list)  # not yet in the journal
    prices: dict[str, Price | None] = field(default_factory=dict)  # by model; None: it has none
    wanted_prices: set[str] = field(default_factory=set)  # models that are yet to be looked up
    runs_awaiting_price: list[Run] = field(default_factory=list)  # that a new run has replaced

    def own_policy(self, session: Session) -> Policy | None:
        return session.saved.policy or self.flag_policies.get(session.id)

    def parent(self, session: Session) -> Session | None:
        return self.sessions.get(session.parent) if session.parent else None

    def ancestors(self, session: Session) -> Iterator[Session]:
        """Nearest first."""
        while parent := self.parent(session):
            yield parent
            session = parent

    def root(self, session: Session) -> Session:
        return [session, *self.ancestors(session)][-1]

    def children(self, session: Session) -> list[Session]:
        return [self.sessions[child] for child in self.child_ids.get(session.id, ())]

    def tree(self, session: Session) -> list[Session]:
        """The session and its descendants, deepest first."""
        found = [session]
        for each in found:
            found.extend(self.children(each))
        return found[::-1]

    def spawning_call(self, child: Session) -> Call | None:
        """The parent's running call for this subagent."""
        parent = self.parent(child)
        if not parent or not parent.turn:
            return None
        calls = parent.turn.calls.values()
        for call in calls:
            if call.child == child.id and call.kind is CallKind.SUBAGENT:
                return call
        unmatched = (c for c in calls if not c.child and c.kind is CallKind.SUBAGENT)
        return next((c for c in unmatched if child.title.startswith(c.summary)), None)

    def blocks_parent(self, child: Session) -> bool:
        parent = self.parent(child)
        if not child.turn or child.background or not parent or not parent.turn:
            return False
        call = self.spawning_call(child)
        return not (call and call.background)

    def awaited(self, session: Session) -> list[Session]:
        """The subagents that it waits for, at any depth, nearest first."""
        found = [session]
        for each in found:
            found.extend(child for child in self.children(each) if self.blocks_parent(child))
        return found[1:]
