"""Flags that several commands share."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click

from unstick._supervisor.options import Options

F = TypeVar("F", bound=Callable[..., Any])


def _urls(
    context: click.Context, parameter: click.Parameter, urls: tuple[str, ...]
) -> tuple[str, ...]:
    if not urls:
        return ()
    from unstick._store.values import normalize_url

    try:
        return tuple(map(normalize_url, urls))
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def supervising_flags(command: F) -> F:
    flags = (
        click.option(
            "--server",
            "servers",
            multiple=True,
            metavar="URL",
            callback=_urls,
            help="Also watch this server. May be repeated.",
        ),
        click.option("--no-discover", is_flag=True, help="Watch only the servers that are named."),
        click.option("--enforce", is_flag=True, help="Cancel work that runs past its deadline."),
        click.option(
            "--allow-plain-http",
            is_flag=True,
            help="Send a password unencrypted to a --server on another machine.",
        ),
    )
    for flag in reversed(flags):
        command = flag(command)
    return command


def options_from(flags: Mapping[str, Any]) -> Options:
    values = dict(flags)
    return Options(discover=not values.pop("no_discover"), **values)


def _amount(context: click.Context, parameter: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    from unstick._store.values import parse_count, parse_dollars

    if parameter.name == "cost" and not text.strip("0"):  # a shell turns $20 into 0, and $5 into ""
        advice = "if you typed a $, the shell took it and a digit; write 20 or '$20'"
        if text != "0":
            raise click.BadParameter(advice)
        click.echo(f"--cost 0 means no limit: {advice}.", err=True)
    try:
        return parse_dollars(text) if parameter.name == "cost" else parse_count(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def budget_flags(command: F) -> F:
    """A keyword for each budget: None where it was not given."""
    helps = {
        "--cost": "US dollars.",
        "--tokens": "Tokens, with subagents' own: 500k, 5M.",
        "--subagents": "Subagents started in all.",
        "--repeats": "Rounds of one loop.",
    }
    flags = [click.option(name, callback=_amount, metavar="N", help=helps[name]) for name in helps]
    for flag in reversed(flags):
        command = flag(command)
    return command
