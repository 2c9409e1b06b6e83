"""A session's state, with its reason in plain words."""

from typing import Literal, NamedTuple

from unstick._core import quiet_commands, repetition
from unstick._core.api import cause_words
from unstick._core.api.rows import StateName
from unstick._core.ask_words import wants
from unstick._core.model import causes
from unstick._core.model.abilities import Ability
from unstick._core.model.blocked import MaybeTimer
from unstick._core.model.causes import Cause
from unstick._core.model.config import Limits
from unstick._core.model.events import CallKind, Outcome, PhaseChanged, RetryScheduled
from unstick._core.model.saved_session import AfterStop, Stop
from unstick._core.model.state import Session, State
from unstick._core.model.turn import Call, End, Turn
from unstick._core.text import one_line
from unstick._core.timing import limits, progress, retry_backoff

LONGEST_REST = 3600.0  # a command that sleeps or polls in silence for this long is worth a look
SLOW = 5.0  # of silence, before a model in mid-answer or an MCP server is named
RESUMES_WITHIN = 30.0  # or an agent that said it would go on by itself is taken to have stopped

WORST_FIRST: tuple[StateName, ...] = (
    "asking", "stalled", "looping", "retrying", "unknown", "working", "waiting", "failed", "idle",
)  # fmt: skip


class Diagnosis(NamedTuple):
    state: StateName
    reason: str
    quiet: float = 0.0
    retry_at: float | None = None
    over: bool = False  # all that it waits for is commands that it left running and that are quiet
    cause: Cause | None = None


def _because(state: StateName, cause: Cause, now: float, quiet: float = 0.0) -> Diagnosis:
    retry_at = (
        cause["retry_at"] if cause["kind"] in ("provider", "usage_limit", "stopped") else None
    )
    return Diagnosis(state, cause_words.reason(cause, now), quiet, retry_at, cause=cause)


def diagnose(state: State, session: Session, now: float) -> Diagnosis:
    server = state.servers[session.server]
    turn, last = session.turn, session.last_turn
    if last and not turn and (server.ended or last.died) and not session.asks:
        return ending(session, last)
    if halted := _halted(state, session, now):
        return halted
    if not server.in_contact:
        since = max(server.heard_at or 0, server.checked_at or 0) or now
        return _because("unknown", {"kind": "no_contact", "since_at": since}, now)
    if asks := [each for each in session.asks.values() if each.ask.blocks or not turn]:
        more = f" (and {len(asks) - 1} more)" if len(asks) > 1 else ""
        since = turn.progress_at if turn else asks[0].at
        return Diagnosis("asking", wants(asks[0].ask) + more, max(0.0, now - since))
    return _running(state, session, turn, now) if turn else _at_rest(state, session, now)


def _halted(state: State, session: Session, now: float) -> Diagnosis | None:
    """Work that it holds up is stalled, and is told of once: at the root."""
    server = state.servers[session.server]
    if not server.halt or not (kind := server.halted(now)):
        return None
    cause: Cause = {"kind": kind, "pid": server.halt.pid, "since_at": server.halt.since}
    if is_under_way(state, state.tree(session), now):
        name: StateName = "waiting" if state.parent(session) else "stalled"
        return _because(name, cause, now, max(0.0, now - server.halt.since))
    ended = ending(session, session.last_turn) if session.last_turn else None
    return ended if ended and ended.state == "failed" else _because("idle", cause, now)


def _running(state: State, session: Session, turn: Turn, now: float) -> Diagnosis:
    if turn.retry and turn.retry.next_at > now:
        return _because("retrying", _provider(turn.retry, now), now)
    if call := quiet_commands.at_a_keyboard(session):
        return _of_command("stalled", session, call, now)
    since = quiet_since(state, session, turn)
    quiet = max(0.0, now - since)
    if turn.only_waits and (reason := _waiting_for(state, session, turn)):
        return Diagnosis("waiting", reason, quiet)
    lack = state.servers[session.server].lack(Ability.SEE_PROGRESS)
    if lack and not (turn.phase and not turn.phase.visible):  # which is judged by its length alone
        if loop := repetition.named(session, now):
            return _because("looping", loop, now)
        return Diagnosis("working", f"busy; {lack.reason}")
    cause, stall = _silence(session, turn, since), _stall_limit(state, session, turn.blocking)
    if stall and quiet >= stall:
        return _because("stalled", cause, now, quiet)
    if turn.retry and turn.retry.next_at == turn.retry.at:  # the runtime did not say when
        return _because("retrying", _provider(turn.retry, now), now, quiet)
    if loop := repetition.named(session, now):
        return _because("looping", loop, now, quiet)
    return _working(turn, cause, quiet, now)


