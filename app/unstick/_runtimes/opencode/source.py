"""Find OpenCode servers, and connect to each in its own dialect."""

import asyncio
from collections.abc import Sequence

from unstick._adapters.interface import Candidate, Connection, Endpoint, Source, Unreachable
from unstick._core.api.conversation import Conversation
from unstick._core.model.orders import SessionRef
from unstick._platform.containers import is_contained
from unstick._runtimes.opencode.client import Client
from unstick._runtimes.opencode.connection import Reached
from unstick._runtimes.opencode.contained import Contained
from unstick._runtimes.opencode.finding.discovery import Discovery
from unstick._runtimes.opencode.finding.probe import identify
from unstick._runtimes.opencode.finding.processes import local_server
from unstick._runtimes.opencode.manifest import MANIFEST, OPENCODE_2
from unstick._runtimes.opencode.polling.sharing import Runners, Share
from unstick._runtimes.opencode.v1.connection import V1Connection
from unstick._runtimes.opencode.v1.database import stored_conversation
from unstick._runtimes.opencode.v2.connection import V2Connection
from unstick._runtimes.opencode.via_plugin.connection import with_plugin
from unstick._store.paths import Paths


class OpenCodeSource(Source):
    manifest = MANIFEST

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._discovery = Discovery(paths)
        self._runners = Runners()

    async def find(self, candidates: Sequence[Candidate]) -> Sequence[Endpoint | Unreachable]:
        return await self._discovery.find(candidates)

    async def connect(self, endpoint: Endpoint) -> Connection:
        client = Client(endpoint)
        try:
            runtime, version = await identify(client)
            local = await asyncio.to_thread(local_server, endpoint)
        except BaseException:
            await client.aclose()
            raise
        if local:
            client.share_clock()
        server = Reached(client, runtime, version, local, Share(self._runners, endpoint.url))
        dialect = V2Connection if runtime is OPENCODE_2 else V1Connection
        connection = with_plugin(dialect(server), self._paths)
        return Contained(connection) if endpoint.pid and is_contained(endpoint.pid) else connection

    async def stored_conversation(
        self, session: SessionRef, before: str | None, limit: int
    ) -> Conversation | None:
        return await asyncio.to_thread(stored_conversation, session.id, before, limit)

    async def aclose(self) -> None:
        await self._discovery.aclose()
