"""OpenCode 2's records, which its stream and its lists share, in the core's terms."""

from dataclasses import replace

from unstick._adapters.provider_errors import is_full_context
from unstick._core.model import events as e
from unstick._runtimes.opencode import calls
from unstick._runtimes.opencode.clock import ServerClock
from unstick._runtimes.opencode.polling.spending import Spent
from unstick._runtimes.opencode.schema import Json, Tokens, string
from unstick._runtimes.opencode.v2 import schema


def session_seen(session: str, info: schema.Description) -> e.SessionSeen:
    """From a whole session, or from an event that holds some of its fields."""
    return e.SessionSeen(
        session,
        parent=info.parent_id,
        directory=info.location.directory if info.location else None,
        title=info.title,
        agent=info.agent,
        model=info.model.name if info.model else None,
        cost=info.cost,
        tokens=info.tokens.total if info.tokens else None,
        usage=info.tokens.usage if info.tokens else None,
    )


def step_seen(session: str, step: schema.Message | schema.SessionEvent) -> e.SessionSeen:
    return e.SessionSeen(session, agent=step.agent, model=step.model.name if step.model else None)


def spent_by(request: schema.Message, clock: ServerClock) -> Spent:
    """`request` is a step or a compaction."""
    at = clock.at(request.time.completed or request.time.created)
    model = request.model.name if request.model else None
    return Spent(at, model, request.cost, (request.tokens or Tokens()).usage)


def prompt_seen(session: str, prompt: schema.Input) -> e.SessionSeen:
    """Only `opencode run` and `acp` send a list of files with no list of agents."""
    return e.SessionSeen(session, attended=prompt.files != [] or prompt.agents is not None)


def is_from_agent(note: schema.Input) -> bool:
    """Whether a note tells of background work, or is a goal's own prompt to go on."""
    is_set = note.description.startswith("Goal: ") or "The user resumed the goal." in note.text
    return "source" in (note.metadata or {}) and not is_set


def call_seen(session: str, call: str, tool: str, arguments: Json | str, at: float) -> e.CallSeen:
    given = arguments if isinstance(arguments, dict) else {}
    seen = calls.call_seen(session, call, tool, given, at)
    resumed = string(given, "sessionID") if seen.kind is e.CallKind.SUBAGENT else ""
    return replace(seen, child=resumed or None)


def call_ended(session: str, call: str, state: schema.ToolState, at: float | None) -> e.CallEnded:
    texts = (item.text for item in state.content if item.type == "text")
    result = state.error.message if state.error else "\n".join(texts)
    timed_out = (state.metadata or {}).get("timeout") is True
    return e.CallEnded(session, call, result, at, timed_out)


def detached(
    session: str, shell: schema.Shell, clock: ServerClock, timeout: float = 0
) -> e.CallSeen:
    """A command that no call waits for. It goes by its shell's id."""
    at = clock.at(shell.time.started)
    call = calls.call_seen(session, shell.id, "shell", {"command": shell.command}, at)
    # What a person types after `!` is marked as background, but they do wait for it, unless it
    # is a server or a watcher.
    meant = not shell.metadata.background
    call = replace(call, timeout=timeout, pid=shell.pid, background=meant, detached=True)
    return replace(call, may_serve=True, timer=calls.shell_timer(call, at))


def retry_scheduled(session: str, retry: schema.Retry, clock: ServerClock) -> e.RetryScheduled:
    return e.RetryScheduled(session, int(retry.attempt), clock.at(retry.at), retry.error.message)


def failure(session: str, error: schema.Error | None, at: float) -> e.TurnEnded:
    wait = error.retry_after_ms if error else None
    resets_at = at + wait / 1000 if wait else None
    message = error.message if error else ""
    is_full = is_full_context(message)  # its type is that of any invalid request
    return e.TurnEnded(session, e.Outcome.FAILED, message, at, resets_at, context_full=is_full)
