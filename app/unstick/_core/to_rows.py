"""The state as the rows that front ends show."""

from unstick._core import ask_words, attention
from unstick._core.api.rows import (
    AskRow,
    BudgetRow,
    DeadlineRow,
    Detail,
    NeedName,
    OffRow,
    ServerRow,
    SessionRow,
    StateName,
    TerminalRow,
    WaitRow,
)
from unstick._core.approval import policy
from unstick._core.availability import ask_obstacle, command_in_question, obstacles
from unstick._core.decide import keeps_budget, will_end_work
from unstick._core.diagnosis import WORST_FIRST, Diagnosis, diagnose, quiet_since
from unstick._core.last_words import Words
from unstick._core.model.abilities import Ability, Unavailable
from unstick._core.model.asks import Reply
from unstick._core.model.events import Terminal
from unstick._core.model.state import PendingAsk, Server, Session, State
from unstick._core.model_messages import live_output
from unstick._core.text import one_line, span
from unstick._core.timing import budgets
from unstick._core.timing.deadlines import Deadline, Keeper, deadlines
from unstick._core.update import timeline


def server_row(server: Server) -> ServerRow:
    info = server.info
    lacks = info.lacks if info else {}
    missed = "its event stream missed something; nothing is cancelled until it agrees again"
    return {
        "id": server.id,
        "url": server.url,
        "runtime": info.runtime.name if info else "",
        "label": info.runtime.label if info else "",
        "version": info.version if info else "",
        "health": server.health,
        "problem": server.problem or (missed if server.missed else info.notice if info else ""),
        "origin": server.origin,
        "checked_at": server.checked_at,
        "abilities": [ability.value for ability in Ability if not server.lack(ability)],
        "install": next((e.install for e in lacks.values() if e.install and not e.optional), None),
        "skipped_events": server.skipped,
        "host": None,
        "ended": server.ended,
    }


def session_rows(state: State, tree: list[Session], now: float) -> dict[str, SessionRow]:
    """`tree` is deepest first, so that each row can sum up those below it."""
    rows: dict[str, SessionRow] = {}
    for session in tree:
        below = [rows[child] for child in state.child_ids.get(session.id, ())]
        rows[session.id] = _session_row(state, session, below, now)
    return rows


def _session_row(state: State, session: Session, below: list[SessionRow], now: float) -> SessionRow:
    diagnosis, turn = diagnose(state, session, now), session.last_turn
    soonest = _soonest(state, session, diagnosis, now)
    states: set[StateName | None] = {row["state"] for row in below}
    states.update(row["worst_below"] for row in below)
    deadline = _deadline_row(state, session, soonest, now) if soonest else None
    budget_rows = [_budget_row(state, session, use) for use in budgets.uses(state, session)]
    standing = attention.needs(state, session, diagnosis, deadline, budget_rows, now)
    need = attention.need_of(session, standing, now)
    words = turn.words if turn else Words()
    command = command_in_question(session, diagnosis)
    spent = budgets.spent_by(state, session)
    cost = spent.cost + sum(row["cost"] for row in below)
    info = state.servers[session.server].info
    return {
        "id": session.id,
        "parent_id": session.parent,
        "server": session.server,
        "directory": session.directory,
        "repo": session.repo,
        "changed": session.run.changed if session.run and session.run.ended else None,
        "host": None,
        "title": session.name,
        "state": diagnosis.state,
        "reason": diagnosis.reason,
        "cause": diagnosis.cause,
        "quiet_s": round(diagnosis.quiet, 1),
        "deadline": deadline,
        "worst_below": next((name for name in WORST_FIRST if name in states), None),
        "running": session.turn is not None,
        "outcome": turn.outcome.value if turn and turn.outcome else None,
        "started_at": turn.started if turn else None,
        "ended_at": turn.ended_at if turn else None,
        "retry_at": diagnosis.retry_at,
        "wait": _wait_row(session),
        "agent": session.agent,
        "model": session.model,
        "cost": cost,
        "tokens": spent.tokens + sum(row["tokens"] for row in below),
        "policy": str(state.own_policy(session) or "") or None,
        "off": {name: _off(lack) for name, lack in obstacles(state, session, soonest, now).items()},
        "needs_you": need,
        "needs_you_at": attention.since(session, need, now) if need else None,
        "attended": session.attended and not session.closed and session.parent is None,
        "aside": bool(standing) and not need,
        "last_words": words.last,
        "first_words": words.first,
        "warning": words.warning,
        "answer_lines": words.lines,
        "question": words.question,
        "marks": attention.marks(session),
        "terminal": _terminal_row(session.terminals or state.root(session).terminals),
        "turn": turn.token if turn else None,
        "call": command.token if command else None,
        "command": command.label if command else "",
        "runtime": info.runtime.name if info else "",
        "runtime_label": info.runtime.label if info else "",
        "background": bool(session.parent and session.turn) and not state.blocks_parent(session),
        "cost_known": cost > 0 or spent.free,
        "cost_estimated": spent.estimated or any(row["cost_estimated"] for row in below),
        "cost_per_minute": _cost_per_minute(session, now),
        "metered": not session.run or budgets.is_reported("cost", session, session.run),
        "budgets": budget_rows,
        "resets_at": turn.end.resets_at if turn and turn.end else None,
    }


