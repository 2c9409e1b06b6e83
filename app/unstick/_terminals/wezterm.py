"""WezTerm, through `wezterm cli`."""

from functools import partial

import msgspec

from unstick._platform.system import is_macos
from unstick._terminals.pane import Pane, Selected, confirm, decode, run
from unstick._terminals.seat import Seat


class _Client(msgspec.Struct):
    focused_pane_id: int | None = None


async def find(seat: Seat) -> Pane | None:
    number, socket = seat.number("WEZTERM_PANE"), seat.environment.get("WEZTERM_UNIX_SOCKET", "")
    if (
        seat.owner_name.startswith("wezterm")
        and number is not None
        and socket in seat.owner_sockets
    ):
        return Pane("wezterm", str(number), partial(_select, socket, number), raise_first=True)
    return None


async def _select(socket: str, number: int) -> Selected:
    cli = partial(
        run, "wezterm", "cli", "--no-auto-start", variables={"WEZTERM_UNIX_SOCKET": socket}
    )
    if is_macos():
        await run("open", "-b", "com.github.wez.wezterm")
    await cli("activate-pane", "--pane-id", str(number))

    async def is_selected() -> bool:
        clients = decode(await cli("list-clients", "--format", "json"), list[_Client])
        return any(client.focused_pane_id == number for client in clients)

    await confirm(is_selected)
    return Selected()
