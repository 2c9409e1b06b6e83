"""What Unstick says to a model."""

from html import escape

from unstick._core.api import cause_words
from unstick._core.diagnosis import Diagnosis
from unstick._core.model.asks import Ask, AskKind
from unstick._core.model.state import Session, State
from unstick._core.text import storable, unstyled

LAST_OUTPUT = 2_000
IF_SLOW = "If it was only slow, run the same command again, with a longer timeout if it has one."
_GO_ON = "Go on from where you stopped."

DEFAULT_REJECT = (
    "The user rejected this. Do not try it again or work around it. "
    "Go on without it, or say what you need."
)


def rejection(ask: Ask) -> str:
    """For a person's reject that came with no message."""
    if ask.kind is AskKind.PLAN:
        return "The user did not approve this plan. Do not start on it; ask what to change."
    return DEFAULT_REJECT


def task_error(
    state: State, child: Session, reason: str, *, advice: str = "", resume: bool = False
) -> str:
    """The block that tells a parent why its subagent was cancelled, and what it can do."""
    info = state.servers[child.server].info
    hint = info.runtime.resume_hint.replace("{id}", child.id) if info else ""
    again = f"resume it with more time ({hint})" if hint else "start it again with more time"
    choices = (
        f"The user wants it tried again: {again}."
        if resume
        else f"You can {again}, give a narrower task to a new subagent, or go on without it."
    )
    why = f"{reason}. {advice}" if advice else reason
    # Escaped, because a subagent's output must not be able to close the block and speak as us.
    output = escape(live_output(child)[-LAST_OUTPUT:].strip(), quote=False) or "(none)"
    return (
        "<task_error>\n"
        f'The subagent "{escape(child.name, quote=False)}" was cancelled: '
        f"{escape(why, quote=False)}\n"
        f"task_id: {child.id}\n"
        f"<last_output>\n{output}\n</last_output>\n"
        f"{choices}\n"
        "</task_error>"
    )


def go_on(reason: str, advice: str, attempt: int, attempts: int) -> str:
    return f"Your last turn ended early: {reason}. This is attempt {attempt} of {attempts}. " + (
        f"{advice} Then go on from where you stopped." if advice else _GO_ON
    )


def command_stopped(advice: str, *, by_person: bool) -> str:
    who = "the user" if by_person else "Unstick, which watches for hangs"
    return f"This command was stopped by {who}. {advice}"


def after_reset() -> str:
    return (
        "Your last turn ended at a usage limit, which has now reset. Go on from where you stopped."
    )


def over_budget(reason: str) -> str:
    return f"This run was stopped: {reason}. Do not take it up again unless the user asks you to."


def go_on_by_request(was: Diagnosis, running: bool, now: float) -> str:
    """For a person's Retry. `was` is how the session stood just before it."""
    cause = was.cause
    if running:
        why = ""
        if cause and was.state in ("stalled", "looping", "retrying"):
            why = " " + (cause_words.for_model(cause, now) or f"It was stuck: {was.reason}.")
        return f"Your last turn was stopped by the user.{why} {_GO_ON}"
    if cause and (cause["kind"] == "budget" or cause["kind"] == "stopped"):
        return f"Your last turn ended early: {cause['why']}. {_GO_ON}"
    if cause and cause["kind"] == "context_full":
        return f"Your context was full, and has been compacted. {_GO_ON}"
    if cause and was.state in ("failed", "retrying"):
        return f"Your last turn ended early: {was.reason.rstrip('.')}. {_GO_ON}"
    return _GO_ON


def live_output(session: Session) -> str:
    calls = session.calls.values()
    running = "".join(f"\n$ {call.label}\n{call.output}" for call in calls if call.output)
    return unstyled(storable(session.output + running))
