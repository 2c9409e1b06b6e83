"""Where a Codex process runs: on this machine, or in a container whose paths are not ours."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import psutil

from unstick._core.model.events import SessionSeen
from unstick._platform.containers import as_seen_by, is_contained

T = TypeVar("T")

_TERMINALS = Path("/dev/pts")


class Place:
    def __init__(self, pid: int | None = None) -> None:
        self._pid = pid if pid and is_contained(pid) else None
        self.contained = self._pid is not None
        self._directories: dict[str, str] = {}  # kept, since none can be told once it has exited

    def file(self, path: str | Path) -> Path:
        """The way to one of its files. Never resolve it."""
        return Path(f"/proc/{self._pid}/root/{path}" if self._pid else path)

    def own_name(self, path: Path) -> Path:
        """What the process calls the file that `path` leads to."""
        if self._pid and path.is_relative_to(root := self.file("/")):
            return "/" / path.relative_to(root)
        return path.resolve()

    def name_of(self, home: str | Path) -> str:
        """A CODEX_HOME, spelt so that one at the same path in another container differs."""
        if not self._pid:
            return str(Path(home).resolve())
        try:
            found = self.file(home).stat()
        except OSError:
            return str(self.file(home))
        return f"{found.st_dev}:{found.st_ino}"

    def translated(self, event: T) -> T:
        if not (self._pid and isinstance(event, SessionSeen)):
            return event
        if (own := event.directory or "") and own not in self._directories:
            self._directories[own] = str(as_seen_by(self._pid, Path(own)))
        directory = self._directories.get(own, event.directory)
        # A container numbers its own terminals, so Go to would select another of that number.
        apart = event.clients and as_seen_by(self._pid, _TERMINALS) != _TERMINALS
        return replace(event, directory=directory, clients=() if apart else event.clients)


def home_of(process: psutil.Process) -> Path:
    """Its CODEX_HOME, as it spells it. Raises `psutil.Error`."""
    variables = process.environ()
    home = variables.get("CODEX_HOME") or Path(variables.get("HOME") or Path.home(), ".codex")
    return Path(os.path.normpath(Path(process.cwd(), home)))
