"""Find a program behind the scripts that start it, such as an npm package's."""

from contextlib import suppress
from pathlib import Path

import psutil

from unstick._platform.processes import descends_from, is_copy_of_parent


def behind_launchers(process: psutil.Process) -> psutil.Process:
    """The last in a line of only children that all write to `process`'s output, which is a pipe.

    Only Linux shows that, so elsewhere it is `process`.
    """
    with suppress(OSError, psutil.Error):
        output = _output_of(process)
        while len(below := process.children()) == 1 and _writes_to(below[0], output):
            process = below[0]
    return process


def is_launcher_of(pid: int, program: int) -> bool:
    """Whether `program` is what `behind_launchers` finds below it."""
    with suppress(OSError, psutil.Error):
        is_shared = _output_of(psutil.Process(pid)) == _output_of(psutil.Process(program))
        return is_shared and descends_from(program, {pid})
    return False


def _writes_to(process: psutil.Process, output: Path) -> bool:
    return not is_copy_of_parent(process) and _output_of(process) == output


def _output_of(process: psutil.Process) -> Path:
    return Path(f"/proc/{process.pid}/fd/1").readlink()
