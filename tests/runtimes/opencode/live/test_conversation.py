"""A session's conversation, read from the real programs."""

from asyncio import to_thread

import pytest

from tests.live.bed.script import Hang, HttpError, Say, Shell, Subagent, Tool, Write
from tests.runtimes.opencode.harness import OpenCode1, OpenCode2
from tests.support.loopback import wait_for
from tests.support.monitor import monitor
from tests.support.waiting import eventually
from unstick._core.api.requests import ReplyToAsk, SendMessage

ANSWER = "\n".join(f"{n}. `List<int>` | é 🙂" for n in range(400))
TODO = [{"content": "Round the tax", "status": "in_progress", "priority": "high"}]


@pytest.fixture(scope="module")
def shared_opencode2(tmp_path_factory):
    config = {"experimental": {"todo": True}}
    with OpenCode2(tmp_path_factory.mktemp("oc2"), config=config) as agent:
        yield agent


def edit(agent, path, old, new):
    key = "filePath" if isinstance(agent, OpenCode1) else "path"
    return Tool("edit", {key: path, "oldString": old, "newString": new})


def agents_own(page):
    return [message for message in page["messages"] if message["role"] != "unstick"]


async def paged(m, session, limit, page=None):
    page = page or await m.backend.conversation(session, limit=limit)
    messages = agents_own(page)
    while page["earlier"]:
        page = await m.backend.conversation(session, before=page["earlier"], limit=limit)
        messages = agents_own(page) + messages
    return messages


async def test_turns_from_before_and_after_are_whole_with_their_calls(opencode, tmp_path):
    run = await to_thread(opencode.start, Shell("echo broken; exit 3"), Say(ANSWER))
    await to_thread(wait_for, lambda: not opencode.is_busy(run))
    async with monitor(tmp_path, servers=[opencode.url]) as m:
        await m.session(run.id)
        second = opencode.follow_up(
            run,
            Tool("todowrite", {"todos": TODO}),
            Write("tax.py", "rate = 1\n"),
            edit(opencode, "tax.py", "1", "2"),
            Shell("rm tax.py"),
            Subagent(Say("found it"), title="look around"),
            HttpError(400, "no such model"),
        )
        for permission, reply in (("edit", "once"), ("edit", "once"), (None, "reject")):
            ask = await m.ask(**{"permission": permission} if permission else {"subject": "shell"})
            await m.do(ReplyToAsk(ask["id"], reply))
        await m.session(run.id, state="failed")

        page = await m.backend.conversation(run.id)
        first, broken, answer, prompt, _, write, changed, removal, helper, error = agents_own(page)
        assert [each["text"] for each in (first, answer, prompt)] == [
            run.script.prompt, ANSWER, second.prompt,
        ]  # fmt: skip
        assert [each["role"] for each in (first, answer, prompt)] == ["user", "agent", "user"]
        assert (broken["kind"], broken["status"]) == ("shell", "failed")
        assert broken["output"].startswith("broken")
        assert write["diff"].endswith("@@ -0,0 +1 @@\n+rate = 1\n")
        assert "-rate = 1\n+rate = 2" in changed["diff"]
        assert (removal["text"], removal["status"]) == ("rm tax.py", "denied")
        assert (helper["text"], helper["status"]) == ("look around", "done")
        assert agents_own(await m.backend.conversation(helper["child"]))[-1]["text"] == "found it"
        assert (error["text"], error["status"]) == ("no such model", "failed")
        assert page["todo"] == [{"text": "Round the tax", "status": "in_progress"}]
        assert await paged(m, run.id, 3) == agents_own(page)


async def test_a_live_turn_shows_its_subagent_its_unfinished_text_and_a_queued_reply(
    opencode, tmp_path
):
    async with monitor(tmp_path, servers=[opencode.url]) as m:
        await m.server(health="connected")
        inner, outer = Hang(), Hang(after="Half an ans", then=Say("wer"))
        run = await to_thread(opencode.start, Subagent(inner), outer, Say("noted"))
        child = await m.session(parent_id=run.id)

        async def shown(**wanted):
            async def find():
                messages = agents_own(await m.backend.conversation(run.id))
                return next((each for each in messages if wanted.items() <= each.items()), None)

            return await eventually(find, describe=lambda: str(wanted))

        await shown(child=child["id"], status="running")
        inner.release.set()
        half = await shown(text="Half an ans")
        await m.do(SendMessage(run.id, "use Redis"))
        reply = await shown(role="user", queued=True)
        assert "use Redis" in reply["text"]

        outer.release.set()
        await shown(text="noted")
        await shown(id=half["id"], text="Half an answer")
        assert "queued" not in await shown(id=reply["id"])


async def test_opencode_1_is_read_from_its_database_once_it_has_died(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "bed" / "home"))
    with OpenCode1(tmp_path / "bed") as agent:
        moves = Tool("todowrite", {"todos": TODO}), Shell("echo one"), Shell("sleep 600")
        run = await to_thread(agent.start, *moves)
        async with monitor(tmp_path / "unstick", servers=[agent.url]) as m:
            await m.session(run.id, command="sleep 600")
            alive = await m.backend.conversation(run.id)
            newest = await m.backend.conversation(run.id, limit=2)
            await to_thread(agent.kill)
            await m.session(run.id, state="failed")

            dead = await m.backend.conversation(run.id)
            assert (dead["todo"], dead["note"]) == (alive["todo"], "")
            assert agents_own(dead)[:-1] == agents_own(alive)[:-1]
            assert agents_own(dead)[-1]["status"] == "failed"
            assert await paged(m, run.id, 1) == agents_own(dead)
            assert (await paged(m, run.id, 1, newest))[:-1] == agents_own(dead)[:-1]
