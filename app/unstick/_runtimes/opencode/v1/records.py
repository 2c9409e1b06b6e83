"""OpenCode 1's records, which its stream and its lists share, in the core's terms."""

import re
from collections.abc import Set
from dataclasses import replace
from enum import Enum, auto

from msgspec import UNSET

from unstick._core.model import events as e
from unstick._runtimes.opencode.calls import call_seen
from unstick._runtimes.opencode.clock import ServerClock
from unstick._runtimes.opencode.endings import after_answer
from unstick._runtimes.opencode.polling.spending import Spent
from unstick._runtimes.opencode.schema import parse_id
from unstick._runtimes.opencode.v1 import schema

GOES_ON = ("tool-calls", "unknown")  # the ways a step finishes that are followed by another

_REJECTED = "The user rejected permission to use this specific tool call"
_DISMISSED = "The user dismissed this question"
_TOOK_ANOTHER = "OpenCode 1 ended the turn because a reject took another ask with it"
_CANNOT_COMPACT = (
    "its context is full, and too large to compact: "
    "switch it to a model with a larger context, or start a new session"
)
_OWN_COMMAND = "The following tool was executed by the user"
_ABORTED = re.compile(r"<metadata>\nUser aborted the command\n</metadata>\Z")
_TIMED_OUT = "<shell_metadata>\nshell tool terminated command after exceeding timeout"


class Reject(Enum):
    PLAIN = auto()  # ends the turn
    EXPLAINED = auto()  # has a message, and is meant to let the turn go on


def session_seen(info: schema.Session) -> e.SessionSeen:
    # `opencode run` makes its session with these denied, for nobody is there to answer.
    denied = {rule.permission for rule in info.permission if rule.action == "deny"}
    is_one_shot = not info.parent_id and {"question", "plan_exit"} <= denied
    return e.SessionSeen(
        info.id,
        parent=info.parent_id,
        directory=info.directory,
        title=info.title.removesuffix(f" (@{info.agent} subagent)"),
        agent=info.agent,
        model=info.model.name if info.model else None,
        cost=info.cost,
        tokens=info.tokens.total if info.tokens else None,
        usage=info.tokens.usage if info.tokens else None,
        attended=False if is_one_shot else None,
    )


def spent_by(step: schema.Message, clock: ServerClock) -> list[Spent]:
    at = clock.at(step.info.time.completed or step.info.time.created)
    return [
        Spent(at, step.info.model_name, part.cost, part.tokens.usage)
        for part in step.parts
        if part.type == "step-finish" and part.tokens
    ]


def is_own_command(part: schema.Part) -> bool:
    """Whether a prompt's part announces a command that the person typed after `!`."""
    return part.synthetic and part.text == _OWN_COMMAND


def is_result(part: schema.Part) -> bool:
    """Whether a prompt's part is the result of a subagent that ran in the background."""
    return part.synthetic and part.text.startswith("<task id=")


def child_of(part: schema.Part) -> str | None:
    child = (part.state.metadata or {}).get("sessionId") if part.tool == "task" else None
    return None if child is None else parse_id(child)


def call_running(part: schema.Part, clock: ServerClock, *, own: bool) -> e.CallSeen:
    """A person's `own` command has no timeout."""
    state = part.state
    at = clock.maybe_at(state.time.start)
    call = call_seen(part.session_id, part.call_id, part.tool, state.input, at)
    if call.kind is not e.CallKind.SHELL:
        return replace(call, child=child_of(part))
    output = (state.metadata or {}).get("output")
    timeout = 0 if own else call.timeout
    return replace(call, output=output if isinstance(output, str) else None, timeout=timeout)


def call_ended(part: schema.Part, clock: ServerClock) -> e.CallEnded:
    state = part.state
    was_killed = part.tool == "bash" and (state.metadata or {}).get("exit") is None
    return e.CallEnded(
        part.session_id,
        part.call_id,
        state.output or state.error,
        clock.maybe_at(state.time.end),
        timed_out=was_killed and _TIMED_OUT in state.output,
    )


def rejects_of(part: schema.Part) -> set[Reject]:
    """How a part's call was rejected, if it was. Only the text of its error tells."""
    error = part.state.error
    if error.startswith(f"{_REJECTED} with"):
        return {Reject.EXPLAINED}
    return {Reject.PLAIN} if error.startswith((_REJECTED, _DISMISSED)) else set()


def retry_scheduled(session: str, status: schema.Status, clock: ServerClock) -> e.RetryScheduled:
    # It counts the attempts that failed; the core shows the one that comes next.
    return e.RetryScheduled(session, int(status.attempt) + 1, clock.at(status.next), status.message)


def offline(session: str, status: schema.Status) -> e.PhaseChanged:
    """Only Kilo has this status."""
    return e.PhaseChanged(session, f"waiting for the network ({status.message})")


def compacted(step: schema.Info, clock: ServerClock) -> list[e.Compacted]:
    if step.compacts and step.finish and not step.error:
        return [e.Compacted(step.session_id, clock.at(step.time.created))]
    return []


def failure(session: str, error: schema.Error, at: float) -> e.TurnEnded:
    if error.name == "MessageAbortedError":
        return e.TurnEnded(session, e.Outcome.CANCELLED)
    wait = error.data.response_headers.get("retry-after", "")
    is_limit = error.data.status_code == 429 and re.fullmatch(r"[0-9]{1,8}", wait)
    resets_at = at + int(wait) if is_limit else None
    message, is_full = error.data.message or error.name, error.name == "ContextOverflowError"
    if is_full and "too large to compact" in message:
        message, is_full = _CANNOT_COMPACT, False
    return e.TurnEnded(session, e.Outcome.FAILED, message, None, resets_at, context_full=is_full)


def own_command_ended(session: str, output: str) -> e.TurnEnded:
    was_aborted = _ABORTED.search(output[-100:])
    return e.TurnEnded(session, e.Outcome.CANCELLED if was_aborted else e.Outcome.FINISHED)


def turn_ended(
    session: str, step: schema.Info | None, rejects: Set[Reject], *, answered: bool
) -> e.TurnEnded:
    """The end of a turn whose last step, `step`, has no error."""
    if step and step.structured is not UNSET:
        return e.TurnEnded(session)
    # OpenCode 1.19 records no error for a turn that a reject ends, and gives a plain reject to
    # the other asks of a session in which one is rejected with a message.
    if Reject.PLAIN in rejects:
        if Reject.EXPLAINED in rejects:
            return e.TurnEnded(session, e.Outcome.FAILED, _TOOK_ANOTHER)
        return e.TurnEnded(session, e.Outcome.CANCELLED)
    # Nor does it for an abort between two steps, or during a retry's wait.
    if not step or not step.finish or (step.finish == "tool-calls" and not answered):
        return e.TurnEnded(session, e.Outcome.CANCELLED)
    return after_answer(session, step.finish, answered=answered, at=None)