def _working(turn: Turn, cause: Cause, quiet: float, now: float) -> Diagnosis:
    """Its cause is named as soon as it is known, long before it is a stall."""
    if turn.phase:
        named = cause if turn.phase.waits_for else None
        return Diagnosis("working", _phase(turn.phase), quiet, cause=named)
    if causes.is_command(cause) and cause["kind"] != "unknown":
        return _because("working", cause, now, quiet)
    if calls := _own_calls(turn):
        named = cause if cause["kind"] == "mcp" and quiet >= SLOW else None
        return Diagnosis("working", f"running {_listed(calls)}", quiet, cause=named)
    if turn.is_unseen:
        return Diagnosis("working", "may be writing; its progress cannot be seen", quiet)
    named = cause if not turn.step.doing or quiet >= SLOW else None
    return Diagnosis(
        "working", turn.step.doing or "waiting for the first token", quiet, cause=named
    )


def quiet_since(state: State, session: Session, turn: Turn) -> float:
    """A sleep is a silence while it lasts, but afterwards it does not count as one."""
    resting = any(call.rests for call in turn.blocking)
    alive_at = progress.turn_alive_at(state, session, turn, rests=not resting)
    return progress.quiet_since(session, alive_at)


def command_cause(session: Session, call: Call) -> causes.CommandCause:
    since = progress.quiet_since(session, progress.call_alive_at(session, call))
    return quiet_commands.cause_of(call, since)


def _of_command(name: StateName, session: Session, call: Call, now: float) -> Diagnosis:
    cause = command_cause(session, call)
    return _because(name, cause, now, max(0.0, now - cause["since_at"]))


def is_under_way(state: State, tree: list[Session], now: float) -> bool:
    """Whether the tree works, waits on an ask, or is going to start again without a person."""
    root = tree[-1]
    return any(s.turn or s.asks for s in tree) or goes_on(state, root, now) is not None


def ending(session: Session, turn: Turn) -> Diagnosis:
    """How its last turn ended."""
    stop, end = session.saved.stop, turn.end or End(Outcome.INTERRUPTED, turn.started)
    if end.died:
        return _because("failed", {"kind": "crashed", "error": end.error}, end.at)
    if stop:
        cause = _stopped(session, stop, None)
        at_rest = cause["kind"] == "stopped" and cause["then"] == "rest"
        return _because("idle" if at_rest else "failed", cause, end.at)
    if end.outcome is Outcome.FAILED:
        if end.context_full:
            return _because("failed", {"kind": "context_full", "error": end.error}, end.at)
        if end.resets_at is not None:
            return _because("failed", _usage_limit(end, None), end.at)
        return _because("failed", {"kind": "error", "error": end.error}, end.at)
    if end.outcome is Outcome.INTERRUPTED:
        # One from before Unstick was watching is history, and no news of a failure.
        name: StateName = "failed" if session.run else "idle"
        return _because(name, {"kind": "interrupted", "error": end.error}, end.at)
    return Diagnosis("idle", str(end.outcome))


def _stopped(session: Session, stop: Stop, retry_at: float | None) -> causes.Stopped:
    then: Literal["rest", "retry", "gave_up", "out_of_time"] = "gave_up"
    if stop.then is AfterStop.REST:
        then = "rest"
    elif stop.then is AfterStop.RETRY:
        then = "out_of_time" if retry_at is None else "retry"
    return {
        "kind": "budget" if stop.actor == "budget" and not session.parent else "stopped",
        "why": stop.reason,
        "settings": list(stop.settings),
        "then": then,
        "attempt": session.saved.attempt,
        "retry_at": retry_at,
    }


def _usage_limit(end: End, retry_at: float | None) -> causes.UsageLimit:
    return {
        "kind": "usage_limit",
        "error": end.error,
        "resets_at": end.resets_at,
        "retry_at": retry_at,
    }


def _at_rest(state: State, session: Session, now: float) -> Diagnosis:
    if going_on := goes_on(state, session, now):
        return going_on
    turn = session.last_turn
    ended = ending(session, turn) if turn else Diagnosis("idle", "idle")
    if ended.state == "failed":
        return ended
    if stalled := _stalled_in_the_background(state, session, now):
        return stalled
    if turn and turn.end and (wake := turn.end.wakes) and not session.saved.stop:
        at = wake.at if wake.at and wake.at > now else None
        return _because("waiting", {"kind": "scheduled", "what": wake.what, "wakes_at": at}, now)
    if session.detached:
        return _in_the_background(state, session, now)
    if below := [each for each in state.tree(session) if each.turn or each.detached]:
        what = f'"{one_line(below[0].name, 80)}"' if len(below) == 1 else f"{len(below)} subagents"
        return Diagnosis("waiting", f"waiting for {what} in the background")
    return ended


