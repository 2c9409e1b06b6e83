"""A session's state, with its reason in plain words."""

from typing import Literal, NamedTuple

from unstick._core.api import cause_words
from unstick._core.api.rows import StateName
from unstick._core.model import causes
from unstick._core.model.abilities import Ability
from unstick._core.model.asks import Ask, AskKind
from unstick._core.model.causes import Cause
from unstick._core.model.config import Limits
from unstick._core.model.events import CallKind, Outcome, PhaseChanged, RetryScheduled
from unstick._core.model.saved_session import AfterStop, Stop
from unstick._core.model.state import Call, Session, State, Turn
from unstick._core.text import one_line, span, unstyled
from unstick._core.timing import budgets, limits, retry_backoff
from unstick._core.update import turns

LOOP_CALLS = 5
LOOP_COMPACTIONS = 3
LOOP_WINDOW = 300.0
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
    if not server.in_contact:
        return _because("unknown", {"kind": "no_contact", "since_at": server.heard_at or now}, now)
    if asks := [each for each in session.asks.values() if each.ask.blocks or not turn]:
        more = f" (and {len(asks) - 1} more)" if len(asks) > 1 else ""
        since = turn.progress_at if turn else asks[0].at
        return Diagnosis("asking", wants(asks[0].ask) + more, max(0.0, now - since))
    if turn is None:
        return _at_rest(state, session, now)
    if turn.retry and turn.retry.next_at > now:
        return _because("retrying", _provider(turn.retry, now), now)

    quiet = max(0.0, now - quiet_since(state, session, turn))
    if turns.is_blocked(turn) and (reason := _waiting_for(state, session, turn)):
        return Diagnosis("waiting", reason, quiet)
    if lack := server.lack(Ability.SEE_PROGRESS):
        return Diagnosis("working", f"busy; {lack.reason}")
    stall = _stall_limit(state, session)
    if stall and quiet >= stall:
        return _because("stalled", _silence(turn, quiet_since(state, session, turn)), now, quiet)
    if turn.retry and turn.retry.next_at == turn.retry.at:  # the runtime did not say when
        return _because("retrying", _provider(turn.retry, now), now, quiet)
    if loop := _loop(session, now):
        return _because("looping", loop, now, quiet)
    if turn.phase:
        return Diagnosis("working", _phase(turn.phase), quiet)
    if calls := _own_calls(turn):
        return Diagnosis("working", f"running {_listed(calls)}", quiet)
    doing = turn.doing or "waiting for the first token"
    return Diagnosis(
        "working", doing, quiet, cause=_silence(turn, quiet_since(state, session, turn))
    )


def quiet_since(state: State, session: Session, turn: Turn) -> float:
    ends = (child.last_turn.ended_at for child in state.children(session) if child.last_turn)
    retry = turn.retry.next_at if turn.retry else 0
    return max(turn.progress_at, turn.unseen_until, retry, *filter(None, ends))


def wants(ask: Ask) -> str:
    if ask.questions:
        return f"asks: {one_line(ask.questions[0].text, 120)}"
    if ask.kind is AskKind.PLAN:
        return "wants its plan approved"
    if ask.title:
        return f"asks: {one_line(ask.title, 120)}"
    if ask.command:
        return f"wants to run {_quoted(ask.command)}"
    what = one_line(", ".join(ask.patterns[:3]), 120)
    if ask.kind is AskKind.DIALOG and not ask.permission:
        return f"waits for you in its terminal: {one_line(ask.detail, 120)}".removesuffix(": ")
    verbs = {
        "edit": "to edit",
        "read": "to read",
        "external_directory": "to reach outside the project:",
    }
    verb = verbs.get(ask.permission, f"permission for {one_line(ask.permission, 60) or 'a tool'}")
    return f"wants {verb} {what}".strip()


def is_under_way(state: State, tree: list[Session], now: float) -> bool:
    """Whether the tree works, waits on an ask, or is going to start again without a person."""
    root = tree[-1]
    return any(s.turn or s.asks for s in tree) or goes_on(state, root, now) is not None


def ending(session: Session, turn: Turn) -> Diagnosis:
    """How its last turn ended."""
    stop, at = session.saved.stop, turn.ended_at or turn.started
    if turn.died:
        return _because("failed", {"kind": "crashed", "error": turn.error}, at)
    if stop:
        cause = _stopped(session, stop, None)
        at_rest = cause["kind"] == "stopped" and cause["then"] == "rest"
        return _because("idle" if at_rest else "failed", cause, at)
    if turn.outcome is Outcome.FAILED:
        if turn.context_full:
            return _because("failed", {"kind": "context_full", "error": turn.error}, at)
        if turn.resets_at is not None:
            return _because("failed", _usage_limit(turn, None), at)
        return _because("failed", {"kind": "error", "error": turn.error}, at)
    if turn.outcome is Outcome.INTERRUPTED:
        # One from before Unstick was watching is history, and no news of a failure.
        name: StateName = "failed" if session.run else "idle"
        return _because(name, {"kind": "interrupted", "error": turn.error}, at)
    return Diagnosis("idle", str(turn.outcome))


