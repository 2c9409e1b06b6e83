"""Whether what crosses a process's TCP connections is work, or only keeps them open."""

from collections import Counter
from collections.abc import Sequence

from unstick._platform.blocking.look import Look, socket_inodes
from unstick._platform.blocking.tcp import Tcp
from unstick._platform.process_table import ProcessTable

PING = 512  # bytes at most, with its answer and, in a sandbox, the packets' headers
TRICKLE = 3  # looks running that saw a few bytes each; pings are further apart
STREAM = 500  # bytes a second from a model that writes; its provider's pings are far fewer


class Traffic:
    """Of one command, from look to look."""

    def __init__(self) -> None:
        self._sockets: set[int] | None = None  # its connections, and the visits to its ports
        self._bytes = 0
        self._streak = 0
        self._other_ends: frozenset[int] = frozenset()
        self._found: tuple[frozenset[int], int | None] = (frozenset(), None)
        self.has_pinged = False  # so a small write may well be the next ping

    @property
    def may_trickle(self) -> bool:
        """Whether the next look should come soon, to tell."""
        return self._streak > 0

    def note(self, looks: Sequence[Look], tcp: Tcp) -> bool:
        """True if there was work since the last look."""
        sockets: set[int] = set()
        other_ends: set[int] = set()
        counts: set[int] = set()  # every process in a sandbox gives that sandbox's total
        for look in looks:
            if connected := [each for each in look.sockets if each.state == "connected"]:
                inodes = {each.inode for each in connected}
                sockets |= inodes
                counts.add(tcp.bytes_moved(look.pid, inodes) or 0)
                ends = (tcp.other_end(look.pid, each) for each in connected)
                other_ends |= {each.inode for each in ends if each and each.inode}
            if ports := {each.port for each in look.sockets if each.state == "listening"}:
                # A request that came and went between two looks leaves its socket for a minute.
                visits = (s for s in tcp.around(look.pid) if {s.port, s.peer_port} & ports)
                sockets |= {-(each.port + each.peer_port) for each in visits}
        before, moved = self._sockets, abs(sum(counts) - self._bytes)
        self._sockets, self._bytes, self._other_ends = sockets, sum(counts), frozenset(other_ends)
        if sockets != before:
            self._streak, self.has_pinged = 0, False
            return before is not None
        self._streak = self._streak + 1 if moved else 0
        self.has_pinged |= 0 < moved <= PING or any(s.resent for k in looks for s in k.sockets)
        return moved > PING or self._streak >= TRICKLE

    def peer(self, table: ProcessTable) -> int | None:
        """The process at the other end of its connections, if that is one of this user's."""
        ends = self._other_ends
        if self._found[0] != ends:
            # The newest first, since a server that forks passes the connection on.
            holders = (pid for pid in reversed(table.pids()) if ends & socket_inodes(pid))
            self._found = ends, next(holders, None) if ends else None
        return self._found[1]


class Streams:
    """The connections that one agent has made, and on which it keeps receiving."""

    def __init__(self) -> None:
        self.sampled_at = 0.0
        self._received: dict[int, int] = {}
        self._streaks: Counter[int] = Counter()

    def count(self, pid: int, tcp: Tcp, now: float) -> int:
        inodes = socket_inodes(pid)
        own = [each for each in tcp.around(pid) if each.inode in inodes] if inodes else []
        ports = {each.port for each in own if each.state == "listening"}
        made = (each.inode for each in own if each.state == "connected" and each.port not in ports)
        before, self._received = self._received, {inode: tcp.received(inode) for inode in made}
        enough, self.sampled_at = STREAM * max(1.0, now - self.sampled_at), now
        flowing = (
            i for i, count in self._received.items() if count - before.get(i, count) > enough
        )
        self._streaks = Counter({inode: self._streaks[inode] + 1 for inode in flowing})
        return sum(streak >= 2 for streak in self._streaks.values())  # once may be a download
