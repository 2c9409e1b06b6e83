"""What follows from the facts, for one tree: pauses, whose prompt began a turn, and its run."""

from dataclasses import replace

from unstick._core.approval import policy
from unstick._core.model.events import Outcome
from unstick._core.model.saved_session import AfterStop, SavedSession, Stop
from unstick._core.model.size_caps import SAME_MOMENT
from unstick._core.model.state import Session, State, Turn
from unstick._core.timing.retry_backoff import RETRY_WITHIN, retry_at
from unstick._core.update import runs

EFFECT_WITHIN = 60.0  # a turn that starts or ends later than this after a command is not its effect


def settle(state: State, tree: list[Session], now: float) -> None:
    """`tree` is deepest first. Run before deciding or presenting."""
    held_since: dict[str, float] = {}
    for session in tree:
        for pending in session.asks.values():
            pending.ruled = policy.ruled(state, session, pending)
        if not state.servers[session.server].in_contact:
            continue
        if turn := session.last_turn:
            _pull_back_from_the_future(session, turn, now)
            if not turn.settled:
                turn.settled = True
                turn.continues |= _follows(turn, session.saved.same_run_at)
                session.saved = _at_start(session, turn)
                turn.continues |= session.saved.attempt > 1 and not session.parent
                if not turn.continues:
                    session.woken, session.stopped = 0, ()
            session.saved = _with_stop_checked(state, session, turn, now)

        holds = [pending.at for pending in session.asks.values() if pending.ask.blocks]
        if session.turn and (retry := session.turn.retry) and retry.next_at > now:
            holds.append(retry.at or now)
        holds += [held_since[c.id] for c in state.children(session) if c.id in held_since]
        if holds:
            held_since[session.id] = min(holds)
        if not holds or not session.turn:
            session.saved = session.saved.resumed(now)
        elif session.saved.paused_since is None:
            session.saved = session.saved.paused(min(holds))
    runs.follow(state, tree, now)


def catch_up(state: State, session: Session, now: float) -> None:
    """Settle what the next pass would come too late for: the end of a turn about to be replaced."""
    if session.last_turn:
        settle(state, state.tree(state.root(session)), now)


def _follows(turn: Turn, prompted_at: float | None) -> bool:
    return prompted_at is not None and -SAME_MOMENT <= turn.started - prompted_at <= EFFECT_WITHIN


def _at_start(session: Session, turn: Turn) -> SavedSession:
    saved, before = replace(session.saved, same_run_at=None), session.turn_before
    if _follows(turn, saved.own_prompt_at):
        return replace(
            saved, turn_at=turn.started, own_prompt_at=None, stop=None, attempt=saved.attempt + 1
        )
    was_running = saved.turn_at is not None and turn.started <= saved.turn_at + SAME_MOMENT
    if was_running or (saved.stop and turn.started <= saved.stop.at):
        return saved  # the same turn, seen again after a restart
    end = before.end if before else None
    if turn.continues and end and end.resumes and end.resets_at is None:
        return replace(saved, turn_at=turn.started, stop=None)  # the next round of one prompt
    fresh = SavedSession(saved.policy, prompted_at=turn.started, turn_at=turn.started)
    fresh = replace(fresh, aside=saved.aside)  # a command or a loop may outlive its turn
    if session.parent and saved.stop and saved.stop.actor == "deadline":  # its parent resumed it
        return replace(fresh, attempt=saved.attempt + 1)
    return fresh


def _with_stop_checked(state: State, session: Session, turn: Turn, now: float) -> SavedSession:
    saved = session.saved
    if saved.stop and not _took_effect(saved.stop, turn, now):
        saved = replace(saved, stop=None)
    stop = saved.stop
    if stop and now - (turn.ended_at or now) > RETRY_WITHIN and retry_at(state, session):
        saved = replace(saved, stop=replace(stop, then=AfterStop.REST))
    if turn.outcome and saved.turn_at is not None:
        saved = replace(saved, turn_at=None)
    return saved


def _took_effect(stop: Stop, turn: Turn, now: float) -> bool:
    """Whether the stop is, or may yet be, what ended the turn."""
    if stop.at_rest:
        return True
    if stop.rejected_in_step is not None:
        return (
            turn.step.started <= stop.at
            and turn.step.number <= stop.rejected_in_step
            and (turn.outcome is not Outcome.CANCELLED)
        )
    return (
        turn.outcome is not Outcome.FINISHED and (turn.ended_at or now) - stop.at <= EFFECT_WITHIN
    )


def _pull_back_from_the_future(session: Session, turn: Turn, now: float) -> None:
    """After the clock is set back, count from now and not from a time that is yet to come."""
    saved = session.saved
    marks = (turn.progress_at, turn.step.started, session.changed_at, saved.paused_since or 0)
    if max(marks) <= now + SAME_MOMENT:
        return
    for name in ("started", "progress_at", "timed_return", "unseen_until"):
        setattr(turn, name, min(getattr(turn, name), now))
    turn.step.started, turn.step.wrote_at = (
        min(turn.step.started, now),
        min(turn.step.wrote_at, now),
    )
    turn.end = turn.end and replace(turn.end, at=min(turn.end.at, now))
    session.unobserved = ()
    session.changed_at = session.stopped_at = session.not_before = 0.0
    for call in session.calls.values():
        for name in ("started", "progress_at", "rested_at"):
            setattr(call, name, min(getattr(call, name), now))
    for pending in session.asks.values():
        pending.at, pending.seen_at = min(pending.at, now), min(pending.seen_at, now)
    session.saved = replace(
        saved,
        prompted_at=saved.prompted_at and min(saved.prompted_at, now),
        paused_since=saved.paused_since and min(saved.paused_since, now),
        pauses=tuple(pause for pause in saved.pauses if pause[1] <= now),
    )
