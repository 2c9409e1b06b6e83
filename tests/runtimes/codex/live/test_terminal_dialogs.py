"""What waits in Codex's terminal alone, and which terminal that is."""

import asyncio
import json
import time

import psutil
import pytest

from tests.live.bed.script import Hang, Say, Script, Tool
from tests.runtimes.codex.harness import Codex, Terminal
from tests.runtimes.codex.watching import left_running, sleeping, watch
from tests.support.loopback import wait_for
from tests.support.waiting import eventually
from unstick._core.api.requests import AnswerAsk, ReplyToAsk
from unstick._platform.processes import Candidate
from unstick._runtimes.codex.discovery import Finder


async def shows(terminal, text):
    await asyncio.to_thread(terminal.wait_until_it_shows, text)


async def test_a_proposed_plan_is_an_ask_and_approving_it_starts_the_work(tmp_path):
    plan = Say("<proposed_plan>\n1. Add the cache\n</proposed_plan>")
    with Codex(tmp_path) as codex:
        terminal = codex.terminal(Say("ready"), plan, Say("built there"), plan, Say("built here"))

        async def propose(prompt):
            await asyncio.to_thread(terminal.enter, f"/plan {prompt}")
            await shows(terminal, "Implement this plan?")
            ask = await m.ask(subject="plan", plan="1. Add the cache\n")
            await m.session(ask["session_id"], state="asking")
            return ask

        async with watch(codex) as m:
            await m.session(outcome="finished")
            await shows(terminal, "ready")
            await propose("first")
            terminal.press("Enter")
            await m.session(last_words="built there", needs_you="your_turn")
            await shows(terminal, "built there")

            ask = await propose("second")
            await m.do(ReplyToAsk(ask["id"], "once"))
            await m.session(last_words="built here", needs_you="your_turn")
        await shows(terminal, "built here")
        await shows(terminal, "Implement this plan?")  # which Codex leaves up
        terminal.press("Escape")
        await eventually(lambda: "Implement this plan?" not in terminal.screen)
        assert terminal.script.received.endswith("Implement the plan.")
        assert terminal.script.received.rpartition("# Collaboration Mode: ")[2].startswith(
            "Default"
        )


async def test_a_plan_that_the_terminal_takes_to_a_fresh_session_waits_no_more(tmp_path):
    with Codex(tmp_path) as codex:
        terminal = codex.terminal(Say("ready"), Say("<proposed_plan>\n1. Go\n</proposed_plan>"))
        await shows(terminal, "ready")
        async with watch(codex) as m:
            await m.session(outcome="finished")
            await asyncio.to_thread(terminal.enter, "/plan it")
            await shows(terminal, "Yes, clear context")
            await m.ask(subject="plan")
            terminal.press("Down", "Enter")
            await m.until(lambda snapshot: len(snapshot["sessions"]) == 2 and not snapshot["asks"])


def asks(*titles):
    questions = [{"title": title, "options": ["SQLite", "Postgres"]} for title in titles]
    return Tool("request_user_input_async", {"questions": questions})


async def test_a_question_that_does_not_stop_the_turn_is_answered_here_or_there(tmp_path):
    with Codex(tmp_path, config={"model": "gpt-6.3-astra", "model_catalog_json": None}) as codex:
        moves = asks("Which store?", "Which cache?"), Hang(), Hang(), asks("For tests?"), Say("Bye")
        terminal = codex.terminal(*moves)
        await shows(terminal, "2 questions")
        async with watch(codex) as m:
            ask = await m.ask(kind="question")
            assert [each["text"] for each in ask["questions"]] == ["Which store?", "Which cache?"]
            await m.session(ask["session_id"], state="working", needs_you="ask")

            terminal.press("S-Left")
            await shows(terminal, "enter submit")
            terminal.press("Enter")
            rest = await m.until(lambda s: [a for a in s["asks"] if len(a["questions"]) == 1])
            await eventually(lambda: len(terminal.script.requests) == 3)
            await m.do(AnswerAsk(rest[0]["id"], (("Valkey",),)))
            await shows(terminal, "Re: Which cache?")

            await m.session(ask["session_id"], last_words="Bye", state="asking")
            await m.do(AnswerAsk((await m.ask(kind="question"))["id"], (("in memory",),)))
            await m.session(ask["session_id"], last_words="done", needs_you="your_turn")
        assert terminal.script.heard('"answer":"Valkey","question":"Which cache?"')
        assert terminal.script.heard('"answer":"in memory"')


def needs_login(codex):
    text = codex.config_file.read_text()
    codex.config_file.write_text(
        text.replace('env_key = "MOCK_KEY"', "requires_openai_auth = true")
    )


