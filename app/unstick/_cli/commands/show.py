"""`unstick show`."""

import json

import click

from unstick._cli import lines
from unstick._cli.client import with_supervisor
from unstick._core.api.conversation_words import read_back, text_lines


@click.command()
@click.argument("session")
@click.option("--last", type=click.IntRange(1), metavar="N", help="Only the newest N messages.")
@click.option("--calls", is_flag=True, help="Print each call's output and diff too.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, which always has those.")
def show(session: str, last: int | None, calls: bool, as_json: bool) -> None:
    """Print a session's conversation: prompts, answers, calls and what Unstick decided."""
    found = with_supervisor(lambda backend: read_back(backend, session, last))
    if as_json:
        click.echo(json.dumps({key: value for key, value in found.items() if key != "earlier"}))
    else:
        text = "\n".join(text_lines(found, lines.clock, outputs=calls)).lstrip("\n")
        click.echo(text or "Nothing has been said yet.")
