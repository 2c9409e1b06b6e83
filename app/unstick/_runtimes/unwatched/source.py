"""List each running agent of a known kind once."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise

import psutil

from unstick._adapters.interface import (
    Candidate,
    Connection,
    Endpoint,
    RefusedError,
    Source,
    Unreachable,
)
from unstick._platform.processes import group_of
from unstick._runtimes.unwatched.kinds import Kind, kind_of, process_names
from unstick._runtimes.unwatched.manifest import MANIFEST
from unstick._store.paths import Paths

SETTLES_IN = 4.0  # seconds; a younger process may be about to report itself, or to exit
_PROXIED = "It runs through `unstick acp`, which needs a running Unstick with its UNSTICK_HOME."


class UnwatchedSource(Source):
    manifest = MANIFEST

    def __init__(self, paths: Paths) -> None:
        self._kinds: dict[Candidate, Kind] = {}
        self._settled: list[Candidate] = []
        self._found: list[Unreachable] = []

    async def find(self, candidates: Sequence[Candidate]) -> Sequence[Unreachable]:
        self._kinds = {each: self._kinds[each] for each in candidates if self.wants(each)}
        settled = [each for each in self._kinds if abs(time.time() - each.created) >= SETTLES_IN]
        if settled != self._settled:
            kinds = {each.pid: self._kinds[each] for each in settled}
            self._settled, self._found = settled, list(_outermost(kinds))
        return self._found

    async def connect(self, endpoint: Endpoint) -> Connection:
        raise RefusedError("this agent can only be listed")

    @cached_property
    def process_names(self) -> tuple[str, ...]:
        return tuple(process_names())

    def wants(self, candidate: Candidate) -> bool:
        if candidate not in self._kinds and (kind := kind_of(candidate)):
            self._kinds[candidate] = kind
        return candidate in self._kinds


def _outermost(kinds: dict[int, Kind]) -> Iterator[Unreachable]:
    for pid, kind in kinds.items():
        with suppress(psutil.Error, ProcessLookupError):
            if not _helps(process := psutil.Process(pid), kinds):
                step = _PROXIED if _is_proxied(process) else kind.step
                yield Unreachable(kind.label, pid, process.cwd(), step, kind.install)


def _is_proxied(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        words = pairwise(psutil.Process(process.ppid()).cmdline())
        return any(program.endswith("unstick") and word == "acp" for program, word in words)
    return False


def _helps(process: psutil.Process, kinds: dict[int, Kind]) -> bool:
    """Whether it is a part of an agent above it, as when a launcher starts the real program.

    An agent that another's shell tool started is in a process group of its own.
    """
    group, kind = group_of(process.pid), kinds[process.pid]
    above = process.parent()
    while above and group_of(above.pid) == group:
        if kinds.get(above.pid) is kind:
            return True
        above = above.parent()
    return False
