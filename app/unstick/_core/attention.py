"""Why a session needs a person, if it does. docs/needs-you.md states the rules."""

from typing import Literal

from unstick._core.api.requests import is_person
from unstick._core.api.rows import BudgetRow, DeadlineRow, NeedName
from unstick._core.diagnosis import Diagnosis
from unstick._core.model.state import Session, State
from unstick._core.timing.budgets import WARN_AT

WARNING = 30.0  # before a deadline that will end work


def need_of(
    state: State,
    session: Session,
    diagnosis: Diagnosis,
    deadline: DeadlineRow | None,
    budgets: list[BudgetRow],
    now: float,
) -> NeedName | None:
    name = diagnosis.state
    if session.asks:
        return "ask"
    if deadline and _is_imminent(deadline, now):
        return "deadline"
    run = state.root(session).run
    going = name != "unknown" and run is not None and run.ended is None
    if going and any(_is_nearly_spent(budget) for budget in budgets):
        return "budget"
    if name == "stalled":
        return None if not session.turn and run and run.stall_dismissed else "stalled"
    if name == "looping":
        return "looping"
    # A subagent's end is its parent's business, and one from before Unstick watched is history.
    if not session.run or session.run.dismissed:
        return None
    if name == "failed":
        return "failed"
    stop = session.saved.stop
    driven = session.attended and not session.closed and not (stop and is_person(stop.actor))
    # A server left running in the background must not hide the end of a turn for ever.
    over = name == "idle" or diagnosis.over or (name == "waiting" and "question" in marks(session))
    return "your_turn" if over and driven and not going else None


def since(session: Session, need: NeedName, now: float) -> float:
    if need in ("failed", "your_turn") and session.run and session.run.ended is not None:
        return session.run.ended
    return session.need[1] if session.need and session.need[0] == need else now


def marks(session: Session) -> list[Literal["question", "timed_out"]]:
    found: list[Literal["question", "timed_out"]] = []
    if turn := session.last_turn:
        if turn.last_words.rstrip(" \n*_`\"')”").endswith(("?", "？", "؟")):
            found.append("question")
        if turn.timed_out:
            found.append("timed_out")
    return found


def _is_nearly_spent(budget: BudgetRow) -> bool:
    once = budget["name"] == "repeats" and budget["used"] < 2
    return budget["used"] >= WARN_AT * budget["limit"] and not once


def _is_imminent(deadline: DeadlineRow, now: float) -> bool:
    if not deadline["enforced"] or deadline["paused"]:
        return False
    warning = WARNING
    if deadline["limit"] == "call" or deadline["total_s"] <= WARNING:
        # Or every command with a short timeout would be announced as it starts.
        warning = min(WARNING, deadline["total_s"] / 2)
    # An agent's own timer that is long past was a wrong estimate; Unstick's own is still to act.
    return deadline["at"] - now <= warning and (
        deadline["owner"] == "unstick" or now < deadline["at"] + 2
    )
