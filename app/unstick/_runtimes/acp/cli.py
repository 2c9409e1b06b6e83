"""`unstick acp`."""

import sys

import click


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True, metavar="-- COMMAND [ARGUMENT]...")
def acp(command: tuple[str, ...]) -> None:
    """Run an ACP agent for an editor, and show its sessions in Unstick.

    Put it before the agent's own command in the editor's settings: unstick acp -- gemini --acp.
    The exit status is the agent's.
    """
    from unstick._runtimes.acp.proxy import run
    from unstick._store.paths import Paths

    sys.exit(run(command, Paths.from_environment()))