def _stopped(session: Session, stop: Stop, retry_at: float | None) -> causes.Stopped:
    then: Literal["rest", "retry", "gave_up", "out_of_time"] = "gave_up"
    if stop.then is AfterStop.REST:
        then = "rest"
    elif stop.then is AfterStop.RETRY:
        then = "out_of_time" if retry_at is None else "retry"
    return {
        "kind": "budget" if stop.actor == "budget" and not session.parent else "stopped",
        "why": stop.reason,
        "then": then,
        "attempt": session.saved.attempt,
        "retry_at": retry_at,
    }


def _usage_limit(turn: Turn, retry_at: float | None) -> causes.UsageLimit:
    return {
        "kind": "usage_limit",
        "error": turn.error,
        "resets_at": turn.resets_at,
        "retry_at": retry_at,
    }


def _at_rest(state: State, session: Session, now: float) -> Diagnosis:
    if going_on := goes_on(state, session, now):
        return going_on
    turn = session.last_turn
    ended = ending(session, turn) if turn else Diagnosis("idle", "idle")
    if ended.state == "failed":
        return ended
    if turn and (wake := turn.wakes) and not session.saved.stop and not session.detached:
        at = wake.at if wake.at and wake.at > now else None
        return _because("waiting", {"kind": "scheduled", "what": wake.what, "wakes_at": at}, now)
    if calls := list(session.detached.values()):
        return _in_the_background(calls, _stall_limit(state, session), now)
    if below := [each for each in state.tree(session) if each.turn or each.detached]:
        what = f'"{one_line(below[0].name, 80)}"' if len(below) == 1 else f"{len(below)} subagents"
        return Diagnosis("waiting", f"waiting for {what} in the background")
    return ended


def _in_the_background(calls: list[Call], stall: float, now: float) -> Diagnosis:
    if wait := next((call for call in calls if call.kind is CallKind.WAIT), None):
        calls = [call for call in calls if call.kind is not CallKind.WAIT and not call.meant]
    silent = [call for call in calls if stall and now - call.progress_at >= stall]
    quiet = max([0.0, *(now - call.progress_at for call in calls)])
    if hung := next((call for call in silent if not call.meant), None):
        return _because("stalled", _silent(hung, hung.progress_at), now, quiet)
    if wait:
        return Diagnosis("waiting", f"waiting for {one_line(wait.summary or wait.label)}", quiet)
    return Diagnosis(
        "waiting", f"running {_listed(calls)} in the background", quiet, over=silent == calls
    )


def goes_on(state: State, session: Session, now: float) -> Diagnosis | None:
    """What an idle session waits for, if it is to start again without a person."""
    turn, stop = session.last_turn, session.saved.stop
    if turn is None or turn.died:
        return None
    if stop:
        if (at := retry_backoff.retry_at(state, session)) is None:
            return None
        return _because("retrying", _stopped(session, stop, at), now)
    at = retry_backoff.after_reset_at(state, session, now)
    by_itself = turn.resumes and now < (turn.resets_at or turn.ended_at or 0) + RESUMES_WITHIN
    if at := (turn.resets_at if by_itself else at):
        return _because("retrying", _usage_limit(turn, at), now)
    if by_itself:
        if loop := _loop(session, now):
            return _because("looping", loop, now)
        return Diagnosis("working", "about to go on by itself")
    return None


def _stall_limit(state: State, session: Session) -> float:
    own = limits.for_model(state.config.limits, session.model)
    phase = session.turn.phase if session.turn else None
    if own.stall and phase and not phase.visible:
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


def _silence(turn: Turn, since: float) -> Cause:
    if phase := turn.phase:
        if phase.waits_for:
            return {"kind": phase.waits_for, "name": phase.subject or phase.name, "since_at": since}
        return {"kind": "phase", "name": phase.name, "visible": phase.visible, "since_at": since}
    if calls := _own_calls(turn):
        return _silent(calls[0], since)
    return {"kind": "model", "token": "next" if turn.doing else "first", "since_at": since}


def _silent(call: Call, since: float) -> Cause:
    if call.kind is not CallKind.SHELL:
        return {"kind": "tool", "name": call.label, "since_at": since}
    return {
        "kind": "unknown",
        "command": call.label,
        "call": call.token,
        "background": call.background,
        "since_at": since,
        "last_line": unstyled(call.output[-1000:]).strip().rpartition("\n")[2],
        "cpu_seen": bool(call.processes),
    }


def _loop(session: Session, now: float) -> causes.Loop | None:
    if (repeat := budgets.repeated_call(session)).count >= LOOP_CALLS:
        return {"kind": "loop", "of": "call", "what": repeat.label, "count": repeat.count}
    if (repeat := budgets.repeated_answer(session)).count >= LOOP_CALLS:
        return {"kind": "loop", "of": "answer", "what": repeat.label, "count": repeat.count}
    if sum(now - at <= LOOP_WINDOW for at in session.compactions) >= LOOP_COMPACTIONS:
        return {
            "kind": "loop",
            "of": "compaction",
            "what": span(LOOP_WINDOW),
            "count": LOOP_COMPACTIONS,
        }
    return None


def _quoted(text: str) -> str:
    return f"`{one_line(text, 120)}`"
