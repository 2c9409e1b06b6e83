"""Follow each root session's run: where it begins and ends, what it spends, how its time goes."""

from unstick._core.api.rows import Activity, RunOutcome
from unstick._core.diagnosis import ending, is_under_way
from unstick._core.model.events import Outcome
from unstick._core.model.facts import RunRead
from unstick._core.model.run import Run
from unstick._core.model.saved_session import AfterStop
from unstick._core.model.size_caps import MAX_FINISHED, MAX_STRETCHES, SAME_MOMENT
from unstick._core.model.state import Server, Session, State, Turn
from unstick._core.text import storable
from unstick._core.update import charges

JUST_MISSED = 10.0  # a new program's first turn can be over before it is in contact
SAVE_EVERY = 15.0
GAP = 15.0  # a longer time between two looks was not observed


def follow(state: State, tree: list[Session], now: float, *, at_last: bool = False) -> None:
    """`tree` is deepest first. `at_last`: its program has ended, and this is the last look."""
    root = tree[-1]
    turn, server = root.last_turn, state.servers[root.server]
    if turn is None or not (at_last or (server.in_contact and not root.parent)):
        return
    run = root.run = root.run or state.stored_runs.pop(root.id, None)
    if run is None and not _was_seen(state, root, turn):
        return
    if (
        run is None
        or _is_resumed(run, turn, server)
        or (_is_new(run, turn, root) and not turn.continues)
    ):
        run = _begin(state, root, turn, now)
    before = _shape(run)
    if _is_new(run, turn, root):
        run.dismissed = run.stall_dismissed = False
    run.started, run.turn_started = min(run.started, turn.started), turn.started
    run.retries = max(run.retries, root.saved.attempt - 1)
    run.dismissed |= root.closed and turn.outcome is Outcome.FINISHED
    _describe(state, root, run)
    charges.count(state, run, tree, now)
    if is_under_way(state, tree, now):
        run.outcome, run.reason, run.ended, run.died = "running", "", None, False
    elif run.outcome == "running" or not (run.died or _is_forgotten(root, turn, run)):
        conclude(state, root, run, tree)
    if _shape(run) != before:
        state.unsaved_runs[run.id] = run
    note_seen(state, run, now)
    root.run_turn = turn.token


def note_seen(state: State, run: Run, now: float) -> None:
    if run.ended is None and now // SAVE_EVERY != run.seen_at // SAVE_EVERY:
        state.unsaved_runs[run.id] = run
    run.seen_at = now


def note_words(state: State, read: RunRead) -> None:
    run = state.unsaved_runs[read.run.id] = read.run
    run.prompt = run.prompt or read.prompt
    if read.ended is not None:
        run.answer, run.answered_at = read.answer, read.ended


def note_activity(root: Session, activity: Activity, now: float) -> None:
    """Draw the run's time axis on to now."""
    if not (run := root.run) or run.ended is not None:
        return
    last, start, end = run.stretches[-1] if run.stretches else (activity, run.started, run.started)
    if 0 <= now - end <= GAP:
        run.stretches[-1:] = [(last, start, now)]
        run.waited += (now - end) * (last == "waiting_for_you")
    if last != activity or not 0 <= now - end <= GAP:
        run.stretches.append((activity, now, now))
        del run.stretches[:-MAX_STRETCHES]


def conclude(state: State, root: Session, run: Run, tree: list[Session]) -> None:
    """Record how the run ended, from its last turn."""
    if not (turn := root.last_turn):
        return
    stop = root.saved.stop
    outcome: RunOutcome = (turn.outcome or Outcome.INTERRUPTED).value
    if turn.end and turn.end.died and not turn.end.presumed:
        outcome = "failed"
    elif stop:
        outcome = "cancelled" if stop.then is AfterStop.REST else "failed"
    ends = [each.last_turn.ended_at or 0 for each in tree if each.last_turn]
    run.outcome, run.ended, run.died = outcome, max(*ends, run.started), turn.died
    run.reason = "" if outcome == "finished" else ending(root, turn).reason
    if run.stretches and 0 < run.ended - run.stretches[-1][2] <= GAP:
        run.stretches[-1] = (*run.stretches[-1][:2], run.ended)


