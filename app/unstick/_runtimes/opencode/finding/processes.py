"""What this machine can verify about this user's OpenCode processes: their ports and purpose."""

import asyncio
import itertools
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from unstick._adapters.interface import Endpoint
from unstick._platform.containers import is_contained
from unstick._platform.processes import Scanner, is_alive
from unstick._runtimes.opencode.manifest import MANIFEST

_EXITS_WITHIN = 5.0  # seconds from the end of its stream

_SERVING = {"serve", "web", "acp"}
# The subcommands, of either dialect, that run no session in their own process.
_OTHER_COMMANDS = {
    *("agent", "api", "attach", "auth", "completion", "db", "debug", "export", "github"),
    *("import", "mcp", "models", "pair", "plugin", "pr", "providers", "reload", "service"),
    *("session", "stats", "uninstall", "update", "upgrade"),
}
_CLIENT_FLAGS = {"--attach", "--server", "--help", "-h", "--version", "-v"}


@dataclass(frozen=True, slots=True)
class LocalServer:
    pid: int
    started: float
    port: int | None
    command: str  # its subcommand; empty for a terminal
    directory: str
    repository: Path  # the one that holds `directory`, or that itself
    resumed: str  # the session that its command line names

    @property
    def serves(self) -> bool:
        """Whether it is only a server, for any directory, and no terminal."""
        return self.command in _SERVING


@dataclass(frozen=True, slots=True)
class Sockets:
    listening: tuple[tuple[str, int], ...] = ()  # where this machine can connect to it
    peer_ports: frozenset[int] = frozenset()  # the loopback ports that it is connected to


def sockets_of(pid: int) -> Sockets:
    try:
        found = psutil.Process(pid).net_connections("tcp")
    except psutil.Error:
        return Sockets()
    loopback_for = {"0.0.0.0": "127.0.0.1", "::": "::1"}
    bound = [c.laddr for c in found if c.status == psutil.CONN_LISTEN and c.laddr]
    return Sockets(
        tuple(sorted((loopback_for.get(ip, ip), port) for ip, port in bound)),
        frozenset(c.raddr.port for c in found if c.raddr and ip_address(c.raddr.ip).is_loopback),
    )


def is_served_by(url: str, sockets: Sockets) -> bool:
    address = urlsplit(url)
    hosts = ("127.0.0.1", "::1") if address.hostname == "localhost" else (address.hostname,)
    return any((host, address.port) in sockets.listening for host in hosts)


def command_of(arguments: tuple[str, ...]) -> str:
    """The subcommand; empty for the TUI, whose first word may be a directory."""
    return next(
        (word for word in arguments[1:] if word in {*_SERVING, *_OTHER_COMMANDS, "run"}), ""
    )


def flags_of(arguments: tuple[str, ...]) -> set[str]:
    return {word.partition("=")[0] for word in arguments[1:] if word.startswith("-")}


def resumed_by(arguments: tuple[str, ...]) -> str:
    words = [part for word in arguments for part in word.split("=", 1)]
    named = (value for flag, value in itertools.pairwise(words) if flag in ("-s", "--session"))
    return next(named, "")


def is_server(arguments: tuple[str, ...]) -> bool:
    return command_of(arguments) in _SERVING


def may_run_sessions(arguments: tuple[str, ...]) -> bool:
    return command_of(arguments) not in _OTHER_COMMANDS and not flags_of(arguments) & _CLIENT_FLAGS


def local_server(endpoint: Endpoint) -> LocalServer | None:
    """The OpenCode process that itself listens at the endpoint. The end of a tunnel is none.

    Nor is one in a container: its paths and pids are not this machine's.
    """
    if endpoint.url.startswith("unix:"):
        pid = endpoint.pid
    else:
        pids = (candidate.pid for candidate in Scanner(MANIFEST.process_names).scan())
        pid = next((pid for pid in pids if is_served_by(endpoint.url, sockets_of(pid))), None)
    with suppress(psutil.Error):
        if pid and not is_contained(pid):
            process = psutil.Process(pid)
            arguments, directory = tuple(process.cmdline()), Path(process.cwd())
            roots = (d for d in (directory, *directory.parents) if (d / ".git").exists())
            return LocalServer(
                pid,
                process.create_time(),
                None if endpoint.url.startswith("unix:") else urlsplit(endpoint.url).port,
                command_of(arguments),
                str(directory),
                next(roots, directory),
                resumed_by(arguments),
            )
    return None


def has_other_server(server: LocalServer, *, since: float) -> bool:
    """Whether another of this user's OpenCode servers has been running since then."""
    return any(
        each.pid != server.pid and each.created <= since + 1 and is_server(each.arguments)
        for each in Scanner(MANIFEST.process_names).scan()
    )


def is_intact(server: LocalServer) -> bool:
    """A process that is killed has lost its command line by the time that its sockets close."""
    with suppress(psutil.Error):
        return bool(psutil.Process(server.pid).cmdline())
    return False


async def exits(server: LocalServer, unless: Callable[[], bool] = lambda: False) -> bool:
    """Whether the server is gone in a moment. The wait ends early once `unless` holds."""
    try:
        async with asyncio.timeout(_EXITS_WITHIN):
            process = psutil.Process(server.pid)
            while is_alive(process) and not unless():
                await asyncio.sleep(0.05)
    except psutil.Error:
        return True
    except TimeoutError:
        return False
    return not is_alive(process)