def _soonest(state: State, session: Session, diagnosis: Diagnosis, now: float) -> Deadline | None:
    if diagnosis.state == "unknown" or state.servers[session.server].halted(now):
        return None
    return next(iter(deadlines(state, session, now)), None)


def standing_needs(state: State, session: Session, now: float) -> dict[NeedName, attention.Mark]:
    row = session_rows(state, state.tree(session), now)[session.id]
    diagnosis = diagnose(state, session, now)
    return attention.needs(state, session, diagnosis, row["deadline"], row["budgets"], now)


def _terminal_row(terminals: tuple[Terminal, ...]) -> TerminalRow | None:
    if not terminals:
        return None
    first, *others = terminals
    return {
        "pid": first.pid,
        "tty": first.tty,
        "multiplexer": first.multiplexer,
        "pane": first.pane,
        "attach": first.attach,
        "others": [terminal_in_words(each) for each in others],
    }


def terminal_in_words(terminal: Terminal) -> str:
    pane = f"{terminal.multiplexer} pane {terminal.pane}" if terminal.pane else ""
    return one_line(", ".join(filter(None, (pane, terminal.tty, f"pid {terminal.pid}"))))


def _budget_row(state: State, session: Session, use: budgets.Use) -> BudgetRow:
    return {
        "name": use.name,
        "used": use.used,
        "limit": use.limit,
        "enforced": use.kept and keeps_budget(state, session),
        "kept": use.kept,
        "basis": use.basis,
        "description": use.description,
    }


def _cost_per_minute(session: Session, now: float) -> float | None:
    run = session.run
    if not run or run.ended is not None or not run.cost or not session.spending:
        return None
    old = (each for each in reversed(session.spending) if each[0] <= now - budgets.RATE_OVER)
    since, before = next(old, session.spending[0])
    return round(60 * (run.cost - before) / min(max(now - since, 60.0), budgets.RATE_OVER), 2)


def _deadline_row(state: State, session: Session, deadline: Deadline, now: float) -> DeadlineRow:
    paused = session.saved.paused_between(deadline.started, now) if deadline.is_ours else 0
    limit, kind = deadline.limit, " without progress" if deadline.renews else ""
    then = ", then it moves to the background" if deadline.detaches else ""
    return {
        "remaining_s": round(deadline.at - now, 1),
        "limit": deadline.name,
        "owner": "runtime" if deadline.keeper is Keeper.RUNTIME else "unstick",
        "paused": deadline.paused,
        "at": deadline.at,
        "total_s": round(max(0.1, deadline.at - deadline.started - paused), 1),
        "estimated": deadline.estimated,
        "renews": deadline.renews,
        "enforced": not deadline.patience and will_end_work(state, session, deadline),
        "description": f"{deadline.subject}: {span(limit.seconds)}{kind} ({limit.source}){then}",
    }


