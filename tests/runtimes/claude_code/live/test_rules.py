"""A rule covers what it says and no more, and a reply is done only if it is the one that counts."""

import asyncio

import pytest

from tests.live.bed.script import Hang, Read, Shell, Tool, Write
from tests.live.conformance.stage import requested
from tests.runtimes.claude_code.harness import MANAGED
from tests.support.waiting import eventually
from unstick._core.api.requests import ReplyToAsk

RULES = """
[asks]
rules = [
  {{ permission = "bash", pattern = "git status *", action = "allow" }},
  {{ permission = "bash", pattern = "rm -r build", action = "allow", directory = "{0}" }},
  {{ permission = "edit", pattern = "*.py", action = "allow", directory = "{0}" }},
  {{ permission = "grep", pattern = "*", action = "allow" }},
  {{ permission = "*", pattern = "*.env", action = "deny" }},
]
"""


def stub_powershell(agent):
    """Claude Code offers its PowerShell tool if it finds the program. No call gets to run it."""
    program = agent.root / "bin" / "pwsh"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\nexit 1\n")
    program.chmod(0o755)
    agent.env["PATH"] += f":{program.parent}"
    agent.env["CLAUDE_CODE_USE_POWERSHELL_TOOL"] = "1"


async def test_rules_see_all_that_a_call_asks_for(staged, tmp_path):
    asked = ["Bash(git *)", "Bash(rm *)", "PowerShell", "Grep"]
    stage = staged(
        permissions={"allow": ["Bash"], "ask": asked, "additionalDirectories": [str(tmp_path)]},
        arguments=["--tools", "Bash,PowerShell,Read,Write,Grep"],
        prepare=stub_powershell,
    )
    project = stage.agent.project
    (project / ".env").write_text("KEY=hunter2\n")
    (project / "notes").write_text("KEY=harmless\n")
    (tmp_path / "build").mkdir()
    m = await stage.watch(RULES.format(project))
    large = "value = 1234567890\n" * 6500
    search = {"pattern": "KEY", "output_mode": "content"}
    run = await stage.start(
        Tool("Bash", {"command": "git status -s", "dangerouslyDisableSandbox": True}),
        Tool("PowerShell", {"command": "git status -b"}),
        Write(str(tmp_path / "outside.py"), "x"),
        Shell("git status -s"),
        Write(str(project / "large.py"), large),
        Tool("Grep", search | {"path": ".env"}),
        Tool("Grep", search | {"glob": ".env"}),
        Tool("Grep", search | {"path": "notes"}),
        Shell(f"cd {tmp_path}"),
        Shell("rm -r build"),
    )

    for wanted in (
        {"command": "git status -s", "beyond_text": True},
        {"command": "git status -b"},
        {"paths": [str(tmp_path / "outside.py")]},
        {"command": "rm -r build", "acts_in": str(tmp_path)},
    ):
        await m.do(ReplyToAsk((await m.ask(decision=None, **wanted))["id"], "reject", "no"))
    await m.session(run.id, outcome="finished")

    assert [path.name for path in tmp_path.iterdir()] == ["build"]
    assert (project / "large.py").read_text() == large
    assert run.script.heard("KEY=harmless")
    assert not run.script.heard("hunter2")
    entries = sorted(await m.backend.history(session=run.id), key=lambda entry: entry["id"])
    by_rule = [entry["reply"] for entry in entries if entry["actor"] == "rule"]
    assert by_rule == ["once", "once", "reject", "reject", "once"]


async def test_an_edit_and_an_overwrite_show_their_diff_against_the_file(stage):
    path = stage.agent.project / "five"
    path.write_text("one\ntwo\nthree\nfour\nfive\n")
    edit = Tool("Edit", {"file_path": str(path), "old_string": "four", "new_string": "4"})
    m = await stage.watch()
    await stage.start(Read(str(path)), edit, Write(str(path), "gone\n"))

    ask = await m.ask(permission="edit")
    assert ask["diff"].endswith("@@ -1,5 +1,5 @@\n one\n two\n three\n-four\n+4\n five")
    await m.do(ReplyToAsk(ask["id"], "once"))

    ask = await m.ask(permission="edit", decision=None)
    assert ask["diff"].endswith("@@ -1,5 +1,1 @@\n-one\n-two\n-three\n-4\n-five\n+gone")


@pytest.mark.parametrize("managed", [None, MANAGED], ids=["own", "managed"])
async def test_a_reject_that_meets_an_approval_in_the_terminal_says_which_won(staged, managed):
    leads = [0, 0.01, 0.04, 0.2]  # of the reject, in seconds; either may win
    stage = staged(managed=managed)
    agent, m = stage.agent, await stage.watch()
    gates = [Hang(then=Shell(f"touch {lead}")) for lead in leads]
    run = await stage.start(*gates, Hang())

    for number, (lead, gate) in enumerate(zip(leads, gates, strict=True), 2):
        gate.release.set()
        ask = await m.ask(command=f"touch {lead}")
        await eventually(lambda: agent.is_asking(run))
        await stage.call(agent.await_keys)
        reject = ReplyToAsk(ask["id"], "reject", f"not {lead}!")
        rejecting = asyncio.ensure_future(m.backend.submit(reject, "window"))
        await asyncio.sleep(lead)
        await stage.call(agent.press, run, "Enter")
        result = await rejecting
        await requested(run.script, number)
        await eventually(lambda: not agent.is_asking(run))

        ran = (run.directory / str(lead)).exists()
        assert (result.done, run.script.heard(f"not {lead}!")) == (not ran, not ran), result
