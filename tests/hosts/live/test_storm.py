"""Asks are answered through ssh while the link and both supervisors are broken at random."""

import asyncio
import random
import shlex
from collections import Counter
from contextlib import AsyncExitStack, suppress

import psutil

from tests.hosts.far import far_machine, hosts_config
from tests.hosts.sshd import ssh_to
from tests.support.monitor import watching
from unstick._core.api import requests as r
from unstick._core.api.backend import BackendError

FAULTS = ["cut", "delay", "freeze", "kill near", "kill far"]
ROUNDS = 2  # of every fault
CONFIG = "enforce = true\n[notify]\ndesktop = false\n"


async def test_no_ask_is_lost_or_decided_twice_and_nothing_is_cancelled(tmp_path_factory):
    chance, home = random.Random(7), tmp_path_factory.mktemp("n")
    async with far_machine(tmp_path_factory, CONFIG) as far, AsyncExitStack() as stack:
        command = [*ssh_to(tmp_path_factory.mktemp("ssh")), shlex.join(far.command)]
        config = CONFIG + hosts_config(box=command)

        def start_near():
            return stack.enter_async_context(watching(home, "--no-discover", config=config))

        async def answer(near, ask, reply):
            with suppress(BackendError):
                request = r.ReplyToAsk(ask["id"], reply, digest=ask["digest"])
                await near.backend.submit(request, "window")

        near, wanted = await start_near(), {}
        for number, fault in enumerate(FAULTS * ROUNDS):
            far.ask(line := f"make step-{number}")
            reply = wanted[line] = chance.choice(["once", "reject"])
            ask = await near.ask(command=line, off=None)
            children = psutil.Process(near.process.pid).children()
            link = next(each for each in children if each.name() == "ssh")
            verdict = asyncio.create_task(far.verdict())
            if fault == "delay" or (fault == "freeze" and number < len(FAULTS)):
                link.suspend()
            sending = asyncio.create_task(answer(near, ask, reply))
            await asyncio.sleep(chance.uniform(0, 0.03))
            match fault:
                case "cut":
                    link.kill()
                case "delay":
                    await asyncio.sleep(2)
                    with suppress(psutil.NoSuchProcess):
                        link.resume()
                case "kill near":
                    near.process.kill()
                    await sending
                    await stack.aclose()
                    near = await start_near()
                case "kill far":
                    far.monitor.process.kill()
                    await far.supervise(CONFIG)
            await sending
            while not verdict.done():  # as a person would, while the ask is still listed
                for ask in (await near.backend.snapshot())["asks"]:
                    if not ask["off"] and not ask["decision"]:
                        await answer(near, ask, reply)
                await asyncio.wait([verdict], timeout=0.2)
            assert await verdict == (reply == "once"), fault

        await far.monitor.until(lambda seen: not seen["asks"])
        entries = await far.monitor.backend.history()
    assert {entry["action"] for entry in entries} == {"reply"}
    assert Counter((entry["command"], entry["reply"]) for entry in entries) == Counter(
        wanted.items()
    )
