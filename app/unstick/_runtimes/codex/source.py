"""Find Codex's daemon and connect to it."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from unstick._adapters.interface import Candidate, Connection, Endpoint, Source, Unreachable
from unstick._core.api.conversation import Conversation
from unstick._core.model.orders import SessionRef
from unstick._runtimes.codex.discovery import FILES, Finder
from unstick._runtimes.codex.manifest import MANIFEST
from unstick._store.paths import Paths


class CodexSource(Source):
    manifest = MANIFEST

    def __init__(self, paths: Paths) -> None:
        self._finder = Finder()
        self._oversized: set[str] = set()
        self._homes: set[str] = set()

    async def find(self, candidates: Sequence[Candidate]) -> Sequence[Endpoint | Unreachable]:
        return self._finder.find(candidates)

    def recognizes(self, url: str) -> bool:
        return url.endswith("/app-server-control.sock") or "/codex-daemon-" in url

    async def connect(self, endpoint: Endpoint) -> Connection:
        if endpoint.url.startswith(FILES) and endpoint.pid:
            from unstick._runtimes.codex.outside.connection import FileConnection

            return FileConnection(endpoint.pid, self._homes)
        from unstick._runtimes.codex.connection import CodexConnection
        from unstick._runtimes.codex.rpc import Rpc

        # The link in CODEX_HOME may be longer than a socket's address can be.
        path = Path(endpoint.url.removeprefix("unix:").removeprefix("//")).resolve()
        rpc = await Rpc.open(str(path))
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
