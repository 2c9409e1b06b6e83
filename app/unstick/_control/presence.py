"""A supervisor's lock and socket, put back if someone deletes them while it runs."""

import asyncio
from contextlib import AsyncExitStack, ExitStack
from typing import TYPE_CHECKING

from unstick._control.lock import BusyError, busy, held, inode, lock_file
from unstick._core.api.backend import BackendError
from unstick._platform import local_sockets
from unstick._store.paths import Paths

if TYPE_CHECKING:
    from unstick._control.server import Served


class Presence:
    def __init__(self, paths: Paths, served: "Served") -> None:
        self._paths, self._served = paths, served
        self._lock, self._socket = ExitStack(), AsyncExitStack()
        self._files: list[int | None] = []
        self._changing = asyncio.Lock()
        self._stopped = False
        self._problem = ""

    def lock(self) -> None:
        """Raises `BusyError` if another process supervises."""
        self._lock.enter_context(held(self._paths, "supervisor"))
        if local_sockets.listens(self._paths.socket):  # its lock file was deleted
            self._lock.close()
            raise busy(self._paths, "supervisor")

    async def listen(self) -> None:
        from unstick._control.server import serving  # slow to load, and not needed if busy

        await self._socket.enter_async_context(serving(self._paths.socket, self._served))
        self._files = self._look()

    async def mend(self) -> str:
        """Returns a problem if another supervisor got in first; otherwise nothing."""
        async with self._changing:
            if not self._stopped and self._look() != self._files:
                self._problem = await self._start_again()
            return self._problem

    async def stop_listening(self) -> None:
        """For good: `mend` no longer puts the socket back. The lock stays until `aclose`."""
        async with self._changing:
            self._stopped = True
            await self._socket.aclose()

    async def aclose(self) -> None:
        await self.stop_listening()
        self._lock.close()

    async def _start_again(self) -> str:
        self._files = []
        await self._socket.aclose()
        self._lock.close()
        try:
            self.lock()
            await self.listen()
        except BusyError as error:
            return str(error)
        except BackendError:
            self._lock.close()
            raise
        return ""

    def _look(self) -> list[int | None]:
        return [inode(path) for path in (self._paths.socket, lock_file(self._paths, "supervisor"))]
