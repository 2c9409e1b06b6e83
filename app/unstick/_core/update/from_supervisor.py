"""Apply what Unstick itself did or found to the state.

Stopping and retrying go through these states, kept in a session's `SavedSession`:

| `stop`       | Turn    | Meaning                          | Left by                          |
|--------------|---------|----------------------------------|----------------------------------|
| none         | any     | Unstick has not interfered       | `Stopping`                       |
| set          | running | a cancel is on its way           | the turn's end, or `StopRefused` |
| then `REST`  | ended   | cancelled for good               | a new turn                       |
| then `RETRY` | ended   | waiting out the backoff          | `Prompting`, then a new turn     |
| then `FAIL`  | ended   | out of attempts, or not prompted | a new turn                       |

A new turn that follows `Prompting(own=True)` is the next attempt; any other starts afresh.
"""

from collections.abc import Mapping
from dataclasses import replace

from unstick._core.api.rows import Activity, SessionRow, StateName
from unstick._core.model import facts as f
from unstick._core.model.run import Run
from unstick._core.model.saved_session import Aside, ExtraTime, SavedSession
from unstick._core.model.state import Server, Session, State
from unstick._core.timing import limits
from unstick._core.update import charges, pending_asks, repositories, runs, servers, sessions

LONGEST_BACKOFF = 300.0
MAX_UNOBSERVED = 32  # spans kept for each session

_ACTIVITIES: dict[StateName, Activity] = {
    "asking": "waiting_for_you",
    "stalled": "stalled",
    "looping": "stalled",
    "retrying": "retrying",
}


def apply(state: State, fact: f.Fact, now: float) -> None:
    """A fact about a session, server or ask that has since gone changes nothing."""
    if isinstance(fact, f.Presented):
        _note_rows(state, fact.rows, now)
    elif isinstance(fact, f.RepositoryFound | f.RunChanged):
        repositories.apply(state, fact)
    elif isinstance(fact, f.SessionFact):
        if session := state.sessions.get(fact.session):
            _apply_to_session(state, session, fact, now)
            state.changed.add(session.id)
    elif isinstance(fact, f.ServerFact):
        if server := state.servers.get(fact.server):
            _apply_to_server(state, server, fact, now)
    else:
        _apply_to_state(state, fact, now)


def take_changed(state: State) -> set[str]:
    """The sessions that changed since the last call."""
    changed, state.changed = state.changed, set()
    return changed


def take_unsaved(state: State) -> tuple[dict[str, Run], list[Run]]:
    """The runs that changed since the last call, and those among them that died."""
    taken = state.unsaved_runs, state.deaths
    state.unsaved_runs, state.deaths = {}, []
    return taken


def _apply_to_session(state: State, session: Session, fact: f.SessionFact, now: float) -> None:
    saved, run = session.saved, state.root(session).run
    match fact:
        case f.ActionBegan():
            session.acting += 1
        case f.ActionEnded(automatic=outcome):
            session.acting = max(0, session.acting - 1)
            if outcome:
                session.failures = 0 if outcome == "done" else session.failures + 1
                session.not_before = now + min(LONGEST_BACKOFF, 2.0 ** min(session.failures, 10))
        case f.Stopping():
            session.saved = replace(saved, stop=fact.stop)
        case f.StopRefused():
            session.saved = replace(saved, stop=None)
        case f.Prompting(own=True):
            session.saved = replace(saved, own_prompt_at=now)
            if run and fact.after_reset:
                session.saved = SavedSession(saved.policy, prompted_at=now, own_prompt_at=now)
                run.prompted_after_reset, state.unsaved_runs[run.id] = True, run
        case f.Prompting():
            runs.follow(state, state.tree(state.root(session)), now)  # while its stop is known
            if fact.same_run and session.detached:
                session.woken += 1
            same_run_at = now if fact.same_run else None
            session.saved = replace(saved, stop=None, own_prompt_at=None, same_run_at=same_run_at)
        case f.Advised():
            session.advised = (*session.advised[-7:], fact.matter)
        case f.CommandRanOut():
            session.stopped = (*session.stopped[-7:], fact.command)
        case f.StreamSampled() if session.turn:
            session.turn.step.streamed_at = now
        case f.PutAside():
            session.saved = replace(saved, aside=Aside(now, {**fact.needs}, fact.until))
        case f.Spared():
            grace = limits.for_model(state.config.limits, session.model).grace
            saved = saved.with_extra_time(ExtraTime(now, now + grace, lifts_turn=False))
            session.saved = replace(saved, spared_at=now) if fact.instead else saved
        case f.Extended():
            session.saved = saved.with_extra_time(fact.extra)
        case f.PolicySet(by_flag=True, policy=policy) if policy:
            state.flag_policies[session.id] = policy
        case f.PolicySet():
            state.flag_policies.pop(session.id, None)
            session.saved = replace(saved, policy=fact.policy)
        case f.Dismissed() if run:
            run.dismissed, state.unsaved_runs[run.id] = True, run
            run.stall_dismissed |= bool(session.need and session.need[0] == "stalled")
            if state.servers[session.server].ended:
                for each in state.tree(state.root(session)):
                    sessions.remove(state, each, now)
        case f.BudgetRaised() if run:
            run.raised.update(fact.totals)
            state.unsaved_runs[run.id] = run


