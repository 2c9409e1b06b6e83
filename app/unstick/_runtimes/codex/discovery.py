"""Tell apart Codex's daemon, its terminals, and the Codex processes that work outside it.

They are told by what they hold open, which needs no list of the flags that bypass the daemon.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil

from unstick._adapters.interface import Candidate, Endpoint, Unreachable
from unstick._platform import local_sockets
from unstick._platform.containers import as_seen_by
from unstick._platform.open_files import open_paths
from unstick._platform.processes import is_ours, terminal_of
from unstick._runtimes.codex.pairing import TerminalProgram
from unstick._runtimes.codex.place import Place, home_of

_EAGER_LOOKS = 10  # scans; after these an undecided process is looked at less often
_LOOK_EVERY = 5

# With any of these words it is no terminal, or not one of the local daemon.
_NOT_A_TERMINAL = frozenset({
    "exec", "e", "review", "login", "logout", "mcp", "plugin", "app-server", "remote-control",
    "completion", "update", "doctor", "sandbox", "debug", "queue", "archive", "unarchive", "delete",
    "migrate-rollouts", "migrate-nfs-db", "exec-server", "features", "help", "--remote", "--cloud",
})  # fmt: skip
_BROWSES = frozenset({"resume", "agents"})

FILES = "codex-files://"  # the scheme of a process that can be followed only by its files


class Finder:
    def __init__(self) -> None:
        self._found: dict[Candidate, Endpoint | Unreachable] = {}
        self._looks: dict[Candidate, int] = {}
        self._terminals: dict[Candidate, TerminalProgram | None] = {}

    @property
    def terminals(self) -> list[TerminalProgram]:
        """Those that use a daemon, as of the last `find`."""
        return [t for c, t in self._terminals.items() if t and c not in self._found]

    def find(self, candidates: Sequence[Candidate]) -> list[Endpoint | Unreachable]:
        self._looks = {c: self._looks.get(c, 0) + 1 for c in candidates if _is_itself(c)}
        self._found = {c: found for c, found in self._found.items() if c in self._looks}
        known = self._terminals
        self._terminals = {c: known[c] if c in known else _terminal(c) for c in self._looks}
        for candidate, looks in self._looks.items():
            due = looks <= _EAGER_LOOKS or looks % _LOOK_EVERY == 0 or _listens(candidate.arguments)
            if due and candidate not in self._found:
                with suppress(psutil.Error):
                    if found := _look_at(candidate):
                        self._found[candidate] = found
        return list(self._found.values())


def local_daemon(pid: int | None) -> int | None:
    """`pid` if it is this user's Codex, and not something that forwards to one, such as ssh."""
    with suppress(psutil.Error):
        if pid and is_ours(process := psutil.Process(pid)) and _is_codex(process.name()):
            return pid
    return None


def private_codex_above(pid: int | None) -> psutil.Process | None:
    """The Codex that started this hook, unless Unstick can join that one on a socket."""
    with suppress(psutil.Error):
        for process in psutil.Process(pid).parents() if pid else ():
            if _is_codex(process.name()):
                return process if is_ours(process) and not _listens(process.cmdline()) else None
    return None


def _is_itself(candidate: Candidate) -> bool:
    """Not a helper that the same program becomes, such as its sandbox. Only `argv[0]` tells."""
    return _is_codex(candidate.name) and _is_codex(Path(*candidate.arguments[:1]).name)


def _is_codex(name: str) -> bool:
    name = name.lstrip(".")
    return name == "codex" or name.startswith(("codex-x86_64", "codex-aarch64", "codex-wrapped"))


def _listens(words: Sequence[str]) -> bool:
    return "app-server" in words and any(
        word.removeprefix("--listen=").startswith("unix://") for word in words
    )


def _terminal(candidate: Candidate) -> TerminalProgram | None:
    words = [part for word in candidate.arguments[1:] for part in _option_and_value(word)]
    if ("--remote", "unix://") in pairwise(words):  # which is the local daemon
        words.remove("--remote")
    # The daemon runs its sandbox and its patches through the same program.
    if _NOT_A_TERMINAL.intersection(words) or any(w.startswith("--codex-run") for w in words):
        return None
    try:
        process = psutil.Process(candidate.pid)
        start, home = Path(process.cwd()), home_of(process)
        if not terminal_of(process):  # a script's, or a command's in the sandbox
            return None
    except psutil.Error:
        return None
    moved = next((value for flag, value in pairwise(words) if flag in ("-C", "--cd")), "")
    return TerminalProgram(
        candidate.pid,
        candidate.created,
        Place(candidate.pid).name_of(home),
        os.path.normpath(start / moved),
        browses=bool(_BROWSES.intersection(words)),
        named=frozenset(words if "resume" in words else ()),
    )


def _option_and_value(word: str) -> list[str]:
    return word.split("=", 1) if word.startswith("--") else [word]


def _look_at(candidate: Candidate) -> Endpoint | Unreachable | None:
    process = psutil.Process(candidate.pid)
    if not _listens(candidate.arguments):
        if _runs_threads(process):
            return Endpoint(f"{FILES}{candidate.pid}", pid=candidate.pid)
        return None
    sockets = local_sockets.held_by(process)
    # Codex 0.177 names its first client as the originator of all its model requests. That must
    # not be Unstick, so wait for a client (an accepted socket has the listener's path) or a thread.
    if len(sockets) > 1 or (sockets and _runs_threads(process)):
        socket = as_seen_by(candidate.pid, Path(max(sockets, key=sockets.count)))
        return Endpoint(f"unix:{_usual_name(socket)}", pid=candidate.pid)
    return None


def _runs_threads(process: psutil.Process) -> bool:
    return any(path.parent.name == "thread-writer-locks" for path in open_paths(process))


def _usual_name(socket: Path) -> Path:
    """The link by which a person knows the socket, so that both spellings are one server."""
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    link = home / "app-server-control" / "app-server-control.sock"
    with suppress(OSError):
        if link.samefile(socket):
            return link
    return socket
