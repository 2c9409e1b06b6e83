"""Turn the rises in sessions' totals into their runs' charges, and put a price on those."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from unstick._core.model.events import SessionSeen
from unstick._core.model.run import Run
from unstick._core.model.size_caps import MAX_CHARGES, MAX_TOTAL, SAME_MOMENT
from unstick._core.model.spending import FALLBACK, Account, Charge, Price, Rise, Usage
from unstick._core.model.state import Session, State
from unstick._core.text import storable
from unstick._core.timing.budgets import RATE_OVER, spent_by

QUARTER_HOUR = 900  # every time zone's midnight falls on one, so charges are merged within it


def note_totals(state: State, session: Session, seen: SessionSeen, now: float) -> None:
    account, usage = session.account, seen.usage or Usage()
    cost, tokens = seen.cost or 0.0, seen.tokens or sum(usage.counts)
    if seen.costless is not None:
        account.costless = seen.costless
    if not all(0 <= total < MAX_TOTAL for total in (cost, tokens, *usage.counts)):
        return
    if account.recounts and tokens and not state.servers[session.server].ended:
        account.recounts = False
        if tokens < account.tokens:
            _count_from_zero(state, session, cost)
    # Otherwise totals only grow, and a poll may be older than the last event.
    more_cost, more_tokens = max(0.0, cost - account.cost), max(0, tokens - account.tokens)
    if not (more_cost or more_tokens):
        return
    more = usage.beyond(account.usage)
    account.cost, account.tokens = max(account.cost, cost), max(account.tokens, tokens)
    account.usage += more
    charge = Charge(min(seen.spent_at or now, now), session.model, more_cost, more_tokens)
    if not account.costless:
        charge.usage = more.scaled_to(more_tokens)
    _note_model(state, account, charge)
    if seen.earlier:
        _leave_out(state, session, more_cost, more_tokens)
    else:
        account.rose_at = now
        account.rises.append(Rise(charge, account.cost, account.tokens))
        del account.rises[:-MAX_CHARGES]


def _note_model(state: State, account: Account, charge: Charge) -> None:
    if charge.cost:
        account.costed.add(charge.model)
        account.uncosted.pop(charge.model, None)
    elif charge.model not in account.costed and any(charge.usage.counts):
        account.uncosted[charge.model] = account.uncosted.get(charge.model, Usage()) + charge.usage
        if charge.model not in state.prices:
            state.wanted_prices.add(charge.model)


def note_restart(state: State, session: Session, spent_before: tuple[float, int]) -> None:
    """A new program begins a turn. It may say that it counts from zero before it spends."""
    if session.account.recounts and not any(spent_before):
        session.account.recounts = False
        _count_from_zero(state, session, 0.0)


def _count_from_zero(state: State, session: Session, cost: float) -> None:
    account = session.account
    lost_cost = account.cost if cost < account.cost else 0.0
    account.forgotten_cost += lost_cost
    account.forgotten_tokens += account.tokens
    _leave_out(state, session, -lost_cost, -account.tokens)
    account.cost, account.tokens, account.usage = account.cost - lost_cost, 0, Usage()
    account.rises.clear()


def _leave_out(state: State, session: Session, cost: float, tokens: int) -> None:
    """The session's totals have jumped by this much, though its run spent none of it."""

    def shifted(totals: tuple[float, int]) -> tuple[float, int]:
        return max(0, totals[0] + cost), max(0, totals[1] + tokens)

    if turn := session.last_turn:
        turn.spent_before = shifted(turn.spent_before)
    run, key = state.root(session).run, storable(session.id)
    if run and key in run.counted:
        run.counted[key] = shifted(run.counted[key])
    for rise in session.account.rises:
        rise.cost, rise.tokens = shifted((rise.cost, rise.tokens))


def fold_into(state: State, parent: Session, child: Session) -> None:
    """A parent keeps the spending of a subagent that is forgotten."""
    spent = spent_by(state, child)
    parent.account.forgotten_cost += spent.cost
    parent.account.forgotten_tokens += spent.tokens
    parent.account.forgotten_estimate |= spent.estimated


def restored(run: Run) -> Account:
    """The account of a session that is known from its run alone."""
    cost, tokens = run.counted.get(run.session_id, (0.0, 0))
    return Account(
        cost,
        tokens,
        recounts=run.died,
        forgotten_cost=max(0.0, run.cost - cost),
        forgotten_tokens=max(0, run.tokens - tokens),
        forgotten_estimate=run.estimated,
    )


