"""`unstick codex-shim`: start an editor's Codex on a socket, and join the editor to it.

The editor speaks lines on standard input and output, and the socket takes WebSocket frames.
Unstick finds the socket and joins as a second client, as it does with Codex's own daemon.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from unstick._platform import local_sockets
from unstick._platform.go_between import become, pass_signals_to, shell_status

_ENDS_WITHIN = 3.0


@click.command(
    "codex-shim", context_settings={"ignore_unknown_options": True}, add_help_option=False
)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[ARGUMENT]...")
def codex_shim(arguments: tuple[str, ...]) -> None:
    """Run Codex for an editor so that Unstick can control its sessions.

    Every argument is Codex's. UNSTICK_CODEX names its program, if that is not `codex` on the PATH.
    """
    command = [os.environ.get("UNSTICK_CODEX") or "codex", *arguments]
    try:
        if not serves_an_editor(arguments):
            become(command)
        with tempfile.TemporaryDirectory(prefix="codex-shim-") as folder:
            status = _serve(command, Path(folder, "socket"))
    except OSError as error:
        print(f"unstick codex-shim: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        status = 127
    sys.exit(status)


def serves_an_editor(arguments: Sequence[str]) -> bool:
    """Whether this is `app-server` itself, and on standard input and output."""
    if "app-server" not in arguments:
        return False
    rest = iter(arguments[arguments.index("app-server") + 1 :])
    for word in rest:
        if word in ("-c", "--config", "--enable", "--disable"):
            next(rest, None)
        elif not word.startswith("-") or word.startswith(("--listen", "--stdio", "--help", "-h")):
            return False
    return True


def _serve(command: list[str], socket: Path) -> int:
    listening = [*command, "--listen", f"unix://{socket}"]
    codex = subprocess.Popen(listening, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    pass_signals_to(codex, lambda: None)
    try:
        asyncio.run(_join(codex, socket))
    finally:
        # Codex 0.177 takes a first signal as a request to finish its turns, and a second to stop.
        for end in (codex.terminate, codex.terminate, codex.kill):
            end()
            with suppress(subprocess.TimeoutExpired):
                codex.wait(_ENDS_WITHIN)
    return shell_status(codex.wait())


async def _join(codex: subprocess.Popen[bytes], socket: Path) -> None:
    import aiohttp

    while not local_sockets.listens(socket):
        if codex.poll() is not None:
            return
        await asyncio.sleep(0.02)
    loop = asyncio.get_running_loop()
    async with (
        aiohttp.ClientSession(connector=local_sockets.connector(socket.resolve())) as http,
        http.ws_connect("http://localhost/", max_msg_size=0) as frames,
    ):

        def from_editor() -> None:
            # Not sys.stdin: Python locks that as it exits, and this thread may be in it.
            with suppress(Exception), open(0, "rb", closefd=False) as lines:  # Codex has gone
                for line in filter(bytes.strip, lines):
                    sent = frames.send_str(line.decode(errors="replace").rstrip("\r\n"))
                    asyncio.run_coroutine_threadsafe(sent, loop).result()
                asyncio.run_coroutine_threadsafe(frames.close(), loop)

        def to_editor(text: str) -> None:
            sys.stdout.buffer.write(text.encode() + b"\n")
            sys.stdout.buffer.flush()

        threading.Thread(target=from_editor, daemon=True).start()
        with suppress(BrokenPipeError):
            async for frame in frames:
                if frame.type is aiohttp.WSMsgType.TEXT:
                    await asyncio.to_thread(to_editor, frame.data)
