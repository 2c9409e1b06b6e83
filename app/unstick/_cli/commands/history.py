"""`unstick history`. It reads the journal itself when nothing is supervising."""

import json
from datetime import datetime

import click

from unstick._cli import lines
from unstick._cli.client import from_journal
from unstick._store.journal import KEEP_ENTRIES


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@click.option("--search", default="", metavar="WORDS", help="Only entries with all these words.")
@click.option("--session", default="", metavar="ID", help="Only this session's entries.")
@click.option(
    "--limit",
    type=click.IntRange(1, KEEP_ENTRIES),
    default=KEEP_ENTRIES,
    metavar="N",
    help="Only the newest N.",
)
def history(as_json: bool, search: str, session: str, limit: int) -> None:
    """Show what was decided, by whom, and how it went, oldest first."""
    entries = from_journal(
        lambda backend: backend.history(search=search, session=session, limit=limit),
        lambda journal: journal.history(search=search, session=session, limit=limit),
    )
    if as_json:
        click.echo(json.dumps(entries))
        return
    for entry in entries:
        click.echo(
            f"{lines.stamp(datetime.fromisoformat(entry['time']))}  {lines.entry_line(entry)}"
        )
    if not entries:
        click.echo("Nothing is on record.")
