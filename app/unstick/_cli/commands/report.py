"""`unstick report`. It reads the journal itself when nothing is supervising."""

import json
import time
from collections.abc import Iterator
from datetime import UTC, datetime

import click

from unstick._cli import lines
from unstick._cli.client import from_journal, with_supervisor
from unstick._cli.exits import NoSupervisorError
from unstick._core.api import figures, report_words
from unstick._core.api.needs_you import Need, needs_you
from unstick._core.api.rows import Activity, Report, RunRow
from unstick._core.text import one_line
from unstick._store.moments import past_moment

AXIS_WIDTH = 60
# In rising order of weight: a column that holds several shows the last.
_MARKS: dict[Activity, str] = {
    "working": "=",
    "retrying": "r",
    "stalled": "!",
    "waiting_for_you": "?",
}


@click.command()
@click.option(
    "--since",
    metavar="WHEN",
    help="12h, 10pm, yesterday or 2026-03-01. By default since you last went away, or a day.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def report(since: str | None, as_json: bool) -> None:
    """Show each run and how it ended, what was decided for you, what is left, and totals."""
    now = time.time()
    try:
        start = None if since is None else past_moment(since, now)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--since") from None
    found = from_journal(
        lambda backend: backend.report(start), lambda journal: journal.report(start, now)
    )
    click.echo(json.dumps(found) if as_json else "\n".join(report_lines(found, _left())))


def report_lines(report: Report, left: list[Need] | None) -> Iterator[str]:
    """`left` is what needs a person now, or None if nothing is supervising."""
    yield f"From {_minute(report['since_at'])} to {_minute(report['until_at'])}"
    yield from report_words.totals_lines(report["totals"])
    yield from report["missing"]
    if report["runs"]:
        yield from _runs(report)
    if report["decided"]:
        yield "\nDecided for you"
        for entry in report["decided"]:
            moment = lines.clock(datetime.fromisoformat(entry["time"]).timestamp())
            yield f"  {moment}  {lines.entry_line(entry)}"
    if left is None:
        yield "\nNothing is supervising now, so what is left for you is not known."
    else:
        yield f"\nLeft for you ({len(left)})" if left else "\nNothing is left for you."
        now = report["until_at"]
        yield from (f"  {line}" for need in left for line in lines.masked_need_lines(need, now))
    if report["suggestions"]:
        yield "\nApproved by hand again and again; a rule could allow these"
        for each in report["suggestions"]:
            where = f" in {one_line(each['directory'])}" if each["directory"] else ""
            yield f"  {each['times']} times{where}: {one_line(each['command'], 400)}"


def _runs(report: Report) -> Iterator[str]:
    runs = report["runs"]
    start, end = report_words.axis(report)
    newest = f" (the newest {len(runs):,})" if len(runs) < report["totals"]["runs"] else ""
    yield figures.joined(f"\nRuns{newest}", report_words.to_look_at(runs))
    yield "  " + "   ".join(f"{mark} {name.replace('_', ' ')}" for name, mark in _MARKS.items())
    yield f"  {lines.clock(start):<{AXIS_WIDTH // 2 + 1}}{lines.clock(end):>{AXIS_WIDTH // 2 + 1}}"
    for run in report_words.in_order(runs):
        where = figures.joined(run["runtime_label"], figures.place(run))
        yield f"\n  [{_bar(run, start, end)}]"
        yield "  " + one_line(f"{one_line(run['title'], 60)}  {where}  {run['session_id']}", 400)
        yield f"    {report_words.ending(run)}"
        began = lines.clock(run["started_at"])
        yield f"    {report_words.run_figures(run, began, report['until_at'])}"
        yield from (f"    Denied: {one_line(each, 400)}" for each in run["denied"])
        yield from (f"    Stopped: {one_line(each, 400)}" for each in run["stopped"])
        for name, text in (
            ("Prompt", run["prompt"]),
            ("Answer", run["answer"] or run["last_words"]),
        ):
            if text:
                yield f"    {name}:"
                yield from (f"  {line}" for line in lines.quoted(text))


def _bar(run: RunRow, start: float, end: float) -> str:
    """Each stretch fills at least one column. A blank is a time that was not observed."""

    def column(moment: float) -> int:
        return min(AXIS_WIDTH - 1, max(0, int((moment - start) / (end - start or 1) * AXIS_WIDTH)))

    cells = [" "] * AXIS_WIDTH
    for activity, mark in _MARKS.items():
        for stretch in run["stretches"]:
            if stretch["activity"] == activity and stretch["end_at"] >= start:
                first = column(stretch["start_at"])
                for place in range(first, max(first, column(stretch["end_at"] - 0.001)) + 1):
                    cells[place] = mark
    return "".join(cells)


def _minute(moment: float) -> str:
    return lines.stamp(datetime.fromtimestamp(moment, UTC)).rpartition(":")[0]


def _left() -> list[Need] | None:
    try:
        snapshot = with_supervisor(lambda backend: backend.snapshot())
    except NoSupervisorError:
        return None
    return needs_you(snapshot["sessions"], snapshot["asks"])
