"""pi's conversation is read from its file, while it runs and afterwards."""

import asyncio

from tests.live.bed.script import Say, Shell
from tests.runtimes.pi.harness import Pi
from tests.support.monitor import monitor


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
