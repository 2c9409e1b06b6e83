"""`unstick away` and `unstick back`."""

import asyncio
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import click

from unstick._cli import lines
from unstick._cli.client import submit, with_supervisor
from unstick._cli.flags import budget_flags
from unstick._core.api import away_plan
from unstick._core.api.awake import awake_words
from unstick._core.api.backend import Backend
from unstick._core.api.requests import ComeBack
from unstick._core.api.rows import BudgetName, Snapshot
from unstick._core.text import span
from unstick._store.moments import next_time
from unstick._store.values import parse_duration

_LEAST_BARE_SECONDS = 600
_ANSWER_WITHIN = 10.0


@click.command()
@click.argument("duration", required=False)
@click.option("--until", metavar="HH:MM", help="End the next time the clock shows this.")
@budget_flags
@click.option("--yes", "-y", is_flag=True, help="Do not ask before deciding the asks that wait.")
@click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
def away(duration: str | None, until: str | None, yes: bool, dry_run: bool, **totals: Any) -> None:
    """Turn on enforcement and the away policy, for a DURATION or until `unstick back`.

    The budget flags set a budget for each run meanwhile; 0 means none. The config is not edited.
    """
    ends_at = _end(duration, until)
    snapshot = with_supervisor(lambda backend: backend.snapshot())
    supervisor = snapshot["supervisor"]
    given: dict[Any, Any] = {name: total for name, total in totals.items() if total is not None}
    budget = supervisor["budget"] | given
    click.echo("\n".join(plan_lines(snapshot, ends_at, budget)))
    if dry_run:
        return click.echo("Dry run: nothing was changed.")
    decided = away_plan.decided_by(away_plan.policies_when_away(supervisor), snapshot["asks"])
    if decided and not yes and sys.stdin and sys.stdin.isatty():
        click.confirm("Go away?", abort=True)
    submit(away_plan.request_for(supervisor, ends_at, budget))
    if words := with_supervisor(_whether_awake):
        click.echo(words)
    return None


@click.command()
def back() -> None:
    """End what `unstick away` began. `unstick report` tells what happened meanwhile."""
    submit(ComeBack())


def plan_lines(
    snapshot: Snapshot, ends_at: float | None, budget: Mapping[BudgetName, float]
) -> Iterator[str]:
    policies = away_plan.policies_when_away(snapshot["supervisor"])
    left = f"{lines.clock(ends_at)} (in {span(round(ends_at - time.time()))})" if ends_at else ""
    yield f"Until {left or 'you run `unstick back`'}:"
    flags = "--cost, --tokens, --subagents and --repeats set one."
    for line in away_plan.consequences(snapshot, budget, set_one=flags):
        yield f"  {line}"
    if asks := away_plan.decided_by(policies, snapshot["asks"]):
        yield f"{away_plan.fates_of(policies, asks)}:"
        yield from (f"  {line}" for ask in asks for line in lines.ask_lines(ask))


async def _whether_awake(backend: Backend) -> str:
    with suppress(TimeoutError):
        async with asyncio.timeout(_ANSWER_WITHIN):
            while away := (await backend.snapshot())["supervisor"]["away"]:
                if words := awake_words(away):
                    return words
                await asyncio.sleep(0.1)
            return ""
    return "The system has not said whether it will keep this machine from sleeping."


def _refuse_bare_number(duration: str, seconds: float) -> None:
    """Seconds are the unit everywhere else, but nobody goes away for 8 of them."""
    number = duration.strip()
    if seconds < _LEAST_BARE_SECONDS and not any(map(str.isalpha, number)):
        raise ValueError(
            f"{number} has no unit; write {number}h for hours, {number}m for minutes "
            f"or {number}s for seconds"
        )


def _end(duration: str | None, until: str | None) -> float | None:
    if duration is not None and until is not None:
        raise click.UsageError("give a DURATION or --until, not both")
    try:
        if until is not None:
            return next_time(until, time.time())
        if duration is None:
            return None
        if not (seconds := parse_duration(duration)):
            raise ValueError("0 would end at once; with no DURATION it lasts until `unstick back`")
        _refuse_bare_number(duration, seconds)
    except ValueError as error:
        message = str(error).replace("0 means no limit", "leave it out for no end")
        raise click.BadParameter(message, param_hint="--until" if until else "DURATION") from None
    return time.time() + seconds