@pytest.mark.parametrize(
    ("title", "screen", "options"),
    [
        ("Trust this folder?", "Trust and continue", {"config": {"projects": None}}),
        ("Hooks need review", "Review hooks", {"prepare": lambda c: c.write_hook("Stop", "true")}),
        ("Sign in to Codex", "Sign in with ChatGPT", {"prepare": needs_login}),
    ],
    ids=["trust", "hooks", "login"],
)
async def test_a_terminal_at_a_dialog_before_its_first_turn_is_listed(
    tmp_path, title, screen, options
):
    with Codex(tmp_path, **options) as codex:
        (codex.project / ".git").mkdir()
        (codex.project / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
        terminal = Terminal(codex, codex.model.learn(Script()), ())
        await shows(terminal, screen)
        async with watch(codex, discover=True) as m:
            ask = await m.ask(title=title, directory=str(codex.project))
            await m.session(ask["session_id"], state="asking", needs_you="ask")
            await m.until(lambda s: (s["sessions"][0]["terminal"] or {}).get("pid") == terminal.pid)
            if title.startswith("Trust"):
                terminal.press("Enter")
                await m.session(outcome="finished")
            else:
                terminal.close()
            await m.until(lambda s: all(row["id"] != ask["session_id"] for row in s["sessions"]))


async def test_each_session_is_traced_to_its_terminal_and_closing_that_clears_its_turn(tmp_path):
    with Codex(tmp_path) as codex:
        async with watch(codex, discover=True) as m:
            await m.server(health="connected")
            terminals, rows = {}, {}
            for words in ("Tabs?", "Spaces?"):  # in one directory
                terminal = terminals[words] = await asyncio.to_thread(codex.terminal, Say(words))
                rows[words] = await m.session(last_words=words, needs_you="your_turn")

                def located(snapshot, name=rows[words]["id"], pid=terminal.pid):
                    places = (r["terminal"] for r in snapshot["sessions"] if r["id"] == name)
                    return any(p and (p["pid"], p["others"]) == (pid, []) for p in places)

                await m.until(located)
                # A process's starting time is known only to within a second.
                await eventually(lambda at=rows[words]["ended_at"]: time.time() > at + 1)
            terminals["Tabs?"].close()
            await m.session(rows["Tabs?"]["id"], needs_you=None)
            await m.session(rows["Spaces?"]["id"], needs_you="your_turn")
            assert not (await m.backend.snapshot())["asks"]


async def test_a_plan_is_taken_to_a_fresh_session_with_the_same_permissions(tmp_path):
    with Codex(tmp_path, config={"sandbox_mode": "danger-full-access"}) as codex:
        thread = codex.client.call("thread/start", cwd=str(codex.project), sandbox="read-only")
        script = codex.model.learn(Script(Say("<proposed_plan>\n1. Go\n</proposed_plan>")))
        mode = {"mode": "plan", "settings": {"model": "m"}}
        codex.send(thread["thread"]["id"], script.prompt, collaborationMode=mode)
        async with watch(codex) as m:
            ask = await m.ask(subject="plan")
            here, afresh = (choice["label"] for choice in ask["choices"])
            assert (here, afresh) == (
                "Yes, implement this plan",
                "Yes, clear context and implement",
            )
            await m.do(ReplyToAsk(ask["id"], "once", choice=afresh))
            fresh = await m.session(last_words="A scripted session", needs_you="your_turn")
            await m.until(lambda snapshot: not snapshot["asks"])
        resumed = codex.client.call("thread/resume", threadId=fresh["id"], excludeTurns=True)
        assert fresh["id"] != ask["session_id"]
        assert resumed["sandbox"]["type"] == "readOnly"
        assert "1. Go" in json.dumps(codex.model.requests[-1])


def test_codexs_sandbox_is_not_taken_for_a_terminal(codex):
    codex.start(left_running("sleep 921"), left_running("sleep 922", tty=True), Hang())
    wait_for(lambda: sleeping(921) and sleeping(922))
    terminal = codex.terminal(Hang())
    candidates = [
        Candidate(each.pid, each.info["create_time"], "codex", tuple(each.info["cmdline"] or ()))
        for each in psutil.process_iter(["name", "cmdline", "create_time"])
        if each.info["name"] == "codex"
    ]
    assert sum(each.arguments[:1] == ("codex-linux-sandbox",) for each in candidates) == 2

    finder = Finder()
    finder.find(candidates)

    assert [each.pid for each in finder.terminals] == [terminal.pid]
