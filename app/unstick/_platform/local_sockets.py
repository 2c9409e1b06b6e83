"""Sockets that are named by a file, and so reach only this machine. The HTTP libraries are slow to
load, so each is imported by the function that needs it."""

import os
import socket
import ssl
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from unstick._platform.system import is_linux, is_macos

if TYPE_CHECKING:
    import aiohttp
    import httpx

_LONGEST_PATH = 107 if is_linux() else 103  # bytes


def fits(path: Path) -> bool:
    """Whether the system accepts a socket with so long a path."""
    return len(os.fsencode(path)) <= _LONGEST_PATH


@contextmanager
def address_of(path: Path) -> Iterator[str]:
    """A short address for the socket at `path`, which may be a link, long, or in a container."""
    if not is_linux():
        yield str(path.resolve())
        return
    descriptor = os.open(path, getattr(os, "O_PATH", 0))
    try:
        yield f"/proc/self/fd/{descriptor}"
    finally:
        os.close(descriptor)


def listen(path: Path) -> socket.socket:
    """A listening socket that only this user may open. It replaces one left at `path`."""
    listener = socket.socket(socket.AF_UNIX)
    try:
        if path.is_socket():
            path.unlink()
        listener.bind(str(path))
        path.chmod(0o600)
        listener.listen(socket.SOMAXCONN)
    except OSError:
        listener.close()
        raise
    return listener


def connect(path: Path | str) -> "httpx.AsyncHTTPTransport":
    """The transport for an httpx client that talks to the socket at `path`."""
    import httpx

    # There is no TLS here, and loading the certificates would cost more than a request.
    no_certificates = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return httpx.AsyncHTTPTransport(uds=str(path), verify=no_certificates)


def connector(path: Path | str, **options: Any) -> "aiohttp.BaseConnector":
    """The connector for an aiohttp session that talks to the socket at `path`."""
    import aiohttp

    return aiohttp.UnixConnector(str(path), **options)


def listens(path: Path) -> bool:
    """Whether a process is listening at `path`, even a frozen one."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(str(path))
        except BlockingIOError:  # its queue is full: the process is frozen, not gone
            return True
        except OSError:
            return False
        return True


def peer(connection: socket.socket) -> int | None:
    """The pid at the other end of a connection, by the kernel's word."""
    if is_macos():
        raw = connection.getsockopt(0, 2, 4)  # SOL_LOCAL, LOCAL_PEERPID
    else:
        raw = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return int(struct.unpack_from("i", raw)[0]) or None


def listener_pid(path: Path) -> int | None:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(path))
        return peer(connection)


def held_by(process: psutil.Process) -> list[str]:
    """The path of each named socket that `process` holds, once for every connection to it."""
    if not is_linux():
        return [str(each.laddr) for each in process.net_connections("unix") if each.laddr]
    # psutil 7 leaves out a path that has a space in it.
    own, held = Path(f"/proc/{process.pid}"), set()
    try:
        for descriptor in (own / "fd").iterdir():
            with suppress(FileNotFoundError):
                held.add(str(descriptor.readlink()))
        table = os.fsdecode((own / "net" / "unix").read_bytes())
    except PermissionError:
        raise psutil.AccessDenied(process.pid) from None
    except OSError:
        raise psutil.NoSuchProcess(process.pid) from None
    rows = (line.split(maxsplit=7) for line in table.split("\n"))
    return [row[7] for row in rows if len(row) == 8 and f"socket:[{row[6]}]" in held]
