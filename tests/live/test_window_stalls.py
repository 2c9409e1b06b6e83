"""The cards of a loop, a stall, and a suspended and a frozen agent, on a real OpenCode."""

import asyncio
from functools import partial

from tests.live.bed.script import Hang, Say, Shell
from tests.runtimes.opencode.harness import OpenCode1
from tests.support.qt import button, click, on_qt_loop, texts, until
from tests.support.window import supervised_window
from unstick._core.model import state

# A plugin with an endless loop, as freezes OpenCode in real life. A file ends this one.
SPINS = """import { existsSync } from "node:fs";
export const Spins = async ({ directory }) => ({
  "tool.execute.before": async (_, { args }) => {
    while (args.command === "echo lint" && !existsSync(`${directory}/thawed`));
  },
});
"""


def add_plugin(agent):
    (agent.config_dir / "plugins").mkdir(parents=True, exist_ok=True)
    (agent.config_dir / "plugins" / "spins.js").write_text(SPINS)


async def card_saying(person, run, need, words):
    await until(lambda: (card := person.inbox.card(run.id)) and words in texts(card), 120)
    return await person.session_card(run.id, need)


async def put_aside(person, run, card, remedy):
    click(button(card, remedy))
    await person.monitor.session(run.id, aside=True, needs_you=None)
    await until(lambda: not person.inbox.card(run.id))


@on_qt_loop
async def test_each_card_says_what_is_wrong_and_its_buttons_work(tmp_path, monkeypatch):
    with OpenCode1(tmp_path, prepare=add_plugin) as agent:
        start = partial(asyncio.to_thread, agent.start)
        window = partial(supervised_window, agent.unstick_home, **agent.monitor_options())
        config = '[limits]\nstall = "5s"\n'
        (agent.project / "log").touch()
        async with window() as person:
            waiting = Hang(then=Shell("echo again"))
            loop = await start(*[Shell("cat report.txt")] * 5, waiting, title="Read the report")
            card = await card_saying(person, loop, "looping", "`cat report.txt` 5 times")
            click(button(card, "Tell it"))
            await person.dialog()
            person.press("Return")
            await person.monitor.entry(action="message", session_id=loop.id, outcome="done")
            await person.back()
            waiting.release.set()
            await until(lambda: loop.script.heard("You are in a loop"))
            await person.monitor.session(loop.id, running=False)

            await person.monitor.configure(config)
            tail = await start(Shell("tail -f log", timeout=900), title="Watch the log")
            silent = await start(lint := Hang(then=Shell("echo lint")), Say(), title="Fix the tax")
            card = await card_saying(person, tail, "stalled", "watches for changes")
            await put_aside(person, tail, card, "Leave it")
            card = await card_saying(person, silent, "stalled", "No first token")
            await put_aside(person, silent, card, "More time")

        async with window(config) as person:
            for run in (tail, silent):
                await person.monitor.session(run.id, state="stalled", aside=True, needs_you=None)
            with agent.frozen():
                card = await card_saying(person, silent, "stalled", "run `fg` in its terminal")
                assert texts(card).count("is suspended") == 1
            await person.monitor.server(health="connected")
            monkeypatch.setattr(state, "FROZEN_AFTER", 5)
            lint.release.set()
            await card_saying(person, silent, "stalled", "has answered nothing")
            (agent.project / "thawed").touch()
            await person.monitor.session(silent.id, outcome="finished", timeout=120)