def _apply_to_server(state: State, server: Server, fact: f.ServerFact, now: float) -> None:
    match fact:
        case f.ContactChanged():
            if fact.problem is not None and not (server.ended and fact.contact == "lost"):
                server.problem = fact.problem
            if fact.contact != server.contact:
                server.contact, server.missed, server.grace_from = fact.contact, False, now
                server.leaving &= not server.in_contact
                sessions.touch_all_on(state, server)
        case f.Polled():
            if fact.missed != server.missed:
                sessions.touch_all_on(state, server)
            server.problem, server.missed = fact.problem, fact.missed
            if fact.answered:
                server.checked_at = now
                if not (server.info and server.info.second_hand):  # which answers for its agent
                    server.heard_at = now
        case f.AgentSampled():
            if server.halt and server.halted(now) and fact.halt != server.halt:
                server.grace_from = now
                for session in state.sessions.values():
                    if session.server == server.id:
                        _leave_out(session, server.halt.since, now)
                        if session.saved.aside and session.saved.aside.at >= server.halt.since:
                            session.saved = replace(session.saved, aside=None)
            server.halt = fact.halt
            sessions.touch_all_on(state, server)
        case f.ServerEnded():
            servers.end(state, server, now)
        case f.ServerRemoved():
            servers.remove(state, server, now)


def _apply_to_state(state: State, fact: f.Fact, now: float) -> None:
    match fact:
        case f.DecisionMade():
            state.decisions.pop(fact.ask, None)
            state.decisions.update({fact.ask: fact.decision} if fact.decision else {})
            if pending := state.asks.get(fact.ask):
                state.changed.add(pending.ask.session)
        case f.DeliveryFailed() if pending := state.asks.get(fact.ask):
            pending.error, pending.refused = fact.error, pending.refused or fact.refused
            state.changed.add(pending.ask.session)
        case f.AskFoundAnswered() if fact.ask in state.asks:
            pending_asks.close_ask(state, fact.ask, now, answered=True)
        case f.BeyondPhone(asks):
            state.beyond_phone = asks
            state.changed.update(state.asks[ask].ask.session for ask in asks & state.asks.keys())
        case f.ServerWatched():
            server = state.servers.setdefault(fact.server, Server(fact.server, fact.url))
            server.family, server.origin = fact.family, fact.origin
        case f.RunRead():
            runs.note_words(state, fact)
        case f.Priced():
            charges.learn_price(state, fact.model, fact.price)
        case f.Started():
            state.started_at = now
            state.stored.update(fact.saved)
            state.stored_runs.update((run.session_id, run) for run in fact.runs)
            for run in fact.runs:
                if run.died and not run.dismissed:
                    servers.restore(state, run, now)
        case f.RunLost() if lost := state.stored_runs.get(fact.session):
            servers.bring_back(state, lost, now)
        case f.ConfigChanged(config):
            if (config.enforce, config.budget) != (state.config.enforce, state.config.budget):
                state.budget_from = now
            state.config, state.absence = config, fact.absence
            state.changed.update(state.sessions)
        case f.GraceGiven():
            for server in state.servers.values():
                server.grace_from = now
            for session in state.sessions.values() if fact.slept else ():
                _leave_out(session, now - fact.slept, now)
            state.changed.update(state.sessions)
        case f.Tidied(hourly=True):
            state.overflow = ""  # a limit that is still exceeded says so again
        case f.Tidied():
            sessions.forget_oldest(state, now)


def _leave_out(session: Session, begin: float, end: float) -> None:
    """The session could not work in this time, so it counts against no limit and as no silence."""
    if session.turn or session.detached or session.asks or session.saved.stop:
        earlier = session.unobserved[1 - MAX_UNOBSERVED :]
        session.unobserved = (*earlier, (max(begin, earlier[-1][1]) if earlier else begin, end))
        session.saved = session.saved.with_pause(begin, end)


def _note_rows(state: State, rows: Mapping[str, SessionRow], now: float) -> None:
    states = set()
    for row in rows.values():
        session, name, since = state.sessions[row["id"]], row["needs_you"], row["needs_you_at"]
        session.need = (name, since) if name and since is not None else None
        states.add(row["state"])
    if "unknown" not in states:
        if (run := session.run) and run.ended is not None and run.need != name:
            run.need, state.unsaved_runs[run.id] = name, run
        found = [activity for name, activity in _ACTIVITIES.items() if name in states]
        runs.note_activity(session, found[0] if found else "working", now)
        if run and run.ended is None and state.servers[session.server].in_contact:
            runs.note_seen(state, run, now)
