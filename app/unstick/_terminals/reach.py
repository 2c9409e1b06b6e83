"""Find the terminal that shows a process, and bring it forward."""

import asyncio
from contextlib import suppress

from unstick._core.api.requests import Result
from unstick._core.model.events import Terminal
from unstick._core.text import one_line
from unstick._terminals import kitty, konsole, macos, tmux, wezterm, x11, zellij
from unstick._terminals.pane import CannotReachError, Pane, Selected
from unstick._terminals.seat import Seat, seats_of

_PROGRAMS = (tmux.find, zellij.find, wezterm.find, kitty.find, konsole.find, macos.find)
_DEEPEST = 4  # multiplexers within each other; one can even be attached to itself


async def locate(pid: int) -> Terminal | None:
    """None if the process has ended, is another user's, or has no terminal."""
    seats = await asyncio.to_thread(seats_of, pid)
    if not seats:
        return None
    with suppress(CannotReachError):
        if pane := (await _shown_in(seats))[1]:
            return Terminal(pid, seats[0].tty, pane.program, one_line(pane.name), pane.attach)
    return Terminal(pid, seats[0].tty)


async def bring_forward(terminal: Terminal) -> Result:
    """Select the pane, then whatever shows that, and so on out to the window.

    It is done once the innermost of these is seen to be in front. The message tells of any
    further step that failed.
    """
    steps: list[str] = []
    try:
        await _go(terminal, steps)
    except CannotReachError as error:
        if steps:
            return Result(True, one_line(f"{_sentence(steps)}, but {error}.", 800))
        return Result(False, one_line(f"Cannot go there: {error}. Look {_where(terminal)}.", 800))
    return Result(True, one_line(f"{_sentence(steps)}.", 800))


async def _go(terminal: Terminal, steps: list[str]) -> None:
    """Add to `steps` each effect that is seen. The pane is looked up anew: it may have moved."""
    seats = await asyncio.to_thread(seats_of, terminal.pid)
    if not seats or terminal.tty not in ("", seats[0].tty):
        raise CannotReachError("the program has ended, or has left its terminal")
    for _ in range(_DEEPEST):
        seat, pane = await _shown_in(seats)
        if pane:
            selected = await _select(seat, pane)
            steps.append(f"selected {_pane_name(pane.program, pane.name)}")
            if selected.note:
                raise CannotReachError(selected.note)
            if selected.viewer and (seats := await asyncio.to_thread(seats_of, selected.viewer)):
                continue
            if not selected.raise_window:
                return
        await asyncio.to_thread(x11.raise_window, seat)
        steps.append(f"raised the window of {seat.owner_name}")
        return


async def _select(seat: Seat, pane: Pane) -> Selected:
    """A window that cannot be raised may have the keyboard already, or raise itself."""
    if pane.raise_first:
        try:
            await asyncio.to_thread(x11.raise_window, seat)
        except CannotReachError as unraised:
            try:
                return await pane.select()
            except CannotReachError as error:
                raise CannotReachError(f"{error}, and {unraised}") from None
    return await pane.select()


async def _shown_in(seats: list[Seat]) -> tuple[Seat, Pane | None]:
    for seat in seats:
        for find in _PROGRAMS:
            if pane := await find(seat):
                return seat, pane
    return seats[-1], None


def _where(terminal: Terminal) -> str:
    pane = _pane_name(terminal.multiplexer, terminal.pane) if terminal.multiplexer else ""
    return "for " + ", ".join(filter(None, (pane, terminal.tty, f"pid {terminal.pid}")))


def _pane_name(program: str, name: str) -> str:
    return f"{program} pane {name}" if name else f"its {program} tab"


def _sentence(steps: list[str]) -> str:
    text = " and ".join(steps)
    return text[0].upper() + text[1:]
