"""Countdowns, counts and names as only the window words them. The core has the rest."""

import math
import time
from collections.abc import Iterable

from unstick._core.api import figures, need_text
from unstick._core.api.rows import AskRow, AwayRow, BudgetRow, RunRow, SessionRow
from unstick._core.text import one_line, span
from unstick._ui.view_model import Tally

TICKS_FROM = 300  # seconds left
# The config's words for a policy, as the window says them.
POLICIES = {"prompt": "ask me", "allow": "allow", "deny": "reject"}

_TALLIED = {
    "deadline": "running out",
    "budget": "at budget",
    "your_turn": "your turn",
    "unknown": "out of contact",
}


def countdown(seconds: float) -> str:
    minutes, secs = divmod(abs(math.ceil(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 100:
        return f"{hours // 24}d"
    return f"{hours}:{minutes:02}:{secs:02}" if hours else f"{minutes}:{secs:02}"


def time_left(seconds: float) -> str:
    """Whole minutes while there are plenty, so that a calm window does not tick."""
    if abs(seconds) <= TICKS_FROM:
        return countdown(seconds)
    return span(abs(seconds) // 60 * 60)


def age(seconds: float) -> str:
    return span(max(0, int(seconds)) if seconds < 60 else seconds // 60 * 60)


def used(budget: BudgetRow) -> float:
    """From 0 to 1."""
    return min(1.0, budget["used"] / budget["limit"]) if budget["limit"] > 0 else 0.0


def tallied(kind: Tally, number: int) -> str:
    if kind == "ask":
        return figures.counted(number, "ask")
    return f"{number:,} {_TALLIED.get(kind, kind)}"


def summary(counts: dict[Tally, int]) -> str:
    return " · ".join(tallied(*each) for each in counts.items()) or "No agent is working"


def away(row: AwayRow) -> str:
    if (until := row["until_at"]) is None:
        return "Away"
    soon = until - time.time() < 24 * 3600
    return time.strftime(f"Away until {'' if soon else '%a '}%H:%M", time.localtime(until))


def title(row: SessionRow, limit: int = 200) -> str:
    return one_line(row["title"] or row["id"], limit)


def need_heading(row: SessionRow, limit: int = 200) -> str:
    return f"{need_text.heading(row, row['needs_you'] or 'failed')}: {title(row, limit)}"


def origin(row: SessionRow | AskRow | RunRow, titles: Iterable[str] = ()) -> str:
    """The project, sessions from the root down, and the agent: what matters is at the ends."""
    path = " › ".join([figures.place(row), *(one_line(each, 80) for each in titles)])
    return figures.joined(path, one_line(row["runtime_label"], 40))
