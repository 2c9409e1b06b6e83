"""Stay in contact with one server: subscribe, poll, merge, and reconnect."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Collection
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import replace
from math import inf
from typing import Literal, TypeVar

import psutil

from unstick._adapters.interface import (
    Connection,
    Endpoint,
    RuntimeFaultError,
    Scope,
    Source,
    UnauthorizedError,
)
from unstick._core.api.conversation import Conversation
from unstick._core.model.events import Event, Poll, ServerSeen
from unstick._core.model.facts import ContactChanged, Polled
from unstick._core.model.orders import Order, SessionRef
from unstick._core.model.state import Server, Session
from unstick._core.text import one_line
from unstick._core.timing import limits
from unstick._core.update.from_poll import merge
from unstick._core.update.ownership import runs_on
from unstick._platform.processes import is_alive
from unstick._store import passwords
from unstick._store.values import exposes_password, is_loopback
from unstick._supervisor.context import Context, nap, until

T = TypeVar("T")

IN_FLIGHT = 0.3  # what a poll saw may still be on its way down the stream
ANSWER_WITHIN = 30.0
EFFECT_WITHIN = 15.0
LONGEST_BACKOFF = 4.0
FAILED_POLLS = 3  # in a row, and contact counts as lost
CONFIRMED_FOR = 6  # polls

_LOST = "contact with its server is lost"


def ref(session: Session) -> SessionRef:
    return SessionRef(session.id, session.directory, session.parent)


@asynccontextmanager
async def _in_time() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(ANSWER_WITHIN):
            yield
    except TimeoutError:
        raise RuntimeFaultError(f"the server did not answer within {ANSWER_WITHIN:.0f}s") from None


class ServerContact:
    def __init__(
        self, context: Context, server: Server, source: Source, endpoint: Endpoint
    ) -> None:
        self.server = server
        self.source = source
        self.endpoint = endpoint
        self.allow_plain_http = False
        self.typed_password: str | None = None
        self._context = context
        self._connection: Connection | None = None
        self._poked = asyncio.Event()
        self._polling = asyncio.Lock()
        self._events = 0
        self._told_at: dict[str, float] = {}  # when the last poll that told of each session began
        self._process: psutil.Process | None = None  # the server's, as of the last contact
        self._task = context.spawn(f"the connection to {server.url}", self._run())

    def close(self) -> None:
        self._task.cancel()

    @property
    def is_alive(self) -> bool | None:
        """Whether the server's program still runs; None if it is not known to be a local one."""
        return is_alive(self._process) if self._process else None

    def poke(self) -> None:
        """Poll, or try to connect, now."""
        self._poked.set()

    async def perform(self, order: Order) -> bool:
        return await self._send(lambda connection: connection.perform(order))

    async def conversation(
        self, session: SessionRef, before: str | None, limit: int
    ) -> Conversation | None:
        return await self._send(lambda connection: connection.conversation(session, before, limit))

    async def _send(self, command: Callable[[Connection], Awaitable[T]]) -> T:
        if (connection := self._connection) is None:
            raise RuntimeFaultError(_LOST)
        try:
            async with _in_time():
                return await command(connection)
        except Exception as error:
            if connection is self._connection or isinstance(error, RuntimeFaultError):
                raise
            # It was closed under the command, and each library has its own error for that.
            raise RuntimeFaultError(_LOST) from error

    async def effect(self, seen: Callable[[], object]) -> bool:
        """Wait for a command's effect; if the stream does not bring it, look."""
        if await until(seen, 2):
            return True
        self.poke()
        return await until(seen, EFFECT_WITHIN - 2)

    async def poll(self, afresh: Collection[str] = ()) -> Poll:
        """Read the server and merge; `afresh` sessions are read even if they look lively."""
        server = self.server
        async with self._polling:
            began = self._context.now()
            try:
                poll = await self._send(lambda c: c.read(self._scope(afresh, began, first=False)))
            except RuntimeFaultError as error:
                self._context.apply(
                    Polled(server.id, one_line(str(error), 400), missed=True, answered=False)
                )
                raise
            await asyncio.sleep(IN_FLIGHT)
            if self._connection is None:
                raise RuntimeFaultError(_LOST)
            self._merge(poll, began, first=False)
            return poll

    def _merge(self, poll: Poll, began: float, *, first: bool) -> None:
        context = self._context
        missed = merge(context.state, self.server, poll, began, context.now())
        still = {each: self._told_at[each] for each in self._told_at if each in poll.unread}
        self._told_at = still | dict.fromkeys(poll.sessions, began)
        context.apply(Polled(self.server.id, one_line(poll.problem, 400), missed and not first))
        context.wake()

    def _scope(self, afresh: Collection[str], now: float, *, first: bool) -> Scope:
        sessions = self._context.state.sessions.values()
        running = [s for s in sessions if (s.turn or s.detached) and runs_on(s, self.server)]
        trusted = not first and not self.server.missed
        lively = (
            s.id
            for s in running
            if trusted
            and s.turn
            and s.turn.read
            and now - s.turn.progress_at < self._context.timings.poll_soon
        )
        confirmed = (s.id for s in running if trusted and self._is_confirmed(s, now))
        return Scope(
            {s.id: ref(s) for s in running},
            frozenset(lively).difference(afresh),
            first,
            frozenset(confirmed).difference(afresh),
        )

    def _is_confirmed(self, session: Session, now: float) -> bool:
        """Whether a poll has confirmed its model's silence, and that is too short for an alarm."""
        turn, state, every = session.turn, self._context.state, self._context.timings.poll
        if not turn or not turn.read or turn.retry or session.calls or session.need:
            return False
        told_at = self._told_at.get(session.id, 0.0)
        stall = limits.for_model(state.config.limits, session.model).stall or inf
        return (
            max(turn.progress_at, session.changed_at) < told_at
            and 0 <= now - told_at < CONFIRMED_FOR * every
            and now - turn.progress_at < stall - 2 * every
        )

    async def _run(self) -> None:
        backoff = 0.25
        while True:
            contact: Literal["lost", "unauthorized"] = "lost"
            try:
                await self._keep_contact()
                continue
            except UnauthorizedError as error:
                contact, problem = "unauthorized", str(error)
            except RuntimeFaultError as error:
                problem = str(error)
            except Exception as error:
                problem = self._context.report_error(f"the connection to {self.server.url}", error)
            backoff = 0.25 if self.server.in_contact else min(LONGEST_BACKOFF, backoff * 2)
            self._context.apply(ContactChanged(self.server.id, contact, one_line(problem, 400)))
            self._context.wake()
            self._poked.clear()
            await nap(self._poked, 30 if contact == "unauthorized" else backoff)

    async def _keep_contact(self) -> None:
        """Raises when contact is lost; returns when the stream is best opened anew."""
        connection = await self._connect()
        subscribed = asyncio.Event()
        open_ = True

        def emit(event: Event) -> None:
            if open_:
                self._context.emit(self.server, event)
                self._events += 1
                if type(event) is ServerSeen:
                    subscribed.set()
                    self._process = None
                    with suppress(psutil.Error):
                        self._process = psutil.Process(event.pid) if event.pid else None

        listening = asyncio.ensure_future(connection.listen(emit))
        poll = asyncio.ensure_future(self._keep_polling(connection, subscribed))
        try:
            done, _ = await asyncio.wait((listening, poll), return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
            if listening in done:
                raise RuntimeFaultError("the server closed its event stream")
        finally:
            self._connection, open_ = None, False
            listening.cancel()
            poll.cancel()
            await asyncio.gather(listening, poll, return_exceptions=True)
            await connection.aclose()

    async def _keep_polling(self, connection: Connection, subscribed: asyncio.Event) -> None:
        server = self.server
        async with _in_time():
            await subscribed.wait()
            began = self._context.now()
            poll = await connection.read(self._scope((), began, first=True))
        self._connection = connection
        self._merge(poll, began, first=True)
        self._context.apply(ContactChanged(server.id, "connected"))
        failures = 0
        while True:
            events, suspect = self._events, server.missed
            await nap(
                self._poked,
                self._context.timings.poll_soon if suspect else self._context.timings.poll,
            )
            try:
                await self.poll()
            except RuntimeFaultError as error:
                failures += 1
                if failures >= FAILED_POLLS or isinstance(error, UnauthorizedError):
                    raise
                continue
            failures = 0
            if suspect and server.missed and events == self._events:
                return  # things happen, and this stream tells of none

    async def _connect(self) -> Connection:
        url = self.endpoint.url
        exposed = exposes_password(url) and not self.allow_plain_http
        refusal = UnauthorizedError("the server wants a password")
        async with aclosing(self._passwords(exposed)) as candidates:
            async for password in candidates:
                try:
                    async with _in_time():
                        return await self.source.connect(replace(self.endpoint, password=password))
                except UnauthorizedError as error:
                    refusal = error
        if exposed:
            raise UnauthorizedError(
                "the server wants a password, which would cross the network unencrypted: use HTTPS "
                "or an SSH tunnel, or accept that with allow_plain_http (--allow-plain-http)"
            )
        raise refusal

    async def _passwords(self, exposed: bool) -> AsyncGenerator[str | None, None]:
        """Each password worth trying. The keyring comes last: opening it may prompt."""
        url = self.endpoint.url
        if exposed or not url.startswith("http"):
            yield None
            return
        may_use_environment = self.server.origin != "found" or is_loopback(url)
        known = [self.typed_password, self.endpoint.password]
        known += (
            passwords.from_environment(self.source.manifest.password_variables)
            if may_use_environment
            else []
        )
        for password in dict.fromkeys([each for each in known if each] or known[:1]):
            yield password
        if (stored := await passwords.from_keyring(url)) and stored not in known:
            yield stored
