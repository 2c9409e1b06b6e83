"""What a phone is told of each thing in Needs you, and which buttons go with it.

Whoever reads the topic can press its buttons. So unless `phone.allow` is on, a message holds none
of an agent's text but the project's name, and no button that grants.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from unstick._core.api.board import ENDED, Alert, AskAlert, Board, Kind, project_of
from unstick._core.api.remedies import MORE_TIME, MUCH_MORE_TIME, Name, Remedy
from unstick._core.api.requests import Result
from unstick._core.api.rows import Update
from unstick._core.secrets import mask
from unstick._core.text import one_line, span

MAX_BUTTONS = 3  # ntfy refuses a fourth
QUIET, NORMAL, URGENT = 2, 3, 4  # ntfy's priorities; the first makes no sound
_MAX_LISTED = 8
_OUTCOMES: dict[Name, str] = {
    "allow": "Allowed once.",
    "answer": "Answered.",
    "reject": "Rejected.",
    "stop": "The command was stopped, and the model was told.",
    "retry": "Retried: the agent was told to go on.",
    "tell": "The agent was told that it is in a loop.",
    "more_time": f"Given {span(MORE_TIME)} more.",
    "extend": f"Given {span(MORE_TIME)} more.",
    "extend_more": f"Given {span(MUCH_MORE_TIME)} more.",
    "raise_budget": "The budget was doubled.",
    "cancel": "Cancelled.",
    "leave": "Left as it is.",
    "dismiss": "Dismissed.",
}


@dataclass(frozen=True, slots=True)
class Message:
    title: str
    body: str
    priority: int = NORMAL
    buttons: tuple[Remedy, ...] = ()


@dataclass(frozen=True)
class Item:
    """One ask, or one turn of a session, that needs a person."""

    alert: Alert
    allow: bool
    old: bool = False  # it had ended before Unstick started

    @property
    def kind(self) -> Kind:
        return self.alert.kind

    @property
    def doubtful(self) -> bool:
        return self.alert.doubtful

    @property
    def ended(self) -> bool:
        return self.kind in ENDED

    @cached_property
    def message(self) -> Message:
        alert, priority = self.alert, NORMAL if self.ended else URGENT
        buttons = tuple(filter(self._is_offered, alert.remedies))[:MAX_BUTTONS]
        if not self.allow:
            return Message(alert.title, project_of(alert), priority, buttons)
        body = "\n".join(filter(None, (alert.what, alert.where)))
        return Message(alert.heading, body, priority, buttons)

    def _is_offered(self, remedy: Remedy) -> bool:
        if remedy.name not in _OUTCOMES:
            return False
        cause = None if isinstance(self.alert, AskAlert) else self.alert.row["cause"]
        new_budget = remedy.name == "retry" and cause and cause["kind"] == "budget"
        return self.allow or not (remedy.grants or new_budget)


class Items:
    """Needs you as last known, in its order."""

    def __init__(self, started: float) -> None:
        self._started, self._board = started, Board(since=0)

    def merge(self, update: Update) -> None:
        self._board.merge(update)

    def now(self, now: float, *, allow: bool) -> dict[str, Item]:
        items: dict[str, Item] = {}
        for (kind, id), alert in self._board.left_to_us(self._board.alerts(now), "phone").items():
            if isinstance(alert, AskAlert):
                items[f"ask {id}"] = Item(alert, allow)
            elif kind != "finished":
                old = kind in ENDED and (alert.row["needs_you_at"] or 0) < self._started
                items.setdefault(f"session {id} {alert.row['turn']}", Item(alert, allow, old))
        return items


def summary(items: Collection[Item]) -> Message:
    """For those that wait for a message of their own."""
    counts = Counter(f"{item.kind.replace('_', ' ')} in {project_of(item.alert)}" for item in items)
    lines = [f"{count} × {what}" for what, count in counts.most_common(_MAX_LISTED)]
    if len(counts) > _MAX_LISTED:
        lines.append("…")
    lines.append("Each is sent with its buttons once an earlier one is handled.")
    return Message(f"{len(items)} more in Needs you", "\n".join(lines))


def outcome(message: Message, button: Remedy, result: Result, *, allow: bool) -> Message:
    if result.done:
        return closed(message, _OUTCOMES[button.name])
    # The reason may quote a command.
    why = one_line(mask(result.message)) if allow else "Unstick's window says how things stand."
    return closed(message, f"“{button.label}” did not work. {why}", URGENT)


def closed(message: Message, words: str, priority: int = QUIET) -> Message:
    """The message with a last word, and without its buttons."""
    return Message(message.title, f"{words}\n{message.body}", priority)
