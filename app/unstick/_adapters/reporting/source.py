"""Admit the programs that post to a runtime's `report` and `orders` routes."""

from collections.abc import Sequence
from contextlib import suppress
from math import inf
from typing import Any, TypeVar

import msgspec
import psutil

from unstick._adapters.interface import (
    Candidate,
    Connection,
    Endpoint,
    RefusedError,
    RuntimeFaultError,
    Source,
)
from unstick._adapters.reporting.connection import ReporterConnection
from unstick._adapters.reporting.ids import Ids
from unstick._adapters.reporting.reporter import Reporter
from unstick._adapters.reporting.reports import NEWEST, OLDEST, Caller, Receipt, Report, Session
from unstick._platform.processes import descends_from, is_alive
from unstick._store.paths import Paths

MAX_REPORTERS = 256
_UNIQUE_FROM = 16  # characters; a shorter id may be a counter, which another agent also has

C = TypeVar("C", bound=Caller)


class ReportingSource(Source):
    finds_without_discovery = True
    second_hand = False  # its reporters speak for agents that Unstick may also reach directly
    unique_ids = False  # no two of its reporters use one session id, so ids are shown as they are
    connection_type: type[ReporterConnection[Session]] = ReporterConnection

    def __init__(self, paths: Paths) -> None:
        self._reporters: dict[str, Reporter[Session]] = {}  # by URL

    async def find(self, candidates: Sequence[Candidate]) -> Sequence[Endpoint]:
        self._reporters = {url: each for url, each in self._reporters.items() if not each.told_all}
        return [Endpoint(url, pid=each.process.pid) for url, each in self._reporters.items()]

    async def connect(self, endpoint: Endpoint) -> Connection:
        reporter = self._reporters.get(endpoint.url)
        if reporter is None or reporter.told_all:
            self.changed()
            raise RuntimeFaultError("its program has exited")
        runtime = self.manifest.runtimes[0]
        return self.connection_type(reporter, runtime, second_hand=self.second_hand)

    async def receive(self, route: str, body: Any, pid: int | None) -> Any:
        if route == "report":
            return msgspec.to_builtins(self._take(read_body(body, Report), pid))
        if route == "orders":
            caller = read_body(body, Caller)
            if reporter := self._known(caller, pid):
                return await reporter.next_orders()
            raise RefusedError("this instance is not known: send a whole report first")
        raise RefusedError(f"no route {route!r}; the routes are report and orders")

    def _take(self, report: Report, peer: int | None) -> Receipt:
        if reporter := self._known(report, peer):
            return reporter.take(report, report.sessions)
        process = _agent(report, peer)
        if not report.whole:
            return Receipt(resend=True)
        if len(self._reporters) >= MAX_REPORTERS:
            raise RefusedError(f"{MAX_REPORTERS} programs are reporting already")
        keeps_ids = self.second_hand or self.unique_ids
        ids = Ids(report.instance, keep_from=_UNIQUE_FROM if keeps_ids else inf)
        reporter = Reporter(process, ids, report)
        receipt = reporter.take(report, report.sessions)
        self._reporters[self._url(report)] = reporter
        self.changed()
        return receipt

    def _known(self, caller: Caller, peer: int | None) -> Reporter[Session] | None:
        reporter = self._reporters.get(self._url(caller))
        if reporter is None or reporter.told_all:
            return None
        # A program that has exited can still be heard: its last report waited in the socket.
        late = reporter.process.pid == (caller.pid or peer) and not is_alive(reporter.process)
        if not late and reporter.process != _agent(caller, peer):
            raise RefusedError("this instance is another process's: choose a new random one")
        return reporter

    def _url(self, caller: Caller) -> str:
        return f"{self.manifest.name}://{Ids(caller.instance).tag}"


def read_body(body: Any, shape: type[C]) -> C:
    version = body.get("protocol") if isinstance(body, dict) else None
    if isinstance(version, int) and not OLDEST <= version <= NEWEST:
        raise RefusedError(
            f"protocol {version} is not spoken here: the oldest is {OLDEST}, the newest {NEWEST}"
        )
    try:
        return msgspec.convert(body, shape)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise RefusedError(f"malformed: {str(error)[:500]}") from None


def _agent(caller: Caller, peer: int | None) -> psutil.Process:
    """The process that a reporter speaks for. Nothing below it may approve an ask."""
    if peer is None:
        raise RefusedError("the sender's process cannot be identified")
    pid = caller.pid or peer
    with suppress(psutil.Error):
        if descends_from(peer, {pid}) and is_alive(process := psutil.Process(pid)):
            return process
    raise RefusedError(f"process {pid} is neither the sender nor an ancestor that this user runs")
