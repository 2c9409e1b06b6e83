"""Whether an agent's own process is stopped, or spins."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

import psutil

from unstick._core.model.blocked import Halt
from unstick._platform.system import is_linux

# How long each must have lasted. A debugger or a busy moment is shorter.
_AFTER = {"stopped": 1.0, "spinning": 10.0}
_SPINNING = 0.03  # of a core, which even a starved machine gives a thread that never rests


class AgentWatch:
    """Its methods raise `psutil.Error` once the process has ended."""

    def __init__(self, pid: int) -> None:
        self.process = psutil.Process(pid)
        self.halt: Halt | None = None
        self._suspected: Halt | None = None
        self._before: tuple[float, float] | None = None  # a time, and its CPU time then

    def sample(self, now: float) -> Halt | None:
        if not (how := self._state(now)):
            self._suspected = self.halt = None
        elif not self._suspected or self._suspected.how != how:
            self._suspected, self.halt = Halt(how, self.process.pid, now), None
        elif now - self._suspected.since >= _AFTER[how]:
            self.halt = self._suspected
        return self.halt

    def _state(self, now: float) -> Literal["stopped", "spinning"] | None:
        with self.process.oneshot():
            status, times = self.process.status(), self.process.cpu_times()
        used = times.user + times.system
        before, self._before = self._before, (now, used)
        if status in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
            return "stopped"
        # A sample that follows hard on another is too short to show any CPU time.
        if not before or (
            now - before[0] >= 1 and used - before[1] < _SPINNING * (now - before[0])
        ):
            return None
        return "spinning" if status == psutil.STATUS_RUNNING or self._a_thread_runs() else None

    def _a_thread_runs(self) -> bool:
        """On Linux a process's status is its main thread's. OpenCode 1 serves from another."""
        for stat in Path(f"/proc/{self.process.pid}/task").glob("*/stat") if is_linux() else ():
            with suppress(OSError):
                if stat.read_bytes().rpartition(b")")[2].startswith(b" R"):
                    return True
        return False
