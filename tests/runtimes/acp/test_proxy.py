"""What the editor and the agent receive through the proxy, and what Unstick makes of it."""

import asyncio
import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import AsyncExitStack

import psutil
import pytest

from tests.runtimes.acp.puppet import OPTIONS, SESSION, proxied
from tests.support.monitor import UNSTICK, environment, monitor, run_cli, watching
from unstick._core.api import requests as r
from unstick._runtimes.acp.relay import LONGEST_LINE

WITHDRAWN = {"method": "$/cancel_request", "params": {"requestId": 2}}


@pytest.fixture
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("u")  # short enough for a socket


@pytest.fixture
async def m(home):
    async with monitor(home) as supervising:
        yield supervising


@pytest.fixture
async def p(m, home):
    """A session whose first turn runs."""
    async with proxied(home) as puppets:
        await puppets.open()
        await puppets.prompt()
        await m.session(SESSION, running=True)
        yield puppets


def chosen(option):
    return {"outcome": {"outcome": "selected", "optionId": option}}


async def prompted(p):
    """The id and text of the proxy's own prompt, which the editor is shown."""
    request, shown = await p.agent.receive(), await p.editor.receive()
    assert request["params"]["prompt"][-1] == shown["params"]["update"]["content"]
    return request["id"], "".join(block["text"] for block in request["params"]["prompt"])


def update_line(update, session=SESSION):
    params = {"sessionId": session, "update": update}
    return json.dumps({"method": "session/update", "params": params}).encode() + b"\n"


ODD_LINES = [
    b'\xef\xbb\xbf{ "method" : "_x/new",  "params":{"n":1.50, "t":"caf\xc3\xa9 \\u00e9"} }\r\n',
    b"not JSON \xff\xfe\n\n",
    b'[{"id":5,"result":null}]\n{"id":[],"result":1}\nnull\n',
    b'{"id":8,"method":"session/request_permission","params":null}\n',
    b'{"id":9,"method":"session/prompt","params":{"sessionId":4,"prompt":"x"}}\n',
    b"[" * 100_000 + b"\n",
    update_line({"sessionUpdate": "tool_call", "toolCallId": "c", "content": 3, "rawInput": []}),
    update_line({"sessionUpdate": "agent_message_chunk", "content": {"text": "x" * 600_000}}),
]


@pytest.mark.parametrize("unstick", ["absent", "watching", "killed", "frozen"])
async def test_both_sides_receive_the_same_bytes_as_with_no_proxy(home, unstick):
    async with AsyncExitStack() as stack:
        if unstick == "watching":
            m = await stack.enter_async_context(monitor(home))
        elif unstick != "absent":
            m = await stack.enter_async_context(watching(home, "--no-discover"))
        p = await stack.enter_async_context(proxied(home))
        await p.open()
        await p.prompt()
        await p.ask()
        if unstick != "absent":
            await m.ask(command="touch x")
        if unstick in ("killed", "frozen"):
            m.process.send_signal(signal.SIGKILL if unstick == "killed" else signal.SIGSTOP)
            stack.callback(m.process.kill)

        await p.from_editor(id=2, result=chosen("yes"))
        sent = b"".join(ODD_LINES * 3) + b'{"id":2,"result":{"stopReason":"end_turn"}}\nno newline'
        if unstick == "absent":
            sent = b"y" * (LONGEST_LINE + 10) + b"\n" + sent
        p.editor.writer.write(sent)
        p.editor.writer.close()
        assert await p.agent.reader.read() == sent
        p.agent.writer.write(sent)
        p.agent.writer.close()
        assert await p.editor.reader.read() == sent
        assert await p.process.wait() == 7


@pytest.mark.parametrize("late", ["no", "yes"])
async def test_an_ask_answered_in_unstick_is_withdrawn_and_the_late_answer_dropped(m, p, late):
    await p.ask()

    await m.do(r.ReplyToAsk((await m.ask(command="touch x"))["id"], "once"))

    assert await p.agent.receive() == {"id": 2, "result": chosen("yes")}
    assert await p.editor.receive() == WITHDRAWN
    p.editor.send({"id": 2, "result": chosen(late)})
    await p.from_editor(method="_marker")
    if late == "no":
        told = (await p.editor.receive())["params"]["update"]["content"]["text"]
        assert "`touch x` was already allowed in Unstick" in told
    await p.from_agent(id=2, result={"stopReason": "end_turn"})  # the same id, the other way
    await m.session(SESSION, outcome="finished", needs_you="your_turn")


async def test_an_ask_leaves_the_inbox_when_the_editor_answers_or_the_agent_withdraws_it(m, p):
    await p.ask(2, "touch x")
    await p.ask(3, "touch y")
    await m.ask(command="touch y")

    await p.from_editor(id=2, result=chosen("no"))
    await m.until(lambda snapshot: [ask["command"] for ask in snapshot["asks"]] == ["touch y"])
    await p.from_agent(method="$/cancel_request", params={"requestId": 3})
    await m.until(lambda snapshot: not snapshot["asks"])


