"""When to tell of an alert: once, in a group if many come together, and withdrawn when over."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from unstick._core.api.board import ENDED, Alert, Key, Kind, SentLog, project_of
from unstick._core.api.remedies import MORE_TIME
from unstick._core.api.requests import Request, Show, Snooze, grants
from unstick._core.text import one_line, span

SETTLE = 0.4  # long enough for a rule to answer, and for a burst to arrive whole
BURST = 3  # more of a kind than this in BURST_WINDOW are told as a group
BURST_WINDOW = 10.0
SNOOZE = 900.0
MAX_LISTED = 5
MAX_REMEDIES = 3

_GROUP_TITLES: dict[Kind, str] = {
    "ask": "{} asks need you",
    "deadline": "{} agents are running out of time",
    "budget": "{} agents are using up their budgets",
    "stalled": "{} agents have stalled",
    "looping": "{} agents are going in circles",
    "failed": "{} agents have failed",
    "your_turn": "Your turn in {} sessions",
    "finished": "{} agents have finished",
}


@dataclass(frozen=True, slots=True)
class AlertButton:
    label: str
    requests: tuple[Request, ...]

    @property
    def approves(self) -> bool:
        return any(map(grants, self.requests))


@dataclass(frozen=True, slots=True)
class Announcement:
    id: str
    title: str
    body: str  # plain text
    actions: tuple[AlertButton, ...]  # the last one is also what a click on it does
    keys: frozenset[Key] = frozenset()
    lasting: bool = False  # an agent is blocked, so it stays until that is over


class DesktopPlan:
    def __init__(self) -> None:
        self._sent_log = SentLog[Key]()
        self._showing: dict[str, Announcement] = {}
        self._recent: list[tuple[float, Kind, int]] = []  # when, of what, and how many at once
        self._numbers = count(1)

    def step(
        self,
        alerts: Mapping[Key, Alert],
        now: float,
        *,
        quiet: bool,
        finished: bool,
        focused: bool = False,
    ) -> tuple[list[Announcement], list[str]]:
        """The notices to send and the ids to withdraw. What `quiet` holds back comes after it.

        A `focused` window shows everything, so only what is pressing is told once it is left.
        """
        over = [id for id, notice in self._showing.items() if notice.keys.isdisjoint(alerts)]
        for id in over:
            del self._showing[id]
        self._recent = [sent for sent in self._recent if 0 <= now - sent[0] < BURST_WINDOW]
        due = self._sent_log.due(alerts, now, SETTLE)
        if focused:
            self._sent_log.told([key for key in alerts if key[0] in ENDED])
        if not finished:
            self._sent_log.told([key for key in due if key[0] == "finished"])
            due = [key for key in due if key[0] != "finished"]
        if quiet or focused:
            return [], over
        notices = []
        for kind in _GROUP_TITLES:
            if new := [alerts[key] for key in due if key[0] == kind]:
                notices += self._tell(kind, new, now)
        for notice in notices:
            self._showing[notice.id] = notice
            self._sent_log.told(notice.keys)
        return notices, over

    def _tell(self, kind: Kind, new: list[Alert], now: float) -> list[Announcement]:
        recent = [size for _, each, size in self._recent if each == kind]
        if sum(recent) + len(new) <= BURST:
            self._recent += [(now, kind, 1)] * len(new)
            return [self._single(alert) for alert in new]
        if len(new) == 1 or any(size > 1 for size in recent):
            return []  # they gather until the window has passed
        self._recent.append((now, kind, len(new)))
        return [self._group(kind, new)]

    def _single(self, alert: Alert) -> Announcement:
        return Announcement(
            f"unstick-{next(self._numbers)}",
            alert.heading,
            "\n".join(filter(None, (alert.what, alert.where))),
            (*buttons(alert), AlertButton("Show", (Show(alert.row["id"]),))),
            frozenset([(alert.kind, alert.row["id"])]),
            alert.kind not in ENDED,
        )

    def _group(self, kind: Kind, alerts: list[Alert]) -> Announcement:
        actions = [
            AlertButton(f"Snooze {span(SNOOZE)}", (Snooze(SNOOZE),)),
            AlertButton("Show", (Show(alerts[0].row["id"]),)),
        ]
        if kind == "deadline":
            offered = (each for alert in alerts for each in alert.remedies)
            if extensions := tuple(each.request for each in offered if each.name == "extend"):
                actions.insert(0, AlertButton(f"+{span(MORE_TIME)} each", extensions))
        lines = [one_line(f"{each.where}: {each.what}", 90) for each in alerts[:MAX_LISTED]]
        return Announcement(
            f"unstick-{next(self._numbers)}",
            _GROUP_TITLES[kind].format(len(alerts)),
            _listed(lines, len(alerts)),
            tuple(actions),
            frozenset((kind, alert.row["id"]) for alert in alerts),
            kind not in ENDED,
        )


def buttons(alert: Alert) -> list[AlertButton]:
    """A daemon may show only a line or two, so a question is answered in the window."""
    remedies = [each for each in alert.remedies if each.name != "answer"][:MAX_REMEDIES]
    offered = dict.fromkeys([*remedies, *alert.go_to])
    return [AlertButton(each.label, (each.request,)) for each in offered]


def still_offered(notice: Announcement, action: AlertButton, alerts: Mapping[Key, Alert]) -> bool:
    """False if a button would now do more, or something else, than its notice said."""
    if len(notice.keys) != 1 or action == notice.actions[-1]:
        return True
    (key,) = notice.keys
    return key in alerts and action in buttons(alerts[key])


def away_message(alerts: Sequence[Alert], *, include_commands: bool) -> tuple[str, str]:
    """A title and a body. A title or a reason can quote a command, so those are left out too."""
    title = alerts[0].title if len(alerts) == 1 else f"{len(alerts)} agents need you"
    lines = [
        f"{alert.heading} ({alert.where}): {one_line(alert.what)}"
        if include_commands
        else f"{alert.title} ({project_of(alert)})"
        for alert in alerts[:MAX_LISTED]
    ]
    return f"Unstick: {title}", _listed(lines, len(alerts))


def _listed(lines: Sequence[str], of: int) -> str:
    more = [f"and {of - len(lines)} more"] if of > len(lines) else []
    return "\n".join([*lines, *more])
