"""tmux, on whatever socket: select the pane and its window, and switch a client to its session."""

import shlex
from dataclasses import dataclass
from functools import partial

from unstick._terminals.pane import CannotReachError, Pane, Selected, confirm, run
from unstick._terminals.seat import Seat

# Only ids are ever passed back to tmux: it would read a name as a pattern.
_PANE = (
    "#{pane_tty} #{session_id} #{window_id} #{pane_id} #{pane_active}#{window_active} "
    "#{session_name}:#{window_index}.#{pane_index}"
)
_CLIENT = "#{client_activity} #{client_pid} #{session_id} #{client_name}"


@dataclass(frozen=True, slots=True)
class _Place:
    """A pane in one session. A linked window or a grouped session puts it in several."""

    tty: str
    session: str
    window: str
    pane: str
    active: str
    name: str


@dataclass(frozen=True, slots=True)
class _Client:
    used_at: str
    pid: str
    session: str
    name: str


async def find(seat: Seat) -> Pane | None:
    if not seat.owner_name.startswith("tmux") or not seat.owner_sockets:
        return None
    socket = seat.owner_sockets[0]
    place, client = await _choose(socket, seat.tty)
    return Pane("tmux", place.name, partial(_select, socket, place, client), _attach(socket, place))


async def _choose(socket: str, tty: str) -> tuple[_Place, _Client | None]:
    """Prefer a client that is in the pane's session already, and then the one last used."""
    places = await _places(socket, tty)
    if not places:
        raise CannotReachError("tmux no longer lists its pane")
    clients = await _clients(socket)
    there = ((p, client) for client in clients for p in places if p.session == client.session)
    return next(there, (places[0], clients[0] if clients else None))


async def _select(socket: str, place: _Place, client: _Client | None) -> Selected:
    await _tmux(socket, "select-window", "-t", f"{place.session}:{place.window}")
    await _tmux(socket, "select-pane", "-t", place.pane)
    if client and client.session != place.session:
        await _tmux(socket, "switch-client", "-c", client.name, "-t", place.session)

    async def is_selected() -> bool:
        active = [p.session for p in await _places(socket, place.tty) if p.active == "11"]
        viewers = [c.pid for c in await _clients(socket) if c.session == place.session]
        return place.session in active and (client is None or client.pid in viewers)

    await confirm(is_selected)
    if client:
        return Selected(viewer=int(client.pid))
    return Selected(note=f"no terminal is attached to that tmux; run `{_attach(socket, place)}`")


def _attach(socket: str, place: _Place) -> str:
    return shlex.join(["tmux", "-S", socket, "attach", "-t", place.name.rpartition(":")[0]])


async def _places(socket: str, tty: str) -> list[_Place]:
    lines = (await _tmux(socket, "list-panes", "-a", "-F", _PANE)).split("\n")
    return [_Place(*line.split(" ", 5)) for line in lines if line.startswith(f"{tty} ")]


async def _clients(socket: str) -> list[_Client]:
    lines = (await _tmux(socket, "list-clients", "-F", _CLIENT)).splitlines()
    clients = (_Client(*line.split(" ", 3)) for line in lines)
    return sorted(clients, key=lambda client: int(client.used_at), reverse=True)


async def _tmux(socket: str, *arguments: str) -> str:
    return await run("tmux", "-u", "-S", socket, *arguments)
