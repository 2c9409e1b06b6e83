"""Claude Code outside a terminal of this machine: in an editor, the background or a container."""

import os
import shutil

import pytest

from tests.live.bed.script import Hang, Say, Script, Shell, Subagent
from tests.live.conformance.stage import requested, told
from tests.runtimes.claude_code.harness import ClaudeCode
from tests.support.waiting import eventually
from unstick._core.api.requests import GoTo, ReplyToAsk, RetrySession, SendMessage
from unstick._runtimes.claude_code import settings


async def test_a_session_in_an_editor_gets_all_that_a_terminal_gets(stage, tmp_path, monkeypatch):
    (opener := tmp_path / "xdg-open").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    opener.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    helper = Subagent(Shell("touch below"), background=True)
    run = await stage.start(Shell("touch late"), Hang(), Say("Shall I?"), mode="hosted")
    host = stage.agent.hosts[run.id]
    await eventually(lambda: host.count("control_request"))
    m = await stage.watch()

    await m.do(ReplyToAsk((await m.ask(hidden=False, hand_back_at=None, off=None))["id"], "once"))
    await eventually(lambda: host.count("control_cancel_request"))
    await m.session(run.id, state="stalled")
    await m.do(RetrySession(run.id, "once more"))
    await m.session(run.id, needs_you="your_turn", last_words="Shall I?")
    await m.do(GoTo(run.id))
    run.script.moves.append(helper)
    await m.do(SendMessage(run.id, "yes please"))
    await told(run.script, "yes please")
    ask = await m.ask(command="touch below")
    await eventually(lambda: host.count("control_request") == 2)
    await m.do(ReplyToAsk(ask["id"], "once"))

    await eventually((run.directory / "below").exists)
    link = f"vscode://anthropic.claude-code/open?session={run.id}\n"
    assert (tmp_path / "opened").read_text() == link
    host.process.stdin.close()
    await eventually(lambda: host.process.poll() == 0)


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
        ({"arguments": ["--setting-sources=project"]}, "CLAUDE_CODE_PLUGIN_DIRS"),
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
    assert (await m.backend.conversation(run.id))["messages"][-1]["text"] == "All made"
