"""`unstick install` and `unstick uninstall`."""

import sys
from collections.abc import Callable, Mapping
from functools import partial

import click

from unstick._cli.exits import BadInputError, NotDoneError
from unstick._install.installer import Installer, InstallError
from unstick._runtimes.registry import all_installers, manifests
from unstick._store.paths import Paths

_SWITCHES = {switch.name: (each, switch) for each in manifests() for switch in each.switches}
_TARGETS = ", ".join(each.name for each in manifests() if each.installer)


def _with_switches(command: click.Command) -> click.Command:
    command.params += [
        click.Option(
            [f"--{name}/--no-{name}"], default=None, help=f"For {owner.name}: {switch.help}"
        )
        for name, (owner, switch) in _SWITCHES.items()
    ]
    return command


@_with_switches
@click.command(
    help="Install a plugin or the desktop entry.\n\n"
    f"TARGET is {_TARGETS} or desktop. It is safe to repeat, which also updates."
)
@click.argument("target", required=False)
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
def install(target: str | None, dry_run: bool, **switches: bool | None) -> None:
    chosen = {name.replace("_", "-"): on for name, on in switches.items() if on is not None}
    installer = _installer(target, chosen)
    question = installer.question() if sys.stdin.isatty() and not dry_run else ""
    agreed = bool(question) and click.confirm(question)
    if not _changes(
        installer.install_agreed if agreed else partial(installer.install, dry_run=dry_run)
    ):
        click.echo(f"{installer.label}: already installed and up to date.")
    elif dry_run:
        click.echo("Dry run: nothing was changed.")
    else:
        click.echo(f"{installer.label}: installed. {installer.purpose}")


@click.command()
@click.argument("target", required=False)
def uninstall(target: str | None) -> None:
    """Remove what `unstick install TARGET` added."""
    installer = _installer(target, {})
    outcome = "removed" if _changes(installer.uninstall) else "not installed, nothing to remove"
    click.echo(f"{installer.label}: {outcome}.")


def _installer(target: str | None, switches: Mapping[str, bool]) -> Installer:
    paths, name = Paths.from_environment(), (target or "").strip().lower()
    installers = all_installers(paths)
    if name not in installers:
        problem = f"there is no target {target!r}" if target else "name a target"
        choices = "".join(f"\n  {each:<12} {made.purpose}" for each, made in installers.items())
        raise BadInputError(f"{problem}. The targets are:{choices}")
    if not switches:
        return installers[name]
    keywords = {}
    for flag, on in switches.items():
        owner, switch = _SWITCHES[flag]
        if owner.name != name:
            raise BadInputError(f"--{flag} is a choice only for {owner.name}")
        keywords[switch.keyword] = on
    installer: Installer = owner.load(owner.installer)(paths, **keywords)
    return installer


def _changes(action: Callable[[], list[str]]) -> list[str]:
    """Do it, and print a line per change."""
    try:
        lines = action()
    except InstallError as error:
        raise NotDoneError(str(error)) from error
    for line in lines:
        click.echo(line)
    return lines
