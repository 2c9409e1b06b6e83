"""A process of this user in a container on this machine, as seen from outside it. Linux only."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

HOST_STEP = (
    "Install Unstick in the container, and add it as a host: a [[hosts]] entry with "
    'command = ["docker", "exec", "-i", "NAME", "unstick", "relay"].'
)


def own_pid(pid: int) -> int:
    """The pid by which a process knows itself."""
    with suppress(OSError, ValueError):
        for line in Path(f"/proc/{pid}/status").read_bytes().splitlines():
            if line.startswith(b"NSpid:"):
                return int(line.split()[-1])
    return pid


def as_seen_by(pid: int, path: Path) -> Path:
    """A path to the file that a process means by `path`. It is `path` if that is the same file.

    Never resolve the result, which would drop its prefix.
    """
    theirs = Path(f"/proc/{pid}/root", *path.parts[1:])
    with suppress(OSError):
        if path.is_absolute() and theirs.exists() and not (path.exists() and path.samefile(theirs)):
            return theirs
    return path


def is_contained(pid: int) -> bool:
    """Whether its pids or its paths mean something else than they do here."""
    if has_own("pid", pid):
        return True
    with suppress(psutil.Error):
        if has_own("mnt", pid):  # which a service with only a private /tmp has too
            process = psutil.Process(pid)
            places = map(Path, ("/", process.cwd(), process.environ().get("HOME", "/")))
            return any(as_seen_by(pid, place) != place for place in places)
    return False


def has_own(namespace: str, pid: int) -> bool:
    """Whether its namespace of that kind, such as "net", is another than this process's."""
    theirs = _namespace(f"/proc/{pid}", namespace)
    return bool(theirs) and theirs != _namespace("/proc/self", namespace)


def pid_namespace(pid: int) -> str:
    """Such as `pid:[4026531836]`; empty if it cannot be told."""
    return _namespace(f"/proc/{pid}", "pid")


def are_together(one: int, other: int) -> bool:
    """Whether two processes are in one container, or both in none."""
    return pid_namespace(one) == pid_namespace(other)


def is_relayed(pid: int) -> bool:
    """Whether it is in a container that is a host, whose own Unstick lists and controls it."""
    if not has_own("pid", pid):
        return False
    inside, table = pid_namespace(pid), Path(f"/proc/{pid}/root/proc")
    with suppress(OSError):
        processes = (each for each in table.iterdir() if each.name.isdecimal())
        return any(_is_relay(each) and _namespace(each, "pid") == inside for each in processes)
    return False


def _is_relay(process: Path) -> bool:
    with suppress(OSError):
        return (process / "cmdline").read_bytes().endswith(b"unstick\0relay\0")
    return False


def _namespace(process: Path | str, kind: str) -> str:
    with suppress(OSError):
        return os.readlink(f"{process}/ns/{kind}")  # noqa: PTH115 - it is a name, and no path
    return ""
