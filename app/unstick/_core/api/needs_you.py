"""The one ordered list of what needs a person, and why it may not be all.

The window, `status`, `watch`, notifications and the phone only lay it out. An entry's words are in
`ask_text` and `need_text`, and what can be done about it is in `remedies`.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import get_args

from unstick._core.api.figures import counted
from unstick._core.api.rows import CONNECTING, AskRow, NeedName, ServerRow, SessionRow
from unstick._core.text import one_line

ORDER: tuple[NeedName, ...] = get_args(NeedName)


@dataclass(frozen=True, slots=True)
class Need:
    name: NeedName
    id: str  # of the ask, or else of the session
    since: float
    session: SessionRow | None = None  # for all but an ask
    ask: AskRow | None = None

    @property
    def open(self) -> bool:
        return self.ask is None or is_open(self.ask)


def needs_you(sessions: Iterable[SessionRow], asks: Iterable[AskRow]) -> list[Need]:
    """The most pressing kind first, and the oldest first within a kind."""
    found = [Need("ask", row["id"], row["asked_at"], ask=row) for row in asks]
    found += [
        Need(name, row["id"], row["needs_you_at"] or 0, session=row)
        for row in sessions
        if (name := row["needs_you"]) and name != "ask"
    ]
    return sorted(found, key=lambda need: (ORDER.index(need.name), need.since, need.id))


def is_open(ask: AskRow) -> bool:
    """Whether it waits for a person. One whose answer is on its way is listed, but not counted or
    announced, unless that answer cannot be delivered.
    """
    return bool(ask["decision"]["error"]) if ask["decision"] else not ask["held"]


def stands_for_host(server: ServerRow) -> bool:
    """A host that is out of contact is listed in place of its servers."""
    return server["label"] == server["host"]


def blind_spots(
    sessions: Collection[SessionRow],
    servers: Iterable[ServerRow],
    unreachable: int,
    *,
    searching: bool = False,
) -> list[str]:
    """A sentence for each thing that Unstick cannot see, or was told to leave out. With none,
    an empty list means that all is well.
    """
    found = [f"{counted(unreachable, 'agent')} cannot be reached."] if unreachable else []
    if searching:
        found.append("It is still looking for agents.")
    if lost := sum(row["state"] == "unknown" for row in sessions):
        found.append(f"Contact is lost with {counted(lost, 'session')}.")
    if aside := sum(row["aside"] for row in sessions):
        found.append(f"You have put {counted(aside, 'session')} aside.")
    busy = {row["server"] for row in sessions if row["running"]}
    for server in servers:
        name = one_line(server["label"] or server["url"], 60)
        if server["ended"]:
            continue
        if server["problem"] == CONNECTING:
            found.append(f"It is still connecting to {name}.")
        elif server["health"] != "connected":
            found.append(f"The connection to {name} is {server['health']}.")
        elif server["id"] in busy and "see_progress" not in server["abilities"]:
            found.append(f"{name} does not show its progress, so a stall would go unseen.")
    return list(dict.fromkeys(found))
