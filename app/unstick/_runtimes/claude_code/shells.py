"""Find the process of a running command and read its output, which no plugin is shown."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from unstick._core.model.events import CallEnded, CallSeen
from unstick._platform.command_lines import runs
from unstick._platform.processes import is_alive
from unstick._runtimes.claude_code.wire import Loop

_TAIL = 8192
_SEARCHES = 5


class Command(NamedTuple):
    session: str
    call: str
    line: str
    file: str = ""  # known for a background command
    detached: bool = False


@dataclass(slots=True)
class _Shell:
    searches: int = 0
    process: psutil.Process | None = None
    file: Path | None = None
    output: str | None = None


def running_commands(loops: Iterable[Loop]) -> list[Command]:
    return [
        Command(loop.id, call.id, call.summary, loop.outputs[call.id], call.detached)
        for loop in loops
        for call in loop.calls
        if call.id in loop.outputs and call.ended is None
    ]


class Shells:
    """Claude Code 2.1.358 runs a command in a child shell that writes to a `.output` file."""

    def __init__(self, server: psutil.Process) -> None:
        self._server = server
        self._shells: dict[Command, _Shell] = {}

    def look(self, running: Sequence[Command]) -> list[CallSeen | CallEnded]:
        """News of these commands. A background one ends here if the plugin is not told of it."""
        self._shells = {command: self._shells.get(command) or _Shell() for command in running}
        news: list[CallSeen | CallEnded] = []
        for command, shell in self._shells.items():
            if shell.process is None and shell.searches < _SEARCHES:
                shell.searches += 1
                self._search(shell, command)
            session, call, detached = command.session, command.call, command.detached
            if shell.file and (output := _tail(shell.file)) not in (None, shell.output):
                shell.output, pid = output, shell.process.pid if shell.process else None
                news.append(CallSeen(session, call, pid=pid, output=output, detached=detached))
            lost = not is_alive(shell.process) if shell.process else shell.searches == _SEARCHES
            if detached and lost:
                news.append(CallEnded(session, call, shell.output or ""))
        return news

    def _search(self, shell: _Shell, command: Command) -> None:
        name = Path(command.file).name or ".output"
        line = f"eval {command.line}"  # or it could be found in the long preamble
        taken = {each.process for each in self._shells.values()}
        with suppress(psutil.Error):
            for child in sorted(self._server.children(), key=lambda c: -c.create_time()):
                with suppress(psutil.Error):
                    if child in taken or not (command.file or runs(child, line)):
                        continue
                    for file in child.open_files():
                        if file.path.endswith(name):
                            shell.process, shell.file = child, Path(file.path)
                            return


def _tail(path: Path) -> str | None:
    with suppress(OSError), path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL))
        return file.read(_TAIL).decode(errors="replace")
    return None
