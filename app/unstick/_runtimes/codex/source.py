"""Find Codex's daemon and its other processes, connect to them, and take their hooks' calls."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import psutil

from unstick._adapters.interface import (
    Candidate,
    Connection,
    Endpoint,
    RefusedError,
    RuntimeFaultError,
    Source,
    Unreachable,
)
from unstick._core.api.conversation import Conversation
from unstick._core.model.orders import SessionRef
from unstick._platform.processes import is_alive
from unstick._runtimes.codex.discovery import FILES, Finder, private_codex_above
from unstick._runtimes.codex.manifest import MANIFEST
from unstick._runtimes.codex.outside.hook_calls import HookCalls
from unstick._store.paths import Paths


class CodexSource(Source):
    manifest = MANIFEST

    def __init__(self, paths: Paths) -> None:
        self._finder = Finder()
        self._oversized: set[str] = set()
        self._homes: set[str] = set()
        self._hooks: dict[psutil.Process, HookCalls] = {}
        self._discovers = False

    async def find(self, candidates: Sequence[Candidate]) -> Sequence[Endpoint | Unreachable]:
        self._discovers = True
        self._hooks = {p: calls for p, calls in self._hooks.items() if is_alive(p)}
        found = self._finder.find(candidates)
        unfound = {process.pid for process in self._hooks} - {each.pid for each in found}
        return [*found, *(Endpoint(f"{FILES}{pid}", pid=pid) for pid in sorted(unfound))]

    async def receive(self, route: str, body: Any, pid: int | None) -> Any:
        if route != "ask":
            raise RefusedError(f"no route {route}")
        if not (self._discovers and (codex := private_codex_above(pid))):
            return {}
        if codex not in self._hooks:
            self.changed()
        return await self._hooks.setdefault(codex, HookCalls()).hold(body)

    def recognizes(self, url: str) -> bool:
        return (
            url.endswith("/app-server-control.sock")
            or "/codex-daemon-" in url
            or "/codex-shim-" in url
        )

    async def connect(self, endpoint: Endpoint) -> Connection:
        if endpoint.url.startswith(FILES) and endpoint.pid:
            from unstick._runtimes.codex.outside.connection import EXITED, FileConnection

            try:
                codex = psutil.Process(endpoint.pid)
                return FileConnection(
                    codex, self._homes, self._hooks.setdefault(codex, HookCalls())
                )
            except psutil.Error as error:
                raise RuntimeFaultError(EXITED) from error
        from unstick._runtimes.codex.connection import CodexConnection
        from unstick._runtimes.codex.rpc import Rpc

        path = Path(endpoint.url.removeprefix("unix:").removeprefix("//"))
        rpc = await Rpc.open(path)
        return CodexConnection(
            rpc,
            path,
            lambda: self._finder.terminals,
            brief=endpoint.url in self._oversized,
            on_oversized=lambda: self._oversized.add(endpoint.url),
            on_home=self._homes.add,
        )

    async def stored_conversation(
        self, session: SessionRef, before: str | None, limit: int
    ) -> Conversation | None:
        from unstick._runtimes.codex.conversation import read_stored

        return await asyncio.to_thread(read_stored, list(self._homes), session.id, before, limit)
