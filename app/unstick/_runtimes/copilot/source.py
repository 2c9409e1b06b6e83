"""Find the sessions that Copilot's processes have open, and take what their extensions post."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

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
from unstick._adapters.reporting.ids import Ids
from unstick._adapters.reporting.reporter import Reporter
from unstick._adapters.reporting.reports import Caller, Receipt, Report, Session
from unstick._adapters.reporting.source import read_body
from unstick._core.api.conversation import Conversation
from unstick._core.model.orders import SessionRef
from unstick._platform.processes import is_alive
from unstick._runtimes.copilot.connection import EXITED, CopilotConnection
from unstick._runtimes.copilot.conversation import read_page
from unstick._runtimes.copilot.held import PROCESS_NAMES, Program, is_copilot
from unstick._runtimes.copilot.log import LOG
from unstick._runtimes.copilot.manifest import MANIFEST, config_folder
from unstick._store.paths import Paths

_EXTENSION_CALLS_WITHIN = 10.0  # it tries every second


class CopilotSource(Source):
    manifest = MANIFEST

    def __init__(self, paths: Paths) -> None:
        self._programs: dict[Candidate, Program] = {}
        self._open: dict[str, tuple[Program, Path]] = {}  # by URL, as are the next two
        self._extensions: dict[str, Reporter[Session]] = {}
        self._connections = WeakValueDictionary[str, CopilotConnection]()
        self._stores = {config_folder() / "session-state"}

    @property
    def process_names(self) -> tuple[str, ...]:
        return PROCESS_NAMES

    def wants(self, candidate: Candidate) -> bool:
        return is_copilot(candidate)

    async def find(self, candidates: Sequence[Candidate]) -> Sequence[Endpoint]:
        known, self._programs, self._open = self._programs, {}, {}
        for candidate in filter(is_copilot, candidates):
            with suppress(psutil.Error):
                program = self._programs[candidate] = known.get(candidate) or Program(candidate)
                for folder in [] if program.proxied else program.folders():
                    # A prompt that has not begun waits at a dialog, which no file tells of. That
                    # Copilot is left to the list of unwatched agents.
                    if not program.prompted or _has_begun(program, folder):
                        self._open[_url(candidate.pid, folder.name)] = program, folder
                        self._stores.add(folder.parent)
        return [Endpoint(url, pid=each.process.pid) for url, (each, _) in self._open.items()]

    async def connect(self, endpoint: Endpoint) -> Connection:
        url = endpoint.url
        program, folder = self._open.get(url, (None, Path()))
        if not (program and is_alive(program.process) and program.hold(folder).exists()):
            raise RuntimeFaultError(EXITED)
        # Or its asks would at first be shown as ones that Unstick cannot answer.
        if not self._extension(url) and program.runs_extension(folder.name):
            until = time.monotonic() + _EXTENSION_CALLS_WITHIN
            while not self._extension(url) and time.monotonic() < until:
                await asyncio.sleep(0.1)
        made = CopilotConnection(program, folder, lambda: self._extension(url))
        self._connections[url] = made
        return made

    async def receive(self, route: str, body: Any, pid: int | None) -> Any:
        if route not in ("report", "orders"):
            raise RefusedError(f"no route {route}")
        try:
            process = psutil.Process(pid or -1)
            copilot = process.ppid()
        except (psutil.Error, ValueError):
            raise RefusedError("the sender's process cannot be identified") from None
        if route == "report":
            return msgspec.to_builtins(self._take(read_body(body, Report), process, copilot))
        instance = read_body(body, Caller).instance
        for each in self._extensions.values():
            if each.process == process and each.head.instance == instance:
                return await each.next_orders()
        raise RefusedError("this instance is not known: send a whole report first")

    async def stored_conversation(
        self, session: SessionRef, before: str | None, limit: int
    ) -> Conversation | None:
        """A subagent's is in the log of its root, which is known only for a direct child."""
        for store in list(self._stores):
            if (folder := store / (session.parent or session.id)).parent == store and (
                page := await asyncio.to_thread(
                    read_page, folder, session.id, before, limit, running=False
                )
            ):
                return page
        return None

    def _extension(self, url: str) -> Reporter[Session] | None:
        found = self._extensions.get(url)
        return found if found and found.complete and is_alive(found.process) else None

    def _take(self, report: Report, process: psutil.Process, copilot: int) -> Receipt:
        """An extension is a child of its Copilot, and has its session's id for its instance."""
        url = _url(copilot, report.instance)
        reporter = self._extensions.get(url)
        if not (reporter and reporter.process == process):
            self._extensions = {k: v for k, v in self._extensions.items() if is_alive(v.process)}
            if url in self._extensions:
                raise RefusedError("another process reports this session")
            reporter = self._extensions[url] = Reporter(process, Ids("", keep_from=0), report)
            reporter.on_change = lambda changes: self._stir(url, [new for _, new in changes])
            for program in self._programs.values():
                program.look_again()
            self.changed()
        return reporter.take(report, report.sessions)

    def _stir(self, url: str, sessions: list[Session]) -> None:
        if connection := self._connections.get(url):
            for each in sessions:
                connection.texts[each.id] = (connection.texts.get(each.id, "") + each.text)[-4000:]
            connection.stirred.set()


def _url(pid: int, session: str) -> str:
    return f"copilot://{pid}/{session}"


def _has_begun(program: Program, folder: Path) -> bool:
    return any((each / LOG).exists() for each in (folder, *program.folders()))
