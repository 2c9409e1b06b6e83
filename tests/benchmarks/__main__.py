"""Measure Unstick beside its baselines: `tests/isolate python -m tests.benchmarks [NAME]...`."""

import os
import time
import traceback

import click

from tests.benchmarks import (
    agent_start,
    causes,
    claude_asks,
    codex_asks,
    discovery,
    footprint,
    full_journal,
    hosts,
    large_asks,
    large_repository,
    reporting,
    responsiveness,
    starting,
    table,
    throughput,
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


BENCHMARKS = {
    "busy": footprint.busy,
    "idle": footprint.idle,
    "discovery": discovery.discovery,
    "inbox": footprint.many_asks,
    "level": footprint.levelling_off,
    "agents": agent_start.agent_start,
    "paint": starting.first_paint,
    "events": throughput.events,
    "ask": responsiveness.ask,
    "causes": causes.causes,
    "hosts": hosts.hosts,
    "pause": responsiveness.pause,
    "scale": footprint.scale,
    "attach": starting.attach,
    "soak": throughput.soak,
    "large": large,
    "changes": large_repository.large_repository,
    "journal": full_journal.full_journal,
    "report": report_view.report_view,
    "reading": reading.reading,
    "status": starting.status,
    "proxy": reporting.proxy,
    "clients": reporting.clients,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
@click.option("--write", is_flag=True, help="Put the table in docs/performance.md.")
def main(names, write):
    """Run the named benchmarks, or all. Exits with 1 if one broke; a missed target is a result."""
    if write and names:
        raise click.UsageError("--write replaces the whole table, so it takes no names")
    require_isolation()
    load, rows, broken = os.getloadavg()[0], [], []
    with Lab() as lab:
        for name in names or BENCHMARKS:
            began = time.monotonic()
            try:
                for row in BENCHMARKS[name](lab):
                    rows.append(row)
                    click.echo(row, err=True)
            except Exception:
                traceback.print_exc()
                broken.append(name)
            click.echo(f"{name} took {time.monotonic() - began:.0f} s", err=True)
    click.echo(text := table.markdown(rows, load), nl=False)
    if broken:
        raise click.ClickException(f"could not measure: {', '.join(broken)}")
    if write:
        table.write(text)


main()