async def test_a_restarted_unstick_finds_the_session_and_its_ask(home):
    async with proxied(home) as p:
        await p.open()
        await p.prompt(text="Fix the cart\nplease")
        await p.ask()
        async with monitor(home) as m:
            shown = await m.ask(session_id=SESSION, ancestry=["Fix the cart"], directory="/project")
        async with monitor(home) as m:
            await m.ask(id=shown["id"])
            await m.do(r.ReplyToAsk(shown["id"], "once"))
        assert await p.agent.receive() == {"id": 2, "result": chosen("yes")}


@pytest.mark.parametrize("goes_on", [True, False])
async def test_a_reject_prolongs_the_turn_only_if_the_agent_stopped_at_it(m, p, goes_on):
    await p.ask()
    await m.do(r.ReplyToAsk((await m.ask())["id"], "reject"))
    assert await p.agent.receive() == {"id": 2, "result": chosen("no")}
    assert await p.editor.receive() == WITHDRAWN

    if not goes_on:
        p.agent.send({"id": 2, "result": {"stopReason": "cancelled"}})
        id, text = await prompted(p)
        assert id == 2
        assert "(touch x) was rejected" in text
    await p.say("I will do without.")
    await p.from_agent(id=2, result={"stopReason": "end_turn"})

    await m.session(SESSION, outcome="finished", last_words="I will do without.")


async def test_a_message_waits_for_the_agent_to_rest_and_survives_a_cancel(m, p):
    await m.do(r.SendMessage(SESSION, "use tabs"))
    await p.say("Done with spaces.")
    p.agent.send({"id": 2, "result": {"stopReason": "end_turn"}})
    assert await prompted(p) == (2, "use tabs")

    await m.do(r.SendMessage(SESSION, "and sort them"))
    await p.from_editor(method="session/cancel", params={"sessionId": SESSION})
    await p.from_agent(id=2, result={"stopReason": "end_turn"})
    await m.session(SESSION, outcome="cancelled")

    prompt = [{"type": "text", "text": "Next"}]
    p.editor.send(
        {"id": 3, "method": "session/prompt", "params": {"sessionId": SESSION, "prompt": prompt}}
    )
    received = (await p.agent.receive())["params"]["prompt"]
    assert [block["text"].strip() for block in received] == ["and sort them", "Next"]


async def test_retry_cancels_with_its_asks_and_prompts_unknown_to_the_editor(m, p):
    await p.ask()
    await m.ask()

    retrying = asyncio.create_task(m.do(r.RetrySession(SESSION, "again")))

    assert (await p.agent.receive())["method"] == "session/cancel"
    assert await p.agent.receive() == {"id": 2, "result": {"outcome": {"outcome": "cancelled"}}}
    assert await p.editor.receive() == WITHDRAWN
    await p.from_agent(id=2, result={"stopReason": "cancelled"})
    id, text = await prompted(p)
    assert text.endswith("again")
    await retrying
    await p.say("Better.")
    p.agent.send({"id": id, "result": {"stopReason": "end_turn"}})
    await p.from_agent(method="_marker")
    await m.session(SESSION, outcome="finished")


async def test_what_unstick_cannot_answer_still_needs_you(m, p):
    form = {"sessionId": SESSION, "message": "Which database?"}
    await p.from_agent(id=5, method="elicitation/create", params=form)
    choice = {"sessionId": SESSION, "toolCall": {"toolCallId": "q"}, "options": OPTIONS * 2}
    await p.from_agent(id=6, method="session/request_permission", params=choice)

    asks = await m.until(lambda snapshot: len(snapshot["asks"]) == 2 and snapshot["asks"])

    assert [ask["off"]["reason"] for ask in asks] == ["answer it in the editor"] * 2


async def test_an_agent_that_dies_in_mid_turn_has_failed(m, p):
    p.agent.writer.close()

    assert "P (ACP) crashed" in (await m.session(SESSION, needs_you="failed"))["reason"]


@pytest.mark.parametrize("victim", ["proxy", "agent"])
async def test_a_turn_that_was_ended_from_outside_is_interrupted_and_no_crash(m, p, victim):
    if victim == "proxy":
        p.process.kill()
        p.agent.writer.close()
    else:
        psutil.Process(p.process.pid).children()[0].terminate()

    await m.until(lambda snapshot: not snapshot["servers"])
    (run,) = (await m.backend.report(since=0))["runs"]
    assert (run["outcome"], "crashed" in run["reason"]) == ("interrupted", False)


async def test_the_proxy_ends_while_unstick_is_frozen_which_still_hears_the_end(home):
    async with watching(home, "--no-discover") as m, proxied(home) as p:
        await p.open()
        await p.prompt()
        await m.session(SESSION, running=True)
        m.process.send_signal(signal.SIGSTOP)
        await p.say("Done.")
        await p.from_agent(id=2, result={"stopReason": "end_turn"})
        p.agent.writer.close()
        await asyncio.wait_for(p.process.wait(), 60)
        m.process.send_signal(signal.SIGCONT)

        await m.until(lambda snapshot: not snapshot["servers"])
        assert [run["outcome"] for run in (await m.backend.report(since=0))["runs"]] == ["finished"]


