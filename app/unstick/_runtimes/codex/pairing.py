"""Work out which terminals could be showing each thread. Pure.

The daemon does not say who its clients are. But a terminal opens a thread in its own directory as
soon as it is past its start-up dialogs, so directories and starting times usually tell.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class TerminalProgram:
    """A running `codex` with its own interface."""

    pid: int
    created: float
    home: str  # its CODEX_HOME, which decides its daemon
    directory: str
    browses: bool = False  # it was started to choose among existing threads
    named: frozenset[str] = frozenset()  # the words of its command line, which may name a thread


@dataclass(frozen=True, slots=True)
class Root:
    """A thread that is not a subagent."""

    created: float
    directory: str
    prompt: str = ""  # the latest turn that a person began
    foreign: bool = False  # a program opened it that is no terminal


@dataclass(frozen=True, slots=True)
class Showing:
    clients: tuple[int, ...]
    closed: bool


class Pairing:
    def __init__(self) -> None:
        self.threadless: list[TerminalProgram] = []  # running, and yet to open any thread
        self._ended: dict[TerminalProgram, float] = {}  # every terminal that matters
        self._roots: dict[str, Root] = {}  # likewise: one that is unloaded still had a terminal
        self._shown: set[str] = set()
        self._closed_at: dict[str, str] = {}  # the prompt that a thread was at, when closed
        self._reopened: set[str] = set()
        self._started: set[TerminalProgram] = set()

    def update(
        self, loaded: Mapping[str, Root], running: Collection[TerminalProgram], now: float
    ) -> dict[str, Showing]:
        self._remember(loaded, running, now)
        openers = self._openers()
        self.threadless = [each for each in running if each not in self._started]
        found = {}
        for name, root in loaded.items():
            if self._closed_at.get(name, root.prompt) != root.prompt:  # someone has come back to it
                self._reopened.add(name)
                self._shown.discard(name)
                del self._closed_at[name]
            own = [] if name in self._reopened else openers[name]
            here = [each for each in running if each.directory == root.directory]
            clients = [each for each in here if each in own or self._may_resume(each)]
            clients += [each for each in running if name in each.named]
            if clients:
                self._shown.add(name)
                self._closed_at.pop(name, None)
            elif name in self._shown:
                self._closed_at.setdefault(name, root.prompt)
            found[name] = Showing(tuple(sorted({c.pid for c in clients})), name in self._closed_at)
        return found

    def _may_resume(self, terminal: TerminalProgram) -> bool:
        return terminal.browses and not terminal.named & self._roots.keys()

    def _remember(
        self, loaded: Mapping[str, Root], running: Collection[TerminalProgram], now: float
    ) -> None:
        in_use = {root.directory for root in loaded.values()}
        self._ended = {t: min(at, now) for t, at in self._ended.items() if t.directory in in_use}
        self._ended |= dict.fromkeys(running, math.inf)
        visited = {terminal.directory for terminal in self._ended}
        self._roots = {n: r for n, r in self._roots.items() if r.directory in visited} | {**loaded}
        self._started &= self._ended.keys()
        self._shown &= loaded.keys()
        self._reopened &= loaded.keys()
        self._closed_at = {name: at for name, at in self._closed_at.items() if name in loaded}

    def _openers(self) -> dict[str, list[TerminalProgram]]:
        """For each thread, the terminals of which one opened it."""
        openers = {}
        certain: set[TerminalProgram] = set()
        likely: set[TerminalProgram] = set()
        for name, root in sorted(self._roots.items(), key=lambda each: each[1].created):
            there = [
                terminal
                for terminal, ended in self._ended.items()
                if terminal.directory == root.directory
                and terminal.created <= root.created <= ended
                and not (terminal.browses or root.foreign)
            ]
            # With no terminal still in need of a thread, it came from `/new` in any of them.
            openers[name] = [terminal for terminal in there if terminal not in certain] or there
            if len(openers[name]) == 1:
                certain.update(openers[name])
            if waiting := [terminal for terminal in there if terminal not in likely]:
                likely.add(max(waiting, key=lambda terminal: terminal.created))
        self._started |= likely
        return openers
