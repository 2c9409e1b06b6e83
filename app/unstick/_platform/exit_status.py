"""How a process that is not our child has ended.

Linux tells that through a descriptor that was opened while it lived, from 6.15 on. Earlier kernels
tell it only until the parent has collected the process, and other systems not at all.
"""

import asyncio
import fcntl
import os
import signal
import struct
from contextlib import suppress

from unstick._platform.processes import stat_of
from unstick._platform.system import is_linux

# From linux/pidfd.h: the request, the flag for the exit status, and the first `struct pidfd_info`.
_PIDFD_GET_INFO, _PIDFD_INFO_EXIT = 0xC040FF0B, 8
_INFO = struct.Struct("Q52xi")
_EXITS_WITHIN = 3.0
_INTERRUPTIONS: dict[int, str] = {
    signal.SIGINT: "interrupted with Ctrl-C",
    signal.SIGHUP: "its terminal was closed",
}
_BY_SIGNAL = 128  # a program that handles a signal and then exits adds this to its number


class ExitWatch:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._descriptor: int | None = None
        if is_linux():
            with suppress(OSError, AttributeError):  # some builds of Python lack the call
                self._descriptor = os.pidfd_open(pid)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    async def interruption(self) -> str:
        """How a person ends it in the next moments; empty if nobody does, or that is hidden."""
        code = await self._code() or 0
        return _INTERRUPTIONS.get(-code if code < 0 else code - _BY_SIGNAL, "")

    async def succeeds(self) -> bool:
        """Whether it is seen to exit with status 0 in the next moments."""
        return await self._code() == 0

    async def _code(self) -> int | None:
        with suppress(TimeoutError, LookupError):
            async with asyncio.timeout(_EXITS_WITHIN):
                while (status := self._status()) is None:
                    await asyncio.sleep(0.01)
                return os.waitstatus_to_exitcode(status)
        return None

    def _status(self) -> int | None:
        """None while it runs. Raises `LookupError` if the system does not say how it ended."""
        if self._descriptor is None:
            raise LookupError
        with suppress(OSError):
            fields = stat_of(self._pid)
            return int(fields[49]) if fields[0] == b"Z" else None
        with suppress(OSError):
            asked = _INFO.pack(_PIDFD_INFO_EXIT, 0)
            told, status = _INFO.unpack(fcntl.ioctl(self._descriptor, _PIDFD_GET_INFO, asked))
            if told & _PIDFD_INFO_EXIT:
                return int(status)
        raise LookupError
