"""kitty, through `kitty @`. Unless it listens for remote control, it is a window like any other."""

from functools import partial

import msgspec

from unstick._terminals.pane import Pane, Selected, confirm, decode, run
from unstick._terminals.seat import Seat


class _Window(msgspec.Struct):
    id: int
    is_focused: bool


class _Tab(msgspec.Struct):
    is_focused: bool
    windows: list[_Window]


class _Frame(msgspec.Struct):
    """What kitty calls an OS window."""

    is_focused: bool
    tabs: list[_Tab]


async def find(seat: Seat) -> Pane | None:
    number, address = seat.number("KITTY_WINDOW_ID"), seat.environment.get("KITTY_LISTEN_ON", "")
    its_own = [f"unix:{path}" for path in seat.owner_sockets]
    if seat.owner_name != "kitty" or number is None or address not in its_own:
        return None
    return Pane("kitty", str(number), partial(_select, address, number), raise_first=True)


async def _select(address: str, number: int) -> Selected:
    await run("kitty", "@", "--to", address, "focus-window", "--match", f"id:{number}")

    async def is_selected() -> bool:
        listed = await run("kitty", "@", "--to", address, "ls")
        frames = (frame for frame in decode(listed, list[_Frame]) if frame.is_focused)
        tabs = (tab for frame in frames for tab in frame.tabs if tab.is_focused)
        return any(each.id == number and each.is_focused for tab in tabs for each in tab.windows)

    await confirm(is_selected)
    return Selected()
