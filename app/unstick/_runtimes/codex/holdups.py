"""Look up what holds a turn up, where the stream does not say.

That is the name of a slow hook, what a turn waits for before its prompt is recorded, the
command that the model is polling, and the calls that Codex refuses, of which it tells no client.
"""

import asyncio
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import psutil

from unstick._adapters.interface import RefusedError
from unstick._core.model.events import CallEnded, CallKind, CallSeen
from unstick._platform.command_lines import runs
from unstick._runtimes.codex import rollout, schema
from unstick._runtimes.codex.rpc import Rpc
from unstick._runtimes.codex.schema import Json, Page
from unstick._runtimes.codex.threads import Threads
from unstick._runtimes.codex.translation.phases import OPENING, Phase, hook_phase
from unstick._runtimes.codex.translation.turn import TurnLog
from unstick._runtimes.codex.translation.watched import Watched

_SLOW = 1.0  # seconds


class Holdups:
    def __init__(self, rpc: Rpc, threads: Threads, daemon: int | None) -> None:
        self._rpc, self._threads, self._daemon = rpc, threads, daemon

    async def look(self, watched: Watched) -> None:
        if not (log := watched.running):
            return
        if path := self._daemon and watched.thread.path:
            if log.unexplained_steps:
                await self._tell_refused_calls(watched, log, path)
            if any(call.interactive or call.background for call in log.calls.values()):
                await self._tell_polls(log, path)
        if phase := log.phases.take_unnamed(time.time() - _SLOW):
            with suppress(RefusedError):
                named = await self._name(watched, log, phase)
                if named and watched.running is log:
                    self._threads.tell(log.phases.rename(named._replace(key=phase.key)))

    async def _tell_refused_calls(self, watched: Watched, log: TurnLog, path: str) -> None:
        steps, log.unexplained_steps = log.unexplained_steps, set()
        calls = await asyncio.to_thread(rollout.calls_of, path, steps)
        for id, tool, given, output in calls if watched.running is log else ():
            arguments = _arguments(given)
            seen = CallSeen(log.session, id, tool, CallKind.OTHER, None, given, arguments)
            self._threads.tell([seen, CallEnded(log.session, id, output)])
        self._threads.tell(log.phases.current() if calls else ())

    async def _tell_polls(self, log: TurnLog, path: str) -> None:
        with suppress(OSError):
            size, step = Path(path).stat().st_size, log.step_at
            if size != log.file_read_to:
                log.file_read_to = size
                handles = await asyncio.to_thread(rollout.polled, path)
                for name, handle in list(log.handles.items()):
                    if handle in handles and log.step_at == step:
                        self._threads.tell(log.is_being_polled(name))

    async def _name(self, watched: Watched, log: TurnLog, phase: Phase) -> Phase | None:
        directory = watched.thread.cwd
        listed = await self._rpc.call("hooks/list", {"cwds": [directory]}, Page[schema.Hooks])
        hooks = [hook for each in listed.data for hook in each.hooks if hook.enabled]
        if phase != OPENING:
            hook = next((hook for hook in hooks if hook.in_run_id in phase.key), None)
            return phase._replace(subject=hook.name) if hook else None
        if hook := self._running(hooks, directory, log.started or 0):
            return hook_phase(hook.event_name, hook.name)
        if servers := await self._starting_servers(watched):
            subject = " or ".join(servers)
            return Phase("starting an MCP server", waits_for="mcp", subject=subject)
        return None

    def _running(
        self, hooks: list[schema.Hook], directory: str, since: float
    ) -> schema.Hook | None:
        """A hook that began before Unstick joined the turn shows only as the daemon's child."""
        first = [each for each in hooks if each.event_name in ("sessionStart", "userPromptSubmit")]
        with suppress(psutil.Error):
            for child in psutil.Process(self._daemon).children() if self._daemon and first else ():
                with suppress(psutil.Error):
                    # A process's starting time is known only to within a second.
                    if child.create_time() >= since - 2 and child.cwd() == directory:
                        for hook in first:
                            if hook.command and runs(child, hook.command):
                                return hook
        return None

    async def _starting_servers(self, watched: Watched) -> list[str]:
        """Those that the turn may be waiting for. Codex 0.177 does not tell a latecomer which."""
        thread = watched.thread
        read = await self._rpc.call("config/read", {"cwd": thread.cwd}, schema.ConfigResult)
        configured = (read.config.mcp_servers or {}).items()
        names = [name for name, server in configured if server.get("enabled", True)]
        if not (names := [name for name in names if name not in watched.started_servers]):
            return []
        # It answers about any one of them only once the turn has stopped waiting for them all.
        params = {"threadId": thread.id, "serverName": names[0], "detail": "toolsAndAuthOnly"}
        try:
            await asyncio.wait_for(self._rpc.call("mcpServerStatus/list", params, Json), _SLOW)
        except TimeoutError:
            return [name for name in names if name not in watched.started_servers]
        return []


def _arguments(given: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(given, type=Json)
    except msgspec.DecodeError:
        return {"input": given}
