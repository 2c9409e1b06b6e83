"""The conversation as Claude Code stored it, and spending across its sittings."""

import os
import signal

import pytest

from tests.live.bed.script import Hang, Read, Say, Shell, Subagent, Tool, Write
from tests.live.conformance.stage import requested, told
from tests.support.waiting import eventually
from unstick._core.api.requests import ReplyToAsk, SendMessage

PER_REQUEST = 0.0045  # dollars


async def page_with(m, session, **wanted):
    async def find():
        page = await m.backend.conversation(session)
        return page if any(wanted.items() <= each.items() for each in page["messages"]) else None

    return await eventually(find, describe=lambda: f"a message with {wanted}")


async def test_a_conversation_is_read_whole_from_before_unstick_started_to_its_live_end(staged):
    stage = staged(
        permissions={"allow": ["Bash", "Edit", "Write"], "ask": ["Bash(rm *)"]},
        env={"CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"},
    )
    agent, file = stage.agent, str(stage.agent.project / "cart.py")
    answer = "\n".join(f"{number}. `List<int>` é" for number in range(400))
    run = await stage.start(
        Write(file, "total = 1\n"),
        Read(file),
        Tool("Edit", {"file_path": file, "old_string": "= 1", "new_string": "= 2"}),
        Tool("TaskCreate", {"subject": "Mend the cart", "description": "Soon"}),
        Shell("echo broken; exit 3"),
        Say(answer),
    )
    await eventually(lambda: "399. " in agent.screen(run))
    m = await stage.watch()
    await m.session(run.id, outcome="finished")
    writing = Hang(after="Half a sent", then=Shell("true"))
    run.script.moves += [Shell("rm cart.py"), Subagent(Say("I looked"), title="Look"), writing]
    await m.do(SendMessage(run.id, "now tidy up"))
    await page_with(m, run.id, text="rm cart.py", status="running")
    await m.do(ReplyToAsk((await m.ask())["id"], "reject", "keep it"))
    await page_with(m, run.id, role="agent", text="Half a sent")
    child = await m.session(parent_id=run.id, outcome="finished")
    await page_with(m, run.id, child=child["id"])
    await m.do(SendMessage(run.id, "and add a test"))

    page = await page_with(m, run.id, text="and add a test", queued=True)

    said = [
        (each["role"], each["text"])
        for each in page["messages"]
        if each["role"] in ("user", "agent")
    ]
    assert said == [
        ("user", f"scripted\n{run.script.prompt}"),
        ("agent", answer),
        ("user", "now tidy up"),
        ("agent", "Half a sent"),
        ("user", "and add a test"),
    ]
    write, _, edit, _, failed, denied, helper = (
        each for each in page["messages"] if "tool" in each
    )
    assert write["diff"].endswith("+total = 1")
    assert edit["diff"].endswith("@@ -1,1 +1,1 @@\n-total = 1\n+total = 2")
    assert (failed["status"], failed["output"]) == ("failed", "Exit code 3\nbroken")
    assert denied["status"] == "denied"
    assert page["todo"] == [{"text": "Mend the cart", "status": "pending"}]
    await page_with(m, helper["child"], role="agent", text="I looked")

    writing.release.set()
    await told(run.script, "and add a test")
    await told(run.script, "I looked")  # the subagent's report, which may start another turn
    await m.session(run.id, state="idle")
    await stage.call(agent.type, run, "/rename Mend the cart")
    await m.session(run.id, title="Mend the cart")
    await stage.call(agent.go_on, run, Hang(), text="one more thing")
    await told(run.script, "one more thing")
    await m.session(run.id, state="stalled")
    os.kill(agent.pid(run), signal.SIGKILL)
    await m.session(run.id, state="failed", title="Mend the cart")
    page = await page_with(m, run.id, text=answer)
    assert ["queued" in each for each in page["messages"] if each["text"] == "and add a test"] == [
        False
    ]


async def test_each_request_is_counted_once_across_resume_fork_and_clear(stage):
    agent, m = stage.agent, await stage.watch()
    helper, outliving = Subagent(Say("I helped")), Subagent(late := Hang())
    run = await stage.start(Shell("true"), helper, Say())

    async def all_counted(woken=0):
        def made():
            return sum("messages" in each and "max_tokens" in each for each in agent.model.requests)

        def scripted():  # Claude Code tells of the cost of its side requests, but not their tokens
            return (
                sum(len(each.requests) for each in (run.script, helper.script, outliving.script))
                + woken
            )

        async def counted():
            runs = (await m.backend.report(0))["runs"]
            seen[2:] = [(each["session_id"][:4], each["cost"], each["tokens"]) for each in runs]
            return sum(each["cost"] or 0 for each in runs), sum(
                each["tokens"] or 0 for each in runs
            )

        async def agrees():
            seen[:2] = await counted(), made()
            return seen[0] == (pytest.approx(PER_REQUEST * made()), 1100 * scripted())

        seen = [None, None]
        await m.until(lambda snapshot: not any(row["running"] for row in snapshot["sessions"]))
        await eventually(agrees, describe=lambda: seen)

    async def reopen(*flags):
        requests = len(run.script.requests)
        again = await stage.call(agent.resume, run, *flags)
        await requested(run.script, requests + 1)
        await all_counted()
        return again

    await told(run.script, "I helped")  # or /exit could cut short the turn that this starts
    await m.session(run.id, state="idle")
    await all_counted()
    await stage.call(agent.type, run, "/exit")
    await m.until(lambda snapshot: not snapshot["servers"])
    again = await reopen()

    await stage.call(agent.go_on, again, Shell("true"), Say("more"))
    await m.session(run.id, last_words="more", running=False)
    await all_counted()
    os.kill(agent.pid(again), signal.SIGKILL)
    await reopen()
    fork = await reopen("--fork-session")

    await stage.call(agent.go_on, fork, outliving, Say("it runs"))
    await m.session(last_words="it runs", running=False)
    await requested(outliving.script)
    await stage.call(agent.type, fork, "/clear")
    cleared = await m.session(title="New conversation")
    late.release.set()
    await m.session(cleared["id"], outcome="finished")
    await all_counted(woken=1)
