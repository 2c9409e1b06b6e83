"""What a connection makes of a plugin that is ahead of the stream, outdated or gone."""

import asyncio
import os
from contextlib import aclosing, asynccontextmanager

import pytest
from aiohttp import web

from tests.support.waiting import eventually
from unstick._adapters.interface import Connection, RefusedError
from unstick._core.model.abilities import Ability
from unstick._core.model.events import CallSeen, ServerSeen, Timer
from unstick._core.model.orders import CallRef, MoveTimer, SessionRef
from unstick._runtimes.opencode.manifest import OPENCODE_1
from unstick._runtimes.opencode.via_plugin.connection import with_plugin
from unstick._store.paths import Paths

HELD = {"session": "s", "id": "c", "kind": "shell", "limit": 3000, "given": True}
REPORT = {"protocol": 2, "revision": 1, "calls": [HELD | {"started": 1000, "endsAt": 4000}]}
CALL = CallRef(SessionRef("s", "/"), "c")


class Server(Connection):
    async def listen(self, emit):
        self.emit = emit
        emit(ServerSeen(OPENCODE_1, "1.19.5", OPENCODE_1.lacks, os.getpid()))
        await asyncio.Future()

    async def read(self, scope):
        raise AssertionError("nothing here asks for a reading")


class Scene:
    def __init__(self, paths, report):
        self.server, self.events, self.broken = Server(), [], asyncio.Event()
        self.link, self._report = with_plugin(self.server, paths), report

    async def calls(self, request):
        if "after" in request.query:
            await self.broken.wait()
        return web.json_response({} if self.broken.is_set() else self._report)

    @property
    def shown(self) -> ServerSeen:
        return [event for event in self.events if isinstance(event, ServerSeen)][-1]


@asynccontextmanager
async def scene(home, report):
    paths = Paths.under(home)
    made, app = Scene(paths, report), web.Application()
    app.router.add_get("/unstick/calls", made.calls)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.UnixSite(runner, paths.make_run_dir() / f"oc-{os.getpid()}.sock").start()
    async with aclosing(made.link):
        listening = asyncio.create_task(made.link.listen(made.events.append))
        try:
            await eventually(lambda: len(made.events) > 1)
            yield made
        finally:
            listening.cancel()
            await asyncio.wait([listening])
            made.broken.set()
            await runner.cleanup()


async def test_a_timer_that_was_reported_before_its_call_is_told_again_after_it(tmp_path):
    async with scene(tmp_path, REPORT) as s:
        await eventually(lambda: isinstance(s.events[-1], CallSeen))
        from_the_stream = CallSeen("s", "c", "bash")
        s.server.emit(from_the_stream)
        assert s.events[-2] is from_the_stream
        assert s.events[-1].timer == Timer(1, 4, movable=True, given=True)


async def test_a_plugin_that_stops_making_sense_takes_only_its_abilities_with_it(tmp_path):
    async with scene(tmp_path, REPORT) as s:
        assert not s.shown.lacks
        s.broken.set()
        await eventually(lambda: s.shown.lacks == OPENCODE_1.lacks)
        with pytest.raises(RefusedError, match="plugin is not answering"):
            await s.link.perform(MoveTimer(CALL, 9))


async def test_a_plugin_of_another_version_is_not_used_and_the_fix_is_named(tmp_path):
    async with scene(tmp_path, REPORT | {"protocol": 1}) as s:
        assert "unstick install opencode" in s.shown.notice
        assert Ability.EXTEND_COMMAND in s.shown.lacks
        assert not [event for event in s.events if isinstance(event, CallSeen)]
