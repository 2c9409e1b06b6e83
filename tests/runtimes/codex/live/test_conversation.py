"""A conversation is read from Codex on demand."""

import asyncio

from tests.live.bed.script import Hang, Say, Shell, Subagent, Tool, Write
from tests.runtimes.codex.harness import Codex
from tests.runtimes.codex.watching import child_of, started, watch
from tests.support.waiting import eventually
from unstick._core.api.requests import ReplyToAsk, SendMessage

LONG = "".join(f"{number}. A `List<int>` | é\n" for number in range(400))
PLAN = [{"step": "Fix it", "status": "completed"}, {"step": "Test it", "status": "in_progress"}]


async def whole(m, session, limit):
    page = await m.backend.conversation(session, limit=limit)
    messages = page["messages"]
    while page["earlier"]:
        page = await m.backend.conversation(session, before=page["earlier"], limit=limit)
        messages = page["messages"] + messages
    return [
        message for message in messages if not message["id"].startswith("unstick-")
    ]  # the journal's


async def test_it_is_whole_from_before_unstick_started_and_after_codex_has_died(tmp_path):
    with Codex(tmp_path, config={"tools": {"update_plan": {"enabled": True}}}) as codex:
        run = codex.start(Shell("echo one; exit 3"), Say(LONG))
        await eventually(lambda: len(run.script.requests) == 2 and not codex.is_busy(run))
        async with watch(codex, discover=True) as m:
            second = codex.follow_up(
                run,
                Tool("update_plan", {"plan": PLAN}),
                Write(str(codex.project / "new.txt"), "a line\n"),
                Shell("touch denied"),
                Subagent(Say("Found."), title="look"),
                Hang(),
            )
            await m.do(ReplyToAsk((await m.ask(subject="edit"))["id"], "once"))
            await m.do(ReplyToAsk((await m.ask(subject="shell"))["id"], "reject", "Not that."))
            child = await child_of(m, run.id, outcome="finished")
            await eventually(lambda: second.heard("Found."))

            messages = await whole(m, run.id, 200)

            assert [(each["role"], each["text"], each.get("status")) for each in messages] == [
                ("user", run.script.prompt, None),
                ("tool", "echo one; exit 3", "failed"),
                ("agent", LONG, None),
                ("user", second.prompt, None),
                ("tool", str(codex.project / "new.txt"), "done"),
                ("tool", "touch denied", "denied"),
                ("unstick", "The model was told: Not that.", None),
                ("tool", "look", "done"),
                ("tool", "wait_agent", "done"),
            ]
            assert messages[1]["output"] == "one\n\nexit code 3"
            assert messages[4]["diff"].endswith("+a line\n")
            assert messages[7]["child"] == child["id"]
            assert (await whole(m, child["id"], 200))[-1]["text"] == "Found."
            assert await whole(m, run.id, 2) == messages
            todo = [{"text": each["step"], "status": each["status"]} for each in PLAN]
            assert (await m.backend.conversation(run.id))["todo"] == todo

            codex.process.kill()
            await m.session(run.id, state="failed")
            assert await whole(m, run.id, 2) == messages
            assert (await m.backend.conversation(run.id))["todo"] == todo


async def test_it_follows_a_running_command_a_queued_reply_and_an_answer_under_way(codex):
    flag = codex.project / "go on"

    async def shows(**wanted):
        async def found():
            messages = (await m.backend.conversation(run.id))["messages"]
            return [each for each in messages if wanted.items() <= each.items()]

        return await eventually(found, describe=lambda: str(wanted))

    async with watch(codex) as m:
        command = f"sleep 1; echo building; until [ -e '{flag}' ]; do sleep 0.1; done"
        run = await started(codex, m, Shell(command), Hang(after="So far"))
        await shows(text=command, status="running", output="building\n")
        await m.do(SendMessage(run.id, "Use tabs."))
        await shows(text="Use tabs.", queued=True)
        await asyncio.to_thread(flag.touch)
        await shows(role="agent", text="So far")
        (taken,) = await shows(text="Use tabs.")
        assert "queued" not in taken
