"""What a process needs to stand between an editor and an agent. It loads next to nothing."""

import os
import signal
import socket
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

# In the environment of a command that an editor runs for an agent: the go-between's pid.
RUNS_FOR = "UNSTICK_RUNS_FOR"


def pass_signals_to(child: subprocess.Popen[bytes], noted: Callable[[], object]) -> None:
    """Give `child` each request to end that this process gets, and call `noted`."""

    def pass_on(number: int, frame: object) -> None:
        noted()
        child.send_signal(number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, pass_on)


def become(command: Sequence[str]) -> NoReturn:
    """Replace this process with `command`, or raise `OSError`."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores, and would pass on so
        signal.signal(number, signal.SIG_DFL)
    os.execvp(command[0], list(command))


def shell_status(returncode: int) -> int:
    """A child's exit status as a shell gives it: 128 + n if signal n ended it."""
    return returncode if returncode >= 0 else 128 - returncode


def was_asked_to_end(status: int) -> bool:
    """Whether a `shell_status` tells of Ctrl+C, a hang-up or a plain `kill`, and so of no crash."""
    return status - 128 in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def open_socket(path: Path, timeout: float) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(timeout)
        connection.connect(str(path))
    except OSError:
        connection.close()
        raise
    return connection
