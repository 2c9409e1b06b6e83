"""Claude Code's own list of its running sessions: the files behind `claude agents --json`."""

import json
from contextlib import suppress
from pathlib import Path

import msgspec
import psutil

from unstick._core.model.asks import Ask
from unstick._core.model.events import SessionEvent, SessionSeen, TurnEnded, TurnStarted
from unstick._platform.containers import as_seen_by, own_pid, pid_namespace
from unstick._platform.processes import is_ours
from unstick._runtimes.claude_code.asks import dialog

_LARGEST = 65_536
_CLOCK_SLACK = 10.0


class Listed(msgspec.Struct, rename="camel"):
    pid: int
    session_id: str
    started_at: float  # milliseconds
    cwd: str = ""
    name: str = ""
    version: str = ""
    status: str = "idle"
    status_updated_at: float = 0
    waiting_for: str = "input needed"
    prompted_at: float | None = None
    entrypoint: str = "cli"
    kind: str = "interactive"
    job_id: str = ""
    pid_domain: str | None = None  # on Linux, it ends with the namespace in which `pid` holds

    @property
    def running(self) -> bool:
        return self.status == "busy" or self.asking

    @property
    def asking(self) -> bool:
        return self.status == "waiting" and self.waiting_for != "dialog open"

    def account(self) -> list[SessionEvent]:
        session, changed = self.session_id, self.status_updated_at / 1000
        events: list[SessionEvent] = [
            SessionSeen(
                session,
                directory=self.cwd,
                title=self.name,
                attended=not self.entrypoint.startswith("sdk"),  # `claude -p` is "sdk-cli"
                clients=(self.pid,) if self.entrypoint == "cli" and self.kind != "bg" else (),
            )
        ]
        if self.running:
            events.append(TurnStarted(session, (self.prompted_at or self.started_at) / 1000))
        elif self.prompted_at:
            events += [
                TurnStarted(session, self.prompted_at / 1000),
                TurnEnded(session, at=changed),
            ]
        return events

    def asks(self, why: str) -> list[Ask]:
        since = self.status_updated_at / 1000
        return [dialog(self.session_id, self.waiting_for, since, why)] if self.asking else []


def listed_pids(config: Path) -> list[int]:
    files = (config / "sessions").glob("*.json")
    return [int(f.stem) for f in files if f.stem.isdecimal() and read_listed(config, int(f.stem))]


def listing_file(config: Path, pid: int) -> Path:
    """Claude Code removes it when it exits normally."""
    return config / "sessions" / f"{own_pid(pid)}.json"


def read_listed(config: Path, pid: int) -> Listed | None:
    """None unless the file is sound and its process still runs: a killed one leaves it behind."""
    with suppress(OSError, OverflowError, ValueError, RecursionError, psutil.Error):
        process = psutil.Process(pid)
        with listing_file(config, pid).open("rb") as file:
            # msgspec's own decoder refuses a lone surrogate, which a name that was cut may hold.
            listed = msgspec.convert(json.loads(file.read(_LARGEST)), Listed)
        if listed.pid_domain and not listed.pid_domain.endswith(pid_namespace(pid)):
            return None  # of a sandbox that shares this home; here its pid is another process's
        if is_ours(process) and process.create_time() <= listed.started_at / 1000 + _CLOCK_SLACK:
            if listed.pid != pid:  # its pid and its folder are a container's
                listed.pid, listed.cwd = pid, str(as_seen_by(pid, Path(listed.cwd)))
            return listed
    return None
