"""Unstick grants nothing that Claude Code's own permissions or its administrator withhold."""

import pytest

from tests.live.bed.script import Hang, Say, Shell, Tool
from tests.live.conformance.stage import requested, told
from tests.runtimes.claude_code.harness import MANAGED
from unstick._core.api.requests import ReplyToAsk

ALLOW_ALL = '[asks]\nrules = [{ permission = "bash", pattern = "*", action = "allow" }]\n'


def wait(**arguments):
    return Tool("mcp__plugin_unstick_unstick__wait", {"seconds": 1, "reason": "it"} | arguments)


async def test_a_managed_ask_rule_is_left_to_a_person_also_behind_the_users_own(staged):
    stage = staged(managed={"permissions": {"ask": ["Bash(rm -r *)"]}})
    m = await stage.watch(ALLOW_ALL)
    run = await stage.start(Shell("touch a"), Shell("touch b && rm -r a"), Hang())

    ask = await m.ask(command="touch b && rm -r a")
    assert "ask rule Bash(rm -r *)" in ask["reserved"]
    assert (ask["always"], ask["decision"]) == ([], None)
    await m.do(ReplyToAsk(ask["id"], "once"))

    await requested(run.script, 3)
    assert [path.name for path in run.directory.iterdir()] == ["b"]
    await m.entry(command="touch a", actor="rule", reply="once")


@pytest.mark.parametrize(
    ("managed", "named"),
    [
        ({"allowManagedPermissionRulesOnly": True}, "allowManagedPermissionRulesOnly"),
        ({"permissions": {"disableBypassPermissionsMode": "disable"}}, "disableBypass"),
    ],
    ids=["rules only", "no bypass"],
)
async def test_a_managed_switch_reserves_every_ask(staged, managed, named):
    stage = staged(managed=managed, permissions={})
    m = await stage.watch(ALLOW_ALL)
    await stage.start(Shell("npm --prefix . run lint"))

    ask = await m.ask(permission="bash")

    assert named in ask["reserved"]
    assert (ask["always"], ask["decision"]) == ([], None)


@pytest.mark.parametrize("managed", [None, MANAGED], ids=["own", "managed"])
async def test_a_wait_reads_and_reaches_only_what_claude_codes_own_tools_may(staged, managed):
    permissions = {"deny": ["Read(*.env)", "WebFetch"]}
    stage = staged(wait_tool=True, permissions=permissions, managed=managed)
    agent, m = stage.agent, await stage.watch('[asks]\npolicy = "deny"\n')
    for file in (agent.project / ".env", agent.root / "outside"):
        file.write_text("KEY=hunter2\n")
    (agent.project / "link").symlink_to(".env")
    (agent.project / "log").write_text("KEY=harmless\n")
    files = (".env", "link", "~/../outside", "log")
    run = await stage.start(
        Tool("WaitForMcpServers"),
        wait(until_url=f"{agent.model.url}/page"),
        *[wait(until_text=file, until_text_pattern="KEY=.*") for file in files],
        wait(),
        Say(),
    )

    await m.session(run.id, outcome="finished")

    await told(run.script, "KEY=harmless")
    assert not run.script.heard("hunter2")
    assert run.script.heard("do not let WebFetch reach this wait's until_url")
    assert run.script.received.count("do not let Read reach this wait's until_text") == 2
    (asked,) = await m.backend.history(session=run.id)
    assert (asked["reply"], asked["actor"]) == ("reject", "policy")
