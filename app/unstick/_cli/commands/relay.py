"""`unstick relay`: the far end of another machine's connection to this one."""

import asyncio
import sys

import click
import msgspec

from unstick._control.client import RemoteBackend
from unstick._core.api.backend import BackendError
from unstick._hosts import relay as serving
from unstick._hosts.lines import MAX_LINE
from unstick._notify import desktop
from unstick._platform import local_sockets
from unstick._platform.lifetime import start_detached
from unstick._platform.this_program import own_command
from unstick._store.config_file import ConfigError, load_config
from unstick._store.paths import Paths

START_WITHIN = 25.0


@click.command()
def relay() -> None:
    """Serve this machine's agents to another Unstick, on standard input and output.

    The other Unstick runs this, usually through ssh. If nothing is supervising here, it starts
    `unstick watch`, which outlives it.
    """
    if sys.stdin.isatty():
        raise click.UsageError("another Unstick runs this: add this machine to its [[hosts]]")
    try:
        asyncio.run(_relay(Paths.from_environment()))
    except (BackendError, ConfigError, ValueError, msgspec.MsgspecError) as error:
        raise click.ClickException(str(error)) from None
    except ConnectionError:
        pass  # the other end has gone


async def _relay(paths: Paths) -> None:
    await _have_a_supervisor(paths)
    loop, calls = asyncio.get_running_loop(), asyncio.StreamReader(MAX_LINE)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(calls), sys.stdin)
    transport, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), sys.stdout
    )
    output = asyncio.StreamWriter(transport, protocol, None, loop)

    async def write(line: bytes) -> None:
        output.write(line)
        await output.drain()

    async with RemoteBackend(paths, relayed=True) as backend:
        await serving.relay(backend, calls, write, keep=desktop.OFF)


async def _have_a_supervisor(paths: Paths) -> None:
    if local_sockets.listens(paths.socket):
        return
    load_config(paths.config)  # whose mistake a detached process could tell nobody
    start_detached([*own_command(), "watch"])
    end = asyncio.get_running_loop().time() + START_WITHIN
    while not local_sockets.listens(paths.socket):
        if asyncio.get_running_loop().time() > end:
            raise BackendError("its supervisor did not start; run `unstick watch` there to see why")
        await asyncio.sleep(0.1)
