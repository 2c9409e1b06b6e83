"""How much of its budget a run has used. docs/spending.md states the rules."""

from dataclasses import dataclass

from unstick._core.api.rows import BudgetName, CostBasis
from unstick._core.model.run import Run
from unstick._core.model.spending import FALLBACK
from unstick._core.model.state import Repeat, Session, State

WARN_AT = 0.8
RATE_OVER = 300.0  # seconds over which the cost per minute is taken


@dataclass(frozen=True, slots=True)
class Spent:
    cost: float
    tokens: int
    estimated: bool
    free: bool


def spent_by(state: State, session: Session, *, forgotten: bool = True) -> Spent:
    """In all its turns. `forgotten` adds the subagents that are no longer kept, and no others."""
    account = session.account
    prices = [(state.prices.get(model), usage) for model, usage in account.uncosted.items()]
    estimate = sum(price.of(usage) for price, usage in prices if price)
    cost, tokens = account.cost + estimate, account.tokens
    if forgotten:
        cost, tokens = cost + account.forgotten_cost, tokens + account.forgotten_tokens
    is_priced = all(price for price, _ in prices) and bool(prices or not session.parent)
    free = bool(account.tokens) and not cost and is_priced and not account.recounts
    return Spent(cost, tokens, bool(estimate) or account.forgotten_estimate, free)


@dataclass(frozen=True, slots=True)
class Use:
    name: BudgetName
    used: float
    limit: float
    raised: bool = False
    kept: bool = True  # false: the runtime reports nothing to count
    basis: CostBasis = "reported"

    @property
    def share(self) -> float:
        return self.used / self.limit

    @property
    def spent(self) -> bool:
        """A budget of three subagents lets the third work; the others end on reaching theirs."""
        return self.used > self.limit if self.name == "subagents" else self.used >= self.limit

    @property
    def description(self) -> str:
        source = "raised for this run" if self.raised else f"budget.{self.name}"
        limit = f"${self.limit:,.2f}" if self.name == "cost" else f"{self.limit:,.0f} {self.name}"
        if not self.kept:
            return f"{limit} ({source}) cannot be kept: its agent does not report as it spends"
        if self.name != "cost":
            return f"{self.used:,.0f} of {limit} ({source})"
        about = "" if self.basis == "reported" else "about "
        said = f"{about}${self.used:,.2f} of {limit} ({source})"
        if self.basis == "fallback":
            rates = f"${FALLBACK.input:g} in and ${FALLBACK.output:g} out for a million tokens"
            return f"{said}; its model has no known price, so this assumes {rates}"
        return said


def uses(state: State, session: Session) -> list[Use]:
    """The budgets that are set, the fullest first. Repeats are each session's own."""
    run = state.root(session).run
    if run is None:
        return []
    used: dict[BudgetName, float] = {}
    if run is session.run:
        used = {
            "cost": run.cost + run.at_fallback,
            "tokens": run.tokens,
            "subagents": run.subagents,
        }
    found = []
    used["repeats"] = 0
    for name, amount in used.items():
        if limit := run.raised.get(name, getattr(state.config.budget, name)):
            if name == "repeats":
                amount = max(repeated_call(session).count, repeated_answer(session).count)
            basis = _basis(run) if name == "cost" else "reported"
            kept = is_reported(name, session, run)
            found.append(Use(name, amount, limit, name in run.raised, kept, basis))
    return sorted(found, key=lambda use: -use.share)


def _basis(run: Run) -> CostBasis:
    if run.at_fallback:
        return "fallback"
    return "estimated" if run.estimated else "reported"


def is_reported(name: BudgetName, root: Session, run: Run) -> bool:
    """By its second step a turn has paid for its first, so an agent that tells has told."""
    turn = root.turn
    if name not in ("cost", "tokens") or not turn or turn.step < 2:
        return True
    return root.account.rose_at >= turn.started and (name == "cost" or bool(run.tokens))


def repeated_call(session: Session) -> Repeat:
    """Its latest run of identical calls, unless it has moved on to another."""
    turn = session.turn
    if not turn or any(c.fingerprint not in (0, turn.repeat.fingerprint) for c in turn.blocking):
        return Repeat()
    return turn.repeat


def repeated_answer(session: Session) -> Repeat:
    """Its latest run of identical answers, while it goes on by itself."""
    turn = session.last_turn
    if not turn or not (turn.resumes or (turn.continues and not turn.outcome)):
        return Repeat()
    moved_on = not turn.outcome and turn.distinct_calls > session.answers.distinct_calls
    return Repeat() if moved_on else session.answers
