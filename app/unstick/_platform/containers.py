"""A process of this user in a container on this machine, as seen from outside it. Linux only."""

from contextlib import suppress
from pathlib import Path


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
