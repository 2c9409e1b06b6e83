"""Which of an agent's MCP servers have yet to answer it, where the agent does not say."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePath

import psutil

from unstick._platform.blocking.tcp import unread_on_local_socket
from unstick._platform.system import is_linux

_SHORTEST_ANSWER = 100  # bytes, to MCP's `initialize`


def unanswered(agent: int | None, commands: Mapping[str, Sequence[str]]) -> list[str]:
    """Those that certainly have not, or all if that can be told of none. Its keys are names."""
    found = set()
    with suppress(psutil.Error):
        for child in psutil.Process(agent).children() if agent and is_linux() else ():
            with suppress(psutil.Error, OSError):
                if (names := _named(child, commands)) and _is_yet_to_answer(child):
                    found.update(names)
    return [name for name in commands if name in found or not found]


def _named(process: psutil.Process, commands: Mapping[str, Sequence[str]]) -> list[str]:
    """By its arguments, since a launcher such as `npx` changes its name and drops its options."""
    line, fits = " ".join(process.cmdline()), {}
    for name, command in commands.items():
        words = [word for word in command[1:] if not word.startswith("-")]
        words = words or [PurePath(program).name for program in command[:1]]
        if words and all(word in line for word in words):
            fits[name] = sum(map(len, words))
    return [name for name, length in fits.items() if length == max(fits.values())]


def _is_yet_to_answer(server: psutil.Process) -> bool:
    """It has not read the agent's first request, or has written too little to have answered."""
    stdin = str(Path(f"/proc/{server.pid}/fd/0").readlink())
    if stdin.startswith("socket:[") and unread_on_local_socket(int(stdin[8:-1])):
        return True
    family = (server, *server.children(recursive=True))
    return sum(each.io_counters().write_chars for each in family) < _SHORTEST_ANSWER