def _stalled_in_the_background(state: State, session: Session, now: float) -> Diagnosis | None:
    if call := quiet_commands.at_a_keyboard(session):
        return _of_command("stalled", session, call, now)
    for call in quiet_commands.left_behind(session):
        found = _of_command("stalled", session, call, now)
        if 0 < _stall_limit(state, session, [call]) <= found.quiet:
            return found
    return None


def _in_the_background(state: State, session: Session, now: float) -> Diagnosis:
    calls, stall = list(session.detached.values()), _stall_limit(state, session, [])
    if wait := next((call for call in calls if call.kind is CallKind.WAIT), None):
        return Diagnosis("waiting", f"waiting for {one_line(wait.summary or wait.label)}")
    found = [_of_command("waiting", session, call, now) for call in calls]
    quiet = max(each.quiet for each in found)
    over = bool(stall) and all(each.quiet >= stall for each in found)
    over = over and not any(call.rests for call in calls)
    named = (
        each
        for each, call in zip(found, calls, strict=True)
        if (call.rests or quiet_commands.is_blocked(call)) and not call.meant
    )
    running = Diagnosis("waiting", f"running {_listed(calls)} in the background", quiet, over=over)
    return next(named, running)


def goes_on(state: State, session: Session, now: float) -> Diagnosis | None:
    """What an idle session waits for, if it is to start again without a person."""
    end, stop = session.last_turn.end if session.last_turn else None, session.saved.stop
    if end is None or end.died:
        return None
    if stop:
        if (at := retry_backoff.retry_at(state, session)) is None:
            return None
        return _because("retrying", _stopped(session, stop, at), now)
    at = retry_backoff.after_reset_at(state, session, now)
    by_itself = end.resumes and now < (end.resets_at or end.at) + RESUMES_WITHIN
    if at := (end.resets_at if by_itself else at):
        return _because("retrying", _usage_limit(end, at), now)
    if by_itself:
        if loop := repetition.named(session, now):
            return _because("looping", loop, now)
        return Diagnosis("working", "about to go on by itself")
    return None


def _stall_limit(state: State, session: Session, waits_for: list[Call]) -> float:
    own = limits.for_model(state.config.limits, session.model)
    if not own.stall:
        return 0
    if any(call.rests for call in waits_for):
        return max(own.stall, LONGEST_REST)
    timed = any(isinstance(call.blocker, MaybeTimer) for call in waits_for)
    if timed or (session.turn and session.turn.is_unseen):
        return max(own.stall, own.step or Limits().step)  # silence proves nothing; only length does
    return own.stall


def _listed(calls: list[Call]) -> str:
    more = f" and {len(calls) - 1} more" if len(calls) > 1 else ""
    return _quoted(calls[0].label) + more


def _provider(retry: RetryScheduled, now: float) -> causes.Provider:
    at = retry.next_at if retry.next_at > now and not retry.at_the_latest else None
    return {"kind": "provider", "error": retry.error, "attempt": retry.attempt, "retry_at": at}


def _waiting_for(state: State, session: Session, turn: Turn) -> str:
    """Empty if it waits for subagents of which none is running, because that is a stall."""
    for call in turn.blocking:
        if call.kind is not CallKind.SUBAGENT:
            reason = call.wait.reason if call.wait else call.summary
            detail = f" ({call.wait.detail})" if call.wait and call.wait.detail else ""
            return one_line(reason + detail or "in a wait")
    running = [child for child in state.children(session) if child.turn]
    awaited = [child for child in running if state.blocks_parent(child)] or running
    if len(awaited) == 1:
        return f'waiting for "{one_line(awaited[0].name, 80)}"'
    return f"waiting for {len(awaited)} subagents" if awaited else ""


def _own_calls(turn: Turn) -> list[Call]:
    return sorted(turn.blocking, key=lambda call: call.kind is CallKind.SUBAGENT)


def _phase(phase: PhaseChanged) -> str:
    return one_line(phase.name) + ("" if phase.visible else "; its progress cannot be seen")


def _silence(session: Session, turn: Turn, since: float) -> Cause:
    """What a running turn waits for."""
    if phase := turn.phase:
        if phase.waits_for:
            return {"kind": phase.waits_for, "name": phase.subject or phase.name, "since_at": since}
        return {"kind": "phase", "name": phase.name, "visible": phase.visible, "since_at": since}
    if command := quiet_commands.holding_up(session):
        return quiet_commands.cause_of(command, since)
    if calls := _own_calls(turn):
        kind: Literal["mcp", "tool"] = "mcp" if calls[0].mcp else "tool"
        return {"kind": kind, "name": calls[0].mcp or calls[0].label, "since_at": since}
    return {"kind": "model", "token": "next" if turn.step.doing else "first", "since_at": since}


def _quoted(text: str) -> str:
    return f"`{one_line(text, 120)}`"
