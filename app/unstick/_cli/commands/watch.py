"""`unstick watch`: supervise with no window, and print a line for each notable event."""

import asyncio
import os
import sys
import time
from collections.abc import Iterator
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from typing import Any

import click

from unstick._cli import lines
from unstick._cli.exits import BadInputError, NotDoneError
from unstick._cli.flags import options_from, supervising_flags
from unstick._core.api.backend import BackendError
from unstick._core.api.needs_you import Need, needs_you
from unstick._core.api.row_cache import RowCache
from unstick._core.api.rows import CONNECTING, SessionRow, Update
from unstick._core.model.config import Policy
from unstick._core.secrets import mask, masked
from unstick._core.text import one_line
from unstick._platform.lifetime import on_quit
from unstick._store.config_file import ConfigError
from unstick._store.paths import Paths
from unstick._supervisor.options import Options

_NOTABLE = ("stalled", "looping", "retrying", "failed")


@click.command()
@supervising_flags
@click.option(
    "--policy",
    type=click.Choice(Policy, case_sensitive=False),
    help="Answer asks that no rule matches this way, in place of asks.policy.",
)
@click.option("--session", metavar="ID", help="Confine --policy to this session and its subagents.")
def watch(**flags: Any) -> None:
    """Supervise with no window, printing a line for each notable event."""
    if flags["session"] is not None and not (flags["policy"] and flags["session"].strip()):
        raise click.UsageError("--session takes a session's id, and needs --policy")
    try:
        asyncio.run(_watch(options_from(flags)))
    except ConfigError as error:
        raise BadInputError(str(error)) from None
    except BackendError as error:
        raise NotDoneError(str(error)) from None


async def _watch(options: Options) -> None:
    from unstick._cli.start_supervisor import supervising
    from unstick._runtimes.registry import all_sources

    paths, log = Paths.from_environment(), Log()
    if task := asyncio.current_task():
        on_quit(asyncio.get_running_loop(), task.cancel)
    with suppress(asyncio.CancelledError):
        async with supervising(paths, options, all_sources(paths)) as supervisor:
            while True:
                async with aclosing(supervisor.subscribe()) as updates:
                    async for update in updates:
                        await asyncio.to_thread(_print, log.lines(update))


def _print(news: Iterator[str]) -> None:
    """In a thread: a huge diff, a paused terminal or a full pipe must not stop supervision."""
    now = lines.stamp(datetime.now(UTC))
    text = "".join(f"{now}  {line}\n" for line in news)
    if sys.stdout is None:
        return
    unwritten = text.encode(sys.stdout.encoding, "backslashreplace")
    with suppress(OSError):
        while unwritten:  # unbuffered, or what failed now would fail again, noisily, at exit
            unwritten = unwritten[os.write(sys.stdout.fileno(), unwritten) :]


class Log:
    """Turns updates into lines, with secrets masked: each thing once, and again when it changes."""

    def __init__(self) -> None:
        self._standing: set[str] = set()
        self._rows = RowCache()
        self._needs: set[tuple[str, str, str | None]] = set()

    def lines(self, update: Update) -> Iterator[str]:
        yield from map(mask, self._standing_lines(update))
        before = {row["id"]: self._rows.sessions.get(row["id"]) for row in update["sessions"]}
        self._rows.apply(update)
        news = self._new_needs()
        told = {need.id for need in news}
        for row in update["sessions"]:
            changed = _gist(row) != _gist(before[row["id"]])
            if changed and row["state"] != "unknown" and row["id"] not in told:
                yield lines.session_line(masked(row))
        for need in news:
            first, *rest = lines.masked_need_lines(need, time.time())
            yield from (f"needs you: {first}", *rest)
        yield from map(lines.entry_line, masked(update["entries"]))

    def _new_needs(self) -> list[Need]:
        """An ask that changes, or a session's next turn, is news again."""
        needs = {
            (need.name, need.id, _subject(need)): need
            for need in needs_you(self._rows.sessions.values(), self._rows.asks.values())
            if need.open
        }
        told, self._needs = self._needs, set(needs)
        return [need for key, need in needs.items() if key not in told]

    def _standing_lines(self, update: Update) -> Iterator[str]:
        supervisor = update["supervisor"]
        standing = [
            f"Watching. {lines.supervisor_line(supervisor)}",
            *(f"problem: {one_line(problem, 800)}" for problem in supervisor["problems"]),
            *(
                f"server {lines.server_line(r)}"
                for r in update["servers"]
                if r["problem"] != CONNECTING
            ),
            *(f"unreachable: {lines.unreachable_line(row)}" for row in update["unreachable"]),
        ]
        yield from (line for line in standing if line not in self._standing)
        known = {row["url"] for row in self._rows.servers.values()}
        left = known - {row["url"] for row in update["servers"]}
        yield from (f"server {one_line(url)} has left" for url in left)
        self._standing = set(standing)


def _subject(need: Need) -> str | None:
    return need.ask["digest"] if need.ask else need.session["turn"] if need.session else None


def _gist(row: SessionRow | None) -> tuple[str, bool]:
    if row is None:
        return "idle", False
    state = row["state"] if row["state"] in _NOTABLE else "running" if row["running"] else "idle"
    return state, row["deadline"] is not None and row["deadline"]["remaining_s"] < 0
