"""The notifier on a real supervisor of simulated agents, with dunst and a loopback receiver."""

import asyncio
import logging
import time
from contextlib import aclosing, asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.support.dunst import Dunst
from tests.support.monitor import monitor
from tests.support.waiting import eventually
from unstick._core.api.requests import Focus, Snooze
from unstick._notify import apprise_sender, notifier
from unstick._notify.desktop import notification_problem
from unstick._notify.schedule import SETTLE, DesktopPlan
from unstick._runtimes.demo.source import DemoSource

# Apprise's email plugin imports it.
pytestmark = pytest.mark.filterwarnings("ignore:'imghdr' is deprecated")


@pytest.fixture(scope="module")
def shared_dunst(tmp_path_factory):
    with Dunst(tmp_path_factory.mktemp("dunst")) as dunst:
        yield dunst


@pytest.fixture
def dunst(shared_dunst, monkeypatch):
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", shared_dunst.env["DBUS_SESSION_BUS_ADDRESS"])
    shared_dunst.start()
    return shared_dunst


@pytest.fixture
def overdue(monkeypatch):
    """Whether the notifier has gone past the step at which it would have told of that kind."""
    steps, step = [], DesktopPlan.step

    def recorded(plan, alerts, now, **options):
        steps.append((now, {kind for kind, _ in alerts}))
        return step(plan, alerts, now, **options)

    def is_overdue(kind):
        times = [now for now, kinds in steps if kind in kinds]
        return sum(now >= times[0] + SETTLE for now in times) >= 2

    monkeypatch.setattr(DesktopPlan, "step", recorded)
    return is_overdue


@asynccontextmanager
async def notifying(home, scene, config="", snooze=0):
    async with monitor(home, config, discover=True, sources=[DemoSource(scene)]) as m:
        m.problems = [""]
        await m.do(Snooze(snooze))
        running = notifier.run_notifier(m.backend, lambda: m.backend.config, m.problems.append)
        task = asyncio.create_task(running)
        try:
            yield m
        finally:
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task


@asynccontextmanager
async def receiver(failures=0):
    got = []

    async def receive(request):
        nonlocal failures
        if (failures := failures - 1) >= 0:
            return web.Response(status=500)
        got.append(await request.json())
        return web.Response()

    async with RawTestServer(receive) as server:
        yield f"json://127.0.0.1:{server.port}/t0ken", got


async def test_a_burst_is_grouped_and_everything_is_withdrawn_on_exit(dunst, tmp_path, overdue):
    async with notifying(tmp_path, "busy", snooze=600) as m:
        await m.until(lambda snapshot: len(snapshot["asks"]) >= 5)
        await m.session(state="looping")
        await eventually(lambda: overdue("looping") and overdue("stalled"))
        asks = (await m.backend.snapshot())["asks"]
        assert not dunst.displayed()
        await m.do(Snooze(0))
        await eventually(lambda: dunst.displayed() >= 3)
        dunst.press("Snooze 15m")
        await m.until(lambda snapshot: snapshot["supervisor"]["snoozed_until"])
    assert not dunst.displayed()
    titles = [text.partition("\n")[0] for text in dunst.closed()]
    stalled = "A subagent has stalled: waiting for the model"
    assert titles.count(f"{len(asks)} asks need you") == titles.count(stalled) == 1
    assert "An agent is going in circles" in titles
    assert "An agent wants to run a command" not in titles


async def test_the_desktop_is_silent_while_the_window_has_focus(dunst, tmp_path, overdue):
    async with (
        notifying(tmp_path, "diff", snooze=600) as m,
        aclosing(m.backend.subscribe(window=True)) as window,
    ):
        await anext(window)
        await m.do(Focus(True))
        await m.do(Snooze(0))
        await m.ask()
        await eventually(lambda: overdue("ask"))
        assert not dunst.displayed()
        await m.do(Focus(False))
        await eventually(dunst.displayed)


async def test_a_deadline_that_will_end_work_is_extended_from_its_notification(dunst, tmp_path):
    config = "enforce = true\n[limits]\nstall = 0\nsubagent = '1m'\ngrace = '30s'"
    async with notifying(tmp_path, "default", config) as m:
        await eventually(lambda: dunst.displayed() == 4)  # with three asks
        dunst.press("+5m")
        entry = await m.entry(action="extend", actor="notification", outcome="done")
        assert (await m.session(entry["session_id"]))["deadline"]["remaining_s"] > 240


async def test_a_daemon_that_starts_late_is_told_what_still_stands(dunst, tmp_path, monkeypatch):
    monkeypatch.setattr(notifier, "RECONNECT_AFTER", 0.5)
    dunst.stop()
    assert "no notification service" in await notification_problem()
    async with notifying(tmp_path, "diff") as m:
        await eventually(lambda: "no notification service" in m.problems[-1])
        dunst.start()
        await eventually(lambda: dunst.displayed() and not m.problems[-1])
        dunst.press("Reject")
        await m.entry(reply="reject", actor="notification", outcome="done")
    assert await notification_problem() is None


async def test_no_session_bus_is_a_problem_in_words(monkeypatch, tmp_path):
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/none")
    assert "notify.desktop = false" in await notification_problem()


@pytest.mark.parametrize("opted_in", [False, True])
async def test_what_nobody_handles_goes_to_the_away_urls_once(tmp_path, opted_in):
    async with receiver() as (url, got):
        config = f"[notify]\ndesktop = false\nafter = 2\nurls = ['{url}']\n"
        config += f"include_commands = {str(opted_in).lower()}"
        began = time.time()
        async with notifying(tmp_path, "default", config) as m:
            await eventually(lambda: got)
            assert time.time() - began >= 2
            await eventually(lambda: sum(len(g["message"].splitlines()) for g in got) == 4)
    text = str(got)
    assert "wants to run a command" in text and "has stalled" in text and m.problems == [""]
    assert ("git push" in text, "Migrate" in text) == (opted_in, opted_in)


async def test_a_failing_url_is_retried_alone_and_never_quoted(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(apprise_sender, "RETRY_AFTER", 2)
    caplog.set_level(logging.INFO)
    async with receiver() as (good, got), receiver(failures=1) as (flaky, got_late):
        urls = [good, flaky, "nosuch://t0ken"]
        async with notifying(
            tmp_path, "diff", f"[notify]\ndesktop = false\nafter = 0\nurls = {urls}"
        ) as m:
            await eventually(lambda: "Entry 2 of notify.urls did not take" in m.problems[-1])
            await eventually(lambda: got_late and "Entry 2" not in m.problems[-1])
    assert "Entry 3 of notify.urls is not a URL" in m.problems[-1]
    assert len(got) == len(got_late) == 1
    ours = [r.getMessage() for r in caplog.records if not r.name.startswith("aiohttp")]
    assert "t0ken" not in str([m.problems, ours])
