"""Take what the extension posts to /v1/agents/pi, and end commands for it."""

from dataclasses import replace

from unstick._adapters.interface import RefusedError
from unstick._adapters.reporting.connection import ReporterConnection
from unstick._adapters.reporting.reporter import Reporter
from unstick._adapters.reporting.reports import Session
from unstick._adapters.reporting.source import ReportingSource
from unstick._core.model import orders
from unstick._core.model.abilities import Runtime
from unstick._core.model.events import ServerSeen
from unstick._platform.process_trees import NotItsCommandError, command_tree, end_tree
from unstick._runtimes.pi.manifest import MANIFEST, NEVER, PI


class PiConnection(ReporterConnection[Session]):
    def __init__(self, reporter: Reporter[Session], runtime: Runtime, *, second_hand: bool) -> None:
        super().__init__(reporter, replace(runtime, lacks=NEVER), second_hand=second_hand)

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
