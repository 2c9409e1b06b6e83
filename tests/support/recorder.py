"""Every update of a supervisor, so that a test cannot miss a state that passes."""

import asyncio
from collections import deque
from contextlib import aclosing, asynccontextmanager, contextmanager, suppress

from unstick._core.api.backend import BackendError


class Recorder:
    def __init__(self, backend):
        self.sessions = deque(maxlen=50_000)  # each row as it was published, oldest first
        self.servers = deque(maxlen=50_000)
        self._backend, self._readers = backend, []

    @asynccontextmanager
    async def running(self):
        task = asyncio.create_task(self._follow())
        try:
            yield self
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    @contextmanager
    def from_now(self):
        """A queue that gets a whole snapshot for each update."""
        self._readers.append(queue := asyncio.Queue())
        try:
            yield queue
        finally:
            self._readers.remove(queue)

    async def _follow(self):
        while True:  # tests freeze supervisors, and start new ones in the same home
            with suppress(BackendError):
                await self._follow_one()
            await asyncio.sleep(0.1)

    async def _follow_one(self):
        rows = {"sessions": {}, "asks": {}}
        async with aclosing(self._backend.subscribe()) as updates:
            async for update in updates:
                self.sessions.extend(update["sessions"])
                self.servers.extend(update["servers"])
                for kind, known in rows.items():
                    known.update((row["id"], row) for row in update[kind])
                    for gone in update[f"removed_{kind}"]:
                        known.pop(gone, None)
                for queue in self._readers:
                    asks = sorted(rows["asks"].values(), key=lambda r: (r["asked_at"], r["id"]))
                    queue.put_nowait(
                        update | {"sessions": list(rows["sessions"].values()), "asks": asks}
                    )
