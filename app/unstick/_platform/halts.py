"""Whether an agent's own process is stopped, or spins."""

from typing import Literal

import psutil

from unstick._core.model.blocked import Halt

# How long each must have lasted. A debugger or a busy moment is shorter.
_AFTER = {"stopped": 1.0, "spinning": 10.0}
_SPINNING = 0.05  # of a core, which even a starved machine gives a process that never rests


class AgentWatch:
    """Its methods raise `psutil.Error` once the process has ended."""

    def __init__(self, pid: int) -> None:
        self.process = psutil.Process(pid)
        self.halt: Halt | None = None
        self._suspected: Halt | None = None
        self._cpu_then = 0.0

    def sample(self, now: float) -> Halt | None:
        how: Literal["stopped", "spinning"] | None = None
        status = self.process.status()  # on Linux, its main thread's
        if status in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
            how = "stopped"
        elif status == psutil.STATUS_RUNNING:
            how = "spinning"
        if not how:
            self._suspected = self.halt = None
        elif not self._suspected or self._suspected.how != how:
            self._suspected, self.halt = Halt(how, self.process.pid, now), None
            self._cpu_then = self._cpu()
        elif (lasted := now - self._suspected.since) >= _AFTER[how]:
            # macOS calls nearly every process running.
            if how == "stopped" or self._cpu() - self._cpu_then >= _SPINNING * lasted:
                self.halt = self._suspected
            else:
                self._suspected = self.halt = None
        return self.halt

    def _cpu(self) -> float:
        times = self.process.cpu_times()
        return times.user + times.system
