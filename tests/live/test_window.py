"""The real window on real agents, opened after the trouble began."""

import asyncio
from contextlib import ExitStack

from tests.live.bed.relay import Relay
from tests.live.bed.script import Hang, Question, Shell, Stream, Subagent
from tests.runtimes.claude_code.harness import ClaudeCode
from tests.runtimes.codex.harness import Codex
from tests.runtimes.opencode.harness import PASSWORD, OpenCode1, OpenCode2
from tests.support.loopback import wait_for
from tests.support.qt import button, click, on_qt_loop, texts, until
from tests.support.window import supervised_window
from unstick._ui import actions

CONFIG = '[limits]\nstall = "3s"\n'


def window_on(agent):
    return supervised_window(agent.unstick_home, CONFIG, servers=[agent.url])


@on_qt_loop
async def test_a_stalled_subagent_is_extended_and_cancelled(opencode):
    hung = Subagent(Hang(), title="stuck")
    parent = opencode.start(hung, title="parent")
    opencode.start(Stream(), title="neighbour")
    wait_for(lambda: hung.script.requests)
    async with window_on(opencode) as person:
        await person.row("parent", "waiting")
        await person.row("neighbour", "working")
        child = await person.row("stuck", "stalled")
        assert "no first token" in child.look.reason

        def minutes():
            return int(child.clock.text.strip("↻ ~m"))

        assert minutes() < 10
        await person.click_in_row(child, actions.EXTEND_5M)
        await until(lambda: minutes() > 10)

        await person.click_in_row(child, actions.CANCEL)
        await person.confirm("Cancel subagent")
        await until(lambda: parent.script.heard(f"task_id: {child.row['id']}"), 60)
        await person.row("stuck", "idle")
        await person.row("neighbour", "working")


@on_qt_loop
async def test_asks_are_allowed_rejected_and_answered(opencode):
    directory = opencode.root / "mon café"
    command = "touch allowed && echo '<b>x</b>' && cat <allowed >out.txt"
    inner = Subagent(Shell(command), Shell("touch rejected"), title="inner")
    run = opencode.start(
        Subagent(inner, title="outer"), Question(), directory=directory, title="root"
    )
    wait_for(lambda: opencode.is_asking(run))
    async with window_on(opencode) as person:
        card = await person.card(command=command)
        await until(lambda: "mon café › root › outer › inner" in texts(card))
        assert command in texts(card)
        click(button(await person.card(command=command), "Allow once"))
        await until((directory / "out.txt").exists, 60)

        click(button(await person.card(command="touch rejected"), "Reject…"))
        await person.confirm("Reject")

        card = await person.card(kind="question")
        click(button(card, "Postgres"))
        click(button(card, "Answer"))
        await person.row("root", "idle")
        assert '"Postgres"' in run.script.received.rsplit("Which database?", 1)[1]
        assert not (directory / "rejected").exists()
        assert not person.inbox.open_asks()


@on_qt_loop
async def test_a_server_out_of_reach_is_shown_as_lost_and_then_as_it_is(opencode):
    run = opencode.start(Shell("touch never"), title="asker")
    wait_for(lambda: opencode.is_asking(run))
    with Relay(opencode.url) as relay:
        async with supervised_window(opencode.unstick_home, servers=[relay.url]) as person:
            card = await person.card()
            relay.fail("")
            relay.cut_streams()
            await person.row("asker", "unknown")
            await until(lambda: f"{relay.url} is lost" in texts(person.window))
            assert not button(card, "Allow once").isEnabled()

            relay.heal()
            await until(lambda: button(person.window, "1 agent connected"), 60)
            await person.row("asker", "asking")


@on_qt_loop
async def test_a_killed_server_is_shown_as_crashed_also_once_it_is_back(tmp_path):
    with OpenCode1(tmp_path) as agent:
        run = agent.start(Shell("touch never"), title="asker")
        wait_for(lambda: agent.is_asking(run))
        async with window_on(agent) as person:
            await person.card()
            agent.kill()
            await person.row("asker", "failed")
            await until(lambda: "an ask was lost" in texts(person.window))

            await asyncio.to_thread(agent.launch)
            await until(lambda: button(person.window, "1 agent connected"), 60)
            await person.row("asker", "failed")
            assert not person.window.view_model.asks


@on_qt_loop
async def test_one_window_holds_all_four_runtimes(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("all")
    monkeypatch.setenv("OPENCODE_PASSWORD", PASSWORD)
    with ExitStack() as stack:
        claude = stack.enter_context(ClaudeCode(home))
        monkeypatch.setenv("HOME", str(claude.home))
        beds = (OpenCode1, OpenCode2, Codex)
        agents = [claude, *(stack.enter_context(b(tmp_path_factory.mktemp("a"))) for b in beds)]
        runs = [agent.start(Shell(f"touch made{n}")) for n, agent in enumerate(agents)]
        async with supervised_window(claude.unstick_home, discover=True) as person:
            person.window.resize(1100, 900)
            await until(lambda: len(person.inbox.open_asks()) == 4, 90)
            for run in runs:
                await person.row(run.id, "asking")
            groups = map(person.tree.topLevelItem, range(person.tree.topLevelItemCount()))
            labels = {group.runtimes for group in groups}
            assert labels == {agent.runtime.label for agent in agents}

            for n, run in enumerate(runs):
                click(button(await person.card(session_id=run.id), "Allow once"))
                await until((run.directory / f"made{n}").exists, 60)
                await person.row(run.id, "idle")
