"""Notice that a turn waits for its directory's MCP servers to start.

OpenCode 1.19 begins the step and says nothing more, as if the model were silent. But its list of
MCP servers waits for them too. It does not tell which is the slow one; their processes may.
"""

import asyncio
from contextlib import suppress

from msgspec import field

from unstick._adapters.interface import Emit, RuntimeFaultError
from unstick._core.model import events as e
from unstick._platform.blocking.stdio_servers import unanswered
from unstick._runtimes.opencode.client import Client
from unstick._runtimes.opencode.schema import BySession, Wire, parse, understood
from unstick._runtimes.opencode.v1.poll import within

_PATIENCE = 2.0


class _Server(Wire):
    enabled: bool = True
    command: list[str] = field(default_factory=list)


class _Config(Wire):
    mcp: dict[str, _Server] = field(default_factory=dict)


class McpStart:
    def __init__(self, client: Client, pid: int | None) -> None:
        self._client, self._pid = client, pid
        self._directories: BySession[str] = BySession()
        self._unchecked: dict[str, float | None] = {}  # sessions, and when their step began
        self._checked: set[str] = set()  # in their present turn
        self._wanted = asyncio.Event()

    def note(self, event: e.Event) -> None:
        match event:
            case e.SessionSeen(session, directory=str(directory)):
                self._directories[session] = directory
            case e.StepStarted(session, at) if session not in self._checked:
                self._unchecked[session] = at
                self._wanted.set()
            case e.TurnEnded(session) | e.SessionRemoved(session):
                self._unchecked.pop(session, None)
                self._checked.discard(session)

    async def run(self, emit: Emit) -> None:
        held_up: set[str] = set()
        while True:
            await self._wanted.wait()
            self._wanted.clear()
            waiting = {s: self._directories.get(s, "") for s in self._unchecked}
            places = list(set(waiting.values()))
            starting = await asyncio.gather(*map(self._starting, places))
            for session in waiting.keys() & self._unchecked.keys():
                if names := starting[places.index(waiting[session])]:
                    emit(_waiting(session, names, self._unchecked[session]))
                    held_up.add(session)
                    self._wanted.set()
                else:
                    del self._unchecked[session]
                    self._checked.add(session)
                    if session in held_up:
                        emit(e.PhaseChanged(session, ""))
            held_up &= self._unchecked.keys()

    async def _starting(self, directory: str) -> list[str]:
        """The names of its MCP servers, unless all of them have started or failed."""
        with suppress(RuntimeFaultError), understood("its config"):
            try:
                await asyncio.wait_for(self._client.get("/mcp", within(directory)), _PATIENCE)
            except TimeoutError:
                config = parse(await self._client.get("/config", within(directory)), _Config)
                commands = {name: s.command for name, s in config.mcp.items() if s.enabled}
                return await asyncio.to_thread(unanswered, self._pid, commands)
        return []


def _waiting(session: str, names: list[str], since: float | None) -> e.PhaseChanged:
    name = "starting its MCP servers"
    return e.PhaseChanged(session, name, at=since, waits_for="mcp", subject=" or ".join(names))
