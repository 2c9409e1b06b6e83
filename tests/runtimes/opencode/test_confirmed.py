from contextlib import aclosing

from tests.runtimes.opencode import test_hostile_server
from unstick._adapters.interface import Endpoint, Scope
from unstick._core.model.orders import SessionRef
from unstick._runtimes.opencode.source import OpenCodeSource
from unstick._store.paths import Paths

server = test_hostile_server.server


async def test_a_confirmed_session_is_read_again_when_a_list_shows_a_change(server, tmp_path):
    def work_without_asking():
        (session,) = server.hold_asks("make")
        server.answers |= {"/permission": [], "/api/permission/request": {"data": []}}
        return session

    async def is_read():
        return session in (await connection.read(scope)).sessions

    session = work_without_asking()
    running = {session: SessionRef(session, "/project")}
    scope = Scope(running, frozenset(), first=False, confirmed=frozenset(running))
    source = OpenCodeSource(Paths.under(tmp_path))

    async with aclosing(await source.connect(Endpoint(server.url))) as connection:
        assert [await is_read(), await is_read()] == [True, False]
        work_without_asking()  # which updates it
        assert [await is_read(), await is_read()] == [True, False]
        server.hold_asks("make")
        assert [await is_read(), await is_read()] == [True, True]