def test_the_agent_gets_sigquit(home):
    agent = "trap 'exit 9' QUIT; echo ready; while :; do sleep 0.1; done"
    command, pipe = [*UNSTICK, "acp", "sh", "-c", agent], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment(home)) as proxy:
        proxy.stdout.readline()
        proxy.send_signal(signal.SIGQUIT)
        assert proxy.wait(60) == 9


def test_on_a_terminal_the_proxy_becomes_the_agent(home):
    ours, theirs = pty.openpty()
    command = [*UNSTICK, "acp", "sh", "-c", 'test -t 0 && printf "Code for $$: " && read code']
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=environment(home)) as proxy:
        os.close(theirs)
        assert os.read(ours, 100) == f"Code for {proxy.pid}: ".encode()
        os.write(ours, b"1234\n")
        assert proxy.wait(60) == 0
    os.close(ours)


async def test_a_plan_offers_the_agents_own_ways_to_approve_it(m, p):
    call = {"toolCallId": "c", "kind": "switch_mode", "rawInput": {"plan": "1. Go"}}
    params = {"sessionId": SESSION, "toolCall": call, "options": OPTIONS}
    await p.from_agent(id=2, method="session/request_permission", params=params)
    ask = await m.ask(plan="1. Go")
    assert [choice["label"] for choice in ask["choices"]] == ["Allow", "Always"]

    await m.do(r.ReplyToAsk(ask["id"], "once", choice="Always"))

    assert await p.agent.receive() == {"id": 2, "result": chosen("a")}


async def test_a_message_breaks_into_a_turn_that_repeats_itself_between_two_calls(m, home):
    async with proxied(home) as p:
        await p.open(name="OpenCode")  # which is known to remember a cancelled turn
        await p.prompt()
        await m.session(SESSION, running=True)
        await m.do(r.SendMessage(SESSION, "You are in a loop."))
        messages = (await m.backend.conversation(SESSION))["messages"]
        assert [each["text"] for each in messages if each.get("queued")] == ["You are in a loop."]
        for number in range(3):
            call = {"toolCallId": f"c{number}", "title": "ls", "status": "completed"}
            await p.update("tool_call", **call)

        assert (await p.agent.receive())["method"] == "session/cancel"
        p.agent.send({"id": 2, "result": {"stopReason": "cancelled"}})
        assert await prompted(p) == (2, "You are in a loop.")


@pytest.mark.parametrize("how", ["end of input", "signal"])
async def test_an_editor_that_quits_takes_its_sessions_with_it(m, p, how):
    if how == "signal":
        p.process.terminate()
        assert await p.process.wait() == 128 + signal.SIGTERM
    else:
        p.editor.writer.close()
        await p.agent.reader.read()
        p.agent.writer.close()

    await m.until(lambda snapshot: not snapshot["sessions"] and not snapshot["servers"])


async def test_an_unknown_version_is_relayed_and_said_to_be_unseen(m, home):
    async with proxied(home) as p:
        await p.open(version=2)
        await p.prompt()
        await p.ask()

        server = await m.server(label="P (ACP)", health="connected")

        assert "version 2 of ACP" in server["problem"]
        assert not (await m.backend.snapshot())["sessions"]


async def test_two_agents_that_number_their_sessions_stay_apart(m, home):
    async with proxied(home) as one, proxied(home) as other:
        for p, text in ((one, "one"), (other, "other")):
            await p.open(session="1")
            await p.prompt(text=text, session="1")

        await m.until(lambda s: {row["title"] for row in s["sessions"]} == {"one", "other"})


def test_a_command_that_cannot_run_is_named(home):
    result = run_cli(home, "acp", "--", "no-such-agent", "--acp")

    assert result.returncode == 127
    assert "cannot run no-such-agent: No such file" in result.stderr


def test_the_proxy_ends_with_its_agent_and_loads_nothing_heavy(home):
    agent = [
        "sh",
        "-c",
        "echo hello; sleep 600 2>&- & echo $! >&2; exit 3",
    ]  # a stray holds the pipe
    command = [sys.executable, "-X", "importtime", "-m", "unstick", "acp", *agent]

    result = subprocess.run(
        command, input="", env=environment(home), capture_output=True, text=True, timeout=120
    )

    lines = result.stderr.splitlines()
    subprocess.run(["kill", next(filter(str.isdigit, lines))], check=True)
    assert (result.returncode, result.stdout) == (3, "hello\n")
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "click" in loaded
    assert not loaded & {"PySide6", "aiohttp", "httpx", "psutil", "msgspec"}


async def test_a_command_that_the_editor_runs_for_the_agent_is_not_taken_for_the_person(m, p):
    own = {"name": "CI", "value": "1"}
    params = {"sessionId": SESSION, "command": "unstick", "env": [own]}
    p.agent.send({"id": 7, "method": "terminal/create", "params": params})
    env = {each["name"]: each["value"] for each in (await p.editor.receive())["params"]["env"]}
    assert env["CI"] == "1"

    assert "must not approve itself" in (await m.cli("extend", SESSION, "1h", env=env)).stderr
    assert (await m.cli("extend", SESSION, "1h")).returncode == 0
