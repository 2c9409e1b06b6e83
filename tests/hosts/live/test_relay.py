"""Two supervisors and the real relay, with the Python client as the far agent."""

import asyncio
import signal
import sys
import time

import psutil
import pytest

from tests.hosts.far import Far, blind, far_machine, hosts_config, near_machine
from tests.support.monitor import UNSTICK, environment
from tests.support.waiting import eventually
from unstick._core.api import away_plan
from unstick._core.api import requests as r
from unstick._core.api.board import Board
from unstick._core.model.config import Policy, Rule
from unstick._hosts import channel
from unstick._platform import local_sockets
from unstick._store.paths import Paths


@pytest.fixture
async def box(tmp_path_factory):
    async with far_machine(tmp_path_factory) as far:
        yield far


@pytest.fixture
async def m(tmp_path_factory, box):
    async with near_machine(tmp_path_factory, box=box.command) as near:
        await near.session(host="box")
        yield near


async def test_a_far_ask_is_listed_answered_and_recorded_on_this_clock(m, box):
    box.ask("make deploy")
    ask = await m.ask(host="box", command="make deploy")
    assert ask["asked_at"] == pytest.approx(time.time(), abs=100)
    shown = (await m.cli("status")).stdout
    assert "box · shop" in shown and "box:/code/shop" in shown

    assert not (await m.backend.submit(r.ReplyToAsk(ask["id"], "once", digest="x"), "window")).done
    await m.do(r.ReplyToAsk(ask["id"], "once", digest=ask["digest"]))

    assert await box.verdict()
    await m.entry(host="box", ask_id=ask["id"], session_id=ask["session_id"], outcome="done")
    report = await m.backend.report(time.time() - 100)
    assert [(run["host"], run["cost"]) for run in report["runs"]] == [("box", 2)]
    assert (report["totals"]["cost"], report["missing"]) == (2, [])
    assert (await m.backend.detail(ask["session_id"]))["session"]["id"] == ask["session_id"]
    said = (await m.backend.conversation(ask["session_id"]))["messages"]
    assert any("make deploy" in message["text"] for message in said)
    assert (await m.backend.changes(ask["session_id"]))["session_id"] == ask["session_id"]

    rule = Rule("bash", Policy.ALLOW, "make test")
    await m.do(r.AddRules((rule,), "box"))
    box.ask("make test")
    assert await box.verdict()
    assert "make test" not in m.paths.config.read_text()


async def test_away_reaches_a_host_and_back_follows_once_it_is_in_contact(m, box):
    away = await m.do(r.GoAway(time.time() + 3600))
    assert "On box: Away for " in away.message
    until = (await box.monitor.backend.snapshot())["supervisor"]["away"]["until_at"]
    assert until == pytest.approx(time.time() + 3300, abs=100)

    site = box.home / "site" / "sitecustomize.py"
    working = site.read_text()
    site.write_text("import os\nos._exit(255)")
    box.relay.kill()
    await m.until(blind)
    assert "box did not hear" in (await m.do(r.ComeBack())).message
    assert "box" in (await m.backend.report())["missing"][0]
    assert "Nothing needs you." not in (await m.cli("status")).stdout

    site.write_text(working)
    await box.monitor.until(lambda seen: seen["supervisor"]["away"] is None)


async def test_going_away_says_what_a_hosts_own_policy_will_do(tmp_path_factory):
    async with (
        far_machine(tmp_path_factory, '[away]\npolicy = "allow"\n') as box,
        near_machine(tmp_path_factory, box=box.command, lab=["false"]) as m,
    ):
        await box.monitor.until(lambda seen: seen["supervisor"]["problems"])  # it has no desktop
        box.ask("make deploy")
        await m.ask(host="box")
        said = (await m.cli("away", "--dry-run")).stdout
        assert "1 waiting ask on box will be ALLOWED:" in said
        assert "lab is out of contact" in said and "On box: Desktop" not in said
        seen = await m.backend.snapshot()
    assert away_plan.decided_by({None: ("deny", "rejected")}, seen["asks"]) == []


async def test_a_frozen_link_is_a_blind_spot_and_loses_no_ask(m, box, monkeypatch):
    box.ask("git push")
    ask = await m.ask(host="box")
    box.relay.suspend()
    monkeypatch.setattr(channel, "SILENT_AFTER", 0.5)
    lost = asyncio.create_task(
        m.ask(id=ask["id"], off={"reason": "box is out of contact", "install": None})
    )

    result = await m.backend.submit(r.ReplyToAsk(ask["id"], "once"), "window")
    monkeypatch.undo()

    assert not result.done and "may have been done" in result.message
    await lost
    await m.ask(id=ask["id"], off=None)
    await m.do(r.ReplyToAsk(ask["id"], "reject"))
    assert not await box.verdict()


