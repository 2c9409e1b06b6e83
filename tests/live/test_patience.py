"""On a real Codex, Away gives unseen work an hour, and its hung twin the step limit."""

import asyncio
import socket

from tests.live.bed.responses import Responses
from tests.live.bed.script import Hang, Say, Stream
from tests.runtimes.codex.harness import Codex
from tests.runtimes.codex.watching import left_running, watch
from tests.support.monitor import Containing
from tests.support.waiting import eventually
from unstick._core.api.requests import GoAway

LONG = "1h without progress (limits.step × 6)"
PLAIN = "10m without progress (limits.step)"


class Patch(str):
    """Part of a call's arguments, of which Codex tells no client."""


class _Wire(Responses):
    def text(self, delta):
        if isinstance(delta, Patch):
            return self._event("function_call_arguments.delta", item_id="patch", delta=delta)
        return super().text(delta)


class _Codex(Codex):
    wire = _Wire


async def limited(m, run, limit, quiet=0):
    def found(snapshot):
        rows = (r for r in snapshot["sessions"] if r["id"] == run.id and r["quiet_s"] >= quiet)
        return next((r for r in rows if limit in (r["deadline"] or {}).get("description", "")), 0)

    return await m.until(found, 90)


async def test_a_long_patch_and_a_daemons_client_get_longer_than_their_hung_twins(tmp_path):
    with (
        _Codex(tmp_path, config={"sandbox_mode": "danger-full-access"}) as codex,
        socket.create_server(("127.0.0.1", 0)) as dead,
        socket.create_server(("127.0.0.1", 0)) as daemon,
    ):
        async with watch(codex) as m:

            async def start(*moves):
                run = await asyncio.to_thread(codex.start, gate := Hang(then=moves[0]), *moves[1:])
                await m.session(run.id, running=True)
                gate.release.set()
                return run

            def curl(server):
                return left_running(f"curl -s 127.0.0.1:{server.getsockname()[1]}")

            await m.do(GoAway())
            hung = await start(Hang(after="Now the patch."))
            refused, client = await start(curl(dead), Say()), await start(curl(daemon), Say())
            daemon.settimeout(60)
            with (await asyncio.to_thread(daemon.accept))[0] as request:
                await asyncio.to_thread(request.recv, 1000)
                await limited(m, refused, PLAIN, quiet=12)
                await m.session(client.id, reason=Containing("for an answer from"))
                await limited(m, client, LONG, quiet=12)
                await limited(m, hung, PLAIN, quiet=12)

                patch = Stream(every=0.05, word=Patch("+ a line of the patch\n" * 50))
                writer = await start(patch)
                await m.session(writer.id, reason=Containing("may be writing"), timeout=90)
                await limited(m, writer, LONG)
                patch.release.set()
                await m.session(writer.id, running=False)

                await m.configure('[limits]\nstep = "2s"\ngrace = "1s"\n')
                await m.entry(action="cancel", session_id=hung.id, outcome="done")
                await eventually(lambda: refused.script.heard("Check that the service is up"), 90)
                await eventually(lambda: client.script.heard("If it was only slow"), 90)
