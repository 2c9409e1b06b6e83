"""Read a server's present by request. The dialects supply the routes and the replays.

A replay is a session's latest turn, told as the events that the stream would have sent. It costs
far more than the lists of sessions, statuses and asks, so those decide whose replay is read.
"""

import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

from unstick._adapters.interface import Scope
from unstick._core.model.asks import Ask
from unstick._core.model.events import Poll, SessionEvent, SilenceUnproven
from unstick._core.model.orders import SessionRef
from unstick._runtimes.opencode.client import Client, GoneError
from unstick._runtimes.opencode.polling.sharing import Share
from unstick._runtimes.opencode.polling.spending import Spent, itemised
from unstick._runtimes.opencode.polling.survey import Listed, Survey
from unstick._runtimes.opencode.schema import BySession

RECENT = 86_400.0  # seconds for which a finished session is worth showing
_FIRST_LISTED = 200
_FINISHED_SHOWN = 20
# Enough steps to see a loop, with room for the notes between them.
_LATEST_MESSAGES = 12
# Once per session, older messages are read too, to find where its turn began.
_PAGE, _PAGES = 50, 10
_JUST_NOW = 3.0  # seconds; a remote clock is known no better


class Message(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def is_open(self) -> bool: ...


class Request(Protocol):
    id: str
    session_id: str

    @property
    def step(self) -> str | None: ...


M = TypeVar("M", bound=Message)
R = TypeVar("R", bound=Request)


class Page(NamedTuple, Generic[M]):
    messages: list[M]  # oldest first
    before: str | None  # the cursor of the page before it


class Reader(ABC, Generic[M, R]):
    ask_routes: tuple[str, ...]

    def __init__(self, client: Client, share: Share, step_of: Callable[[str], str | None]) -> None:
        self._client = client
        self._share = share
        self._step_of = step_of  # the latest step that the stream showed
        self._asked_in: BySession[str] = BySession()  # the step of each session's latest ask
        self._read_at: BySession[float] = BySession()  # each session's `updated`, as last read
        self._signs: BySession[object] = BySession()  # what the lists said, at its last replay
        self._lapsed: set[str] = set()  # asks that are still listed, though nothing waits for them
        self._caught_up = False

    @abstractmethod
    async def _recent(self, limit: int, *, first: bool) -> list[Listed]:
        """The sessions that were updated last, newest first."""

    @abstractmethod
    async def _session(self, session: str) -> Listed: ...

    @abstractmethod
    async def _find_busy(self, survey: Survey, changed: Sequence[Listed]) -> None:
        """Fill `survey.busy`; a session whose status could not be had goes in `unread`."""

    @abstractmethod
    async def _list_asks(self, route: str, directory: str) -> Sequence[R]: ...

    @abstractmethod
    async def _messages(
        self, session: Listed | SessionRef, limit: int, cursor: str | None
    ) -> Page[M]: ...

    @abstractmethod
    def _holds_turn_start(self, session: Listed, messages: Sequence[M]) -> bool: ...

    @abstractmethod
    def _replay(self, survey: Survey, session: Listed, messages: Sequence[M]) -> list[SessionEvent]:
        """The session's latest turn; empty if it is not this server's to tell."""

    @abstractmethod
    def _spent(self, messages: Sequence[M]) -> list[Spent]: ...

    @abstractmethod
    def _is_writing(self, step: M) -> bool:
        """Whether the model may be producing output that is not stored yet."""

    @abstractmethod
    def _has_lapsed(self, request: R, messages: Sequence[M]) -> bool: ...

    @abstractmethod
    def _ask(self, survey: Survey, request: R, directory: str, now: float) -> Ask | None: ...

    def _reopen(self, request: R, messages: Sequence[M]) -> None:
        """Correct the messages if they say that a call has ended, though its ask is pending."""

    def _always_wanted(self) -> set[str]:
        """Sessions that every poll must tell of, even idle ones."""
        return set()

    async def _complete(self, survey: Survey) -> None:
        """Add what the messages do not tell."""

    async def read(self, scope: Scope) -> Poll:
        limit = _FINISHED_SHOWN if self._caught_up else _FIRST_LISTED
        began = time.time()
        recent = await self._recent(limit + len(scope.running), first=not self._caught_up)
        survey = Survey(scope, began, {session.id: session for session in recent})
        changed = [s for s in recent if self._read_at.get(s.id) != s.updated]
        await self._find_busy(survey, changed)
        for session in survey.busy:
            if not self._share.ran_here(session):
                self._share.claim(session)
        idle = (s.id for s in changed if s.id not in survey.busy)
        finished = [s for s in idle if not self._share.last_ran_elsewhere(s)][:_FINISHED_SHOWN]
        wanted = {*survey.busy, *scope.running, *finished, *self._always_wanted()} - survey.unread
        wanted |= await self._describe(survey, wanted)

        # Asks before messages, so that the call behind every listed ask is among them.
        requests = await self._read_asks(survey)
        await self._read_replays(survey, wanted, requests)
        await self._complete(survey)
        survey.mark_background()

        now = time.time()
        asks = [
            self._ask(survey, request, directory, now)
            for directory, listed in requests.items()
            for request in listed
            if request.id not in self._lapsed
        ]
        for each in survey.listed.values():
            if each.id not in survey.unread:
                self._read_at[each.id] = each.updated
        self._caught_up = not survey.problems
        return Poll(
            survey.replays,
            frozenset(survey.unread),
            [ask for ask in asks if ask and ask.session in survey.busy],
            frozenset(survey.asks_unread),
            survey.problems[0] if survey.problems else "",
        )

    async def stored(self, session: SessionRef, before: str | None, limit: int) -> Page[M]:
        """Up to `limit` messages, read in pages so that no one answer is large."""
        messages, before = await self._messages(session, min(limit, _PAGE), before)
        while before and len(messages) < limit:
            older, before = await self._messages(session, min(limit - len(messages), _PAGE), before)
            messages = older + messages
        return Page(messages, before)

    async def _describe(self, survey: Survey, sessions: set[str]) -> set[str]:
        """Look up those that the list left out, and their ancestors. Returns them all."""

        async def look_up(session: str) -> None:
            try:
                survey.listed[session] = await self._session(session)
            except GoneError:
                survey.busy.pop(session, None)

        found: set[str] = set()
        while sessions:
            failed = await survey.each("a session", sessions - survey.listed.keys(), look_up)
            survey.unread.update(failed)
            survey.asks_unread.update(failed)
            found |= sessions
            parents = (survey.listed[s].seen.parent for s in sessions & survey.listed.keys())
            sessions = {p for p in parents if p and p not in found and p not in self._read_at}
        return found

    async def _read_asks(self, survey: Survey) -> dict[str, list[R]]:
        """The pending requests of each directory in which something runs."""
        requests: dict[str, list[R]] = defaultdict(list)

        async def list_asks(where: tuple[str, str]) -> None:
            listed = await self._list_asks(*where)
            requests[where[1]].extend(listed)

        directories = {s.directory for s in survey.listed.values() if s.id in survey.busy}
        lists = [(route, directory) for directory in directories for route in self.ask_routes]
        for _, directory in await survey.each("the asks, so one may be missing", lists, list_asks):
            survey.asks_unread |= survey.busy_in(directory)
        self._lapsed &= {request.id for listed in requests.values() for request in listed}
        return requests

    async def _read_replays(
        self, survey: Survey, wanted: Collection[str], requests: Mapping[str, Sequence[R]]
    ) -> None:
        scope, asking = survey.scope, defaultdict(list)
        for directory, listed in requests.items():
            for request in (each for each in listed if each.id not in self._lapsed):
                # An MCP server's form names no session, and may be any of the directory's.
                owner = request.session_id
                for each in {owner} if owner.startswith("ses") else survey.busy_in(directory):
                    asking[each].append(request)

        def may_skip(session: Listed) -> bool:
            """It works or is as it was, and no ask needs its calls."""
            is_known = session.id in survey.busy and session.id in self._read_at
            as_it_was = session.id in scope.confirmed and (
                self._signs.get(session.id) == (session.updated, survey.busy.get(session.id))
            )
            return is_known and (session.id in scope.lively or as_it_was) and not asking[session.id]

        async def tell(session: Listed) -> None:
            messages = await self._own_messages(survey, session, asking[session.id])
            if not (replay := self._replay(survey, session, messages)):
                return
            if session.id not in self._read_at:
                replay = itemised(replay, await self._spent_as_listed(survey, session, messages))
            survey.replays[session.id] = replay
            self._signs[session.id] = session.updated, survey.busy.get(session.id)
            is_writing = any(map(self._is_writing, messages[-_LATEST_MESSAGES:]))
            if scope.first and session.id in survey.busy and is_writing:
                replay.append(SilenceUnproven(session.id))

        known = [s for s in survey.listed.values() if s.id in wanted and s.id not in survey.unread]
        survey.unread.update(session.id for session in known if may_skip(session))
        to_read = [session for session in known if session.id not in survey.unread]
        survey.unread.update(s.id for s in await survey.each("a session's messages", to_read, tell))

    async def _spent_as_listed(
        self, survey: Survey, session: Listed, messages: Sequence[M]
    ) -> list[Spent]:
        """The requests that are in its listed totals. Others may have ended since the list."""
        spent = self._spent(messages)
        if spent and session.id in survey.busy and spent[-1].at > survey.began - _JUST_NOW:
            tokens = (await self._session(session.id)).seen.tokens or 0
            while spent and tokens > (session.seen.tokens or 0):
                tokens -= sum(spent.pop().usage.counts)
        return spent

    async def _own_messages(self, survey: Survey, session: Listed, asks: Sequence[R]) -> list[M]:
        """The session's latest messages, up to the step that this server is in."""
        messages, cursor = await self._messages(session, _LATEST_MESSAGES, None)
        is_busy = session.id in survey.busy
        is_new = session.id not in self._read_at
        asked_in = {request.step for request in asks if request.step and is_busy}
        for _ in range(_PAGES):
            has_start = not is_new or self._holds_turn_start(session, messages)
            if not cursor or (has_start and asked_in <= {message.id for message in messages}):
                break
            older, cursor = await self._messages(session, _PAGE, cursor)
            messages = older + messages
        for request in asks:
            if self._has_lapsed(request, messages):
                self._lapsed.add(request.id)
            elif request.step:
                self._reopen(request, messages)
                self._asked_in[session.id] = request.step
        # A server that is still in a step has taken no later one. Those are another server's.
        own = {self._step_of(session.id), self._asked_in.get(session.id)}
        for index, message in reversed(list(enumerate(messages))):
            if message.id in own:
                is_left = messages[-1].is_open and self._share.ran_elsewhere(session.id)
                ends_here = message.is_open if is_busy else is_left
                return messages[: index + 1] if ends_here else messages
        return messages
