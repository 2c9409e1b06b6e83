"""Notice a Claude Code that waits at a dialog before its session has begun.

Until then it loads no plugin and is not in its own listing, so the signs are indirect: it has a
terminal, has got as far as making its key file, and has stopped using the CPU.
"""

import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import psutil

from unstick._adapters.ask_builders import terminal_only_ask
from unstick._core.model.asks import Ask
from unstick._core.model.events import SessionSeen
from unstick._platform.processes import terminal_of
from unstick._runtimes.claude_code.team import teammate_of

_STILL_FOR = 3.0
_IDLE_CPU = 0.1  # seconds within that time


class Startups:
    def __init__(self) -> None:
        self._still: dict[psutil.Process, tuple[float, float]] = {}  # since when, at what CPU time
        self._blocked: set[psutil.Process] = set()

    def blocked(self, unlisted: Collection[tuple[psutil.Process, Path]]) -> set[psutil.Process]:
        """Which of these processes, each given with its config folder, wait for a person."""
        now, processes = time.monotonic(), {process for process, _ in unlisted}
        self._still = {p: still for p, still in self._still.items() if p in processes}
        self._blocked &= processes
        for process, config in unlisted:
            with suppress(psutil.Error):
                if process in self._blocked or not _is_starting(process, config):
                    continue
                used = sum(process.cpu_times()[:2])
                since, before = self._still.setdefault(process, (now, used))
                if used - before > _IDLE_CPU or process.status() == psutil.STATUS_DISK_SLEEP:
                    self._still[process] = now, used
                elif now - since >= _STILL_FOR:
                    self._blocked.add(process)
        return self._blocked


def startup_dialog(process: psutil.Process) -> tuple[SessionSeen, Ask]:
    """A stand-in for the session that has not begun, and for its dialog."""
    started, directory = process.create_time(), process.cwd()
    key = f"starting-{process.pid}-{round(started)}"
    session = SessionSeen(
        key, directory=directory, title="Not started yet", attended=True, clients=(process.pid,)
    )
    servers = ""
    if Path(directory, ".mcp.json").exists():
        servers = ", to use the MCP servers of its .mcp.json"
    ask = terminal_only_ask(
        f"dialog-{key}",
        key,
        "no plugin is loaded yet, so answer it in Claude Code's terminal",
        title="Claude Code waits at a start-up dialog",
        detail=f"Unstick cannot see which. It may ask whether to trust this folder{servers}, "
        "to sign in, or to pick a conversation.",
        at=started,
        standalone=True,
    )
    return session, ask


def _is_starting(process: psutil.Process, config: Path) -> bool:
    """Subcommands such as `claude doctor` make no key file (2.1.358). It is never opened."""
    if not terminal_of(process) or teammate_of(process):  # a teammate is never listed
        return False
    return any((config / "sessions").glob(f"{process.pid}.*.key"))
