"""The cards of the real window on each real agent, used in its own terminal as people do."""

import asyncio
import time
from dataclasses import dataclass
from functools import partial

import pytest

from tests.live.bed.model import ChatCompletions
from tests.live.bed.script import Hang, Say, Script, Shell, Stream, Subagent, Together
from tests.live.bed.tmux import Tmux
from tests.runtimes.claude_code.harness import ClaudeCode
from tests.runtimes.codex.harness import Codex
from tests.runtimes.opencode.harness import OpenCode1, OpenCode2
from tests.runtimes.opencode.live.plugin.plugged import install_plugin
from tests.support.qt import button, click, on_qt_loop, texts, until
from tests.support.waiting import eventually
from tests.support.window import supervised_window
from tests.ui.inbox.reading import read_through
from unstick._supervisor.timings import Timings
from unstick._ui import view_model


@dataclass
class Launch:
    """How a person starts an agent: in its own terminal, and for one answer."""

    bed: partial
    interactive: tuple[str, ...]
    one_shot: tuple[str, ...]


class _OpenCode2(OpenCode2):
    wire = ChatCompletions  # with the bed's own, the request for a title takes a scripted move


_CLAUDE = ("--model", "claude-sonnet-4-5", "--permission-mode", "manual")
LAUNCHES = {
    "ClaudeCode": Launch(partial(ClaudeCode), _CLAUDE, (*_CLAUDE, "-p")),
    "Codex": Launch(partial(Codex), (), ("exec", "--skip-git-repo-check")),
    "OpenCode1": Launch(
        partial(OpenCode1, serve=False, prepare=install_plugin), ("--prompt",), ("run",)
    ),
    "OpenCode2": Launch(partial(_OpenCode2, service=True), ("--prompt",), ("run",)),
}
REPLY = "Postgres; $(touch pwned) `id` 'a' \"b\" <c> & \\d"


class Desk:
    """An agent in a tmux pane that is not the current one."""

    def __init__(self, agent, launch, script):
        agent.env["TERM"] = "xterm-256color"
        self._tmux = Tmux(agent)
        prompt = agent.model.learn(script).prompt
        self._tmux.open("work", agent.project, agent.binary, *launch.interactive, prompt)
        self.pane = self.current_pane
        self._tmux.run("new-window", "-t", "work:", "cat")

    @property
    def current_pane(self):
        return self._tmux.run("display-message", "-p", "-t", "work:", "#{pane_id}").strip()

    async def shows(self, text):
        screen = partial(self._tmux.screen, self.pane)
        await eventually(lambda: text in screen(), 90, lambda: f"{text!r} in:\n{screen()}")

    async def enter(self, text):
        self._tmux.press(self.pane, "-l", text)
        await self.shows(text)
        # Codex takes an Enter that follows a burst of keys for a line break in pasted text.
        self._tmux.press(self.pane, "End", "Enter")


async def after_a_poll(person):
    began, servers = time.time(), lambda: person.window.view_model.running_servers
    await until(lambda: all((each["checked_at"] or 0) > began for each in servers()), 60)


@pytest.mark.parametrize("launch", LAUNCHES.values(), ids=LAUNCHES)
@on_qt_loop
async def test_a_question_in_prose_is_answered_from_its_card(launch, tmp_path, monkeypatch):
    monkeypatch.setattr(view_model, "FINISHED_LINGERS", 0)  # as if it had ended long ago
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    replied, typed = Hang(then=Say("Postgres it is.")), Hang(then=Subagent(Say("Helped.")))
    script = Script(Say("An old answer."), Say("Redis or Postgres?"), replied, Say("More?"), typed)
    with launch.bed(tmp_path) as agent:
        if isinstance(agent, ClaudeCode):
            agent._trust(agent.project)
        desk = Desk(agent, launch, script)
        await desk.shows("An old answer.")
        options = {"discover": True, "timings": Timings(poll=2)}
        async with supervised_window(agent.unstick_home, **options) as person:
            rows, ever_listed = person.window.view_model, set()

            async def note_what_is_listed():
                while True:
                    ever_listed.update(rows.needs)
                    await asyncio.sleep(0.01)

            async def card_saying(words):
                await desk.shows(words)
                await eventually(
                    lambda: words in texts(person.inbox), 60, lambda: str(rows.sessions)
                )
                (session,) = rows.needs
                return await person.session_card(session, "your_turn")

            person.window.context.tasks.start(note_what_is_listed())
            await until(lambda: rows.running_servers, 60)
            await after_a_poll(person)
            assert not ever_listed

            await desk.enter("pick a store")
            card = await card_saying("Redis or Postgres?")
            await after_a_poll(person)
            session = card.id
            assert "Redis or Postgres?" in texts(person.inbox.card(session))
            assert (await person.row(session, "idle")).look.word == "your turn"

            click(card.reply.editor.viewport())
            person.type(REPLY)
            person.press("Shift+Return")
            person.type("second line")
            person.press("Return")
            await until(lambda: script.heard(f"{REPLY}\nsecond line"), 60)
            await until(lambda: not person.inbox.typed_in(session))
            assert not (agent.project / "pwned").exists()

            replied.release.set()
            card = await card_saying("Postgres it is.")
            await eventually(lambda: "tmux work:0.0" in texts(card), 30, lambda: str(rows.sessions))
            assert desk.current_pane != desk.pane
            click(button(card, "Go to"))
            await until(lambda: desk.current_pane == desk.pane and not rows.needs, 60)

            await desk.enter("go on then")
            await card_saying("More?")
            await desk.enter("ask a helper")
            await until(lambda: script.heard("ask a helper") and not rows.needs, 60)
            typed.release.set()
            await card_saying("done")
            assert typed.then.script.requests

            once = agent.model.learn(Script(Stream(count=20)))
            process = agent.spawn(agent.binary, *launch.one_shot, once.prompt)
            await until(lambda: process.poll() is not None, 120)
            assert (process.returncode, len(once.requests)) == (0, 1), agent.log.read_text()
            await after_a_poll(person)
            assert ever_listed == {session}


