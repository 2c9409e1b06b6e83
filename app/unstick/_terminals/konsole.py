"""Konsole, through its D-Bus interface and `gdbus`."""

import re
from functools import partial

from unstick._terminals.pane import CannotReachError, Pane, Selected, confirm, run
from unstick._terminals.seat import Seat

_SERVICE = re.compile(r":\d{1,9}\.\d{1,9}|org\.kde\.konsole(-\d{1,9})?", re.ASCII)
_SESSION = re.compile(r"/Sessions/(\d{1,9})", re.ASCII)
_BUS = "org.freedesktop.DBus"


async def find(seat: Seat) -> Pane | None:
    service = seat.environment.get("KONSOLE_DBUS_SERVICE", "")
    session = _SESSION.fullmatch(seat.environment.get("KONSOLE_DBUS_SESSION", ""))
    if seat.owner_name != "konsole" or not session or not _SERVICE.fullmatch(service):
        return None
    try:
        holder = await _call(_BUS, "/", f"{_BUS}.GetConnectionUnixProcessID", repr(service))
    except CannotReachError:  # with no gdbus, or on another bus, it is a window like any other
        return None
    if holder != [seat.owner.pid]:
        return None
    window = await _window_of(service, int(session[1]))
    # After a tab is moved, WINDOWID still names the window that it has left.
    unmoved = window == seat.environment.get("KONSOLE_DBUS_WINDOW")
    select = partial(_select, service, window, int(session[1]))
    return Pane("konsole", session[1], select, raise_first=unmoved)


async def _select(service: str, window: str, session: int) -> Selected:
    await _call(service, window, "org.kde.konsole.Window.setCurrentSession", str(session))

    async def is_selected() -> bool:
        return await _call(service, window, "org.kde.konsole.Window.currentSession") == [session]

    await confirm(is_selected)
    return Selected()


async def _window_of(service: str, session: int) -> str:
    listed = await run("gdbus", "introspect", "--session", "-d", service, "-o", "/Windows")
    for number in re.findall(r"node (\d+)", listed):
        window = f"/Windows/{number}"
        if session in await _call(service, window, "org.kde.konsole.Window.sessionList"):
            return window
    raise CannotReachError("Konsole no longer lists its tab")


async def _call(service: str, path: str, method: str, *arguments: str) -> list[int]:
    """The numbers in the answer."""
    target = ("-d", service, "-o", path, "-m", method)
    answer = await run("gdbus", "call", "--session", *target, *arguments)
    return [int(number) for number in re.findall(r"\b\d+\b", answer)]
