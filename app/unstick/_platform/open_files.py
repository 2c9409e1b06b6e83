"""The files that a process holds open, also in a container."""

from contextlib import suppress
from pathlib import Path

import psutil

from unstick._platform.system import is_linux


def open_paths(process: psutil.Process) -> list[Path]:
    """By its own names for them. Raises `psutil.Error`."""
    if not is_linux():
        return [Path(file.path) for file in process.open_files()]
    # psutil 7 leaves out a path that does not exist on this machine.
    found = []
    try:
        for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                found.append(descriptor.readlink())
    except OSError:
        raise psutil.NoSuchProcess(process.pid) from None
    return found
