"""What each terminal program's module offers, and the means to run its command."""

import asyncio
import os
import shutil
import subprocess
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from unstick._core.text import one_line

T = TypeVar("T")

PATIENCE = 10.0  # for a command to return
EFFECT_WITHIN = 5.0
# An app that macOS starts from the Dock has none of these on its PATH.
_ALSO_IN = (
    "/opt/homebrew/bin",
    "/usr/local/bin",
    "/Applications/WezTerm.app/Contents/MacOS",
    "/Applications/kitty.app/Contents/MacOS",
)


class CannotReachError(Exception):
    """The message says why, as the end of a sentence."""


@dataclass(frozen=True, slots=True)
class Selected:
    """A pane was seen to be selected. What is left to do to bring it before a person's eyes?"""

    viewer: int | None = None  # this process shows it, in a terminal of its own
    raise_window: bool = False  # the program's own window may be behind others
    note: str = ""  # why neither can be done


@dataclass(frozen=True, slots=True)
class Pane:
    program: str
    name: str  # as a person would say it
    select: Callable[[], Awaitable[Selected]]
    attach: str = ""  # the command that shows it in any terminal
    raise_first: bool = False  # its program tells which pane has the keyboard, not which is current


async def run(
    program: str,
    *arguments: str,
    variables: Mapping[str, str] | None = None,
    patience: float = PATIENCE,
) -> str:
    """Run a terminal program's own command, and return what it prints."""
    path = shutil.which(program, path=os.pathsep.join([*os.get_exec_path(), *_ALSO_IN]))
    if path is None:
        raise CannotReachError(f"{program} is not on Unstick's PATH")
    # Unstick may run in a pane itself, which must not become the command's target.
    own = ("TMUX", "ZELLIJ", "WEZTERM_", "KITTY_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    try:
        done = await asyncio.to_thread(
            subprocess.run,
            [path, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=environment | dict(variables or {}),
            timeout=patience,
        )
    except subprocess.TimeoutExpired:
        raise CannotReachError(f"{program} does not answer") from None
    except OSError as error:
        raise CannotReachError(f"{program} cannot be run: {error.strerror}") from None
    if done.returncode:
        raise CannotReachError(f"{program} said: {one_line(done.stderr or done.stdout)}")
    return done.stdout


def decode(printed: str, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(printed, type=shape)
    except msgspec.MsgspecError as error:
        raise CannotReachError(f"the terminal's answer was not understood: {error}") from None


async def confirm(is_selected: Callable[[], Awaitable[bool]]) -> None:
    """Wait for the effect of a command that was accepted."""
    give_up = asyncio.get_running_loop().time() + EFFECT_WITHIN
    while not await is_selected():
        if asyncio.get_running_loop().time() > give_up:
            raise CannotReachError("the pane did not become the current one")
        await asyncio.sleep(0.1)
