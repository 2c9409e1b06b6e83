"""Extend: give a session, and all that would cut it short, more time."""

from dataclasses import dataclass
from math import inf

from unstick._core.attention import WARNING
from unstick._core.commands import LimitMove, TimerMove
from unstick._core.diagnosis import diagnose
from unstick._core.model.abilities import Ability, Unavailable
from unstick._core.model.saved_session import ExtraTime
from unstick._core.model.state import Session, State
from unstick._core.timing.deadlines import Deadline, Keeper, deadlines


@dataclass(frozen=True, slots=True)
class Extension:
    extra: ExtraTime
    sessions: tuple[Session, ...]
    moves: tuple[TimerMove | LimitMove, ...]  # timers that plugins keep
    fixed: str = ""  # why its soonest timer stays as it is, if it does


def obstacle(
    state: State, session: Session, soonest: Deadline | None, now: float
) -> Unavailable | None:
    """Why it cannot be given more time. A stall can, unless a timer is about to end it anyway."""
    lack = _immovable(state, session, soonest, now)
    ending = soonest and not soonest.detaches and -2 < soonest.at - now <= WARNING
    if lack and not ending and diagnose(state, session, now).state in ("stalled", "looping"):
        return None
    return lack


def _immovable(
    state: State, session: Session, soonest: Deadline | None, now: float
) -> Unavailable | None:
    if soonest is None:
        return Unavailable("it has no deadline to extend" if session.turn else "it is not running")
    if soonest.keeper is Keeper.RUNTIME:
        if soonest.name == "wait":
            return Unavailable(
                "this wait is not in contact with Unstick, so its cap cannot be moved"
            )
        reason = f"Unstick cannot move the runtime's own timer on {soonest.subject}"
        lack = state.servers[session.server].lack(Ability.EXTEND_COMMAND)
        if lack and lack.install:
            return Unavailable(
                f"{reason}; the plugin would allow it: `unstick install {lack.install}`",
                lack.install,
            )
        return Unavailable(f"{reason}: {lack.reason}" if lack else reason)
    timer = soonest.call.timer if soonest.call and soonest.keeper is Keeper.PLUGIN else None
    if timer and timer.latest is not None and max(now, soonest.at) >= timer.latest - 0.5:
        return Unavailable("it is already at the longest that the runtime allows")
    return None


def plan_extension(
    state: State, session: Session, seconds: float | None, now: float
) -> Extension | Unavailable:
    own = deadlines(state, session, now)
    if lack := obstacle(state, session, own[0] if own else None, now):
        return lack
    fixed = _immovable(state, session, own[0], now) if own else None
    soonest = next((each.at for each in own if each.is_ours or not fixed), now)
    until = inf if seconds is None else max(now, soonest) + seconds
    sessions = (session, *state.ancestors(session), *state.awaited(session))
    moves: list[TimerMove | LimitMove] = []
    for each in sessions:
        for deadline in deadlines(state, each, now):
            call = deadline.call
            if deadline.keeper is Keeper.PLUGIN and deadline.at < until and call and call.timer:
                ends_at = min(until, inf if call.timer.latest is None else call.timer.latest)
                if ends_at > deadline.at:
                    moves.append(TimerMove(each.id, call.id, None if ends_at == inf else ends_at))
        for name, timer in each.turn.timers.items() if each.turn else ():
            if timer.movable and timer.ends_at is not None and timer.ends_at < until:
                moves.append(LimitMove(each.id, name, None if until == inf else until))
    extra = ExtraTime(now, None if until == inf else until)
    return Extension(extra, sessions, tuple(moves), fixed.reason if fixed else "")
