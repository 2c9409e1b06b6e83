"""How long a tree can go without a look, if no event comes."""

from collections.abc import Mapping

from unstick._core.api.rows import SessionRow
from unstick._core.attention import WARNING
from unstick._core.model.state import Session, State
from unstick._core.timing import limits

LONGEST = 10.0
SETTLED_ASK = 2.0  # by then, what the rules make of an ask no longer depends on its siblings

_STEADY_STATES = ("working", "waiting", "asking", "idle", "failed")  # their reasons hold no time
_STEADY_NEEDS = (None, "ask", "failed", "your_turn")


def calm_for(state: State, rows: Mapping[str, SessionRow], now: float) -> float:
    """Seconds until time alone could change a state or make something due; 0 if it is changing."""
    seconds = LONGEST
    for row in rows.values():
        if row["state"] not in _STEADY_STATES or row["needs_you"] not in _STEADY_NEEDS:
            return 0
        if _has_business(state, state.sessions[row["id"]], now):
            return 0
        stall = limits.for_model(state.config.limits, row["model"]).stall
        if stall and row["state"] != "asking":
            seconds = min(seconds, stall - row["quiet_s"])
        if (deadline := row["deadline"]) and not deadline["paused"]:
            seconds = min(seconds, deadline["at"] - WARNING - now)
    return max(0.0, seconds)


def _has_business(state: State, session: Session, now: float) -> bool:
    asks = state.config.asks
    if any(
        asks.timeout or asks.wait or now < p.seen_at + SETTLED_ASK for p in session.asks.values()
    ):
        return True
    # A plugin's timer knows nothing of pauses, so it is moved along while one lasts.
    timers = (call.timer for call in session.calls.values() if call.timer)
    return session.saved.paused_since is not None and any(timer.movable for timer in timers)
