"""pi's conversation is read from its file, while it runs and afterwards."""

import asyncio

from tests.live.bed.script import Hang, Say, Shell
from tests.live.conformance.stage import told
from tests.runtimes.pi.harness import Pi
from tests.support.monitor import monitor
from unstick._core.api.requests import SendMessage


async def test_what_happened_before_unstick_started_is_shown(tmp_path):
    async def shown():
        messages = (await m.backend.conversation(run.id))["messages"]
        return [(each["text"], each.get("status"), each.get("output")) for each in messages]

    with Pi(tmp_path) as pi:
        run = await asyncio.to_thread(pi.start, Shell("printf 42"), Say("It is 42."))
        expected = [
            (run.script.prompt, None, None),
            ("printf 42", "done", "42"),
            ("It is 42.", None, None),
        ]
        async with monitor(pi.unstick_home) as m:
            await m.session(run.id, outcome="finished")
            assert await shown() == expected

            pi.kill()
            await m.until(lambda s: all(each["health"] != "connected" for each in s["servers"]))
            assert await shown() == expected


async def test_a_message_stands_once_under_whoever_wrote_it(tmp_path):
    config = "enforce = true\n[limits]\ngrace = 0\n[budget]\nrepeats = 6\n"
    with Pi(tmp_path) as pi:
        async with monitor(pi.unstick_home, config) as m:
            gate = Hang(then=Say("I am stuck."))
            run = await asyncio.to_thread(pi.start, *[Shell("cat nothing")] * 3, gate)
            await m.entry(action="message", actor="budget", outcome="done")
            gate.release.set()
            await m.session(run.id, outcome="finished")
            await m.do(SendMessage(run.id, "Look in src."))
            await told(run.script, "Look in src.")
            await m.session(run.id, outcome="finished")
            messages = (await m.backend.conversation(run.id))["messages"]

    def authors(words):
        return [each["role"] for each in messages if words in each["text"]]

    assert (authors("You are in a loop"), authors("Look in src.")) == (["unstick"], ["user"])
