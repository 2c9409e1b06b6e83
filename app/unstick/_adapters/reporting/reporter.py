"""The line to one reporter: its sessions as last reported, and orders on their way to it."""

import asyncio
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, Generic

import msgspec
import psutil

from unstick._adapters.interface import RefusedError, RuntimeFaultError
from unstick._adapters.reporting.ids import Ids
from unstick._adapters.reporting.orders import BaseOrder
from unstick._adapters.reporting.reports import MAX_SESSIONS, Head, Receipt, Result, S

POLL_HELD = 25.0
ORDER_WITHIN = 10.0
_KEPT_TEXT = 4000


class Reporter(Generic[S]):
    silence = "it may be suspended"  # why it might not answer

    def __init__(self, process: psutil.Process, ids: Ids, head: Head) -> None:
        self.process, self.ids = process, ids
        self.head = head  # of the latest report
        self.sessions: dict[str, S] = {}
        self.complete = False  # a whole report has come, so `sessions` is all that there is
        self.heard_at = 0.0  # on the monotonic clock
        self.told_all = False  # the supervisor has had its last report, so it can be forgotten
        # Given each reported session as (before, now), once `sessions` is up to date.
        self.on_change: Callable[[Sequence[tuple[S | None, S]]], None] | None = None
        self._orders: dict[str, BaseOrder] = {}
        self._ordered = asyncio.Event()
        self._results: dict[str, asyncio.Future[Result]] = {}

    def take(self, head: Head, sessions: Sequence[S]) -> Receipt:
        """A report that is refused changes nothing."""
        # One with a lower number waited in the socket while Unstick was frozen.
        if head.sequence < self.head.sequence or not (head.whole or self.complete):
            return Receipt(resend=True)
        self._check(sessions, whole=head.whole)
        changes = [(self.sessions.get(session.id), session) for session in sessions]
        if head.whole:
            self.sessions = {}
        self.sessions |= {session.id: session for session in sessions}
        self.head, self.complete, self.heard_at = head, True, time.monotonic()
        if self.on_change:
            self.on_change(changes)
        else:  # kept for whoever comes to listen
            for old, new in changes:
                new.text = ((old.text if old else "") + new.text)[-_KEPT_TEXT:]
        for result in head.results:
            if (waiting := self._results.get(result.order)) and not waiting.done():
                waiting.set_result(result)
        return Receipt(resend=len(self.sessions) > MAX_SESSIONS and not head.whole)

    async def next_orders(self, hold: float = POLL_HELD) -> list[dict[str, Any]]:
        """Wait up to `hold` seconds for orders. Each is handed out once."""
        with suppress(TimeoutError):
            async with asyncio.timeout(hold):
                await self._ordered.wait()
        self._ordered.clear()
        orders, self._orders = self._orders, {}
        return [msgspec.to_builtins(order) for order in orders.values()]

    async def order(self, order: BaseOrder) -> Result:
        key = order.id = uuid.uuid4().hex
        order.expires = time.time() + ORDER_WITHIN
        self._orders[key] = order
        self._results[key] = asyncio.get_running_loop().create_future()
        self._ordered.set()
        try:
            async with asyncio.timeout(ORDER_WITHIN):
                result = await self._results[key]
        except TimeoutError:
            raise RuntimeFaultError(f"{self.head.label} does not answer: {self.silence}") from None
        finally:
            self._orders.pop(key, None)
            del self._results[key]
        if result.error:
            raise RefusedError(f"{self.head.label} refused: {result.error}")
        return result

    def _check(self, sessions: Sequence[S], *, whole: bool) -> None:
        """Also gives each session the id that is shown."""
        _check_distinct("session", (session.id for session in sessions))
        for session in sessions:
            _check_distinct("call", (call.id for call in session.calls))
            _check_distinct("ask", (ask.id for ask in session.asks))
            self.ids.rename(session)
        known = self.sessions.keys() | {session.id for session in sessions}
        if not whole and len(known) > 2 * MAX_SESSIONS:
            raise RefusedError(f"more than {MAX_SESSIONS:,} sessions: send a whole report")


def _check_distinct(what: str, ids: Iterable[str]) -> None:
    for id, count in Counter(ids).items():
        if count > 1:
            raise RefusedError(f"the {what} {id!r} is in the report {count} times")
