"""Apply a server's stream of events to the state."""

from unstick._core.model import events as e
from unstick._core.model.asks import Ask
from unstick._core.model.state import Server, Session, State
from unstick._core.update import ownership, pending_asks, sessions, turns
from unstick._core.update.pauses_and_attempts import catch_up


def apply(state: State, server: Server, event: e.Event, now: float) -> None:
    if state.servers.get(server.id) is not server:
        return  # it was removed, and its stream is yet to notice
    if not isinstance(event, e.ProcessesSampled | e.TerminalsLocated):  # Unstick's own findings
        server.heard_at = now
    if type(event) is e.Progressed:  # nearly all of a busy stream
        session = state.sessions.get(event.session)
        turn = session.turn if session and ownership.runs_on(session, server) else None
        when = now if event.at is None else event.at
        if session and turn and turns.progress(session, turn, event, when):
            state.changed.add(session.id)
        return
    match event:
        case e.ServerSeen():
            server.info, server.ended = event, False
            sessions.touch_all_on(state, server)
        case e.ServerLeaving():
            server.leaving = True
        case e.EventSkipped():
            server.skipped += 1
        case e.AskClosed():
            pending = state.asks.get(event.ask)
            if not pending or state.servers[pending.server].family == server.family:
                pending_asks.close_ask(state, event.ask, now, answered=True, reply=event.reply)
        case e.AskRaised(ask):
            _raise_ask(state, server, ask, now)
        case e.SessionRemoved():
            session = state.sessions.get(event.session)
            if session and session.family == server.family:
                catch_up(state, session, now)
                sessions.remove(state, session, now)
        case _:
            if session := ownership.session_for(state, server, event.session, now):
                _apply_to_session(state, server, session, event, now)


def _raise_ask(state: State, server: Server, ask: Ask, now: float) -> None:
    if ask.id in state.closed_asks:
        return
    if session := ownership.session_for(state, server, ask.session, now):
        if ask.standalone:
            ownership.claim(state, server, session, running=not session.turn)
        else:  # only a busy session asks
            _apply_to_session(state, server, session, e.TurnStarted(ask.session), now)
        pending_asks.open_ask(state, server, session, ask, now)


def _apply_to_session(
    state: State, server: Server, session: Session, event: e.SessionEvent, now: float
) -> None:
    if isinstance(event, e.SessionSeen):
        sessions.describe(state, session, event, now)
    elif isinstance(event, e.TerminalsLocated):
        session.terminals = event.terminals
        state.changed.add(session.id)
    elif isinstance(event, e.TurnEnded) and ownership.leave(state, server, session, now):
        session.changed_at = session.stopped_at = now
    elif ownership.claim(state, server, session, running=isinstance(event, e.TurnStarted)):
        if isinstance(event, e.TurnEnded):
            session.stopped_at = now
        elif isinstance(event, e.TurnStarted) and not session.turn and not session.parent:
            catch_up(state, session, now)
        if turns.advance(session, event, state.config.limits, now):
            session.changed_at = now
            state.changed.add(session.id)
            pending_asks.expire(state, session, now)
        elif isinstance(event, e.Said):
            state.changed.add(session.id)
