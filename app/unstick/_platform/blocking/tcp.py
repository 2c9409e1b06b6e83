"""TCP sockets as a process sees them, also from inside a sandbox's own network namespace."""

import socket
import struct
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from ipaddress import IPv6Address, ip_address
from pathlib import Path
from typing import Literal, NamedTuple

import psutil

State = Literal["listening", "connecting", "connected", "closing"]

_STATES: dict[str, State] = {"0A": "listening", "02": "connecting", "01": "connected"}

# From Linux's <linux/netlink.h>, <linux/inet_diag.h> and <linux/tcp.h>.
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST, _INET_DIAG_INFO = 4, 20, 0x301, 2
_ESTABLISHED = 1 << 1
_HEADER, _ATTRIBUTE = struct.Struct("=IHHII"), struct.Struct("=HH")
_REQUEST = struct.Struct("=BBBxI48x")
_SOCKET = struct.Struct("=68xI")  # inet_diag_msg, for its inode
_BYTES = struct.Struct("=120xQQ")  # tcp_info, for bytes_acked and bytes_received
# From <linux/unix_diag.h>.
_UNIX_REQUEST, _UNIX_SOCKET_SIZE = struct.Struct("=B3xIIIII"), 16
_ONE_REQUEST, _EVERY, _SHOW_QUEUES, _QUEUES = 1, 0xFFFF_FFFF, 0x10, 4


class Socket(NamedTuple):
    state: State
    port: int  # its own
    peer: str = ""  # "127.0.0.1:5432"
    peer_port: int = 0
    inode: int = 0  # 0 once no process holds it
    address: str = ""  # its own, if it has a peer
    unread: bool = False  # data waits for its process to read it
    resent: bool = False  # what it sent has not been acknowledged, and was sent again


class Tcp:
    """The machine's sockets at one moment. Each table is read once, when it is first needed."""

    def __init__(self) -> None:
        self._tables: dict[Path, list[Socket]] = {}

    def around(self, pid: int) -> list[Socket]:
        """All those of the process's network namespace. Linux only."""
        try:
            namespace = Path(f"/proc/{pid}/ns/net").readlink()
        except OSError:
            return []
        if namespace not in self._tables:
            self._tables[namespace] = [*_table(pid, "tcp"), *_table(pid, "tcp6")]
        return self._tables[namespace]

    def bytes_moved(self, pid: int, inodes: Collection[int]) -> int | None:
        """A number that changes when these connections carry data. None if that is hidden."""
        with suppress(OSError):
            if Path(f"/proc/{pid}/ns/net").readlink() == Path("/proc/self/ns/net").readlink():
                return sum(sum(self._counts.get(inode, ())) for inode in inodes)
            # Only the sandbox's total can be read from outside, and it is all the command's.
            devices = Path(f"/proc/{pid}/net/dev").read_text().splitlines()[2:]
            return sum(int(line.partition(":")[2].split()[0]) for line in devices)
        return None

    def received(self, inode: int) -> int:
        """The bytes that a connection has received. 0 if that is hidden."""
        with suppress(OSError):
            return self._counts.get(inode, (0, 0))[1]
        return 0

    def other_end(self, pid: int, own: Socket) -> Socket | None:
        """That of a connection between two addresses of this machine."""
        ends = (s for s in self.around(pid) if (s.address, s.peer) == (own.peer, own.address))
        return next(ends, None) if own.peer else None

    @cached_property
    def _counts(self) -> dict[int, tuple[int, int]]:
        """Sent and received, as `ss -i` reads them. /proc/PID/io leaves out `send` and `recv`."""
        if sys.platform != "linux":
            raise OSError
        counts: dict[int, tuple[int, int]] = {}
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
            kernel.settimeout(1)
            for family in (socket.AF_INET, socket.AF_INET6):
                counts.update(_dump(kernel, family))
        return counts


def held_by(process: psutil.Process) -> list[Socket]:
    """Its listening sockets, where there is no /proc. Traffic is hidden there, so no others."""
    with suppress(psutil.Error):
        listening = (c for c in process.net_connections("tcp") if c.status == psutil.CONN_LISTEN)
        return [Socket("listening", each.laddr[1]) for each in listening if each.laddr]
    return []


def unread_on_local_socket(inode: int) -> int:
    """The bytes that wait to be read, as `ss -x` shows them. 0 if that is hidden."""
    if sys.platform != "linux":
        return 0
    request = _UNIX_REQUEST.pack(socket.AF_UNIX, _EVERY, inode, _SHOW_QUEUES, _EVERY, _EVERY)
    header = _HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _ONE_REQUEST, 0, 0)
    with (
        suppress(OSError),
        socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel,
    ):
        kernel.settimeout(1)
        kernel.send(header + request)
        kind, message = next(_records(kernel.recv(1 << 12), _HEADER))
        if kind == _SOCK_DIAG_BY_FAMILY:
            queues = dict(_records(message[_UNIX_SOCKET_SIZE:], _ATTRIBUTE)).get(_QUEUES, b"")
            return int.from_bytes(queues[:4], sys.byteorder)
    return 0


def _table(pid: int, name: str) -> Iterator[Socket]:
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/net/{name}").read_text().splitlines()[1:]:
            _, local, remote, code, queues, _, resends, _, _, inode, *_ = line.split()
            state = _STATES.get(code, "closing")
            has_peer = state in ("connecting", "connected")
            yield Socket(
                state,
                port=int(local[-4:], 16),
                peer=_address(remote) if has_peer else "",
                peer_port=int(remote[-4:], 16),
                inode=int(inode),
                address=_address(local) if has_peer else "",
                unread=int(queues[-8:], 16) > 0,
                resent=int(resends, 16) > 0,
            )


@lru_cache(maxsize=4096)
def _address(hexadecimal: str) -> str:
    host, port = hexadecimal[:-5], int(hexadecimal[-4:], 16)
    words = (int(host[at : at + 8], 16) for at in range(0, len(host), 8))
    address = ip_address(b"".join(word.to_bytes(4, sys.byteorder) for word in words))
    if not isinstance(address, IPv6Address):
        return f"{address}:{port}"
    return f"{address.ipv4_mapped}:{port}" if address.ipv4_mapped else f"[{address}]:{port}"


def _dump(kernel: socket.socket, family: int) -> Iterator[tuple[int, tuple[int, int]]]:
    request = _REQUEST.pack(family, socket.IPPROTO_TCP, 1 << (_INET_DIAG_INFO - 1), _ESTABLISHED)
    size = _HEADER.size + len(request)
    kernel.send(_HEADER.pack(size, _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST, 0, 0) + request)
    while True:
        for kind, message in _records(kernel.recv(1 << 16), _HEADER):
            if kind != _SOCK_DIAG_BY_FAMILY:  # the end, or an error's negative number
                if family == socket.AF_INET and any(message[:4]):
                    raise OSError("the kernel does not list sockets")
                return
            for name, value in _records(message[_SOCKET.size :], _ATTRIBUTE):
                if name == _INET_DIAG_INFO and len(value) >= _BYTES.size:
                    yield _SOCKET.unpack_from(message)[0], _BYTES.unpack_from(value)


def _records(data: bytes, header: struct.Struct) -> Iterator[tuple[int, bytes]]:
    """Netlink's messages and attributes both start with a length and a type, padded to four."""
    at = 0
    while at + header.size <= len(data):
        length, kind, *_ = header.unpack_from(data, at)
        yield kind, data[at + header.size : at + length]
        at += max(header.size, (length + 3) & ~3)
