"""Find the session or ask that a request means, and refuse if it is no longer as it was seen."""

from collections.abc import Collection

from unstick._adapters.interface import RefusedError
from unstick._core import availability
from unstick._core.api.rows import Control
from unstick._core.model.size_caps import MAX_COMMAND
from unstick._core.model.state import PendingAsk, Session, State
from unstick._core.text import one_line, storable
from unstick._core.timing.deadlines import deadlines
from unstick._core.update.pauses_and_attempts import settle

ASK_CHANGED = "the ask has changed since it was shown; look at it again"


def resolve(prefix: str, ids: Collection[str], what: str) -> str:
    """The one id that starts with `prefix`."""
    prefix = prefix.strip()
    found = (
        [prefix] if prefix in ids else [each for each in ids if prefix and each.startswith(prefix)]
    )
    if not found:
        raise RefusedError(f"no {what} has the id {one_line(prefix, 80)!r}")
    if len(found) > 1:
        raise RefusedError(f"{prefix!r} is ambiguous: it starts {', '.join(sorted(found)[:5])}")
    return found[0]


def session_named(
    state: State, prefix: str, now: float, control: Control | None = None, turn: str | None = None
) -> Session:
    session = state.sessions[resolve(prefix, state.sessions, "session")]
    settle(state, state.tree(state.root(session)), now)
    if turn is not None and (not session.last_turn or session.last_turn.token != turn):
        raise RefusedError("the turn that this was meant for has ended, and another has begun")
    soonest = next(iter(deadlines(state, session, now)), None)
    if control and (lack := availability.obstacles(state, session, soonest, now).get(control)):
        raise RefusedError(lack.reason, lack.install)
    return session


def ask_named(state: State, prefix: str, digest: str | None = None) -> PendingAsk:
    if closed := state.closed_asks.get(prefix):
        raise RefusedError(
            "it was already answered" if closed.answered else "it expired when its turn ended"
        )
    pending = state.asks[resolve(prefix, state.asks, "pending ask")]
    if digest is not None and digest != pending.digest:
        raise RefusedError(ASK_CHANGED)
    if lack := availability.ask_obstacle(state, state.sessions[pending.ask.session], pending.ask):
        raise RefusedError(lack.reason, lack.install)
    return pending


def typed(text: str) -> str:
    """A person's text, fit to keep and to send."""
    if len(text) > MAX_COMMAND:
        raise RefusedError(f"the text is longer than {MAX_COMMAND:,} characters")
    return storable(text.strip())
