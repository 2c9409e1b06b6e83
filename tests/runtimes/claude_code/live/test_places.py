"""Claude Code outside a terminal of this machine: in an editor, the background or a container."""

import os
import shutil

import psutil
import pytest

from tests.live.bed.script import Hang, Say, Script, Shell, Subagent
from tests.live.conformance.stage import requested
from tests.runtimes.claude_code.harness import ClaudeCode, ClaudeCodeBySdk
from tests.runtimes.claude_code.live.test_reading import page_with
from tests.support.waiting import eventually
from unstick._core.api.requests import GoTo, ReplyToAsk
from unstick._runtimes.claude_code import settings


async def test_an_editors_dialog_is_withdrawn_and_go_to_opens_it(staged, tmp_path, monkeypatch):
    (opener := tmp_path / "xdg-open").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    opener.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    stage = staged(ClaudeCodeBySdk)
    run = await stage.start_asking(Subagent(Shell("touch below"), background=True))
    host, m = stage.agent.hosts[run.id], await stage.watch()

    ask = await m.ask(command="touch below", hidden=False, hand_back_at=None, off=None)
    await m.do(ReplyToAsk(ask["id"], "once"))
    await m.do(GoTo(run.id))

    await eventually(lambda: host.all("withdrawn") and (run.directory / "below").exists())
    link = f"vscode://anthropic.claude-code/open?session={run.id}\n"
    await eventually(lambda: (tmp_path / "opened").exists())
    await eventually(lambda: (tmp_path / "opened").read_text() == link)
    await requested(run.script, 3)
    await m.session(run.id, needs_you="your_turn")
    host.process.stdin.close()
    await eventually(lambda: host.process.poll() == 0)


async def test_a_program_on_the_sdk_shows_its_asks_with_or_without_the_plugin(staged):
    stage = staged(ClaudeCodeBySdk)
    agent, m = stage.agent, await stage.watch()
    agent.entrypoint = "sdk-ts"
    await stage.start_asking(Subagent(Shell("touch below"), background=True))
    await m.ask(command="touch below", hidden=False, hand_back_at=None, off=None)

    agent.options["settingSources"] = ["project"]
    run = await stage.start_asking(Shell("touch plain"))

    assert "CLAUDE_CODE_PLUGIN_DIRS" in (await m.ask(session_id=run.id))["off"]["reason"]


async def test_go_to_names_the_command_that_opens_a_background_session(stage):
    agent, m = stage.agent, await stage.watch()
    script = agent.model.learn(Script(Hang()))
    agent._trust(agent.project)
    agent.spawn(agent.binary, "--bg", "--model", "claude-sonnet-4-5", script.prompt)
    row = await m.session(state="stalled")

    result = await m.backend.submit(GoTo(row["id"]), "window")

    assert result.message.endswith(f"run: claude attach {row['id'][:8]}")
    await stage.call(agent.spawn(agent.binary, "daemon", "stop", "--any").wait)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"managed": {"strictKnownMarketplaces": []}}, "strictKnownMarketplaces"),
        ({"managed": {"strictPluginOnlyCustomization": ["skills"]}}, "strictPluginOnly"),
        ({"managed": {"enabledPlugins": {"unstick@skills-dir": False}}}, "enabledPlugins in"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_the_real_cause_of_a_silent_plugin_is_named(staged, monkeypatch, options, named):
    stage = staged(**options)
    monkeypatch.setattr(settings, "managed_folder", lambda: stage.agent.managed_folder)
    m = await stage.watch()
    run = await stage.start(Hang())

    reason = (await m.session(run.id, running=True))["off"]["cancel"]["reason"]

    assert named in reason
    assert "reload" not in reason


async def test_a_session_in_a_sandbox_that_shares_this_home_is_reached_and_listed_once(stage):
    stage.agent.wrapper = ["unshare", "--pid", "--fork", "--mount-proc"]
    run = await stage.start_asking(Shell("touch made"))
    m = await stage.watch()

    await m.do(ReplyToAsk((await m.ask(session_id=run.id, off=None))["id"], "once"))

    await eventually((run.directory / "made").exists)
    assert len((await m.backend.snapshot())["servers"]) == 1


class InContainer(ClaudeCode):
    """It has its own processes, and its own home and project at the paths of the bed's."""

    def open_session(self, prompt, directory, title, mode):
        self._trust(directory)
        self.inside = self.root / "inside"
        for folder in (self.home, self.project):
            shutil.copytree(folder, self.inside / folder.name)
        binds = (f"mount --bind {self.inside / f.name} {f}" for f in (self.home, self.project))
        enter = f'{" && ".join(binds)} && cd {self.project} && "$@"; exit'
        self.wrapper = ["unshare", "-m", "-p", "-f", "--mount-proc", "sh", "-c", enter, "sh"]
        return super().open_session(prompt, directory, title, mode)


async def test_a_session_in_a_container_is_listed_with_its_true_state(staged):
    stage = staged(InContainer, plugin=False)
    agent, m = stage.agent, await stage.watch()
    run = await stage.start(Shell("touch made"), Say("All made"))

    ask = await m.ask(session_id=run.id)
    assert "container" in ask["off"]["reason"]
    await stage.call(agent.approve, run)
    await requested(run.script, 2)

    row = await m.session(run.id, state="idle")
    assert not list(agent.project.iterdir())
    assert os.path.exists(f"{row['directory']}/made")  # noqa: PTH110
    await page_with(m, run.id, text="All made")

    inside = psutil.Process(agent.pid(run)).children()[0].pid
    relay = ["sh", "-c", "sleep 600; exit", "unstick", "relay"]
    agent.spawn("nsenter", "--target", str(inside), "--pid", *relay)
    await m.until(lambda snapshot: not snapshot["servers"] and not snapshot["sessions"])
