"""Why a session needs a person, if it does. docs/needs-you.md states the rules."""

from collections.abc import Mapping
from typing import Literal, NamedTuple
from zlib import crc32

from unstick._core.api.requests import is_person
from unstick._core.api.rows import BudgetRow, DeadlineRow, NeedName
from unstick._core.diagnosis import Diagnosis
from unstick._core.model import causes
from unstick._core.model.state import Session, State
from unstick._core.timing.budgets import WARN_AT

WARNING = 30.0  # before a deadline that will end work


class Mark(NamedTuple):
    """What tells a need from another of its name. It is the same after a restart of Unstick."""

    subject: str = ""
    kind: str = ""  # of its cause; empty while that is unknown, as it is just after a restart
    began: float = 0.0  # its command or step


def need_of(session: Session, standing: Mapping[NeedName, Mark], now: float) -> NeedName | None:
    """The first that a person has not put aside."""
    aside = session.saved.aside
    if not aside or (aside.until is not None and now >= aside.until):
        return next(iter(standing), None)
    for name, mark in standing.items():
        if mark.began > aside.at or not aside.needs.get(name, "").startswith(_stored(mark)):
            return name
    return None


def kept(standing: Mapping[NeedName, Mark]) -> dict[str, str]:
    """As an `Aside` holds them."""
    return {name: _stored(mark) for name, mark in standing.items()}


def _stored(mark: Mark) -> str:
    """A checksum, because the journal would mask a secret in a command."""
    return f"{crc32(mark.subject.encode(errors='replace')):08x} {mark.kind}"


def needs(
    state: State,
    session: Session,
    diagnosis: Diagnosis,
    deadline: DeadlineRow | None,
    budgets: list[BudgetRow],
    now: float,
) -> dict[NeedName, Mark]:
    """All that apply, in order. Each has a mark, which changes when its cause does."""
    name, run = diagnosis.state, state.root(session).run
    halted = state.servers[session.server].halted(now)
    found: dict[NeedName, Mark] = {}
    if session.asks and not halted:
        return {"ask": Mark()}
    stalled = name == "stalled" and (session.turn or halted or not (run and run.stall_dismissed))
    if stalled and causes.is_command(diagnosis.cause) and diagnosis.cause["kind"] != "unknown":
        found["stalled"] = _mark(session, diagnosis)  # its cause says more than its countdown
    if deadline and _is_imminent(deadline, now):
        found["deadline"] = Mark(f"{deadline['description']} {deadline['at']:.0f}")
    going = name != "unknown" and run is not None and run.ended is None
    if run and going and (near := [each for each in budgets if _is_nearly_spent(each)]):
        found["budget"] = Mark(f"{run.id} {sorted((b['name'], b['limit']) for b in near)}")
    if stalled:
        found["stalled"] = _mark(session, diagnosis)
    elif name == "looping":
        found["looping"] = _mark(session, diagnosis)
    elif name != "stalled" and (ended := _after_its_turn(session, diagnosis, going)):
        found[ended] = _mark(session, diagnosis)
    return found


def _after_its_turn(session: Session, diagnosis: Diagnosis, going: bool) -> NeedName | None:
    # A subagent's end is its parent's business, and one from before Unstick watched is history.
    if not session.run or session.run.dismissed:
        return None
    name, stop = diagnosis.state, session.saved.stop
    if name == "failed":
        return "failed"
    driven = session.attended and not session.closed and not (stop and is_person(stop.actor))
    # A server left running in the background must not hide the end of a turn for ever.
    over = name == "idle" or diagnosis.over or (name == "waiting" and "question" in marks(session))
    return "your_turn" if over and driven and not going else None


def _mark(session: Session, diagnosis: Diagnosis) -> Mark:
    cause, turn = diagnosis.cause, session.last_turn
    if causes.is_command(cause):
        call = next(each for each in session.calls.values() if each.token == cause["call"])
        kind = "" if cause["kind"] == "unknown" else cause["kind"]
        return Mark(f"{call.id} {call.label}", kind, call.started)
    if cause and cause["kind"] == "loop":
        return Mark(f"{cause['of']} {cause['what']}")
    if cause and (cause["kind"] == "suspended" or cause["kind"] == "frozen"):
        return Mark(f"{cause['kind']} {cause['pid']}")  # put aside only until the halt ends
    return Mark(str(cause and cause["kind"]), began=turn.step.started if turn else 0)


def since(session: Session, need: NeedName, now: float) -> float:
    if need in ("failed", "your_turn") and session.run and session.run.ended is not None:
        return session.run.ended
    return session.need[1] if session.need and session.need[0] == need else now


def marks(session: Session) -> list[Literal["question", "timed_out"]]:
    found: list[Literal["question", "timed_out"]] = []
    if turn := session.last_turn:
        if turn.words.question:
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
    if deadline["limit"] == "call" or deadline["renews"] or deadline["total_s"] <= WARNING:
        # Or every command with a short timeout, and every pause, would be announced.
        warning = min(WARNING, deadline["total_s"] / 2)
    # An agent's own timer that is long past was a wrong estimate; Unstick's own is still to act.
    return deadline["at"] - now <= warning and (
        deadline["owner"] == "unstick" or now < deadline["at"] + 2
    )
