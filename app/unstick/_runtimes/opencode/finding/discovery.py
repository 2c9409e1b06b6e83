"""Find this user's OpenCode servers: by 2.x's registration files, and by listening ports.

Only ports that one of those processes listens on are probed, and a probe carries no password.
"""

import asyncio
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import psutil

from unstick._adapters.interface import (
    Candidate,
    Endpoint,
    RuntimeFaultError,
    UnauthorizedError,
    Unreachable,
)
from unstick._platform import containers
from unstick._runtimes.opencode.client import Client
from unstick._runtimes.opencode.finding import processes
from unstick._runtimes.opencode.finding.probe import NotOpenCodeError, identify
from unstick._runtimes.opencode.manifest import KILO, MANIFEST, OPENCODE_1, OPENCODE_2
from unstick._runtimes.opencode.v2.registration import contained_registrations, registrations
from unstick._runtimes.opencode.via_plugin.connection import plugin_endpoints
from unstick._store.paths import Paths

_STARTING = 8.0  # seconds in which a new process may still open its port or find its service
_YOUNG = 60.0  # until then its sockets are listed on every look; later, on every tenth
_PROBE_PATIENCE = 0.3  # a slower answer is taken at the next look
_FAILURES_TOLERATED = 3
_SMALLEST_KILO = 50_000_000  # bytes; a tiny text editor has the same name

_NO_PORT = (
    "It opened no port. Run `unstick install opencode` and restart it, "
    "or start it with `opencode --port 0`."
)
_SUSPENDED = "It is suspended, as by Ctrl+Z. Run `fg` in its terminal."
_KILO = "It opened no port. Start it with `kilo --port 0`."
_CONTAINED = f"It runs in a container, and cannot be reached from outside. {containers.HOST_STEP}"
_NOT_UNDERSTOOD = (
    f"Its port does not answer as OpenCode {MANIFEST.oldest[OPENCODE_1.name]} and later do, "
    "so it is too old, or hung. Update OpenCode if it is older, and restart it."
)
_PRIVATE = (
    "It was started with --standalone, whose server keeps its password private. "
    "Start it without that flag."
)


@dataclass(slots=True)
class _Watched:
    candidate: Candidate
    looks: int = 0
    failed_probes: int = 0
    sockets: processes.Sockets = field(default_factory=processes.Sockets)
    probes: dict[str, asyncio.Task[bool | None]] = field(default_factory=dict)

    @property
    def url(self) -> str | None:
        """Its API. A process may listen on other ports too, for an OAuth callback or a plugin."""
        return next((url for url, p in self.probes.items() if p.done() and p.result()), None)

    @property
    def is_refused(self) -> bool:
        """Whether each of its ports answers as something else, or one keeps failing."""
        others = [probe.done() and probe.result() is False for probe in self.probes.values()]
        return (bool(others) and all(others)) or self.failed_probes >= _FAILURES_TOLERATED


class Discovery:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._watched: dict[Candidate, _Watched] = {}

    async def find(self, candidates: Sequence[Candidate]) -> list[Endpoint | Unreachable]:
        agents = [c for c in candidates if _is_agent(c)]
        for gone in self._watched.keys() - agents:
            await _abandon(self._watched.pop(gone))
        if not agents:
            return []
        watched = [self._watched.setdefault(agent, _Watched(agent)) for agent in agents]
        if started := [probe for each in watched for probe in _look_at(each)]:
            await asyncio.wait(started, timeout=_PROBE_PATIENCE)

        # Later ones win: a port over the plugin's socket, and a registration over a bare port.
        reached = {endpoint.pid: endpoint for endpoint in plugin_endpoints(self._paths)}
        reached |= {w.candidate.pid: _endpoint(w.url, w.candidate) for w in watched if w.url}
        sockets = {each.candidate.pid: each.sockets for each in watched}
        reached |= {endpoint.pid: endpoint for endpoint in _registered(sockets)}
        others = (_unreachable(w, watched) for w in watched if w.candidate.pid not in reached)
        return [*reached.values(), *filter(None, others)]

    async def aclose(self) -> None:
        while self._watched:
            await _abandon(self._watched.popitem()[1])


def _is_agent(candidate: Candidate) -> bool:
    # `serve --stdio` is the private server of another process, which is listed in its place.
    return (
        candidate.name.lstrip(".").startswith(MANIFEST.process_names)
        and processes.may_run_sessions(candidate.arguments)
        and "--stdio" not in candidate.arguments
    )


def _is_kilo(candidate: Candidate) -> bool:
    return "kilo" in candidate.name


