"""Needs you for a person who is not at the window: as alerts that are told once, secrets masked."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, Literal, Protocol, TypeVar, cast

from unstick._core.api import ask_text, figures, need_text, remedies
from unstick._core.api.needs_you import needs_you
from unstick._core.api.remedies import Remedy
from unstick._core.api.requests import GoTo
from unstick._core.api.row_cache import RowCache
from unstick._core.api.rows import AskRow, HostRow, NeedName, SessionRow, Update
from unstick._core.api.short_approval import whole_text
from unstick._core.secrets import mask, masked
from unstick._core.text import one_line, span

Kind = NeedName | Literal["finished"]
Key = tuple[Kind, str]  # with the id of the ask or session
K = TypeVar("K", bound=Hashable)

ENDED: tuple[Kind, ...] = ("failed", "your_turn", "finished")  # nothing is blocked or at risk
_READ = 5000  # characters
_ASK_TITLES = {
    "question": "An agent has a question",
    "shell": "An agent wants to run a command",
    "plan": "An agent has a plan for you to approve",
    "dialog": "An agent waits in its terminal",
}
_VERBS: dict[Kind, str] = {
    "budget": "is using up its budget",
    "stalled": "has stalled",
    "looping": "is going in circles",
    "failed": "has failed",
    "finished": "has finished",
}


@dataclass(frozen=True)
class _Alert:
    """Its words are made when they are asked for: thousands may stand, and few are being told."""

    kind: Kind
    doubtful: bool  # contact is lost, so it may be over
    go_to: tuple[Remedy, ...]  # to its terminal, if that is known


@dataclass(frozen=True)
class AskAlert(_Alert):
    row: AskRow

    @property
    def title(self) -> str:
        if self.row["decision"]:
            return "A reply has not reached its agent"
        return _ASK_TITLES.get(self.row["subject"], "An agent needs permission")

    @property
    def heading(self) -> str:
        return self.title

    @cached_property
    def what(self) -> str:
        if whole := whole_text(self.row):
            return whole
        row = self.row  # of which only the start is shown, and masking all could take seconds
        patterns = [each[:_READ] for each in row["patterns"][:20]]
        starts = {"plan": row["plan"][:_READ], "command": row["command"][:_READ]}
        shown = masked(
            cast(AskRow, row | starts | {"patterns": patterns, "diff": "", "detail": ""})
        )
        return "\n".join([ask_text.gist(shown, 200), *map(one_line, ask_text.reach(shown))])

    @property
    def where(self) -> str:
        return _where(self.row, "".join(self.row["ancestry"][-1:]))

    @cached_property
    def remedies(self) -> list[Remedy]:
        return remedies.for_ask(self.row, shown_whole=bool(whole_text(self.row)))


@dataclass(frozen=True)
class SessionAlert(_Alert):
    row: SessionRow
    now: float

    @property
    def title(self) -> str:
        row, who = self.row, "A subagent" if self.row["parent_id"] else "An agent"
        if self.kind == "deadline" and (deadline := row["deadline"]):
            if (left := round(deadline["at"] - self.now)) <= 0:
                return f"{who} is out of time"
            about = "about " if deadline["estimated"] else ""
            return f"{who} runs out of time in {about}{span(left)}"
        if self.kind == "your_turn":
            asks = "question" in row["marks"]
            return "Your turn: an agent asks you something" if asks else "Your turn"
        crashed = row["cause"] and row["cause"]["kind"] == "crashed"
        return f"{who} {'has crashed' if crashed else _VERBS.get(self.kind, 'needs you')}"

    @property
    def heading(self) -> str:
        """Like `title`, but it names the cause."""
        cause = self.row["cause"]
        if self.kind == "stalled" and cause and cause["kind"] != "phase":
            named = need_text.heading(self.row, "stalled")
            return f"{self.title}: {named[0].lower()}{named[1:]}"
        return self.title

    @cached_property
    def what(self) -> str:
        row, need = masked(self.row), "your_turn" if self.kind == "finished" else self.kind
        lines = [one_line(line) for line in need_text.matter(row, need, self.now)]
        if need == "your_turn":
            said = need_text.answer(row, lines=3, width=120)
            lines += [said.text, said.left_out and f"({said.left_out})"]
        return "\n".join(filter(None, lines))

    @property
    def where(self) -> str:
        return _where(self.row, self.row["title"])

    @cached_property
    def remedies(self) -> list[Remedy]:
        """Nothing can be typed into an alert, and a button must have a turn to be bound to."""
        if self.kind == "finished" or self.row["turn"] is None:
            return []
        return [each for each in remedies.for_session(self.row, self.kind) if each.name != "reply"]


# `title` and `heading` are Unstick's words alone; `what` and `where` hold an agent's.
Alert = AskAlert | SessionAlert


def project_of(alert: Alert) -> str:
    """All that an alert says of an agent where nothing else may be said."""
    return figures.project(alert.row["directory"])


def _where(row: AskRow | SessionRow, title: str) -> str:
    return " › ".join(filter(None, (mask(figures.place(row)), one_line(mask(title), 60))))


class Board:
    """The rows as last known. Runs that ended before `since` are old news."""

    def __init__(self, since: float) -> None:
        self._hosts: list[HostRow] = []
        self._since = since
        self._rows = RowCache()
        # Losing contact resolves nothing, and regaining it is no new cause.
        self._in_contact: dict[str, SessionRow] = {}
        self._your_turns: dict[str, str | None] = {}  # told as that, so not also as finished

    def merge(self, update: Update) -> None:
        self._rows.apply(update)
        self._hosts = update["supervisor"]["hosts"]
        for row in update["sessions"]:
            if row["state"] != "unknown":
                self._in_contact[row["id"]] = row
            if row["needs_you"] == "your_turn":
                self._your_turns[row["id"]] = row["turn"]
        for session in update["removed_sessions"]:
            self._in_contact.pop(session, None)
            self._your_turns.pop(session, None)

    def alerts(self, now: float) -> dict[Key, Alert]:
        return {(alert.kind, alert.row["id"]): alert for alert in self._standing(now)}

    def left_to_us(self, alerts: dict[Key, Alert], way: str) -> dict[Key, Alert]:
        """Without those of hosts that announce their own by "phone" or "urls"."""
        theirs = {host["name"] for host in self._hosts if way in host["announces"]}
        return {key: alert for key, alert in alerts.items() if alert.row["host"] not in theirs}

    def _standing(self, now: float) -> Iterator[Alert]:
        def about(row: SessionRow, kind: Kind) -> SessionAlert:
            return SessionAlert(kind, *self._reach(row["id"]), row, now)

        for need in needs_you(self._in_contact.values(), self._rows.asks.values()):
            if need.ask and need.open:
                yield AskAlert("ask", *self._reach(need.ask["session_id"]), need.ask)
            elif need.session and self._is_news(need.session, need.name):
                yield about(need.session, need.name)
        for row in self._in_contact.values():
            if row["state"] == "stalled" and row["needs_you"] in ("deadline", "budget"):
                yield about(row, "stalled")  # or its wait for `urls` restarts
            elif self._finished_quietly(row) and self._is_news(row, "finished"):
                yield about(row, "finished")

    def _reach(self, session: str) -> tuple[bool, tuple[Remedy, ...]]:
        if (row := self._rows.sessions.get(session)) is None:
            return False, ()
        known = row["terminal"] and "goto" not in row["off"]
        return row["state"] == "unknown", (Remedy("goto", "Go to", GoTo(session)),) if known else ()

    def _is_news(self, row: SessionRow, kind: Kind) -> bool:
        if kind == "deadline" and row["deadline"] and row["parent_id"]:
            return row["deadline"]["limit"] != "turn"  # which is told of its root
        ended_at = max(row["ended_at"] or 0, row["needs_you_at"] or 0)
        return kind not in ENDED or ended_at >= self._since

    def _finished_quietly(self, row: SessionRow) -> bool:
        finished = not row["running"] and row["outcome"] == "finished" and not row["parent_id"]
        return finished and self._your_turns.get(row["id"], "") != row["turn"]


class _Standing(Protocol):
    @property
    def doubtful(self) -> bool: ...


class SentLog(Generic[K]):
    """Which of the present alerts were told, and since when each has stood."""

    def __init__(self) -> None:
        self._since: dict[K, float] = {}
        self._told: set[K] = set()

    def due(self, alerts: Mapping[K, _Standing], now: float, delay: float) -> list[K]:
        self._since = {key: min(now, self._since.get(key, now)) for key in alerts}
        self._told &= alerts.keys()
        return [
            key
            for key, alert in alerts.items()
            if key not in self._told and not alert.doubtful and now - self._since[key] >= delay
        ]

    def told(self, keys: Collection[K]) -> None:
        self._told.update(keys)
