"""Which sessions are kept, and how they hang together."""

from unstick._core.model.events import SessionSeen
from unstick._core.model.saved_session import SavedSession
from unstick._core.model.size_caps import (
    MAX_DEPTH,
    MAX_FINISHED,
    MAX_LABEL,
    MAX_SESSIONS,
)
from unstick._core.model.state import Server, Session, State
from unstick._core.text import clip
from unstick._core.update import charges, runs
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


def describe(state: State, session: Session, seen: SessionSeen, now: float) -> None:
    if seen.parent and session.parent is None:
        _adopt(state, session, seen.parent)
    if seen.directory is not None:
        session.directory = clip(seen.directory, 4096)
    for name in ("title", "agent", "model"):
        if (text := getattr(seen, name)) is not None:
            setattr(session, name, clip(text, MAX_LABEL))
    charges.note_totals(state, session, seen, now)
    for name in ("background", "attended", "clients", "closed"):
        if (value := getattr(seen, name)) is not None:
            setattr(session, name, value)
    state.changed.add(session.id)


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
            charges.fold_into(state, parent, session)
        remove(state, session, now)


def _worth_keeping(session: Session) -> tuple[bool, bool, float]:
    need = session.need[0] if session.need else None
    ended = session.last_turn.ended_at if session.last_turn else None
    return need == "failed", need is not None, ended or session.seen_at
