"""`unstick changes`: the files, commits and diff of a session's run."""

import json
from collections.abc import Iterator

import click

from unstick._cli.client import with_supervisor
from unstick._core.api.changes import Changes, FileRow
from unstick._core.text import one_line, visible

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_EARLIER_SHOWN = 10


@click.command()
@click.argument("session")
@click.option("--stat", is_flag=True, help="List the files and commits, without the diff.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object.")
def changes(session: str, stat: bool, as_json: bool) -> None:
    """Show what a session's current or last run changed in its repository."""
    found = with_supervisor(lambda backend: backend.changes(session))
    if as_json:
        click.echo(json.dumps(found))
        return
    click.echo("\n".join(_summary(found)))
    if found["diff"] and not stat:
        lines = visible(found["diff"].replace("\r\n", "\n")).removesuffix("\n").split("\n")
        click.echo("\n" + "\n".join(map(_coloured, lines)))


def _summary(found: Changes) -> Iterator[str]:
    if repo := found["repo"]:
        files, commits = len(found["files"]), len(found["commits"])
        counts = f"{_some(files, 'file')}, +{found['added']} -{found['removed']}"
        what = f"{counts}, {_some(commits, 'commit')}" if files or commits else "no changes"
        yield f"{one_line(repo['name'])} · {one_line(found['branch'])}: {what}"
    yield from (one_line(note, 1000) for note in found["notes"])
    for commit in found["commits"]:
        yield f"  commit    {commit['id'][:7]} {one_line(commit['subject'])}"
    yield from map(_file_line, found["files"])
    if earlier := found["earlier"]:
        names = [one_line(path) for path in earlier[:_EARLIER_SHOWN]]
        if more := len(earlier) - len(names):
            names.append(f"and {more} more")
        yield f"Already uncommitted, and left alone: {', '.join(names)}"


def _file_line(file: FileRow) -> str:
    name = " → ".join(one_line(path, 1000) for path in (file["old_path"], file["path"]) if path)
    size = "binary or large" if file["binary"] else f"+{file['added']} -{file['removed']}"
    return f"  {file['status']:<9} {name}  {size}{'' if file['committed'] else ', uncommitted'}"


def _some(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def _coloured(line: str) -> str:
    return click.style(line, fg=_COLOURS[line[0]]) if line[:1] in _COLOURS else line
