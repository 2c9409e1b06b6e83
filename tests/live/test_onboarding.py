"""The first five minutes, on real agents that have no plugin yet."""

import asyncio

from tests.live.bed.script import Shell
from tests.live.bed.tmux import Tmux
from tests.runtimes.claude_code.harness import ClaudeCode
from tests.runtimes.opencode.harness import OpenCode1
from tests.support.qt import button, click, on_qt_loop, texts, until
from tests.support.window import supervised_window


@on_qt_loop
async def test_one_button_and_a_reload_connect_claude_code(tmp_path_factory, monkeypatch):
    with ClaudeCode(tmp_path_factory.mktemp("new"), plugin=False) as agent:
        monkeypatch.setenv("HOME", str(agent.home))
        run = agent.start(Shell("echo first"))
        await until(lambda: len(run.script.requests) > 1, 90)
        async with supervised_window(agent.unstick_home, **agent.monitor_options()) as person:
            connect = await until(lambda: button(person.window, "Connect them all"), 90)
            view = person.window.connecting
            assert not agent.plugin.exists()
            click(connect)
            await until(lambda: "Now restart or reload 1 agent" in texts(view))
            await until(lambda: f"pid {agent.pid(run)}" in texts(view), 60)
            await until(lambda: f"{run.directory} · tmux " in texts(view))
            assert "/reload-plugins" in texts(view)

            await person.monitor.session(run.id, state="idle")
            await asyncio.to_thread(agent.type, run, "/reload-plugins")
            await until(lambda: "Every running agent is connected" in texts(view), 90)
            click(button(view, "Done"))
            await asyncio.to_thread(agent.go_on, run, Shell("touch second"))
            click(button(await person.card(command="touch second"), "Allow once"))
            await until((run.directory / "second").exists, 60)


@on_qt_loop
async def test_a_restarted_opencode_terminal_is_ticked_off(tmp_path_factory, monkeypatch):
    with OpenCode1(tmp_path_factory.mktemp("new"), serve=False) as agent:
        monkeypatch.setenv("HOME", str(agent.home))
        tmux = Tmux(agent)
        tmux.open("spare", agent.project, "sleep", "600")  # keeps tmux up through the restart
        tmux.open("first", agent.project, agent.binary)
        async with supervised_window(agent.unstick_home, discover=True) as person:
            connect = await until(lambda: button(person.window, "Connect them all"), 90)
            view = person.window.connecting
            await until(lambda: "It cannot be reached" in texts(view))
            click(connect)
            await until(lambda: "Restart OpenCode" in texts(view) and "1 agent" in texts(view))
            pid = tmux.run("display-message", "-p", "-t", "first", "#{pane_pid}").strip()
            await until(lambda: f"{agent.project} · tmux first:0.0 · pid {pid}" in texts(view))

            tmux.run("kill-session", "-t", "first")
            await until(lambda: "Closed." in texts(view), 90)
            tmux.open("second", agent.project, agent.binary)
            await until(lambda: "Every running agent is connected" in texts(view), 120)
