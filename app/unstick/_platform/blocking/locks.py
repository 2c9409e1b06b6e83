"""Who holds a file lock, and who waits for it, from Linux's /proc/locks."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class FileLock(NamedTuple):
    pid: int  # 0 or less where the lock belongs to an open file and not to a process
    inode: int
    exclusive: bool
    wanted: bool  # the process is blocked until it gets it


def file_locks() -> list[FileLock]:
    """From lines such as `1: -> FLOCK ADVISORY WRITE 512 fe:00:1834 0 EOF`."""
    found = []
    with suppress(OSError):
        for line in Path("/proc/locks").read_text().splitlines():
            with suppress(ValueError):
                *_, mode, pid, file, _, _ = line.split()
                inode = file.rpartition(":")[2]
                found.append(FileLock(int(pid), int(inode), mode == "WRITE", "->" in line))
    return found
