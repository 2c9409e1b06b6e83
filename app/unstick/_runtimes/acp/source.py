"""Take what the proxies post to /v1/agents/acp, and do for them what needs a look at processes."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import psutil

from unstick._adapters.interface import Emit, RefusedError
from unstick._adapters.reporting.connection import ReporterConnection
from unstick._adapters.reporting.reports import Session
from unstick._adapters.reporting.source import ReportingSource
from unstick._core.model import orders
from unstick._core.model.events import Outcome, ServerSeen, TurnEnded
from unstick._platform.launchers import behind_launchers
from unstick._platform.process_trees import NotItsCommandError, command_tree, end_tree
from unstick._runtimes.acp import background
from unstick._runtimes.acp.manifest import MANIFEST
from unstick._runtimes.acp.quirks import remembers_cancelled_turns

_ENDED_FROM_OUTSIDE = "interrupted: its editor or someone else ended it"


class AcpConnection(ReporterConnection[Session]):
    async def listen(self, emit: Emit) -> None:
        following = asyncio.create_task(background.follow(self._reporter))
        try:
            await super().listen(emit)
        finally:
            following.cancel()
            await asyncio.wait([following])

    async def perform(self, order: orders.Order) -> bool:
        if not isinstance(order, orders.StopCommand):
            return await super().perform(order)
        if not (process := order.call.process):
            raise RefusedError("its process was not found below the agent; cancel the turn instead")
        try:
            tree = command_tree(process, self._reporter.process.pid)
        except NotItsCommandError as error:
            raise RefusedError(str(error)) from error
        # First, so that the proxy has the reason by the time that the call returns. With some
        # agents it must cancel before then, and the agent ends the command itself.
        if done := await super().perform(order):
            asked = not (remembers_cancelled_turns(self._label) or self._is_detached(order.call))
            await end_tree(tree, asked_already=asked)
        return done

    def _is_detached(self, call: orders.CallRef) -> bool:
        session = self._reporter.sessions.get(call.session.id)
        return bool(session and any(each.detached for each in session.calls if each.id == call.id))

    @cached_property
    def _agent(self) -> int:
        """Below the proxy: it is what runs commands, and what may be suspended or spin."""
        with suppress(psutil.Error, IndexError):
            return behind_launchers(self._reporter.process.children()[0]).pid
        return self._reporter.process.pid

    def _server_seen(self) -> ServerSeen:
        return replace(super()._server_seen(), pid=self._agent)

    async def _until_exit(self) -> None:
        """The proxy outlives its agent, and leaves a notice if that has crashed."""
        await super()._until_exit()
        if not (self._reporter.head.leaving or self._reporter.head.notice):
            for session in self._reporter.sessions.values():
                if session.running:
                    ended = TurnEnded(session.id, Outcome.INTERRUPTED, _ENDED_FROM_OUTSIDE)
                    self._teller.emit(ended)


class AcpSource(ReportingSource):
    manifest = MANIFEST
    second_hand = True
    connection_type = AcpConnection
