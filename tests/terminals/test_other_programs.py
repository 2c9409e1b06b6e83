"""The commands given to terminals that the suite cannot run, with stand-ins that record them."""

import json
import os
from unittest.mock import AsyncMock

import psutil
import pytest

from unstick._core.model.events import Terminal
from unstick._terminals import kitty, konsole, macos, pane, reach, wezterm, x11, zellij
from unstick._terminals.seat import Seat

FOCUSED = {"is_focused": True}
PROGRAMS = {
    "wezterm-gui": (wezterm, "wezterm", json.dumps([{"focused_pane_id": 7}])),
    "kitty": (
        kitty,
        "kitty",
        json.dumps([FOCUSED | {"tabs": [FOCUSED | {"windows": [FOCUSED | {"id": 7}]}]}]),
    ),
    "iTermServer-3.5": (macos, "osascript", "/dev/ttys007"),
    "ghostty": (macos, "osascript", "/dev/ttys007"),
    "Terminal": (macos, "osascript", "/dev/ttys007"),
}


def seat(owner, number="7", socket="/run/t"):
    environment = dict.fromkeys(("WEZTERM_PANE", "KITTY_WINDOW_ID", "ZELLIJ_PANE_ID"), number)
    environment |= {"WEZTERM_UNIX_SOCKET": socket, "KITTY_LISTEN_ON": f"unix:{socket}"}
    return Seat("/dev/ttys007", environment, psutil.Process(), owner, ("/run/t",))


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def make(program, answer):
        (tmp_path / program).write_text(
            f"#!/bin/sh\necho \"$@\" >> {tmp_path}/calls\necho '{answer}'"
        )
        (tmp_path / program).chmod(0o755)
        return (tmp_path / "calls").read_text

    return make


@pytest.mark.parametrize(
    ("owner", "command"),
    [
        ("wezterm-gui", "cli --no-auto-start activate-pane --pane-id 7\n"),
        ("kitty", "@ --to unix:/run/t focus-window --match id:7\n"),
        ("iTermServer-3.5", "com.googlecode.iterm2"),
        ("ghostty", "com.mitchellh.ghostty"),
        ("Terminal", "com.apple.Terminal"),
    ],
)
async def test_a_pane_is_selected_only_once_its_program_says_so(
    stand_in, monkeypatch, owner, command
):
    module, program, answer = PROGRAMS[owner]
    monkeypatch.setattr(macos, "is_macos", lambda: True)
    found = await module.find(seat(owner))
    calls = stand_in(program, answer)
    await found.select()
    assert command in calls()

    monkeypatch.setattr(pane, "EFFECT_WITHIN", 0)
    stand_in(program, answer.replace("7", "8"))
    with pytest.raises(pane.CannotReachError, match="did not"):
        await found.select()


@pytest.mark.parametrize("number", ["", "7; touch x", "--help", "-1", "７", "9" * 30])
async def test_a_pane_number_that_is_not_one_is_never_passed_on(number):
    for owner, module in (("wezterm-gui", wezterm), ("kitty", kitty), ("zellij", zellij)):
        assert await module.find(seat(owner))
        assert await module.find(seat(owner, number)) is None


async def test_a_socket_that_the_terminal_does_not_hold_is_never_used():
    for owner, module in (("wezterm-gui", wezterm), ("kitty", kitty)):
        assert await module.find(seat(owner, socket="/run/another")) is None


@pytest.mark.parametrize("owner", ["wezterm-gui", "kitty"])
async def test_a_window_that_tells_only_of_its_focus_is_raised_first(stand_in, monkeypatch, owner):
    _, program, focused = PROGRAMS[owner]
    monkeypatch.setattr(pane, "EFFECT_WITHIN", 0)
    monkeypatch.setattr(reach, "seats_of", lambda pid: [seat(owner)])
    stand_in(program, "[]")

    behind = await reach.bring_forward(Terminal(1, ""))
    assert not behind.done
    assert "not on an X11 display" in behind.message

    monkeypatch.setattr(x11, "raise_window", lambda seat: stand_in(program, focused))
    assert (await reach.bring_forward(Terminal(1, ""))).done


@pytest.mark.parametrize(
    ("service", "session", "holder", "found"),
    [
        (":1.4", "/Sessions/2", os.getpid(), True),
        (":1.4", "/Sessions/2", os.getpid() + 1, False),
        ("--system", "/Sessions/2", os.getpid(), False),
        (":1.4", "/Sessions/2; touch x", os.getpid(), False),
    ],
    ids=["its own", "another's", "an option", "no number"],
)
async def test_only_konsoles_own_bus_name_is_used(
    stand_in, monkeypatch, service, session, holder, found
):
    stand_in("gdbus", f"(uint32 {holder},)")
    monkeypatch.setattr(konsole, "_window_of", AsyncMock(return_value="/Windows/1"))
    environment = {"KONSOLE_DBUS_SERVICE": service, "KONSOLE_DBUS_SESSION": session}

    tab = await konsole.find(Seat("/dev/pts/7", environment, psutil.Process(), "konsole", ()))

    assert bool(tab) == found
