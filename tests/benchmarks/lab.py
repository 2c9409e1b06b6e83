"""What the benchmarks share: a screen, a recording, and programs watched from outside."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

import httpx
import psutil

from tests.benchmarks.recording import record
from tests.benchmarks.screen import moment_when, virtual_screen
from tests.runtimes.opencode.harness import OpenCode1
from tests.support.loopback import wait_for
from unstick._store.paths import Paths

PYTHON = Path(os.environ.get("UNSTICK_COPY", sys.prefix), "bin", "python")  # packaging/benchmark's
UNSTICK = PYTHON.with_name("unstick")


def program(name: str) -> list:
    return [PYTHON, Path(__file__).with_name("programs") / f"{name}.py"]


def cpu_time(pid: int) -> float:
    """Of all its threads. /proc counts in steps of 10 ms, too coarse for an idle process."""
    return time.clock_gettime(~pid << 3 | 2)  # what clock_getcpuclockid(3) returns on Linux


class Running:
    """A program, and each line that it has printed, with the time at which it did."""

    def __init__(self, command, env):
        self.env = env
        self.lines: list[tuple[float, str]] = []
        self.launched = time.monotonic()
        self.process = subprocess.Popen(
            command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with self.process.stdout as output:
            for line in output:
                self.lines.append((time.monotonic(), line.rstrip()))

    def printed(self, text: str, timeout=120) -> float:
        """Wait for a line that holds `text`, and return its time."""
        looked, deadline = 0, time.monotonic() + timeout
        while True:
            for at, line in self.lines[looked:]:
                if text in line:
                    return at
                looked += 1
            assert self._reader.is_alive() or looked < len(self.lines), self.lines[-20:]
            assert time.monotonic() < deadline, f"no {text!r} in {self.lines[-20:]}"
            time.sleep(0.005)

    def cpu(self) -> float:
        return cpu_time(self.process.pid)

    def memory(self) -> int:
        return psutil.Process(self.process.pid).memory_info().rss

    def snapshot(self) -> dict | None:
        """What Unstick knows; None while it is starting."""
        assert self.process.poll() is None, self.lines[-20:]
        socket = Paths.under(Path(self.env["UNSTICK_HOME"])).socket
        transport = httpx.HTTPTransport(uds=str(socket), verify=False)
        with suppress(httpx.ConnectError), httpx.Client(transport=transport, timeout=60) as client:
            snapshot = client.get("http://unstick/v1/snapshot").json()
            problems = snapshot["supervisor"]["problems"]
            assert not any("internal error" in problem for problem in problems), problems
            return snapshot

    def shows(self, running: int, asks=0):
        """Wait until Unstick is in good contact and has exactly this much work in view."""

        def is_so():
            snapshot = self.snapshot()
            return (
                snapshot
                and {server["health"] for server in snapshot["servers"]} == {"connected"}
                and sum(row["running"] for row in snapshot["sessions"]) == running
                and len(snapshot["asks"]) == asks
            )

        wait_for(is_so, what=f"{running} running sessions and {asks} asks")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._reader.join(5)


class Lab(ExitStack):
    def folder(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory()))

    def opencode(self) -> OpenCode1:
        return OpenCode1(self.folder())

    @cached_property
    def screen(self):
        return self.enter_context(virtual_screen(self.folder()))

    @cached_property
    def recording(self):
        with self.opencode() as agent:
            return record(agent)

    def run(self, *command, **env) -> Running:
        return Running(command, os.environ | {"UNSTICK_HOME": str(self.folder())} | env)

    @contextmanager
    def window(self, *command, **env):
        """Run a program on the screen. Yields once it has painted, with that time as `painted`."""
        screen = self.screen
        moment_when(screen.is_blank, "the last window to go")
        with self.run(*command, DISPLAY=screen.name, **env) as running:

            def has_painted():
                assert running.process.poll() is None, running.lines
                return not screen.is_blank()

            running.painted = moment_when(has_painted, "the first paint")
            yield running
