"""What is left with no plugin, or with one that speaks another protocol."""

import os
import signal

from tests.live.bed.script import Hang, Shell
from tests.live.conformance.stage import requested
from unstick._core.api.requests import Cancel, ReplyToAsk


async def test_sessions_are_listed_with_the_offer_to_install(staged):
    stage = staged(plugin=False)
    run = await stage.start_asking(Shell("touch plain"), hang := Hang())
    m = await stage.watch()

    await m.server(runtime="claude-code", version="2.1.358", install="claude-code", abilities=[])
    await m.session(run.id, state="asking", directory=str(run.directory))
    await stage.call(stage.agent.approve, run)
    row = await m.session(run.id, state="working")
    assert (row["off"]["cancel"]["install"], row["deadline"]) == ("claude-code", None)
    assert not (await m.backend.submit(Cancel(run.id), "window")).done
    hang.release.set()
    await m.session(run.id, state="idle")

    os.kill(stage.agent.pid(run), signal.SIGKILL)
    await m.until(lambda snapshot: not snapshot["servers"] and not snapshot["sessions"])


async def test_a_plugin_installed_from_the_command_line_reaches_a_running_session(staged):
    stage = staged(plugin=False)
    m = await stage.watch()
    run = await stage.start(Shell("echo first"))
    await m.session(run.id, outcome="finished")

    installed = await m.cli("install", "claude-code")
    assert installed.returncode == 0, installed.stderr
    await stage.call(stage.agent.type, run, "/reload-plugins")

    await m.until(lambda snapshot: "reply" in snapshot["servers"][0]["abilities"])
    run.script.moves.append(Shell("touch second"))
    await stage.call(stage.agent.type, run, "go on")
    await m.do(ReplyToAsk((await m.ask(session_id=run.id))["id"], "once"))
    await m.session(run.id, outcome="finished")

    assert (await m.cli("uninstall", "claude-code")).returncode == 0
    assert not list(stage.agent.config.rglob("*unstick*"))


async def test_another_protocol_degrades_with_a_message_and_holds_nothing(stage):
    wire = stage.agent.plugin / "hooks" / "wire.js"
    wire.write_text(wire.read_text().replace("protocol: 1", "protocol: 2"))
    m = await stage.watch()

    run = await stage.start(Shell("touch refused"), Hang(), mode="print")

    await m.until(lambda s: any("another version" in server["problem"] for server in s["servers"]))
    await requested(run.script, 2)
    assert (await m.session(run.id, state="working"))["off"]["cancel"]["install"] == "claude-code"
