"""The files in which OpenCode 2's background service says where it is."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

from unstick._platform.containers import as_seen_by, own_pid


class Registration(msgspec.Struct):
    url: str
    pid: int
    password: str


def registrations() -> Iterator[Registration]:
    """A service removes its own when it is stopped. After a SIGKILL the file stays."""
    return _read(Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state"))


def contained_registrations(pid: int) -> Iterator[Registration]:
    """That of a service in a container, with the pid that it has here."""
    with suppress(psutil.Error, KeyError):
        env = psutil.Process(pid).environ()
        state = Path(env.get("XDG_STATE_HOME") or f"{env['HOME']}/.local/state")
        for service in _read(as_seen_by(pid, state)):
            if service.pid == own_pid(pid):
                yield Registration(service.url, pid, service.password)


def _read(state: Path) -> Iterator[Registration]:
    for path in sorted((state / "opencode").glob("service*.json")):
        with suppress(OSError, msgspec.DecodeError):
            yield msgspec.json.decode(path.read_bytes(), type=Registration)


def is_registered(pid: int) -> bool:
    return any(service.pid == pid for service in registrations())
