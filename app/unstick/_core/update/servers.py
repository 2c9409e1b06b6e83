"""What becomes of sessions when their server is removed, or its program ends."""

from unstick._core.ask_words import wants
from unstick._core.diagnosis import goes_on
from unstick._core.last_words import words_of
from unstick._core.model import events as e
from unstick._core.model.abilities import Runtime
from unstick._core.model.run import Run
from unstick._core.model.size_caps import MAX_LABEL
from unstick._core.model.state import Server, Session, State
from unstick._core.model.turn import End, Step, Turn
from unstick._core.text import clip
from unstick._core.update import charges, ownership, pending_asks, runs, sessions, turns
from unstick._core.update.pauses_and_attempts import catch_up

ENDED = "its program has ended"


def remove(state: State, server: Server, now: float) -> None:
    own = _left_to(state, server, now)
    for root in (session for session in own if session.run):
        catch_up(state, root, now)
    for session in own:
        sessions.remove(state, session, now)
    for pending in [each for each in state.asks.values() if each.server == server.id]:
        pending_asks.close_ask(state, pending.ask.id, now, answered=False)
    del state.servers[server.id]


def end(state: State, server: Server, now: float) -> None:
    """Work that it leaves has failed, unless it exited normally. All else leaves with it."""
    own = _left_to(state, server, now)
    tops = [s for s in own if not (above := state.parent(s)) or above.server != server.id]
    trees = [[each for each in state.tree(top) if each.server == server.id] for top in tops]
    for tree in trees:
        # A subagent has a run only if it dies with no parent in sight to be told.
        if not (top := tree[-1]).parent or (top.turn and not state.parent(top)):
            runs.follow(state, tree, now, at_last=True)
    server.ended, server.problem = True, ENDED
    for tree in trees:
        root = tree[-1]
        if not server.leaving and (any(s.turn for s in tree) or goes_on(state, root, now)):
            _die(state, server, tree, now)
        elif not (root.run and _is_unseen_failure(root, root.run)):
            if root.run:
                if root.run.ended is None and not root.turn:
                    runs.conclude(state, root, root.run, tree)
                root.run.dismissed = True
            for session in tree:
                sessions.remove(state, session, now)
            continue
        for session in tree:
            session.detached, session.account.recounts = {}, True
            for ask in list(session.asks):
                pending_asks.close_ask(state, ask, now, answered=False)
            state.changed.add(session.id)
        if root.run:
            root.run.died = True
            state.unsaved_runs[root.run.id] = root.run
    server.leaving = False


def bring_back(state: State, run: Run, now: float) -> None:
    """A run was under way, or needed a person, when Unstick last stopped. No server lists it."""
    if run.ended is None:
        run.outcome, run.ended, run.died = "interrupted", run.seen_at, True
        run.reason = "it was running when Unstick stopped, and is gone; how it ended is not known"
        state.unsaved_runs[run.id] = run
    server = state.servers.get(run.server)
    if run.died or (server and server.in_contact):
        restore(state, run, now)


def restore(state: State, run: Run, now: float) -> None:
    """Show a session again from its run alone."""
    server = state.servers.setdefault(
        run.server, Server(run.server, run.url, run.family, ended=True, problem=ENDED)
    )
    server.info = server.info or e.ServerSeen(Runtime(run.runtime, run.runtime_label))
    session = sessions.admit(state, server, run.session_id, now)
    if not session or session.last_turn:
        return
    state.stored_runs.pop(run.session_id, None)
    session.directory, session.title, session.run = run.directory, run.title, run
    session.account = charges.restored(run)
    outcome = e.Outcome.INTERRUPTED if run.died else e.Outcome(run.outcome)
    at = run.turn_started
    ended = at if run.ended is None else run.ended
    end = End(outcome, ended, run.reason, died=run.died, presumed=run.outcome == "interrupted")
    session.last_turn = Turn(
        at, Step(at), at, words=words_of(run.last_words), end=end, settled=True
    )
    state.changed.add(session.id)


def _left_to(state: State, server: Server, now: float) -> list[Session]:
    """Its sessions, once those that also run elsewhere are handed over."""
    for session in state.sessions.values():
        ownership.leave(state, server, session, now)
    return [session for session in state.sessions.values() if session.server == server.id]


def _is_unseen_failure(root: Session, run: Run) -> bool:
    return not run.dismissed and (run.died or (run.outcome == "failed" and not root.attended))


def _die(state: State, server: Server, tree: list[Session], now: float) -> None:
    label = server.info.runtime.label if server.info else "its program"
    root = tree[-1]
    for session in tree:
        if not (turn := session.last_turn) or not (session.turn or session is root):
            continue
        asks = [p.ask for each in state.tree(session) for p in each.asks.values()]
        error = f"{label} crashed or was killed in mid-turn"
        if asks:
            more = f" (and {len(asks) - 1} more)" if len(asks) > 1 else ""
            error += f"; an ask was lost: {wants(asks[0])}{more}"
        # A root that had ended, and waited for its subagents, fails with them.
        turns.close(turn, End(e.Outcome.INTERRUPTED, now, clip(error, MAX_LABEL), died=True))
    if run := root.run:
        runs.conclude(state, root, run, tree)
        run.dismissed = False
        state.deaths.append(run)
