"""`unstick status`."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import aclosing

import click

from unstick._cli import lines
from unstick._cli.client import with_supervisor
from unstick._cli.exits import NoSupervisorError
from unstick._core.api import figures
from unstick._core.api.backend import Backend
from unstick._core.api.figures import on_its_host
from unstick._core.api.needs_you import blind_spots, needs_you
from unstick._core.api.rows import STALE_AFTER, SessionRow, Snapshot
from unstick._core.text import one_line, span

FINISHED_SHOWN = 5


@click.command()
@click.option(
    "--json", "as_json", is_flag=True, help="Print JSON; with --follow, a line each time."
)
@click.option("--follow", is_flag=True, help="Keep printing as things change.")
def status(as_json: bool, follow: bool) -> None:
    """Show what needs you, then servers and sessions."""

    def show(snapshot: Snapshot) -> None:
        if follow and not as_json:
            click.clear()
        click.echo(_as_json(snapshot) if as_json else "\n".join(status_lines(snapshot)))
        if (age := time.time() - snapshot["supervisor"]["passed_at"]) > STALE_AFTER:
            raise NoSupervisorError(
                f"the supervisor has made no pass for {span(age)}; this is out of date"
            )

    async def run(backend: Backend) -> None:
        if not follow:
            return show(await backend.snapshot())
        async with aclosing(backend.subscribe()) as updates:
            async for _ in updates:
                show(await backend.snapshot())
        return None

    with_supervisor(run)


def _as_json(snapshot: Snapshot) -> str:
    needs = needs_you(snapshot["sessions"], snapshot["asks"])
    listed = [{"name": need.name, "id": need.id, "since_at": need.since} for need in needs]
    return json.dumps({"needs_you": listed, "blind_spots": _unseen(snapshot), **snapshot})


def _unseen(snapshot: Snapshot) -> list[str]:
    return blind_spots(
        snapshot["sessions"],
        snapshot["servers"],
        len(snapshot["unreachable"]),
        searching=snapshot["supervisor"]["searching"],
    )


def status_lines(snapshot: Snapshot) -> Iterator[str]:
    supervisor = snapshot["supervisor"]
    yield from _needs(snapshot)
    yield f"\n{lines.supervisor_line(supervisor)}"
    if budgets := figures.budget_words(supervisor["budget"]):
        yield f"Budget for each run: {budgets}."
    if (today := supervisor["today"])["runs"]:
        runs = figures.counted(today["runs"], "run")
        yield f"Today: {figures.joined(runs, figures.spend(today))}."
    yield from (f"Problem: {one_line(problem, 800)}" for problem in supervisor["problems"])
    yield (
        "\nServers"
        if snapshot["servers"] or snapshot["unreachable"]
        else "\nNo server is connected; `unstick doctor` may say why."
    )
    yield from (f"  {lines.server_line(row)}" for row in snapshot["servers"])
    yield from (f"  {lines.unreachable_line(row)}" for row in snapshot["unreachable"])
    if snapshot["sessions"]:
        yield "\nSessions"
        yield from _trees(snapshot["sessions"])


def _needs(snapshot: Snapshot) -> Iterator[str]:
    """An empty list must mean that all is well, so what cannot be seen is counted beside it."""
    needs, now = needs_you(snapshot["sessions"], snapshot["asks"]), time.time()
    unseen = _unseen(snapshot)
    if waiting := sum(need.open for need in needs):
        yield f"Needs you ({waiting})"
    else:
        yield "Nothing that Unstick can see needs you." if unseen else "Nothing needs you."
    yield from (f"  {line}" for need in needs for line in lines.need_lines(need, now))
    yield from unseen


def _trees(rows: list[SessionRow]) -> Iterator[str]:
    known = {row["id"] for row in rows}
    children: dict[str | None, list[SessionRow]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: row["started_at"] or 0):
        children[row["parent_id"] if row["parent_id"] in known else None].append(row)

    def walk(row: SessionRow, depth: int) -> Iterator[str]:
        yield "  " * depth + lines.session_line(row)
        for child in children[row["id"]]:
            yield from walk(child, depth + 1)

    finished = [
        r["id"]
        for r in children[None]
        if r["state"] == "idle" and r["worst_below"] in (None, "idle") and not r["needs_you"]
    ]
    folded = set(finished[:-FINISHED_SHOWN])
    directory = None
    for root in sorted(children[None], key=_folder):
        if root["id"] not in folded:
            if _folder(root) != directory:
                yield f"  {one_line(directory := _folder(root), 400)}"
            yield from walk(root, 2)
    if folded:
        yield f"  and {len(folded)} more finished"


def _folder(row: SessionRow) -> str:
    return on_its_host(row, row["directory"])
