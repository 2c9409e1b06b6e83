"""Contact with one program that speaks the public protocol."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Generic

from unstick._adapters.interface import Connection, Emit, RefusedError, RuntimeFaultError, Scope
from unstick._adapters.reporting import asks
from unstick._adapters.reporting import orders as wire
from unstick._adapters.reporting.reporter import Reporter
from unstick._adapters.reporting.reports import S
from unstick._adapters.reporting.teller import Teller
from unstick._core.api.conversation import Conversation
from unstick._core.api.requests import is_person
from unstick._core.model import orders
from unstick._core.model.abilities import Ability, Runtime, Unavailable
from unstick._core.model.asks import Ask
from unstick._core.model.events import Poll, ServerLeaving, ServerSeen
from unstick._core.model_messages import DEFAULT_REJECT
from unstick._core.text import one_line
from unstick._platform.processes import is_alive

LOOK_EVERY = 0.5
JUST_HEARD = 3.0
LAST_REPORTS_WITHIN = 25


class ReporterConnection(Connection, Generic[S]):
    def __init__(self, reporter: Reporter[S], runtime: Runtime, *, second_hand: bool) -> None:
        self._reporter, self._ids = reporter, reporter.ids
        self._runtime, self._second_hand = runtime, second_hand
        self._teller = Teller(self._asks_of, self._ask_inputs)
        self._server: ServerSeen | None = None

    async def listen(self, emit: Emit) -> None:
        self._teller.emit, self._reporter.on_change = emit, self._tell
        try:
            if self._reporter.complete:
                self._tell([(None, session) for session in self._reporter.sessions.values()])
            await self._until_exit()
        finally:
            self._reporter.on_change = None
        self._reporter.told_all = True
        raise RuntimeFaultError(f"{self._label} has exited")

    async def read(self, scope: Scope) -> Poll:
        # On first contact a report that has just come is proof enough, so asks show at once.
        if not scope.first or time.monotonic() - self._reporter.heard_at > JUST_HEARD:
            await self._reporter.order(wire.Read())
        return self._teller.poll(self._reporter.sessions.values())

    async def conversation(
        self, session: orders.SessionRef, before: str | None, limit: int
    ) -> Conversation | None:
        if not self._reporter.head.conversations:
            return None
        order = wire.ReadConversation(self._ids.own_session(session.id), before, limit)
        page = (await self._reporter.order(order)).conversation
        for message in page["messages"] if page else ():
            if "child" in message:
                message["child"] = self._ids.session(message["child"])
        return page

    async def perform(self, order: orders.Order) -> bool:
        sent = self._as_sent(order)
        done = sent is not None and (await self._reporter.order(sent)).done
        if not done and isinstance(order, orders.Prompt | orders.Message):
            raise RefusedError("the session started or ended its turn just before; send it again")
        return done

    def _as_sent(self, order: orders.Order) -> wire.AnyOrder | None:
        """None if it is about an ask that is over."""
        own = self._ids.own_session
        match order:
            case orders.Deliver(_, ask, decision):
                if not (key := self._own_ask(ask)):
                    return None
                typed = is_person(decision.actor) and decision.message not in ("", DEFAULT_REJECT)
                return wire.Decide(
                    own(ask.session),
                    key,
                    decision.reply,
                    decision.message,
                    typed,
                    [list(answer) for answer in decision.answers],
                    decision.choice,
                    order.retries,
                )
            case orders.HandBack(_, ask):
                return wire.HandBack(own(ask.session), key) if (key := self._own_ask(ask)) else None
            case orders.Cancel(session, below, note):
                return wire.Cancel(own(session.id), note, tuple(own(each.id) for each in below))
            case orders.Prompt(session, text):
                return wire.Prompt(own(session.id), text, order.compact)
            case orders.Message(session, text):
                return wire.Message(own(session.id), text)
            case orders.StopCommand(call, reason):
                return wire.StopCommand(own(call.session.id), call.id, reason)
            case orders.MoveTimer(call, ends_at):
                return wire.MoveTimer(own(call.session.id), call.id, None, ends_at)
            case orders.MoveLimit(session, name, ends_at):
                return wire.MoveTimer(own(session.id), None, name, ends_at)

    def _own_ask(self, ask: Ask) -> str | None:
        state = self._reporter.sessions.get(ask.session)
        for each in state.asks if state else ():
            if state and self._ids.ask(state.id, state.directory or "", each) == ask.id:
                return each.id
        return None

    def _asks_of(self, session: S) -> list[Ask]:
        return asks.asks_of(self._ids, session)

    def _ask_inputs(self, session: S) -> object:
        return session.asks, session.directory, session.running

    async def _until_exit(self) -> None:
        while not self._reporter.head.leaving and is_alive(self._reporter.process):
            await asyncio.sleep(LOOK_EVERY)
        # Its last reports may still wait in the socket. These short sleeps count turns of the
        # event loop, so a freeze of Unstick does not use them up.
        for _ in range(LAST_REPORTS_WITHIN):
            await asyncio.sleep(0.02)

    @property
    def _label(self) -> str:
        return one_line(self._reporter.head.label)

    def _tell(self, changes: Sequence[tuple[S | None, S]]) -> None:
        self._tell_server(self._server_seen())
        self._teller.tell(changes)
        if self._reporter.head.leaving:
            self._teller.emit(ServerLeaving())

    def _server_seen(self) -> ServerSeen:
        head = self._reporter.head
        undeclared = Unavailable(f"{self._label} does not offer this")
        lacks = {ability: undeclared for ability in Ability if ability not in head.abilities}
        return ServerSeen(
            replace(
                self._runtime, label=self._label, compacts=self._runtime.compacts or head.compacts
            ),
            one_line(head.version),
            lacks | dict(self._runtime.lacks),
            self._reporter.process.pid,
            one_line(head.notice, 1000),
            self._second_hand,
        )

    def _tell_server(self, server: ServerSeen) -> None:
        if server != self._server:
            self._server = server
            self._teller.emit(server)