def _wait_row(session: Session) -> WaitRow | None:
    calls = session.turn.blocking if session.turn else ()
    wait = next((call.wait for call in calls if call.wait), None)
    return (
        {"reason": wait.reason, "detail": wait.detail, "fraction": wait.fraction} if wait else None
    )


def _off(lack: Unavailable) -> OffRow:
    return {"reason": lack.reason, "install": lack.install}


def ask_row(state: State, session: Session, pending: PendingAsk, now: float) -> AskRow:
    ask, server = pending.ask, state.servers[pending.server]
    decision, lack = state.decisions.get(ask.id), ask_obstacle(state, session, ask)
    automatic = None if decision else policy.automatic(state, session, pending, now)
    rejecting = automatic is not None and automatic.reply is Reply.REJECT
    return {
        "id": ask.id,
        "session_id": session.id,
        "kind": "question" if ask.questions else "permission",
        "permission": ask.permission,
        "patterns": list(ask.patterns),
        "server": server.id,
        "directory": session.directory,
        "repo": session.repo,
        "host": None,
        "ancestry": [each.name for each in reversed([session, *state.ancestors(session)])],
        "title": ask_words.title(ask),
        "command": ask.command,
        "diff": ask.diff,
        "detail": ask.detail,
        "questions": [
            {
                "text": question.text,
                "header": question.header,
                "options": [
                    {"label": o.label, "description": o.description} for o in question.options
                ],
                "multiple": question.multiple,
                "free_text": question.free_text,
            }
            for question in ask.questions
        ],
        "truncated": ask.truncated,
        "asked_at": pending.at,
        "asked_at_estimated": ask.at is None and pending.at != pending.seen_at,
        "always": [] if server.lack(Ability.REPLY_ALWAYS) else list(ask.always),
        "always_scope": ask.always_scope,
        "reject_takes": [each.ask.id for each in policy.taken_by_reject(session, ask)],
        "hidden": ask.hidden or ask.hand_back_at is not None,
        "hand_back_at": ask.hand_back_at,
        "decision": (
            {"reply": decision.reply.value, "actor": decision.actor, "error": pending.error}
            if decision
            else None
        ),
        "held": policy.hold_on_reject(state, session, pending, now) if rejecting else "",
        "off": _off(lack) if lack else None,
        "digest": pending.digest,
        "subject": ask.kind.value,
        "acts_in": ask.directory or session.directory,
        "paths": list(ask.paths),
        "sandbox": ask.sandbox,
        "beyond_text": ask.beyond_text,
        "reserved": ask.reserved,
        "reason": ask.reason,
        "last_words": session.last_turn.last_words if session.last_turn else "",
        "plan": ask.plan,
        "choices": [{"label": o.label, "description": o.description} for o in ask.choices],
        "runtime": server.info.runtime.name if server.info else "",
        "runtime_label": server.info.runtime.label if server.info else "",
        "follows_policy": not decision and not lack and policy.follows_policy(state, session, ask),
    }


def detail(state: State, session: Session, now: float) -> Detail:
    spans = list(session.last_turn.timeline.spans) if session.last_turn else []
    calls = list(session.calls.values())
    spans += [timeline.call_span(call, None) for call in calls]
    if turn := session.turn:
        spans += [
            timeline.span_row("ask", ask_words.title(p.ask), p.at, None)
            for p in session.asks.values()
        ]
        if turn.timeline.model_since is not None:
            spans.append(timeline.span_row("model", "model", turn.timeline.model_since, None))
        since = quiet_since(state, session, turn)
        if now - since >= timeline.SILENCE and not session.asks and not turn.only_waits:
            spans.append(timeline.span_row("silence", "silent", since, None))
    return {
        "session": session_rows(state, state.tree(session), now)[session.id],
        "spans": sorted(spans, key=lambda row: row["start_at"]),
        "output": live_output(session),
        "processes": [
            {
                "pid": p.pid,
                "parent": p.parent,
                "command": p.command,
                "cpu_percent": p.cpu_percent,
                "memory": p.memory,
            }
            for call in calls
            for p in call.processes
        ],
        "own_cost": budgets.spent_by(state, session, forgotten=False).cost,
        "own_tokens": session.account.tokens,
    }
