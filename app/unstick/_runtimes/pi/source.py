"""Take what the extension posts to /v1/agents/pi, and end commands for it."""

import asyncio
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil

from unstick._adapters.interface import Connection, Endpoint, RefusedError
from unstick._adapters.reporting.connection import ReporterConnection
from unstick._adapters.reporting.reporter import Reporter
from unstick._adapters.reporting.reports import Session
from unstick._adapters.reporting.source import ReportingSource
from unstick._core.api.conversation import Conversation
from unstick._core.model import orders
from unstick._core.model.abilities import Runtime
from unstick._core.model.events import ServerSeen
from unstick._platform.process_trees import NotItsCommandError, command_tree, end_tree
from unstick._runtimes.pi.conversation import read_page
from unstick._runtimes.pi.manifest import MANIFEST, NEVER, PI, config_folder
from unstick._store.paths import Paths


class PiConnection(ReporterConnection[Session]):
    def __init__(self, reporter: Reporter[Session], runtime: Runtime, *, second_hand: bool) -> None:
        super().__init__(reporter, replace(runtime, lacks=NEVER), second_hand=second_hand)
        self.config = config_folder(os.environ)
        with suppress(psutil.Error):
            self.config = config_folder(reporter.process.environ())

    async def conversation(
        self, session: orders.SessionRef, before: str | None, limit: int
    ) -> Conversation | None:
        state = self._reporter.sessions.get(session.id)
        running = state is not None and state.running
        return await asyncio.to_thread(
            read_page, [self.config], session.id, before, limit, running=running
        )

    def _server_seen(self) -> ServerSeen:
        seen = super()._server_seen()
        return replace(seen, notice=seen.notice or MANIFEST.version_notice(PI, seen.version))

    async def perform(self, order: orders.Order) -> bool:
        if not isinstance(order, orders.StopCommand):
            return await super().perform(order)
        if not (process := order.call.process):
            raise RefusedError("its process was not found below pi; cancel the turn instead")
        try:
            tree = command_tree(process, self._reporter.process.pid)
        except NotItsCommandError as error:
            raise RefusedError(str(error)) from error
        if done := await super().perform(order):  # first, so that the reason is there in time
            await end_tree(tree)
        return done


class PiSource(ReportingSource):
    manifest = MANIFEST
    unique_ids = True
    connection_type = PiConnection

    def __init__(self, paths: Paths) -> None:
        super().__init__(paths)
        self._configs: set[Path] = {config_folder(os.environ)}  # also of those that have ended

    async def connect(self, endpoint: Endpoint) -> Connection:
        connection = await super().connect(endpoint)
        if isinstance(connection, PiConnection):
            self._configs.add(connection.config)
        return connection

    async def stored_conversation(
        self, session: orders.SessionRef, before: str | None, limit: int
    ) -> Conversation | None:
        return await asyncio.to_thread(
            read_page, list(self._configs), session.id, before, limit, running=False
        )
