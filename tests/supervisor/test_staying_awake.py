"""Away keeps the machine from idle sleep, as a desktop's power manager sees it over D-Bus."""

import os
import subprocess
import time

import pytest
from dbus_fast.aio import MessageBus
from dbus_fast.service import ServiceInterface, method

from tests.support.monitor import monitor
from tests.support.scripted import Program, ScriptedSource
from tests.support.waiting import eventually
from unstick._core.api.requests import ComeBack
from unstick._core.model import events as e
from unstick._supervisor import away

BUS = """<busconfig><type>session</type><listen>unix:path={path}</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/>
<allow own="*"/></policy></busconfig>"""


class SessionManager(ServiceInterface):
    """The two calls of GNOME's that matter here."""

    def __init__(self):
        super().__init__("org.gnome.SessionManager")
        self.inhibited = {}

    @method()
    def Inhibit(self, app: "s", window: "u", reason: "s", flags: "u") -> "u":  # noqa: F821
        cookie = max(self.inhibited, default=0) + 1
        self.inhibited[cookie] = flags
        return cookie

    @method()
    def Uninhibit(self, cookie: "u"):  # noqa: F821
        del self.inhibited[cookie]


@pytest.fixture
async def desktop(tmp_path, monkeypatch):
    (tmp_path / "bus.conf").write_text(BUS.format(path=tmp_path / "bus"))
    command = ["dbus-daemon", f"--config-file={tmp_path / 'bus.conf'}", "--print-address"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as daemon:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", daemon.stdout.readline().strip())
        bus = await MessageBus(os.environ["DBUS_SESSION_BUS_ADDRESS"]).connect()
        bus.export("/org/gnome/SessionManager", manager := SessionManager())
        await bus.request_name("org.gnome.SessionManager")
        yield manager
        bus.disconnect()
        await bus.wait_for_disconnect()
        daemon.terminate()


async def awake(m, value):
    await m.until(lambda snapshot: snapshot["supervisor"]["away"]["awake"] == value)


async def test_the_machine_is_kept_awake_only_while_away_has_work(tmp_path, desktop, monkeypatch):
    program = Program("scripted://one")
    program.tell(e.SessionSeen("s"), e.TurnStarted("s", time.time()))
    async with monitor(
        tmp_path, discover=True, sources=[ScriptedSource({program.url: program})]
    ) as m:
        await m.session("s", running=True)
        assert not desktop.inhibited

        assert "is kept from idle sleep while work runs" in (await m.cli("away", "8h")).stdout
        assert list(desktop.inhibited.values()) == [4]  # suspending; the screen may still lock

        monkeypatch.setattr(away, "LINGER", 0.5)
        program.tell(e.TurnEnded("s"))
        await awake(m, "not_needed")
        await eventually(lambda: not desktop.inhibited)

        program.tell(e.TurnStarted("s", time.time()))
        await awake(m, "held")
        await m.do(ComeBack())
        await eventually(lambda: not desktop.inhibited)


async def test_away_says_so_where_the_system_cannot_be_kept_awake(tmp_path, monkeypatch):
    monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS", raising=False)
    async with monitor(tmp_path) as m:
        assert "cannot keep this machine awake" in (await m.cli("away", "600")).stdout
        await awake(m, "unavailable")


@pytest.mark.parametrize("number", ["8", " 1.5", "599"])
async def test_a_small_bare_number_is_refused_with_the_way_to_write_it(tmp_path, number):
    async with monitor(tmp_path) as m:
        done = await m.cli("away", number)
        assert done.returncode and f"write {number.strip()}h for hours" in done.stderr
        assert (await m.backend.snapshot())["supervisor"]["away"] is None
