"""The words of the report and the journal, the same wherever they are shown."""

from collections.abc import Iterable, Iterator

from unstick._core.api.figures import counted, dollars, joined, spend
from unstick._core.api.rows import Entry, Report, RunRow, TotalsRow
from unstick._core.text import one_line, span

_REPLIES = {
    "once": "Allowed once",
    "always": "Allowed always",
    "reject": "Rejected",
    "answer": "Answered",
}


def totals_lines(totals: TotalsRow) -> Iterator[str]:
    outcomes = ", ".join(f"{n:,} {outcome}" for outcome, n in totals["outcomes"].items() if n)
    if totals["runs"]:
        yield f"{counted(totals['runs'], 'run')}: {outcomes}"
        yield joined(spend(totals), _waited(totals["waited_s"]))
    else:
        yield "No run is on record."
    if decided := ", ".join(f"{n:,} {what}" for what, n in totals["decided"].items() if n):
        yield f"Without you: {decided}"


def deed(entry: Entry) -> str:
    return _REPLIES.get(entry["reply"] or "") or entry["action"].replace("_", " ").capitalize()


def subject(entry: Entry) -> str:
    """Its detail, without the reply that `deed` has said."""
    return entry["detail"].removeprefix(f"{entry['reply']} ")


def told(entry: Entry) -> str:
    untold = entry["message"] and entry["message"] not in entry["detail"]
    return f"The model was told: {entry['message']}" if untold else ""


def axis(report: Report) -> tuple[float, float]:
    """From the first run's start to the last one's end, within the report's own span."""
    runs, since, until = report["runs"], report["since_at"], report["until_at"]
    start = max(since, min((run["started_at"] for run in runs), default=since))
    return start, min(until, max((run["ended_at"] or until for run in runs), default=until))


def needs_a_look(run: RunRow) -> bool:
    """It ended badly, or without something that it wanted to do."""
    return run["outcome"] not in ("finished", "running") or bool(run["denied"] or run["stopped"])


def to_look_at(runs: Iterable[RunRow]) -> str:
    number = sum(map(needs_a_look, runs))
    return f"{number:,} {'needs' if number == 1 else 'need'} a look" if number else ""


def in_order(runs: Iterable[RunRow]) -> list[RunRow]:
    """Those that need a look first, and those that still run last."""
    return sorted(runs, key=lambda run: (not needs_a_look(run), run["outcome"] == "running"))


def ending(run: RunRow) -> str:
    """`finished, 2 actions denied`, or `failed: the reason`."""
    parts: list[str] = [run["outcome"]]
    for things, fate in ((run["denied"], "denied"), (run["stopped"], "stopped")):
        if things:
            parts.append(f"{counted(len(things), 'action')} {fate}")
    reason = run["reason"].removeprefix(run["outcome"]).removeprefix("stopped:").lstrip(": ")
    return one_line(": ".join(filter(None, (", ".join(parts), reason))), 800)


def cost(run: RunRow) -> str:
    if run["cost"] is None:
        return "cost not reported"
    return dollars(run["cost"], estimated=run["cost_estimated"])


def work(run: RunRow) -> str:
    """What it changed, if that is known."""
    if run["files"] is None:
        return ""
    roughly = "~" if run["files_estimated"] else ""
    files = roughly + counted(run["files"], "file") if run["files"] else "no file changed"
    return f"{files}, {counted(run['commits'], 'commit')}" if run["commits"] else files


def run_figures(run: RunRow, began: str, now: float) -> str:
    lasted = round((run["ended_at"] or now) - run["started_at"])
    return joined(
        f"{began} for {span(lasted)}",
        work(run),
        cost(run),
        counted(run["tokens"], "token"),
        counted(run["subagents"], "subagent") if run["subagents"] else "",
        f"retried {counted(run['retries'], 'time')}" if run["retries"] else "",
        _waited(run["waited_s"]),
    )


def _waited(seconds: float) -> str:
    return f"waited {span(seconds)} for you" if seconds >= 1 else ""
