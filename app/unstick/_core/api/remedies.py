"""What can be done about each entry of Needs you, the likeliest first.

Each remedy is a request that is bound to the turn, command or ask that was shown. A front end takes
as many as it has room for, and leaves out those that it has no means to offer.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from unstick._core.api import cause_words
from unstick._core.api import requests as r
from unstick._core.api.rows import AskRow, Control, NeedName, SessionRow
from unstick._core.model import causes
from unstick._core.text import one_line, span

MORE_TIME = 300.0
MUCH_MORE_TIME = 1800.0

Name = Literal[
    "allow", "answer", "reject", "stop", "retry", "tell", "reply", "more_time", "extend",
    "extend_more", "raise_budget", "cancel", "leave", "dismiss", "goto",
]  # fmt: skip

_BY_NEED: dict[NeedName, tuple[Name, ...]] = {
    "deadline": ("extend", "extend_more", "stop", "cancel"),
    "budget": ("raise_budget", "cancel", "leave"),
    "stalled": ("retry", "more_time", "cancel", "leave"),
    "looping": ("tell", "cancel", "leave", "retry"),
    "failed": ("retry", "reply", "dismiss"),
    "your_turn": ("reply", "dismiss"),
}
_FOR_A_COMMAND: tuple[Name, ...] = ("stop", "more_time", "leave", "retry", "cancel")
_BY_CAUSE: dict[str, tuple[Name, ...]] = {
    "suspended": ("goto", "leave"),
    "frozen": ("goto", "more_time", "leave"),
    "hook": ("cancel", "more_time", "leave"),
    "mcp": ("cancel", "more_time", "leave"),
    "context_full": ("retry", "goto", "dismiss"),
}


@dataclass(frozen=True, slots=True)
class Remedy:
    name: Name
    label: str
    request: r.Request

    @property
    def grants(self) -> bool:
        return r.grants(self.request)


def for_session(row: SessionRow, need: NeedName) -> list[Remedy]:
    """`reply` is the only one that lacks its text, which a person must type."""
    cause, names = row["cause"], _BY_NEED[need]
    if need == "stalled" and causes.is_command(cause) and "stop_command" not in row["off"]:
        names = _FOR_A_COMMAND
    elif need in ("stalled", "failed") and cause:
        names = _BY_CAUSE.get(cause["kind"], names)
    offered = {remedy.name: remedy for remedy in _usable(row)}
    return [offered[name] for name in names if name in offered]


def _usable(row: SessionRow) -> Iterator[Remedy]:
    id, turn, cause = row["id"], row["turn"], row["cause"]
    blocked = cause if causes.is_command(cause) else None
    stop = r.StopCommand(id, call=blocked["call"] if blocked else row["call"])
    every: list[tuple[Control, Name, str, r.Request]] = [
        ("stop_command", "stop", "Stop and tell it" if blocked else "Stop command", stop),
        ("retry", "retry", "Retry", r.RetrySession(id, "", turn, row["running"])),
        ("message", "reply", "Reply", r.SendMessage(id, "", turn)),
        ("extend", "more_time", "More time", r.Extend(id, MORE_TIME, turn)),
        ("extend", "extend", f"+{span(MORE_TIME)}", r.Extend(id, MORE_TIME, turn)),
        ("extend", "extend_more", f"+{span(MUCH_MORE_TIME)}", r.Extend(id, MUCH_MORE_TIME, turn)),
        ("cancel", "cancel", "Cancel", r.Cancel(id, turn=turn)),
        ("leave", "leave", "Leave it", r.LeaveIt(id, turn)),
        ("dismiss", "dismiss", "Dismiss", r.Dismiss(id, turn)),
        ("goto", "goto", "Go to", r.GoTo(id)),
    ]
    if cause and cause["kind"] == "loop":
        told = r.SendMessage(id, cause_words.for_model(cause, 0), turn)
        every.append(("message", "tell", "Tell it", told))
    for control, remedy, label, request in every:
        if control not in row["off"]:
            yield Remedy(remedy, label, request)
    if row["budgets"]:
        name, twice = row["budgets"][0]["name"], 2 * row["budgets"][0]["limit"]
        total: dict[str, Any] = {name: twice if name == "cost" else int(twice)}
        yield Remedy("raise_budget", "Double the budget", r.RaiseBudget(id, turn=turn, **total))


def for_ask(row: AskRow, *, shown_whole: bool) -> list[Remedy]:
    """Only a front end that shows all of the ask, unmasked, gets those that approve or answer."""
    id, digest, decision = row["id"], row["digest"], row["decision"]
    if row["off"]:
        return []
    found: list[Remedy] = []
    if shown_whole and row["questions"]:
        found += _answers(row)
    elif shown_whole:
        label = "Start the work" if row["subject"] == "plan" else "Allow once"
        found.append(Remedy("allow", label, r.ReplyToAsk(id, "once", digest=digest)))
    label = "Keep planning" if row["subject"] == "plan" else "Reject"
    if others := len(row["reject_takes"]):
        label = f"Reject this and {others} more"
    found.append(Remedy("reject", label, r.ReplyToAsk(id, "reject", digest=digest)))
    if decision:  # it cannot be changed, but repeating it tries again at once
        again = {"once": "allow", "reject": "reject"}.get(decision["reply"])
        return [remedy for remedy in found if remedy.name == again]
    return found


def _answers(row: AskRow) -> Iterator[Remedy]:
    question, *others = row["questions"]
    if others or question["multiple"]:
        return
    for number, option in enumerate(question["options"], 1):
        label = one_line(f"{number}. {option['label']}", 30)  # so that none can pass for ours
        yield Remedy("answer", label, r.AnswerAsk(row["id"], ((option["label"],),), row["digest"]))
