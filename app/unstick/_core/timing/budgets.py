"""How much of its budget a run has used. docs/spending.md states the rules."""

from dataclasses import dataclass

from unstick._core import repetition
from unstick._core.api.rows import BudgetName, CostBasis
from unstick._core.model.run import Run
from unstick._core.model.spending import FALLBACK
from unstick._core.model.state import Session, State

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
    table: str = "budget"  # of the config, where its limit is set

    @property
    def share(self) -> float:
        return self.used / self.limit

    @property
    def spent(self) -> bool:
        """A budget of three subagents lets the third work; the others end on reaching theirs."""
        return self.used > self.limit if self.name == "subagents" else self.used >= self.limit

    @property
    def description(self) -> str:
        source = "raised for this run" if self.raised else f"{self.table}.{self.name}"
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
    used["repeats"] = repetition.rounds(session)
    for name, amount in used.items():
        if limit := run.raised.get(name, getattr(state.config.budget, name)):
            basis = _basis(run) if name == "cost" else "reported"
            kept = is_reported(name, session, run)
            found.append(Use(name, amount, limit, name in run.raised, kept, basis))
    away = state.config.away.repeats if state.absence else 0
    if away and used["repeats"] and not state.config.budget.repeats and "repeats" not in run.raised:
        found.append(Use("repeats", used["repeats"], away, table="away"))
    return sorted(found, key=lambda use: -use.share)


def _basis(run: Run) -> CostBasis:
    if run.at_fallback:
        return "fallback"
    return "estimated" if run.estimated else "reported"


def is_reported(name: BudgetName, root: Session, run: Run) -> bool:
    """By its second step a turn has paid for its first, so an agent that tells has told."""
    turn = root.turn
    if name not in ("cost", "tokens") or not turn or turn.step.number < 2:
        return True
    return root.account.rose_at >= turn.started and (name == "cost" or bool(run.tokens))