@pytest.mark.parametrize("bed", [ClaudeCode, Codex, OpenCode1, OpenCode2])
@on_qt_loop
async def test_twelve_asks_take_three_keys_and_a_latecomer_waits(bed, tmp_path, bed_password):
    with bed(tmp_path) as agent:
        async with supervised_window(agent.unstick_home, **agent.monitor_options()) as person:
            start = partial(asyncio.to_thread, agent.start)
            calls = [Shell(f"touch made{n}") for n in range(12)]
            late = Hang(then=Shell("touch late"))
            if bed is ClaudeCode:  # a process for each session would be slow
                helpers = [Subagent(call, title=f"helper {n}") for n, call in enumerate(calls)]
                await start(Together(*helpers[:6]), Hang())
                await start(Together(*helpers[6:], Subagent(late)), Hang())
            else:
                for move in (*calls, late):
                    await start(move)
            rows = person.window.view_model
            await until(lambda: sum("touch" in a["command"] for a in rows.asks.values()) == 12, 120)

            person.press("L", "A")
            dialog = await person.dialog()
            late.release.set()
            await until(lambda: len(rows.asks) == 13 and dialog.steady(), 60)
            assert all(call.command in texts(dialog) for call in calls)
            await read_through(person, dialog)
            person.press("Return")

            await until(lambda: len(list(agent.project.glob("made*"))) == 12, 90)
            await until(lambda: person.told == "12 asks allowed.", 60)
            assert [ask["command"] for ask in rows.asks.values()] == ["touch late"]
            assert not (agent.project / "late").exists()
            replies = [entry for entry in await person.backend.history() if entry["ask_id"]]
            assert [(each["actor"], each["outcome"]) for each in replies] == [
                ("window", "done")
            ] * 12


@pytest.mark.parametrize("bed", [ClaudeCode, Codex, OpenCode2])
@on_qt_loop
async def test_a_hung_command_is_stopped_from_its_card_and_the_model_hears_the_edited_words(
    bed, tmp_path, bed_password
):
    config = '[asks]\npolicy = "allow"\n'
    with bed(tmp_path) as agent:
        options = agent.monitor_options()
        async with supervised_window(agent.unstick_home, config, **options) as person:
            (agent.project / "log").touch()
            run = await asyncio.to_thread(agent.start, Shell("tail -f log"), Hang())
            await person.monitor.session(run.id, command="tail -f log")
            await person.monitor.configure(config + '[limits]\nstall = "3s"')
            await person.monitor.session(run.id, needs_you="stalled")
            await until(lambda: "`tail -f log` watches for changes" in texts(person.inbox), 60)
            click(button(await person.session_card(run.id, "stalled"), "Stop and tell it"))
            await person.dialog()
            person.type(" Read it with cat.")
            person.press("Return")
            await until(lambda: run.script.heard("in the background. Read it with cat."), 60)


@pytest.mark.parametrize("name", ["ClaudeCode", "Codex"])
@on_qt_loop
async def test_a_long_answer_keeps_its_warning_and_its_question(name, tmp_path, monkeypatch):
    launch = LAUNCHES[name]
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    warning, question = "WARNING: this rewrites paid invoices.", "Which do you want, A, B or C?"
    steps = [f"- Step {n} moves the totals of the older invoices across." for n in range(50)]
    answer = "\n".join(["## Summary", f"**{warning}**", *steps, f"{question} I will wait."])
    with launch.bed(tmp_path) as agent:
        if isinstance(agent, ClaudeCode):
            agent._trust(agent.project)
        options = {"discover": True, "timings": Timings(poll=2)}
        async with supervised_window(agent.unstick_home, **options) as person:
            held = Hang(then=Say(answer))
            Desk(agent, launch, script := Script(held))
            await eventually(lambda: script.requests, 90)  # a slow start can look like a dialog
            row = await person.monitor.session(running=True, state="working")
            person.window.go_to(row["id"])  # in case Connect opened
            held.release.set()
            rows = person.window.view_model.sessions
            await eventually(lambda: "Asks you" in texts(person.inbox), 60, lambda: str(rows))
            shown = texts(person.inbox)
            assert (warning in shown, question in shown) == (True, True), shown
            assert button(person.inbox, "Read all (47 more lines)")
