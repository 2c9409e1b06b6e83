"""The running agents, what each lacks, and which have connected since. No widgets."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from unstick._core.api.needs_you import stands_for_host
from unstick._core.api.row_cache import RowCache
from unstick._core.api.rows import ServerRow, SessionRow, TerminalRow
from unstick._core.model.abilities import Ability
from unstick._store.values import is_loopback

# partial: it is seen and can be answered, but an install would add to that.
State = Literal["unseen", "partial", "connected", "closed"]

_LACKS = {
    Ability.SEE_PROGRESS: "seeing its progress",
    Ability.REPLY: "answering its asks",
    Ability.CANCEL_TURN: "cancelling",
    Ability.STOP_COMMAND: "stopping one command",
    Ability.EXTEND_COMMAND: "extending a command",
    Ability.SUBAGENT_TIMEOUT: "subagent timeouts",
    Ability.MESSAGE: "replies",
}


@dataclass(frozen=True, slots=True)
class Agent:
    key: str
    label: str
    state: State
    lacks: str = ""  # in words
    install: str | None = None  # the target that would mend it
    directories: tuple[str, ...] = ()
    terminals: tuple[TerminalRow, ...] = ()
    pid: int | None = None  # of one that cannot be reached
    address: str = ""


def running_agents(rows: RowCache) -> Iterator[Agent]:
    for each in rows.unreachable:
        lacks = "It cannot be reached." if each["install"] else each["advice"]
        where = (each["directory"],) if each["directory"] else ()
        key = f"pid {each['pid']}"
        yield Agent(key, each["label"], "unseen", lacks, each["install"], where, pid=each["pid"])
    roots: dict[str, list[SessionRow]] = {}
    for session in rows.sessions.values():
        if session["parent_id"] is None:
            roots.setdefault(session["server"], []).append(session)
    for server in rows.servers.values():
        if server["label"] and not server["ended"] and not stands_for_host(server):
            yield _of_server(server, roots.get(server["id"], []))


def something_to_connect(rows: RowCache) -> bool:
    """Whether an install would bring an agent into sight."""
    return any(agent["install"] for agent in rows.unreachable) or any(
        server["install"] and not server["abilities"] and not server["ended"]
        for server in rows.servers.values()
    )


def asks_needing_a_plugin(rows: RowCache) -> int:
    return sum(bool(ask["off"] and ask["off"]["install"]) for ask in rows.asks.values())


def _of_server(server: ServerRow, sessions: list[SessionRow]) -> Agent:
    terminals = {row["terminal"]["pid"]: row["terminal"] for row in sessions if row["terminal"]}
    agent = Agent(
        server["id"],
        server["label"],
        "connected",
        directories=tuple(dict.fromkeys(filter(None, (row["directory"] for row in sessions)))),
        terminals=tuple(terminals.values()),
        address=server["url"],
    )
    install, abilities = server["install"], server["abilities"]
    if server["health"] in ("lost", "unauthorized"):
        return replace(agent, state="unseen", lacks=server["problem"] or server["health"])
    if abilities and not install:
        return agent
    if abilities:
        missing = [words for ability, words in _LACKS.items() if ability not in abilities]
        lacks = f"Not possible yet: {', '.join(missing) or 'what its newer plugin adds'}."
    else:
        off = (row["off"]["cancel"]["reason"] for row in sessions if "cancel" in row["off"])
        why = "" if install else server["problem"] or next(off, "")
        lacks = why or "It is only listed: Unstick cannot see its progress, answer it or cancel it."
    if install and server["url"].startswith("http") and not is_loopback(server["url"]):
        lacks, install = f"{lacks} On its own machine, run: unstick install {install}", None
    return replace(agent, state="partial" if abilities else "unseen", lacks=lacks, install=install)


class Checklist:
    """An agent keeps its line through a restart, which gives it a new pid and address."""

    def __init__(self) -> None:
        self.agents: list[Agent] = []
        self._newcomers: set[str] = set()  # they came after the first look

    def update(self, rows: RowCache) -> None:
        running = {agent.key: agent for agent in running_agents(rows)}
        if self.agents:
            self._newcomers |= running.keys() - {agent.key for agent in self.agents}
        lines = []
        for old in self.agents:
            if new := running.pop(old.key, None):
                lines.append(replace(new, install=new.install or old.install))
            elif old.install and old.state != "connected":
                lines.append(replace(old, state="closed"))
        lines += running.values()
        for closed in [line for line in lines if line.state == "closed"]:
            if heir := self._successor(closed, lines):
                self._newcomers.discard(heir.key)
                lines.remove(heir)
                lines[lines.index(closed)] = replace(heir, install=closed.install)
        self.agents = lines

    def _successor(self, closed: Agent, lines: list[Agent]) -> Agent | None:
        """One with no session yet names no directory, so any newcomer of its kind may be it."""
        for line in lines:
            alike = line.label == closed.label and line.state != "closed"
            same_place = not line.directories or set(line.directories) & set(closed.directories)
            if line.key in self._newcomers and alike and (same_place or not closed.directories):
                return line
        return None