def _endpoint(url: str, agent: Candidate) -> Endpoint:
    user = (os.environ.get("KILO_SERVER_USERNAME") or "kilo") if _is_kilo(agent) else None
    return Endpoint(url, user, pid=agent.pid)


def _look_at(watched: _Watched) -> list[asyncio.Task[bool | None]]:
    """Start a probe for each port of which nothing is known yet."""
    watched.looks += 1
    is_young = time.time() - watched.candidate.created < _YOUNG
    if watched.url or not (is_young or watched.looks % 10 == 1):
        return []
    watched.sockets = processes.sockets_of(watched.candidate.pid)
    started = []
    for host, port in watched.sockets.listening:
        url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        probe = watched.probes.get(url)
        if probe is None or (probe.done() and probe.result() is None):
            watched.failed_probes += probe is not None
            watched.probes[url] = asyncio.create_task(_is_opencode(url))
            started.append(watched.probes[url])
    return started


async def _is_opencode(url: str) -> bool | None:
    """None if it cannot be told yet."""
    try:
        async with aclosing(Client(Endpoint(url))) as client:
            await identify(client)
    except UnauthorizedError:
        return True
    except NotOpenCodeError:
        return False
    except RuntimeFaultError:
        return None
    return True


async def _abandon(watched: _Watched) -> None:
    for probe in watched.probes.values():
        probe.cancel()
    await asyncio.gather(*watched.probes.values(), return_exceptions=True)


def _registered(sockets: Mapping[int, processes.Sockets]) -> Iterator[Endpoint]:
    contained = (pid for pid in sockets if sockets[pid].listening and containers.is_contained(pid))
    for service in chain(registrations(), *map(contained_registrations, contained)):
        url = service.url.rstrip("/")
        # In a stale file, the pid or the port may be another program's by now.
        with suppress(ValueError):
            if processes.is_served_by(url, sockets.get(service.pid, processes.Sockets())):
                yield Endpoint(url, "opencode", service.password, service.pid)


def _unreachable(watched: _Watched, everyone: Sequence[_Watched]) -> Unreachable | None:
    agent = watched.candidate
    is_starting = time.time() - agent.created < _STARTING
    try:
        process = psutil.Process(agent.pid)
        label = KILO.label if _is_kilo(agent) else "OpenCode"
        if watched.sockets.listening and process.status() == psutil.STATUS_STOPPED:
            return Unreachable(label, agent.pid, process.cwd(), _SUSPENDED)
        if is_starting or (_is_kilo(agent) and not _is_large(agent.pid)):
            return None
        others = (other for other in everyone if other is not watched)
        is_client = any(_belongs_to(process, watched, other) for other in others)
        is_client &= "--standalone" not in agent.arguments
        if containers.is_contained(agent.pid) or containers.has_own("net", agent.pid):
            directory = str(containers.as_seen_by(agent.pid, Path(process.cwd())))
            return None if is_client else Unreachable(label, agent.pid, directory, _CONTAINED)
        has_api = processes.is_server(agent.arguments) or "--port" in agent.arguments
        if has_api and watched.is_refused and not _is_kilo(agent):
            return Unreachable(label, agent.pid, process.cwd(), _NOT_UNDERSTOOD)
        if processes.is_server(agent.arguments) or is_client:
            return None
        if "--standalone" in agent.arguments:
            return Unreachable(OPENCODE_2.label, agent.pid, process.cwd(), _PRIVATE)
        if _is_kilo(agent):
            return Unreachable(KILO.label, agent.pid, process.cwd(), _KILO)
        return Unreachable(OPENCODE_1.label, agent.pid, process.cwd(), _NO_PORT, "opencode")
    except (psutil.Error, OSError):
        return None


def _is_large(pid: int) -> bool:
    program = containers.as_seen_by(pid, Path(psutil.Process(pid).exe()))
    return program.stat().st_size > _SMALLEST_KILO


def _belongs_to(process: psutil.Process, watched: _Watched, other: _Watched) -> bool:
    """Whether it is only a client or a helper of `other`.

    A plain 2.x TUI has the command line of a 1.x one, but its sessions run in the service.
    OpenCode also starts language servers through its own binary.
    """
    if "--service" in watched.candidate.arguments:  # though a terminal may have started it
        return False
    ports = {port for _, port in other.sockets.listening}
    if ports & watched.sockets.peer_ports or process.ppid() == other.candidate.pid:
        return True
    return (
        "--service" in other.candidate.arguments
        and containers.are_together(process.pid, other.candidate.pid)
        and process.exe() == psutil.Process(other.candidate.pid).exe()
    )
