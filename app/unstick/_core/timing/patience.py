"""How many times its limit a silence may last before it is ended.

The limit itself is for what shows that it cannot get on. A silence that healthy work would keep
too, as a daemon's client or a reasoning model does, gets several times as long.
"""

from unstick._core import quiet_commands, repetition
from unstick._core.model.abilities import Ability
from unstick._core.model.config import IN_DOUBT
from unstick._core.model.events import CallKind
from unstick._core.model.state import Session, State
from unstick._core.model.turn import Call, Turn
from unstick._core.timing import limits


def of_command(session: Session, call: Call) -> int:
    """One that was stopped and is run again gets twice the time, so it gets through in the end."""
    again: int = 2 ** session.stopped.count(call.label)
    return again if quiet_commands.is_stuck(call) else again * IN_DOUBT


def of_turn(state: State, session: Session) -> int:
    """It waits as long as any subagent that it waits for."""
    below = state.awaited(session) if session.id in state.child_ids else ()
    return max(_own(state, each, each.turn) for each in (session, *below) if each.turn)


def _own(state: State, session: Session, turn: Turn) -> int:
    if repetition.of_turn(turn):
        return 1
    if not (calls := turn.blocking):
        in_a_hook = turn.phase and turn.phase.waits_for == "hook"  # which may run a test suite
        may_work = turn.is_unseen or in_a_hook or turn.step.doing == "thinking"
        return IN_DOUBT if may_work and turn.step.hung_since is None else 1
    first = quiet_commands.holding_up(session)
    can_stop = not state.servers[session.server].lack(Ability.STOP_COMMAND)
    if first and can_stop and quiet_commands.is_stuck(first):  # the others will run on
        calls = [first]
    return max(1 if _is_bounded(state, call) else of_command(session, call) for call in calls)


def _is_bounded(state: State, call: Call) -> bool:
    """Whether a limit of its own says how long it may take."""
    if call.kind in (CallKind.SUBAGENT, CallKind.WAIT) or call.wait:
        return True
    return limits.has_own_timeout(call) or limits.for_tool(state.config.limits, call) is not None