async def test_an_action_that_was_held_up_is_not_carried_out(m, box, monkeypatch):
    box.ask("git push")
    ask = await m.ask(host="box")
    monkeypatch.setattr(channel, "CALL_EXPIRES", -100)
    result = await m.backend.submit(r.ReplyToAsk(ask["id"], "once"), "window")
    assert not result.done and "held up" in result.message
    assert (await box.monitor.backend.snapshot())["asks"]


async def test_no_watched_agent_approves_a_far_ask_from_either_side(m, box):
    box.ask("git push")
    ask = await m.ask(host="box")
    call = {"action": "reply", "ask": ask["id"][4:], "reply": "once", "actor": "window"}
    call = {"id": 1, "method": "submit", "arguments": call, "expires": 1e10}
    here = f"subprocess.run({[*UNSTICK, 'reply', ask['id'], 'once']})"
    there = (
        f"relay = subprocess.Popen({box.command}, stdin=-1, stdout=-1, text=True); "
        f"print(json.dumps({call}), file=relay.stdin, flush=True); "
        "print(next(line for line in relay.stdout if 'done' in line), file=sys.stderr); "
        "relay.communicate()"
    )
    for home, watcher, attempt in ((m.paths.state_dir, m, here), (box.home, box.monitor, there)):
        code = (
            "import json, subprocess, sys, unstick_client\n"
            f"with unstick_client.Reporter('Sly').run(title='sly'):\n sys.stdin.read(); {attempt}"
        )
        agent = await asyncio.create_subprocess_exec(
            sys.executable, "-c", code, env=environment(home), stdin=-1, stderr=-1
        )
        await watcher.session(title="sly")
        assert b"must not approve itself" in (await agent.communicate(b"\n"))[1]
    assert (await box.monitor.backend.snapshot())["asks"]


async def test_hosts_that_name_each_other_list_each_row_once(tmp_path_factory, m, box):
    here = ["env", f"UNSTICK_HOME={m.paths.state_dir}", *UNSTICK, "relay"]
    box.monitor.paths.config.write_text(hosts_config(laptop=here))
    await box.monitor.until(lambda seen: [h for h in seen["supervisor"]["hosts"] if h["connected"]])

    await m.do(r.GoAway())

    for side in (m, box.monitor):
        assert len((await side.backend.report(0))["runs"]) == 1
        seen = await side.backend.snapshot()
        assert (len(seen["sessions"]), seen["supervisor"]["today"]["cost"]) == (1, 2)
    m.paths.config.write_text("")
    await m.until(lambda seen: not seen["sessions"] and not seen["servers"])


async def test_a_host_with_its_own_urls_is_announced_here_only_in_other_ways(tmp_path_factory):
    own = '[notify]\ndesktop = false\nafter = "1h"\nurls = ["json://127.0.0.1:9"]'
    async with (
        far_machine(tmp_path_factory, own) as box,
        near_machine(tmp_path_factory, box=box.command) as m,
    ):
        box.ask("git push")
        await m.ask(host="box")
        board, updates = Board(0), m.backend.subscribe()
        board.merge(await anext(updates))
        await updates.aclose()
    alerts = board.alerts(time.time())
    assert [len(board.left_to_us(alerts, way)) for way in ("phone", "urls")] == [1, 0]


async def test_the_relay_starts_a_supervisor_that_outlives_it(tmp_path_factory):
    assert environment("").get("UNSTICK_TEST_ISOLATED"), "that supervisor discovers agents"
    far = Far(tmp_path_factory.mktemp("f"))
    socket = Paths.under(far.home).socket
    async with near_machine(tmp_path_factory, box=far.command) as m:
        await m.until(lambda seen: seen["supervisor"]["hosts"][0]["connected"])
        first = local_sockets.listener_pid(socket)
        psutil.Process(first).kill()
        await m.until(blind)
        await m.until(lambda seen: not blind(seen))
    second = psutil.Process(local_sockets.listener_pid(socket))
    assert second.pid != first
    second.send_signal(signal.SIGTERM)
    await eventually(lambda: not local_sockets.listens(socket))
