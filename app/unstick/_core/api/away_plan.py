"""What going away would do, said before it is done."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from unstick._core.api.figures import budget_words, counted
from unstick._core.api.requests import GoAway
from unstick._core.api.rows import AskRow, AwayPlanRow, BudgetName, Snapshot, SupervisorRow
from unstick._core.model.config import IN_DOUBT, Budget
from unstick._core.model.spending import FALLBACK
from unstick._core.text import one_line, span

FATES = {"deny": "rejected", "allow": "ALLOWED", "prompt": "left waiting for you"}

# By host, with None for this machine: a policy, and what it does to an ask, in words.
Policies = Mapping[str | None, tuple[str, str]]


def fate(plan: AwayPlanRow) -> str:
    """What becomes of an ask that no rule decides."""
    words = FATES.get(plan["policy"], "decided by a policy that is not known here")
    wait = span(plan["ask_wait_s"])
    if plan["ask_wait_s"] and plan["policy"] == "allow":
        words += f", unless you reject it from your phone within {wait}"
    elif plan["ask_wait_s"] and plan["policy"] == "deny":
        words += f", after {wait} if it is short enough to be allowed from your phone"
    return words


def policies_when_away(supervisor: SupervisorRow) -> Policies:
    plans = {None: supervisor["away_plan"]} | {
        host["name"]: plan for host in supervisor["hosts"] if (plan := host["away_plan"])
    }
    return {host: (plan["policy"], fate(plan)) for host, plan in plans.items()}


def decided_by(policies: Policies, asks: Iterable[AskRow]) -> list[AskRow]:
    """The waiting asks that these policies would answer."""

    def is_answered(ask: AskRow) -> bool:
        policy, _ = policies.get(ask["host"], ("prompt", ""))
        return policy == "deny" or (policy == "allow" and ask["kind"] == "permission")

    return [a for a in asks if a["follows_policy"] and not a["decision"] and is_answered(a)]


def fates_of(policies: Policies, decided: Iterable[AskRow]) -> str:
    """For example "2 waiting asks will be rejected, and 1 waiting ask on box will be ALLOWED"."""
    parts = []
    for host, count in Counter(ask["host"] for ask in decided).items():
        where = f" on {host}" if host else ""
        parts.append(f"{counted(count, 'waiting ask')}{where} will be {policies[host][1]}")
    return ", and ".join(parts)


def consequences(
    snapshot: Snapshot, budget: Mapping[BudgetName, float], *, set_one: str
) -> Iterator[str]:
    """A sentence or two each. `set_one` names the caller's own means of setting a budget."""
    supervisor = snapshot["supervisor"]
    plan = supervisor["away_plan"]
    enforced = plan["enforce"] or (supervisor["enforce"] and not supervisor["away"])
    if enforced:
        yield from _what_is_ended(plan, budget["repeats"] or plan["repeats"])
    else:
        yield "Nothing that hangs or loops is ended."
    yield f"A permission request that no rule decides is {fate(plan)}."
    if not (limits := budget_words({**budget, "repeats": 0})):
        yield f"No budget caps what a run spends. {set_one}"
    elif enforced:
        yield f"A run is stopped at any of: {limits}."
        yield from _how_spending_is_counted(snapshot, budget)
    else:
        yield f"The budget ({limits}) stops nothing, since Away is set not to enforce."
    for host in supervisor["hosts"]:
        if far := host["away_plan"]:
            yield (
                f"{host['name']} goes by its own limits and rules, and by its own budget unless "
                f"you change this one. A request that no rule decides there is {fate(far)}."
            )
        else:
            yield f"{host['name']} is out of contact, and is told when it is back."
    if unreachable := len(snapshot["unreachable"]):
        yield f"None of this covers {counted(unreachable, 'agent')} that cannot be reached."
    yield from (f"Problem: {one_line(problem, 800)}" for problem in supervisor["problems"])


def _what_is_ended(plan: AwayPlanRow, repeats: float) -> Iterator[str]:
    def within(*limits: tuple[float, str]) -> list[str]:
        return [words.format(span(seconds)) for seconds, words in limits if seconds]

    commands = within(
        (plan["stall_s"], "{} if it waits for a keyboard"),
        (plan["step_s"] if plan["renew"] else 0, "{}, or its own timeout, if it cannot get on"),
    )
    if when := ", and after ".join(commands):
        yield f"A command is stopped after {when}. Its model is told why, and goes on."
    work = within((plan["step_s"], "a step after {}"), (plan["subagent_s"], "a subagent after {}"))
    if (limits := " and ".join(work)) and plan["renew"]:
        yield (
            f"Unstick cancels {limits} without progress. "
            "Work that makes progress is left alone, as is a command that sleeps or polls."
        )
        yield f"A silence that may be healthy, as at a lock, gets {IN_DOUBT} times as long."
    elif limits:
        yield f"Unstick cancels {limits}, even while it makes progress."
    if plan["turn_s"]:
        yield f"A turn is cancelled after {span(plan['turn_s'])}, even while it makes progress."
    if repeats:
        yield f"A loop is told that it is one, and is stopped at {counted(repeats, 'repeat')}."
    else:
        yield "A loop is not stopped."
    yield "A suspended or frozen agent, and a dialog in its terminal, wait for you."


def _how_spending_is_counted(
    snapshot: Snapshot, budget: Mapping[BudgetName, float]
) -> Iterator[str]:
    if budget["cost"]:
        rates = f"${FALLBACK.input:g} in and ${FALLBACK.output:g} out a million"
        yield f"Cost that is not reported is estimated from tokens (an unknown model: {rates})."
    if budget["cost"] or budget["tokens"]:
        blind = {row["runtime_label"] for row in snapshot["sessions"] if not row["metered"]}
        who = one_line(", ".join(sorted(blind)))
        now = f" At present that is {who}." if who else ""
        yield f"Spending cannot be capped where an agent does not report it as it works.{now}"


def request_for(
    supervisor: SupervisorRow, until: float | None, budget: Mapping[BudgetName, float]
) -> GoAway:
    """While away already, the budget in force is not the config's, so the one shown is sent."""
    if budget == supervisor["budget"] and not supervisor["away"]:
        return GoAway(until)
    counts = (budget["tokens"], budget["subagents"], budget["repeats"])
    return GoAway(until, Budget(budget["cost"], *map(int, counts)))