def count(state: State, run: Run, tree: list[Session], now: float) -> None:
    """Charge the run with what its sessions have spent since the last look."""
    root, before = tree[-1], run.cost
    for session in tree:
        turn = session.last_turn
        if (key := storable(session.id)) not in run.counted:
            if not turn or (
                session is not root
                and turn.started < run.started - (SAME_MOMENT if session.turn else 0)
            ):
                continue
            run.counted[key] = turn.spent_before
            run.subagents += session is not root
        latest = (turn and turn.ended_at) or now
        count_up_to(state, run, session, session.account.totals, latest)
        session.account.rises.clear()
    if root.spending is None:
        root.spending = deque([(now, run.cost)])
    elif run.cost != before and now - root.spending[-1][0] >= 1:
        root.spending.append((now, run.cost))
    while len(root.spending) > 1 and root.spending[1][0] <= now - RATE_OVER:
        root.spending.popleft()


def count_up_to(
    state: State, run: Run, session: Session, totals: tuple[float, int], latest: float
) -> None:
    """Charge the run with one session's spending up to these totals, dated `latest` at most."""
    key = storable(session.id)
    cost, tokens = run.counted.get(key, totals)
    if totals[0] <= cost and totals[1] <= tokens:
        return
    for charge in _between(session, (cost, tokens), totals):
        _add(run, replace(charge, at=max(run.started, min(charge.at, latest))))
    run.counted[key] = max(cost, totals[0]), max(tokens, totals[1])
    _put_prices(state, run)


def give_back(state: State, run: Run, session: Session, totals: tuple[float, int]) -> None:
    """Its session's next turn began at these totals, so what lies above them is not this run's."""
    key = storable(session.id)
    counted = run.counted.get(key, totals)
    cost, tokens = max(0.0, counted[0] - totals[0]), max(0, counted[1] - totals[1])
    if not (cost or tokens):
        return
    run.counted[key] = counted[0] - cost, counted[1] - tokens
    for charge in reversed(run.charges):
        less_cost, less_tokens = min(cost, charge.cost), min(tokens, charge.tokens)
        charge.cost, charge.tokens = charge.cost - less_cost, charge.tokens - less_tokens
        if any(charge.usage.counts):
            charge.usage = charge.usage.scaled_to(charge.tokens)
        run.cost, run.tokens = run.cost - less_cost, run.tokens - less_tokens
        cost, tokens = cost - less_cost, tokens - less_tokens
    _put_prices(state, run)


def _between(session: Session, low: tuple[float, int], high: tuple[float, int]) -> Iterator[Charge]:
    """The parts of its rises that lie between two totals. They add up to the difference."""
    account, (cost, tokens) = session.account, low
    usage = Usage() if account.costless else Usage(1) if account.usage == Usage() else account.usage
    rest = Rise(Charge(account.rose_at, session.model, usage=usage), *high)
    for rise in (*account.rises, rest):
        more_cost = max(0.0, min(rise.cost, high[0]) - cost)
        more_tokens = max(0, min(rise.tokens, high[1]) - tokens)
        if more_cost or more_tokens:
            usage = rise.charge.usage
            usage = usage.scaled_to(more_tokens) if any(usage.counts) else usage
            yield replace(rise.charge, cost=more_cost, tokens=more_tokens, usage=usage)
            cost, tokens = cost + more_cost, tokens + more_tokens


def _add(run: Run, charge: Charge) -> None:
    run.cost += charge.cost
    run.tokens += charge.tokens
    alike = [each for each in run.charges if each.model == charge.model]
    if len(run.charges) < MAX_CHARGES:
        alike = [each for each in alike if each.at // QUARTER_HOUR == charge.at // QUARTER_HOUR]
    if not alike:
        run.charges.append(charge)
        return
    alike[-1].cost += charge.cost
    alike[-1].tokens += charge.tokens
    alike[-1].usage += charge.usage


def _put_prices(state: State, run: Run) -> None:
    """A runtime may report tokens before their cost, so a reported cost replaces an estimate."""
    costed = {charge.model for charge in run.charges if charge.cost}
    run.at_fallback = 0.0
    for charge in run.charges:
        estimate = 0.0
        if charge.model not in costed and any(charge.usage.counts):
            if charge.model not in state.prices:
                state.wanted_prices.add(charge.model)
                continue
            if price := state.prices[charge.model]:
                estimate = price.of(charge.usage)
            else:
                run.at_fallback += FALLBACK.of(charge.usage)
        run.cost += estimate - charge.estimate
        charge.estimate = estimate
    run.estimated = any(charge.estimate for charge in run.charges)
    awaited = any(each.model in state.wanted_prices for each in run.charges)
    run.free = bool(run.tokens) and not (run.cost or run.at_fallback or awaited)


def learn_price(state: State, model: str, price: Price | None) -> None:
    state.prices[model] = price
    state.wanted_prices.discard(model)
    runs = [session.run for session in state.sessions.values() if session.run]
    for run in (*runs, *state.stored_runs.values(), *state.runs_awaiting_price):
        if any(charge.model == model for charge in run.charges):
            _put_prices(state, run)
            state.unsaved_runs[run.id] = run
    if not state.wanted_prices:
        state.runs_awaiting_price.clear()
    state.changed.update(s.id for s in state.sessions.values() if model in s.account.uncosted)
