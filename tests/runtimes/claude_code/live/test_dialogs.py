"""Dialogs other than a plain permission, and settings that stand in the plugin's way."""

import json
import re
import sys
from pathlib import Path

import pytest

from tests.live.bed.script import Hang, Question, Say, Shell, Subagent, Tool, Write
from tests.live.conformance.stage import requested, told
from tests.runtimes.claude_code.harness import MANAGED
from tests.support.waiting import eventually
from unstick._core.api.requests import AnswerAsk, Cancel, HandBack, ReplyToAsk
from unstick._runtimes.claude_code import settings

FORM_SERVER = Path(__file__).parents[1] / "form_server.py"
SERVERS = {"mcpServers": {"deployer": {"command": sys.executable, "args": [str(FORM_SERVER)]}}}
MODS_ONLY = {"cc-plugin-sec-default@builtin": {"options": {"allowManagedModsOnly": True}}}


@pytest.mark.parametrize("managed", [None, MANAGED], ids=["own", "managed"])
async def test_a_plan_is_shown_and_approving_it_starts_the_work(staged, managed):
    stage = staged(managed=managed)
    agent, m = stage.agent, await stage.watch()

    def write_plan():
        path = re.search(r"/[\w/.-]*/plans/[\w-]+\.md", json.dumps(agent.model.requests))
        return Write(path[0], "# Plan\n1. Add the cart")

    leave = Tool("ExitPlanMode")
    run = await stage.start(write_plan, leave, leave, Hang(), mode="plan")
    ask = await m.ask(subject="plan", plan="# Plan\n1. Add the cart")
    await m.do(ReplyToAsk(ask["id"], "reject", "think again"))
    await told(run.script, "think again")

    ask = await m.ask(subject="plan", decision=None)
    choice = "Yes, auto-accept edits"
    await eventually(lambda: choice in agent.screen(run))
    await m.do(ReplyToAsk(ask["id"], "once", choice=choice))

    await told(run.script, "approved your plan")
    await eventually(lambda: "accept edits on" in agent.screen(run))

    other = await stage.start(leave, Hang(), mode="plan")
    await m.do(ReplyToAsk((await m.ask(session_id=other.id))["id"], "once"))
    await eventually(lambda: "manual mode on" in agent.screen(other))


async def test_asks_and_cancelling_work_under_managed_settings(staged):
    stage = staged(managed=MANAGED)
    agent = stage.agent
    helper = Subagent(Shell("touch below"), Shell("touch back"), Hang())
    run = await stage.start_asking(
        Shell("touch late"), Question(), Shell("touch there"), helper, Hang()
    )
    m = await stage.watch()

    await m.do(ReplyToAsk((await m.ask(command="touch late"))["id"], "once"))
    await m.do(AnswerAsk((await m.ask(kind="question"))["id"], (("Postgres",),)))
    await m.ask(command="touch there")
    await stage.call(agent.approve, run)
    await m.do(ReplyToAsk((await m.ask(command="touch below"))["id"], "once"))
    await m.do(HandBack((await m.ask(command="touch back"))["id"]))
    await stage.call(agent.approve, run)
    await requested(helper.script, 3)
    await m.do(Cancel((await m.session(parent_id=run.id))["id"]))
    await m.do(Cancel(run.id))

    assert {path.name for path in run.directory.iterdir()} == {"late", "there", "below", "back"}
    assert run.script.heard('="Postgres"')
    await eventually(lambda: not list((agent.config / "plugins" / "data").glob("*/*")))

    agent.env["UNSTICK_HAND_BACK_SECONDS"] = "600"
    printed = await stage.start(Shell("touch printed"), mode="print")
    await m.do(ReplyToAsk((await m.ask(command="touch printed"))["id"], "once"))
    await eventually(lambda: agent.printing[printed.id].poll() == 0)
    assert (run.directory / "printed").exists()


