"""Whether the process that a command waits for, a daemon or a lock's holder, is at work."""

from collections.abc import Sequence
from contextlib import suppress
from math import inf

import psutil

from unstick._platform.cpu_time import cpu_seconds
from unstick._platform.process_table import ProcessTable
from unstick._platform.system import is_linux

BUSY = 0.08  # of a core; an idle daemon may keep checking its files
LULL = 30.0  # seconds without work, after which it no longer counts as at work


class PeerWatch:
    def __init__(self, agent: psutil.Process) -> None:
        self._agent = agent
        self._pid: int | None = None
        self._sampled_at, self._worked_at = inf, -inf
        self._cpu = 0.0
        self._runnable: set[int] = set()

    def works(
        self, pid: int | None, waiters: Sequence[psutil.Process], table: ProcessTable, now: float
    ) -> bool | None:
        """With all that it has started. None until a second look can tell."""
        if pid != self._pid:
            self._pid, self._sampled_at, self._worked_at = pid, inf, -inf
        family = table.family([pid] if pid else [])
        # The agent, whatever is above it and the command itself have other reasons to run.
        if not family or not {self._agent, *waiters}.isdisjoint(family):
            return False
        cpu, runnable = 0.0, set()
        for process in family:
            with suppress(psutil.Error), process.oneshot():
                cpu += cpu_seconds(process)
                if is_linux() and process.status() == psutil.STATUS_RUNNING:
                    runnable.add(process.pid)
        elapsed = now - self._sampled_at
        # On a starved machine a busy process gets little CPU, but it always wants more.
        if elapsed > 0 and (cpu - self._cpu >= BUSY * max(1, elapsed) or runnable & self._runnable):
            self._worked_at = now
        self._sampled_at, self._cpu, self._runnable = now, cpu, runnable
        return now - self._worked_at < LULL if elapsed > -inf else None
