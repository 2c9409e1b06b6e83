"""Which sessions are kept, and how they hang together."""

from unstick._core.model.events import SessionSeen
from unstick._core.model.saved_session import SavedSession
from unstick._core.model.size_caps import (
    MAX_DEPTH,
    MAX_FINISHED,
    MAX_LABEL,
    MAX_SESSIONS,
    MAX_TOTAL,
)
from unstick._core.model.state import Server, Session, State
from unstick._core.text import clip
from unstick._core.update import runs
from unstick._core.update.pending_asks import close_ask


def admit(state: State, server: Server, session_id: str, now: float) -> Session | None:
    """The session with this id, added if it is new and there is room."""
    if known := state.sessions.get(session_id):
        return known
    if len(state.sessions) >= MAX_SESSIONS:
        state.overflow = f"more than {MAX_SESSIONS:,} sessions; the newest are not shown"
        return None
    saved = state.stored.pop(session_id, None) or SavedSession()
    session = state.sessions[session_id] = Session(
        session_id, server.id, now, server.family, saved=saved
    )
    state.changed.add(session_id)
    return session


def describe(state: State, session: Session, seen: SessionSeen) -> None:
    if seen.parent and session.parent is None:
        _adopt(state, session, seen.parent)
    if seen.directory is not None:
        session.directory = clip(seen.directory, 4096)
    for name in ("title", "agent", "model"):
        if (text := getattr(seen, name)) is not None:
            setattr(session, name, clip(text, MAX_LABEL))
    _add_up(state, session, seen)
    for name in ("background", "attended", "clients", "closed"):
        if (value := getattr(seen, name)) is not None:
            setattr(session, name, value)
    state.changed.add(session.id)


def _add_up(state: State, session: Session, seen: SessionSeen) -> None:
    cost, tokens = seen.cost or 0.0, seen.tokens or 0
    if not (0 <= cost < MAX_TOTAL and 0 <= tokens < MAX_TOTAL):
        return
    if session.recounts and tokens and not state.servers[session.server].ended:
        session.recounts = False
        if tokens < session.tokens:
            lost_cost = session.cost if cost < session.cost else 0.0
            session.forgotten_cost += lost_cost
            session.forgotten_tokens += session.tokens
            runs.leave_out(state, session, -lost_cost, -session.tokens)
            session.cost, session.tokens = session.cost - lost_cost, 0
    # Otherwise totals only grow, and a poll may be older than the last event.
    cost, tokens = max(session.cost, cost), max(session.tokens, tokens)
    if seen.earlier:
        runs.leave_out(state, session, cost - session.cost, tokens - session.tokens)
    session.cost, session.tokens = cost, tokens


def touch_all_on(state: State, server: Server) -> None:
    state.changed.update(s.id for s in state.sessions.values() if s.server == server.id)


def _adopt(state: State, session: Session, parent_id: str) -> None:
    """Link a subagent to its parent, unless that makes a cycle or too deep a tree."""
    above = [parent_id]
    while (known := state.sessions.get(above[-1])) and known.parent:
        above.append(known.parent)
    if session.id in above:
        return
    deepest = state.tree(session)[0]
    if len(above) + len(list(state.ancestors(deepest))) > MAX_DEPTH:
        state.overflow = f"subagents nest deeper than {MAX_DEPTH}; the deepest are shown apart"
        return
    if run := session.run:
        run.withdrawn, state.unsaved_runs[run.id], session.run = True, run, None
    session.parent = parent_id
    state.child_ids.setdefault(parent_id, {})[session.id] = None


def remove(state: State, session: Session, now: float) -> None:
    for ask_id in list(session.asks):
        close_ask(state, ask_id, now, answered=False)
    runs.put_away(state, session, now)
    del state.sessions[session.id]
    state.changed.update([session.id, *state.child_ids.get(session.id, ())])
    if session.parent:
        state.changed.add(session.parent)
        siblings = state.child_ids[session.parent]
        del siblings[session.id]
        if not siblings:
            del state.child_ids[session.parent]
    if session.saved.policy or (session.turn and session.saved.worth_storing):
        state.stored[session.id] = session.saved  # it may come back


def forget_oldest(state: State, now: float) -> None:
    """Keep the newest finished sessions only. A parent keeps its forgotten subagents' cost."""
    finished = [session for session in state.sessions.values() if not session.turn]
    excess = len(finished) - MAX_FINISHED
    if excess <= 0:
        return
    leaves = [s for s in finished if not (s.id in state.child_ids or s.asks or s.detached)]
    leaves.sort(key=_worth_keeping)
    for session in leaves[:excess]:
        if parent := state.parent(session):
            parent.forgotten_cost += session.cost + session.forgotten_cost
            parent.forgotten_tokens += session.tokens + session.forgotten_tokens
        remove(state, session, now)


def _worth_keeping(session: Session) -> tuple[bool, bool, float]:
    need = session.need[0] if session.need else None
    ended = session.last_turn.ended_at if session.last_turn else None
    return need == "failed", need is not None, ended or session.seen_at
