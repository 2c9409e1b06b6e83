"""Extend: give a session, and all that would cut it short, more time."""

from dataclasses import dataclass
from math import inf

from unstick._core.abilities import Ability, Lack
from unstick._core.commands import MoveTimer
from unstick._core.deadlines import Deadline, Keeper, deadlines
from unstick._core.memory import Reprieve
from unstick._core.state import Session, State


@dataclass(frozen=True, slots=True)
class Extension:
    reprieve: Reprieve
    sessions: tuple[Session, ...]
    moves: tuple[MoveTimer, ...]  # timers that companions keep


def obstacle(state: State, session: Session, soonest: Deadline | None, now: float) -> Lack | None:
    """Why the session's next deadline cannot be extended, if it cannot."""
    if soonest is None:
        return Lack("it has no deadline to extend")
    if soonest.keeper is Keeper.RUNTIME:
        if soonest.name == "wait":
            return Lack("this wait is not in contact with Unstick, so its cap cannot be moved")
        reason = f"Unstick cannot move the runtime's own timer on {soonest.subject}"
        lack = state.servers[session.server].lack(Ability.EXTEND_COMMAND)
        if lack and lack.install:
            return Lack(
                f"{reason}; the plugin would allow it: `unstick install {lack.install}`",
                lack.install,
            )
        return Lack(f"{reason}: {lack.reason}" if lack else reason)
    timer = soonest.call.timer if soonest.call and soonest.keeper is Keeper.COMPANION else None
    if timer and timer.latest is not None and max(now, soonest.at) >= timer.latest - 0.5:
        return Lack("it is already at the longest that the runtime allows")
    return None


def plan_extension(
    state: State, session: Session, seconds: float | None, now: float
) -> Extension | Lack:
    own = deadlines(state, session, now)
    if lack := obstacle(state, session, own[0] if own else None, now):
        return lack
    until = inf if seconds is None else max(now, own[0].at) + seconds
    sessions = (session, *state.ancestors(session), *state.awaited(session))
    moves = []
    for each in sessions:
        for deadline in deadlines(state, each, now):
            call = deadline.call
            if deadline.keeper is Keeper.COMPANION and deadline.at < until and call and call.timer:
                ends_at = min(until, inf if call.timer.latest is None else call.timer.latest)
                moves.append(MoveTimer(each.id, call.id, None if ends_at == inf else ends_at))
    return Extension(Reprieve(now, None if until == inf else until), sessions, tuple(moves))


def grant(state: State, sessions: tuple[Session, ...], reprieve: Reprieve) -> None:
    for session in sessions:
        session.memory = session.memory.reprieved(reprieve)
        state.changed.add(session.id)
