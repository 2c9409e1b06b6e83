"""Retrying a root session whose turn Unstick ended: how often, and when."""

from zlib import crc32

from unstick._core.model.abilities import Ability
from unstick._core.model.saved_session import AfterStop
from unstick._core.model.state import Session, State
from unstick._core.timing import limits

RETRY_WITHIN = 3600.0  # nobody expects a session to start by itself when Unstick opens next day
AFTER_RESET = 5.0  # the provider's clock may be behind ours
LONGEST_WAIT = 120.0
JITTER = 0.25


def after_this_attempt(state: State, session: Session) -> AfterStop:
    return (
        AfterStop.RETRY if session.saved.attempt < state.config.retry.attempts else AfterStop.FAIL
    )


def retry_at(state: State, session: Session) -> float | None:
    """When the idle session is to be prompted to go on, if it is."""
    saved, turn = session.saved, session.last_turn
    if (
        not saved.stop
        or saved.stop.then is not AfterStop.RETRY
        or not turn
        or turn.ended_at is None
    ):
        return None
    wait = min(LONGEST_WAIT, state.config.retry.first_wait * 2 ** min(saved.attempt - 1, 10))
    # Derived, not drawn, so that it holds still between passes and across a restart.
    share = crc32(f"{session.id}/{saved.attempt}".encode()) / 2**32
    at = turn.ended_at + wait * (1 + JITTER * share)
    return None if _past_the_turn_limit(state, session, at) else at


def after_reset_at(state: State, session: Session, now: float) -> float | None:
    """When a session that hit a usage limit is to be prompted to go on, if it is."""
    end, run = session.last_turn.end if session.last_turn else None, session.run
    if not state.config.retry.after_reset or not end or not run or end.resets_at is None:
        return None
    if (
        end.resumes
        or run.dismissed
        or run.prompted_after_reset
        or not session.attended
        or session.closed
    ):
        return None
    if state.servers[session.server].lack(Ability.RETRY) or now > end.resets_at + RETRY_WITHIN:
        return None
    return end.resets_at + AFTER_RESET


def _past_the_turn_limit(state: State, session: Session, at: float) -> bool:
    saved = session.saved
    limit = limits.named(state.config.limits, session.model, "turn").seconds
    if not limit or saved.prompted_at is None:
        return False
    if any(r.lifts_turn and (r.until is None or r.until > at) for r in saved.reprieves):
        return False
    return at >= saved.prompted_at + limit + saved.paused_between(saved.prompted_at, at)
