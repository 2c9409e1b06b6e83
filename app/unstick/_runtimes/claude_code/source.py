"""Find Claude Code's processes, and take what their plugins post."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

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
from unstick._core.api.conversation import Conversation
from unstick._core.model.orders import SessionRef
from unstick._platform.containers import as_seen_by, own_pid
from unstick._platform.processes import is_alive
from unstick._runtimes.claude_code.connection import ClaudeCodeConnection
from unstick._runtimes.claude_code.line import Line
from unstick._runtimes.claude_code.listing import listed_pids, read_listed
from unstick._runtimes.claude_code.manifest import (
    MANIFEST,
    config_folder,
    in_container,
    plugin_folder,
)
from unstick._runtimes.claude_code.startup import Startups
from unstick._runtimes.claude_code.transcript.file import find_transcript
from unstick._store.paths import Paths

PLUGIN_CALLS_WITHIN = 4.0  # it tries every 2 s
_RESUMED_WITHIN = 60.0  # so long, an ended process is known to have held its sessions
_DISCOVERY_STOPPED_AFTER = 15.0
_NOT_WATCHING = "Unstick is not looking for agents: it was started with --no-discover"
_EXITED = "Claude Code has exited"


class ClaudeCodeSource(Source):
    manifest = MANIFEST

    def __init__(self, paths: Paths) -> None:
        self._lines: dict[psutil.Process, Line] = {}  # a Process is its pid and its start time
        self._configs: dict[psutil.Process, Path] = {}
        self._all_configs = {config_folder()}  # also of processes that have ended
        self._startups = Startups()
        self._blocked: set[psutil.Process] = set()
        self._searched: float | None = None

    async def find(self, candidates: Sequence[Candidate]) -> Sequence[Endpoint]:
        self._searched = time.monotonic()
        alive = {process for process in self._lines if is_alive(process)}
        lately = self._searched - _RESUMED_WITHIN
        self._lines = {
            p: line for p, line in self._lines.items() if p in alive or line.heard_at > lately
        }
        self._configs = {p: config for p, config in self._configs.items() if is_alive(p)}
        pids = {process.pid for process in alive if self._lines[process].heard.is_set()}
        pids.update(listed_pids(config_folder()))
        unlisted = []
        for pid in {candidate.pid for candidate in candidates} - pids:
            with suppress(RuntimeFaultError):
                config = self._config_of(process := _living(pid))
                if read_listed(config, pid):
                    pids.add(pid)
                else:
                    unlisted.append((process, config))
        self._blocked = self._startups.blocked(unlisted)
        pids.update(process.pid for process in self._blocked)
        return [Endpoint(f"claude-code://{pid}", pid=pid) for pid in sorted(pids)]

    async def connect(self, endpoint: Endpoint) -> Connection:
        process = _living(endpoint.pid)
        line, config = self._line(process), self._config_of(process)
        starting = process in self._blocked
        if plugin_folder(config).is_dir() and not starting and not in_container(config):
            with suppress(TimeoutError):
                async with asyncio.timeout(PLUGIN_CALLS_WITHIN):
                    await line.heard.wait()
        try:
            return ClaudeCodeConnection(line, config, self._all_lines, starting=starting)
        except psutil.Error:
            raise RuntimeFaultError(_EXITED) from None

    async def receive(self, route: str, body: Any, pid: int | None) -> Any:
        if route not in ("report", "orders"):
            raise RefusedError(f"no route {route}")
        # Without discovery nobody would see this process, so its plugin must hold nothing.
        if self._searched is None or time.monotonic() - self._searched > _DISCOVERY_STOPPED_AFTER:
            raise RefusedError(_NOT_WATCHING)
        line = self._line(_living(pid))
        if route == "orders":
            return await line.poll()
        if not line.heard.is_set():  # a `claude -p` may be over before the next search
            self.changed()
        return msgspec.to_builtins(line.receive(body)) | {"teammate": bool(line.teammate)}

    async def stored_conversation(
        self, session: SessionRef, before: str | None, limit: int
    ) -> Conversation | None:
        def read(configs: set[Path]) -> Conversation | None:
            for config in configs:
                if found := find_transcript(config, session.id, subagent=bool(session.parent)):
                    return found.page(before, limit, running=False)
            return None

        return await asyncio.to_thread(read, set(self._all_configs))

    def _all_lines(self) -> list[Line]:
        return list(self._lines.values())

    def _line(self, process: psutil.Process) -> Line:
        if process not in self._lines:
            self._lines[process] = Line(process)
        return self._lines[process]

    def _config_of(self, process: psutil.Process) -> Path:
        """Its own config folder, which differs from Unstick's idea for a second account."""
        if process not in self._configs:
            config = config_folder()
            if not read_listed(config, process.pid) or own_pid(process.pid) != process.pid:
                with suppress(psutil.Error, KeyError):
                    env = process.environ()
                    own = Path(env.get("CLAUDE_CONFIG_DIR") or f"{env['HOME']}/.claude")
                    config = as_seen_by(process.pid, own)
                    if not (own.exists() or config.exists()):  # it has yet to make the folder
                        return config
            self._configs[process] = config
            if not in_container(config):  # which is gone with its process
                self._all_configs.add(config)
        return self._configs[process]


def _living(pid: int | None) -> psutil.Process:
    with suppress(psutil.Error):
        if pid and is_alive(process := psutil.Process(pid)):
            return process
    raise RuntimeFaultError(_EXITED)
