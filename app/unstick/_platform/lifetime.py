"""Being asked to quit, and starting a program that outlives this one."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress


def on_quit(loop: asyncio.AbstractEventLoop, callback: Callable[[], object]) -> None:
    """Call `callback` in `loop` on Ctrl+C, or when the system asks this process to end."""
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, callback)


def start_detached(command: Sequence[str]) -> subprocess.Popen[bytes]:
    """Start a program that neither this process's end nor its terminal's Ctrl+C will reach."""
    # Not asyncio's subprocess, which would end the program together with this process.
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
    )


async def start_piped(command: Sequence[str], **variables: str) -> asyncio.subprocess.Process:
    """Start a program with pipes for its three streams, and no terminal to ask anything on."""
    pipe = subprocess.PIPE
    return await asyncio.create_subprocess_exec(
        *command,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        start_new_session=True,
        env=os.environ | variables,
    )


async def end_piped(process: asyncio.subprocess.Process) -> None:
    """End what `start_piped` started, with its children."""
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    # A daemon that it left, such as a shared ssh connection, may hold its pipes open.
    process._transport.close()  # type: ignore[attr-defined]
    await process.wait()