def put_away(state: State, session: Session, now: float) -> None:
    """The session is leaving the state. It may come back, and its run with it."""
    if not (run := session.run):
        return
    if run.ended is None:
        leaving = state.servers[session.server].leaving
        run.outcome, run.ended = "interrupted", now
        run.reason = "its program was closed" if leaving else "it was no longer watched"
    state.unsaved_runs[run.id] = state.stored_runs[session.id] = run
    if len(state.stored_runs) > 4 * MAX_FINISHED:
        del state.stored_runs[next(iter(state.stored_runs))]


def _was_seen(state: State, root: Session, turn: Turn) -> bool:
    ended = turn.ended_at
    return ended is None or ended >= max(state.started_at, root.seen_at - JUST_MISSED)


def _is_resumed(run: Run, turn: Turn, server: Server) -> bool:
    """Another process began this turn after the run's end, however soon."""
    moved = server.info is not None and server.info.pid != run.pid
    return moved and not turn.continues and run.ended is not None and turn.started > run.ended


def _is_new(run: Run, turn: Turn, root: Session) -> bool:
    """Whether the run is yet to meet this turn. After a restart only its start can tell."""
    if root.run_turn in (None, turn.token):
        # Of a very long turn, a runtime may read only the end, which starts before the run ended.
        known_until = max(run.turn_started + SAME_MOMENT, (run.ended or 0) - SAME_MOMENT)
        return root.run_turn is None and turn.started > known_until
    return turn.started > run.turn_started


def _is_forgotten(root: Session, turn: Turn, run: Run) -> bool:
    """Why Unstick stopped a turn is kept only for a while; the run's own record then stands."""
    return (
        turn.outcome is Outcome.CANCELLED and not root.saved.stop and run.outcome != "interrupted"
    )


def _begin(state: State, root: Session, turn: Turn, now: float) -> Run:
    name = storable(root.id)
    run = Run(f"{name}/{turn.token}", name, turn.started, turn.started, now)
    if old := root.run:
        if old.ended is None:  # its last moments fell between two looks
            charges.count_up_to(state, old, root, turn.spent_before, turn.started)
            last = root.turn_before
            known = last and last.outcome and abs(last.started - old.turn_started) <= SAME_MOMENT
            old.outcome = last.outcome.value if known and last and last.outcome else "interrupted"
            old.reason = (
                last.end.error
                if known and last and last.end
                else "a new prompt came before its end was seen"
            )
            old.last_words = (known and last and last.last_words) or old.last_words
            old.ended = min(turn.started, now) if known else old.seen_at
        if old.died:
            charges.note_restart(state, root, turn.spent_before)
        elif root.run_turn:  # or the session has come back, and may count from zero again
            charges.give_back(state, old, root, turn.spent_before)
        if state.wanted_prices:
            state.runs_awaiting_price.append(old)
        old.dismissed = True
        state.unsaved_runs[old.id] = old
        # Subagents that work on are counted from here.
        run.counted = {
            s.id: old.counted[s.id] for s in state.tree(root)[:-1] if s.turn and s.id in old.counted
        }
    root.run, root.spending = run, None
    state.unsaved_runs[run.id] = run
    return run


def _describe(state: State, root: Session, run: Run) -> None:
    server = state.servers[root.server]
    run.directory, run.title, run.family = root.directory, storable(root.name), root.family
    if run.ended is None or not run.repo:
        run.repo = root.repo or run.repo
    run.server, run.url = server.id, server.url
    run.last_words = (root.last_turn and root.last_turn.last_words) or run.last_words
    if info := server.info:
        run.runtime, run.runtime_label, run.pid = info.runtime.name, info.runtime.label, info.pid


def _shape(run: Run) -> tuple[object, ...]:
    """What is saved as soon as it changes; the rest waits for `SAVE_EVERY`."""
    after_end = run.ended and (run.title, run.last_words)
    spent = run.cost, run.tokens, run.subagents
    return run.outcome, run.reason, run.dismissed, run.turn_started, spent, after_end
