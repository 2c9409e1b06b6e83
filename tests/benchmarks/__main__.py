"""Measure Unstick beside its baselines: `packaging/benchmark [NAME]...`."""

import os
import time
import traceback

import click

from tests.benchmarks import (
    agent_start,
    causes,
    claude_asks,
    codex_asks,
    footprint,
    hosts,
    large_asks,
    large_repository,
    responsiveness,
    starting,
    table,
)
from tests.benchmarks.lab import Lab
from tests.benchmarks.window import reading, report_view
from tests.live.bed.agent import require_isolation


def large(lab):
    rows = list(large_asks.large_asks())
    for size in ("The largest ask", "An ask ten times too large"):
        yield table.slowest((row for row in rows if row.measure.startswith(size)), size)
    yield table.slowest(codex_asks.codex_asks(), "A here-document of 1 or 10 MB from Codex")
    yield table.slowest(claude_asks.claude_asks(), "The diff of a huge Write from Claude Code")


BENCHMARKS = {  # in the order of the table
    "causes": causes.causes,
    "ask": responsiveness.ask,
    "busy": footprint.busy,
    "idle": footprint.idle,
    "soak": footprint.soak,
    "agents": agent_start.agent_start,
    "paint": starting.first_paint,
    "status": starting.status,
    "hosts": hosts.hosts,
    "pause": responsiveness.pause,
    "large": large,
    "changes": large_repository.large_repository,
    "report": report_view.report_view,
    "reading": reading.reading,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
@click.option("--write", is_flag=True, help="Replace their rows in docs/performance.md.")
def main(names, write):
    """Run the named benchmarks, or all. Exits with 1 if one broke; a missed target is a result."""
    require_isolation()
    load, measured, broken = os.getloadavg()[0], {}, []
    with Lab() as lab:
        for name in names or BENCHMARKS:
            began, rows = time.monotonic(), []
            try:
                for row in BENCHMARKS[name](lab):
                    rows.append(row)
                    click.echo(row, err=True)
                measured[name] = table.lines_of(name, rows)
            except Exception:
                traceback.print_exc()
                broken.append(name)
            click.echo(f"{name} took {time.monotonic() - began:.0f} s", err=True)
    click.echo(table.markdown(in_order(measured), load), nl=False)
    if write:
        table.write(table.markdown(in_order(table.published() | measured), load))
    if broken:
        raise click.ClickException(f"could not measure: {', '.join(broken)}")


def in_order(lines):
    return [line for name in BENCHMARKS for line in lines.get(name, ())]


main()