async def test_a_reply_may_quote_its_call_under_managed_settings(staged):
    stage = staged(managed=MANAGED, permissions={}, settings={"skipWebFetchPreflight": True})
    command = "npm --prefix . run lint --silent"
    fetch = Tool("WebFetch", {"url": f"{stage.agent.model.url}/page", "prompt": "read it"})
    m = await stage.watch()
    run = await stage.start(*[Shell(command)] * 3, fetch, fetch, Say())

    for reply in (
        ("reject", f"not `{command}` yet"),
        ("always",),
        ("reject", "no page"),
        ("once",),
    ):
        await m.do(ReplyToAsk((await m.ask(decision=None))["id"], *reply))

    await m.session(run.id, outcome="finished")
    assert run.script.heard(f"not `{command}` yet")
    assert run.script.heard("no page")
    assert command in (run.directory / ".claude" / "settings.local.json").read_text()


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"settings": {"disableAllHooks": True}}, "disableAllHooks"),
        ({"managed": {"allowManagedHooksOnly": True}}, "allowManagedHooksOnly"),
        ({"managed": {"pluginConfigs": MODS_ONLY}}, "allowManagedModsOnly"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_setting_that_turns_the_plugin_off_is_named(staged, monkeypatch, options, named):
    stage = staged(**options)
    monkeypatch.setattr(settings, "managed_folder", lambda: stage.agent.managed_folder)
    run = await stage.start_asking(Shell("touch plain"))
    m = await stage.watch()

    ask = await m.ask(session_id=run.id)

    assert named in ask["off"]["reason"]
    assert "reload" not in ask["off"]["reason"]
    assert named in (await m.server())["problem"]


@pytest.mark.parametrize("managed", [None, MANAGED], ids=["own", "managed"])
async def test_an_mcp_servers_question_is_answered_declined_and_handed_back(staged, managed):
    arguments = ["--mcp-config", json.dumps(SERVERS)]
    stage = staged(permissions={"allow": ["mcp__deployer"]}, arguments=arguments, managed=managed)
    agent, m = stage.agent, await stage.watch()
    run = await stage.start(Say())
    await m.session(run.id, outcome="finished")
    deploy = Tool("mcp__deployer__deploy")
    await stage.call(agent.go_on, run, Tool("WaitForMcpServers"), *[deploy] * 3, Hang())

    ask = await m.ask(kind="question")
    assert ask["questions"][0]["text"].startswith("MCP server deployer asks: Which region?")
    await m.do(AnswerAsk(ask["id"], (("us",),)))
    await told(run.script, "told: accept us")
    await m.do(ReplyToAsk((await m.ask(kind="question", decision=None))["id"], "reject"))
    await told(run.script, "told: decline")
    await m.ask(kind="question", decision=None)
    await eventually(lambda: "An MCP server asks for input. Press F2" in agent.screen(run))
    await stage.call(agent.press, run, "F2")

    await eventually(lambda: "requests your input" in agent.screen(run))
    assert "terminal" in (await m.ask(kind="question", hidden=False))["off"]["reason"]
    await stage.call(agent.answer_dialog, run, "Escape")
    await m.until(lambda snapshot: not snapshot["asks"])


async def test_an_agent_that_is_blocked_before_its_first_turn_is_listed(stage):
    agent, m = stage.agent, await stage.watch()
    (agent.project / ".mcp.json").write_text(json.dumps(SERVERS))
    untrusted = await stage.call(agent.open_terminal, agent.root / "new")
    trusted = await stage.call(agent.open_terminal, agent.project)

    for run, dialog in ((untrusted, "Trust this folder?"), (trusted, "New MCP server")):
        ask = await m.ask(directory=str(run.directory), subject="dialog")
        await eventually(lambda run=run, dialog=dialog: dialog in agent.screen(run))
        assert "terminal" in ask["off"]["reason"]
        await m.session(ask["session_id"], needs_you="ask")

    await stage.call(agent.answer_dialog, trusted, "Enter")
    await stage.call(agent.press, untrusted, "Escape")

    await m.until(lambda s: [row["state"] for row in s["sessions"]] == ["idle"] and not s["asks"])
