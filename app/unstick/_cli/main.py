"""The `unstick` command: alone it opens the window."""

import errno
import io
import sys
from importlib import import_module
from typing import Any

import click

from unstick import __version__
from unstick._cli.flags import supervising_flags
from unstick._runtimes.registry import manifests

# Each command's module, loaded only when that command is asked for.
_MODULES = {
    "watch": "watch",
    "demo": "window",
    "status": "status",
    "changes": "changes",
    "show": "show",
    "extend": "session_commands",
    "cancel": "session_commands",
    "retry": "session_commands",
    "reply": "session_commands",
    "answer": "session_commands",
    "send": "session_commands",
    "goto": "session_commands",
    "dismiss": "session_commands",
    "leave": "session_commands",
    "budget": "session_commands",
    "away": "away",
    "back": "away",
    "report": "report",
    "rules": "rules",
    "phone": "phone",
    "history": "history",
    "install": "install",
    "uninstall": "install",
    "wait": "wait",
    "mcp": "wait",
    "relay": "relay",
    "doctor": "doctor",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_MODULES, *(name for manifest in manifests() for name in manifest.commands)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command | None = None
        if module := _MODULES.get(cmd_name):
            command = getattr(import_module(f"unstick._cli.commands.{module}"), cmd_name)
        elif owner := next((each for each in manifests() if cmd_name in each.commands), None):
            command = owner.load(owner.commands[cmd_name])
        return command


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@supervising_flags
@click.option("--hidden", is_flag=True, help="Start in the tray, if there is one.")
@click.version_option(__version__, prog_name="unstick", message="%(prog)s %(version)s")
@click.pass_context
def unstick(context: click.Context, /, hidden: bool, **flags: Any) -> None:
    """Watch coding agents: who needs you, who is stuck and why, and what runs out next.

    With no command, opens the window. Exit status: 0 done, 1 not done, 2 wrong usage or config,
    3 nothing is supervising.
    """
    if context.invoked_subcommand is None:
        from unstick._cli.commands.window import open_window

        open_window(flags, hidden=hidden)
    elif hidden or any(flags.values()):
        raise click.UsageError("flags before a command are the window's; put a command's after it")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a locale may lack an agent's characters
    try:
        unstick(prog_name="unstick")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        sys.stdout = None  # or Python would try again to write what is left, and fail, at exit
        sys.exit(f"Error: {error.strerror}")
