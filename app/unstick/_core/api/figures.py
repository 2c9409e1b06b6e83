"""Counts, money, times and places in words, the same in every front end."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from unstick._core.api.rows import AskRow, BudgetName, RunRow, SessionRow, SpendRow, TerminalRow
from unstick._core.text import one_line, span


def joined(*parts: str) -> str:
    return " · ".join(filter(None, parts))


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def dollars(cost: float, *, estimated: bool = False, under: str = "under ") -> str:
    if 0 < cost < 0.005:
        return f"{under}$0.01"
    return f"{'~' if estimated else ''}${cost:,.2f}"


def cost_of(row: SessionRow, *, under: str = "under ") -> str:
    """Empty where it is not known. A narrow column passes a shorter `under`."""
    if not row["cost_known"]:
        return ""
    return dollars(row["cost"], estimated=row["cost_estimated"], under=under)


def rate_of(row: SessionRow) -> str:
    rate = row["cost_per_minute"]
    if not (rate and row["cost_known"] and row["running"]):
        return ""
    return f"{dollars(rate, estimated=row['cost_estimated'])}/min"


def spend(row: SpendRow) -> str:
    """A cost that is not known is never counted as $0."""
    tokens, unknown = counted(row["tokens"], "token"), row["runs_without_cost"]
    if unknown and not row["cost"]:
        return joined(tokens, "cost not reported")
    left_out = f" (without {counted(unknown, 'run')} that reported no cost)" if unknown else ""
    return joined(tokens, dollars(row["cost"], estimated=row["cost_estimated"]) + left_out)


def today(row: SpendRow) -> str:
    """In a few words. A part of the cost that is too small to name gives way to the tokens."""
    partial = bool(row["runs_without_cost"])
    if not row["cost"] or (partial and row["cost"] < 0.005):
        return f"Today: {counted(row['tokens'], 'token')}"
    cost = dollars(row["cost"], estimated=row["cost_estimated"])
    return f"Today: {cost} or more" if partial else f"Today: {cost}"


def budget_words(budget: Mapping[BudgetName, float]) -> str:
    """The budgets that are set: `$5.00, 3 subagents`."""
    return ", ".join(
        dollars(limit) if name == "cost" else counted(limit, name.removesuffix("s"))
        for name, limit in budget.items()
        if limit
    )


def roughly(seconds: float) -> str:
    """Rounded down, so that it does not change each second."""
    step = 1 if seconds < 10 else 10 if seconds < 60 else 60
    return span(max(0, seconds) // step * step)


def project(directory: str) -> str:
    return one_line(PurePosixPath(directory).name or directory or "no project", 60)


def on_its_host(row: SessionRow, path: str) -> str:
    """As scp writes it."""
    return f"{row['host']}:{path}" if row["host"] else path


def place(row: SessionRow | AskRow | RunRow) -> str:
    """Its repository, with any folder below the top, and its branch; or else its folder."""
    return joined(row["host"] or "", _place_on_its_host(row))


def _place_on_its_host(row: SessionRow | AskRow | RunRow) -> str:
    if not (repo := row["repo"]):
        return project(row["directory"])
    below = row["directory"].removeprefix(repo["checkout"]).rstrip("/")
    name = repo["name"] + (below if row["directory"].startswith(f"{repo['checkout']}/") else "")
    return joined(one_line(name, 60), one_line(repo["branch"], 60))


def pane(terminal: TerminalRow | None) -> str:
    if terminal is None:
        return ""
    where = f"{terminal['multiplexer']} {terminal['pane']}" if terminal["pane"] else terminal["tty"]
    return one_line(where.removeprefix("/dev/"), 60)
