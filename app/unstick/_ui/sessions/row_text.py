"""What a row says, as values. A row is repainted only when one of them changes."""

from typing import Literal, NamedTuple

from unstick._core.api import figures, need_text
from unstick._core.api.rows import SessionRow, StateName
from unstick._core.model import causes
from unstick._core.text import one_line
from unstick._ui import actions, wording
from unstick._ui.actions import UiAction
from unstick._ui.view_model import PRESSING, Tally, tally

SOON = 60.0  # a countdown turns amber from here
NEARLY_SPENT = 0.8
BAR_STEPS = 40
COMMAND_SHOWN = 22  # characters


class Gauge(NamedTuple):
    """A figure with a thin bar under it."""

    text: str
    filled: int | None  # of BAR_STEPS; None for no bar
    tone: Literal["calm", "soon", "over", "still"]
    aside: str = ""  # shown before it where there is room


class Look(NamedTuple):
    title: str
    state: StateName
    reason: str
    mark: Tally = "unknown"
    word: str = "unknown"  # for the state
    badge: StateName | None = None
    buttons: tuple[UiAction, ...] = ()  # left to right; the leftmost go first when room is short
    off: frozenset[str] = frozenset()
    troubled: bool = False

    @property
    def spoken(self) -> str:
        below = f"; a subagent is {self.badge}" if self.badge else ""
        return f"{self.title}: {self.word}, {self.reason}{below}"


def look_of(row: SessionRow, now: float, *, live: bool) -> Look:
    if not live:
        return Look(wording.title(row), "unknown", f"was {row['state']} when last heard of")
    state, reason = row["state"], need_text.reason(_with_short_command(row), now)
    mark: Tally = state
    if (wait := row["wait"]) and wait["detail"] not in reason:
        reason = f"{reason} · {wait['detail']}"
    if row["needs_you"] == "your_turn":
        mark, reason = (
            "your_turn",
            row["question"] or need_text.last_sentence(row["last_words"]) or reason,
        )
    elif state == "idle" and row["outcome"] in ("cancelled", "interrupted"):
        mark = "cancelled"
    if row["policy"]:
        reason = f"asks: {wording.POLICIES.get(row['policy'], row['policy'])} · {reason}"
    below = row["worst_below"]
    return Look(
        title=wording.title(row),
        state=state,
        reason=one_line(reason),
        mark=mark,
        word="your turn" if mark == "your_turn" else state,
        badge=None if below in ("working", "waiting", "idle", state) else below,
        buttons=_buttons(row),
        off=frozenset(row["off"]),
        troubled=tally(row, now) in (*PRESSING, "overdue"),
    )


def _with_short_command(row: SessionRow) -> SessionRow:
    """The cause comes after the command, and must not be pushed out of the row by it."""
    if not causes.is_command(cause := row["cause"]):
        return row
    short = cause.copy()
    short["command"] = one_line(cause["command"], COMMAND_SHOWN)
    return {**row, "cause": short}


def _buttons(row: SessionRow) -> tuple[UiAction, ...]:
    stuck = row["state"] in ("stalled", "looping", "failed")
    offered = {
        actions.RETRY: stuck and "retry" not in row["off"],
        actions.STOP_COMMAND: "stop_command" not in row["off"],
        actions.END_WAIT: "end_wait" not in row["off"],
        actions.EXTEND_5M: row["deadline"] is not None,
        actions.EXTEND_MENU: row["deadline"] is not None,
        actions.CANCEL: row["running"] or "cancel" not in row["off"],
        actions.GO_TO: "goto" not in row["off"],
        actions.SESSION_MENU: True,
    }
    return tuple(action for action, shown in offered.items() if shown)


def clock_of(row: SessionRow, now: float, *, live: bool) -> Gauge | None:
    if not live or row["state"] == "unknown":
        return None
    if (row["resets_at"] or 0) > now:
        return Gauge(f"resets {wording.time_left((row['resets_at'] or 0) - now)}", None, "still")
    if row["retry_at"]:
        return Gauge(f"retry {wording.time_left(max(0, row['retry_at'] - now))}", None, "still")
    if not (deadline := row["deadline"]):
        return None
    if deadline["paused"]:
        return Gauge("paused", None, "still")
    left = deadline["at"] - now
    text = ("~" if deadline["estimated"] else "") + wording.time_left(left)
    used = 1 - left / deadline["total_s"] if deadline["total_s"] > 0 else 1
    if row["wait"] and row["wait"]["fraction"] is not None:
        used = row["wait"]["fraction"]
    filled = round(BAR_STEPS * min(1, max(0, used)))
    if deadline["limit"] == "wait":  # its cap is a normal return, so there is nothing to warn of
        return Gauge(wording.time_left(max(0, left)), filled, "calm")
    if left <= -1:
        return Gauge(f"overdue {text}", None, "over")
    fixed = " fixed" if deadline["owner"] == "runtime" else ""
    renewing = "↻ " if deadline["renews"] else ""
    return Gauge(renewing + text + fixed, filled, "soon" if left <= SOON else "calm")


def spend_of(row: SessionRow) -> Gauge | None:
    """The cost, over a bar of the fullest budget."""
    cost, rate = figures.cost_of(row, under="<"), figures.rate_of(row)
    countable = [each for each in row["budgets"] if each["kept"]]
    if not (countable and row["running"]):
        return Gauge(cost, None, "still", rate) if cost else None
    used = wording.used(countable[0])
    tone: Literal["over", "soon", "still"] = (
        "over" if used >= 1 else "soon" if used >= NEARLY_SPENT else "still"
    )
    return Gauge(cost or f"{used:.0%}", round(BAR_STEPS * used), tone, rate)


def explanation(row: SessionRow) -> str:
    """The row in full, for its tooltip."""
    lines = [row["title"] or row["id"], f"{row['state']}: {row['reason']}"]
    if deadline := row["deadline"]:
        lines.append(need_text.limit_words(deadline))
        if deadline["owner"] == "runtime":
            lines.append("This is the agent's own timer, which Unstick cannot move.")
        elif deadline["limit"] != "wait" and not deadline["enforced"]:
            lines.append("When it runs out the row turns overdue, and the work goes on.")
        if deadline["estimated"]:
            lines.append("Its start was not seen, so the time is an estimate (~).")
        if deadline["paused"]:
            lines.append(f"Paused with {wording.countdown(deadline['remaining_s'])} left.")
    lines += [f"Budget: {need_text.budget_use(budget)}" for budget in row["budgets"]]
    tokens = figures.counted(row["tokens"], "token") if row["tokens"] else ""
    cost = figures.cost_of(row) if row["cost_known"] else "cost not reported"
    facts = [row["runtime_label"], figures.pane(row["terminal"]), row["agent"], row["model"]]
    facts += [tokens, cost, figures.rate_of(row), row["id"]]
    return "\n".join([*lines, " · ".join(filter(None, facts))])
