"""`unstick doctor`: what was found, and each problem with its fix."""

import json
import sys
from dataclasses import asdict

import click

from unstick._core.api.figures import counted
from unstick._core.text import one_line
from unstick._store.paths import Paths

_COLOURS = {"ok": "green", "note": None, "warning": "yellow", "problem": "red"}


@click.command()
@click.option("--server", "urls", multiple=True, metavar="URL", help="Check this server too.")
@click.option("--no-discover", is_flag=True, help="Check only the servers that are named.")
@click.option(
    "--self-test",
    is_flag=True,
    help="Also open the demo, send notifications, and try all else that depends on the system.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
def doctor(urls: tuple[str, ...], no_discover: bool, self_test: bool, as_json: bool) -> None:
    """Check agents, config, plugins, display and notifications.

    It answers no ask and cancels nothing. Exit status: 1 if there is a problem, otherwise 0,
    even with warnings.
    """
    import asyncio

    from unstick._cli.doctor_checks import examine
    from unstick._store.values import normalize_url
    from unstick._supervisor.options import Options

    try:
        options = Options(tuple(normalize_url(url) for url in urls), discover=not no_discover)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--server") from None
    findings = asyncio.run(examine(Paths.from_environment(), options))
    if self_test:
        from unstick._cli.doctor_self_test import try_everything

        findings += asyncio.run(try_everything())
    problems = sum(finding.level == "problem" for finding in findings)
    if as_json:
        click.echo(json.dumps([asdict(finding) for finding in findings], indent=2))
    else:
        for finding in findings:
            level = click.style(f"{finding.level:<8}", fg=_COLOURS[finding.level])
            click.echo(f"{level} {finding.topic:<14}{one_line(finding.text, 1000)}")
            if finding.fix:
                click.echo(f"{'':<23}Fix: {one_line(finding.fix, 1000)}")
        warnings = sum(finding.level == "warning" for finding in findings)
        found = counted(problems, "problem") if problems else "No problems"
        click.echo(f"\n{found} found{', and ' + counted(warnings, 'warning') if warnings else ''}.")
    sys.exit(1 if problems else 0)
