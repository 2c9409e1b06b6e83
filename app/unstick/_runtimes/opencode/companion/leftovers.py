"""End what survives a stopped command. The plugin signals only the command's process group."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import psutil

from unstick._runtimes.processes import descends_from, is_ours

_PATIENCE = 1.0


@asynccontextmanager
async def ending_leftovers(pid: int | None, server_pid: int | None) -> AsyncIterator[None]:
    """Note the processes below `pid`, and end those that outlive the block."""
    family: list[psutil.Process] = []
    if pid and server_pid and pid != server_pid and descends_from(pid, {server_pid}):
        with suppress(psutil.Error):
            leader = psutil.Process(pid)
            family = [leader, *leader.children(recursive=True)]
    yield
    for process in family[1:]:
        with suppress(psutil.Error):  # psutil itself refuses a pid that was reused
            process.terminate()
    with suppress(TimeoutError):
        async with asyncio.timeout(_PATIENCE):
            while any(map(_alive, family)):
                await asyncio.sleep(0.05)
    for process in family:  # the shell first, or it would go on to the rest of its line
        with suppress(psutil.Error):
            process.kill()


def _alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and is_ours(process)
    return False
