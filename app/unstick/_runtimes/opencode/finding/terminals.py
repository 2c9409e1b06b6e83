"""Which terminal programs could be showing each session of a local server.

OpenCode 2's service and either dialect's `serve` have no terminal. Their clients do, but no client
says which session it shows, so it is judged by its directory and its command line.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from unstick._adapters.interface import Emit
from unstick._core.model.events import SessionSeen
from unstick._platform.processes import Candidate, Scanner, is_alive
from unstick._runtimes.opencode.finding import processes
from unstick._runtimes.opencode.manifest import MANIFEST

_CHECK_EVERY = 2.0  # seconds between checks that the known clients still run
_LOOK_AT_MOST_EVERY = 0.5
_MOST_SESSIONS = 200


@dataclass(frozen=True, slots=True)
class Client:
    process: psutil.Process
    command: str  # "" for a terminal; or attach, run or acp
    directory: str
    resumed: str


@dataclass(slots=True)
class _Root:
    directory: str
    one_shot: bool = False
    clients: tuple[int, ...] = ()
    was_shown: bool = False


class Terminals:
    def __init__(self, server: processes.LocalServer | None) -> None:
        self._server = server
        self._scanner = Scanner(MANIFEST.process_names)
        self._clients: dict[Candidate, Client] = {}
        self._roots: dict[str, _Root] = {}
        self._wanted = asyncio.Event()
        self._looking = asyncio.Lock()

    def completed(self, seen: SessionSeen) -> SessionSeen:
        """`seen`, with what this machine's processes tell of its session."""
        if not (server := self._server):
            return seen
        if seen.parent:
            self._roots.pop(seen.session, None)
            return seen
        # A part of a description may be of a subagent.
        is_whole = seen.directory and (seen.title is not None or seen.cost is not None)
        if not server.serves:
            own = replace(seen, attended=server.command != "run", clients=(server.pid,))
            return own if is_whole else seen
        if is_whole and seen.directory and seen.session not in self._roots:
            self._roots[seen.session] = _Root(seen.directory)
            if len(self._roots) > _MOST_SESSIONS:
                del self._roots[next(iter(self._roots))]
        if not (root := self._roots.get(seen.session)):
            return seen
        if seen.attended is not None:
            root.one_shot = not seen.attended and self._may_be_run(seen.session, root)
            seen = replace(seen, attended=not root.one_shot)
        return self._located(seen, root)

    def look_soon(self) -> None:
        self._wanted.set()

    async def look(self) -> None:
        if self._server and self._server.serves:
            async with self._looking:
                self._clients = await asyncio.to_thread(self._scan, self._server)

    async def watch(self, emit: Emit) -> None:
        while self._server and self._server.serves:
            with suppress(TimeoutError):
                async with asyncio.timeout(_CHECK_EVERY):
                    await self._wanted.wait()
            if looked := self._wanted.is_set():
                self._wanted.clear()
                await self.look()
            self._clients = {k: c for k, c in self._clients.items() if is_alive(c.process)}
            for session, root in self._roots.items():
                if self._showing(session, root) != root.clients:
                    emit(self._located(SessionSeen(session), root))
            if looked:
                await asyncio.sleep(_LOOK_AT_MOST_EVERY)

    def _located(self, seen: SessionSeen, root: _Root) -> SessionSeen:
        root.clients = self._showing(seen.session, root)
        root.was_shown |= bool(root.clients)
        if not root.was_shown:
            return seen
        return replace(seen, clients=root.clients, closed=not root.clients)

    def _showing(self, session: str, root: _Root) -> tuple[int, ...]:
        commands = ("run",) if root.one_shot else ("", "attach")
        clients = [client for client in self._clients.values() if client.command in commands]
        sure = [c for c in clients if c.resumed == session or c.directory == root.directory]
        # A terminal lists its subfolders' sessions too, and `attach` may run in any folder.
        near = [
            c
            for c in clients
            if (c.command == "attach" or Path(root.directory).is_relative_to(c.directory))
            and (c.process.pid in root.clients or not root.was_shown)
        ]
        return tuple(sorted(client.process.pid for client in sure or near))

    def _may_be_run(self, session: str, root: _Root) -> bool:
        """An editor's prompt through `opencode acp` looks just like one from `opencode run`."""
        clients = self._clients.values()
        if any(c.resumed == session and c.command != "run" for c in clients):
            return False
        here = {client.command for client in clients if client.directory == root.directory}
        has_editor = any(client.command == "acp" for client in clients)
        is_editors = self._server is not None and self._server.command == "acp"
        return not is_editors and ("run" in here or not has_editor)

    def _scan(self, server: processes.LocalServer) -> dict[Candidate, Client]:
        found = {}
        for candidate in self._scanner.scan():
            command = processes.command_of(candidate.arguments)
            if candidate.pid == server.pid or command not in ("", "attach", "run", "acp"):
                continue
            if known := self._clients.get(candidate):
                found[candidate] = known
            elif server.port in processes.sockets_of(candidate.pid).peer_ports:
                with suppress(psutil.Error):
                    process = psutil.Process(candidate.pid)
                    resumed = processes.resumed_by(candidate.arguments)
                    found[candidate] = Client(process, command, process.cwd(), resumed)
        return found
