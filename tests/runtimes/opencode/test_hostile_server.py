"""What no real server can be made to send, from a stand-in, through the real supervisor."""

import asyncio
import json
import time
from contextlib import aclosing, suppress
from dataclasses import replace

import pytest
from aiohttp import web

from tests.runtimes.opencode.replay import STREAMS, Recording
from tests.support.monitor import monitor
from tests.support.waiting import eventually
from unstick._adapters.interface import MAX_EVENT_BYTES, Endpoint, Scope
from unstick._core.model.orders import SessionRef
from unstick._core.model.size_caps import MAX_COMMAND, MAX_LABEL, MAX_OUTPUT
from unstick._runtimes.opencode.source import OpenCodeSource
from unstick._store.paths import Paths
from unstick._supervisor.timings import Timings

PAGE = b"<!doctype html><title>Sign in</title>"
ANSWERS = {
    "v1": {"/global/health": {"healthy": True, "version": "1.19.5"}, "/experimental/session": []},
    "v2": {
        "/api/info": {"pid": 1, "version": "2.2.5"},
        "/api/session": {"data": []},
        "/api/session/active": {"data": {}},
    },
}
STREAM = {"v1": "/global/event", "v2": "/api/event"}
SESSIONS = {"v1": "/experimental/session", "v2": "/api/session"}


def waiting_session(dialect, number, command, now):
    """A session's record, its ask and its messages."""
    session, given, times = f"ses_{number}", {"command": command}, {"created": now}
    info = {"id": session, "title": "waiting", "time": {"updated": now, "busy": now}}
    ask, step = {"id": f"per_{number}", "sessionID": session}, {"id": "msg_1", "time": times}
    state = {"status": "running", "input": given}
    if dialect == "v2":
        call = {"type": "tool", "id": "call_1", "name": "shell", "state": state, "time": times}
        source = {"messageID": "msg_1", "id": "call_1"}
        return (
            info | {"location": {"directory": "/project"}},
            ask | {"action": "shell", "resources": [command], "source": source},
            [step | {"type": "assistant", "content": [call]}],
        )
    call = {"type": "tool", "id": "prt_1", "callID": "call_1", "tool": "bash", "state": state}
    tool, own = {"messageID": "msg_1", "callID": "call_1"}, {"sessionID": session}
    return (
        info | {"directory": "/project"},
        ask | {"permission": "bash", "patterns": [command], "metadata": given, "tool": tool},
        [{"info": step | own | {"role": "assistant"}, "parts": [call | own]}],
    )


class StandIn:
    """A server with no sessions. Like the real ones, it has a web page at every other route."""

    def __init__(self, dialect):
        self.dialect = dialect
        self.answers = dict(ANSWERS[dialect])
        self.streams = []
        self.asked = []
        self.url = None
        self.updated = 0
        self.open = asyncio.Event()  # requests wait for it
        self.open.set()

    async def serve(self, request):
        await self.open.wait()
        self.asked.append(request.path)
        answer = self.answers.get(request.path, PAGE)
        if request.path == STREAM[self.dialect] and request.path not in self.answers:
            stream = web.StreamResponse(headers={"content-type": "text/event-stream"})
            await stream.prepare(request)
            self.streams.append(stream)
            await self.send(self.event("server.connected"))
            await asyncio.Future()
        if isinstance(answer, bytes):
            return web.Response(body=answer, content_type="text/html")
        return web.json_response(answer)

    def hold_asks(self, *commands):
        """From now on, a session for each command waits to be allowed to run it."""
        now = self.updated = max(round(time.time() * 1000), self.updated + 1)
        made = [
            waiting_session(self.dialect, n, command, now) for n, command in enumerate(commands)
        ]
        infos, asks, messages = zip(*made, strict=True)
        ids = [info["id"] for info in infos]
        busy = {session: {"type": "busy"} for session in ids}
        if self.dialect == "v1":
            lists = {"/session/status": busy, "/permission": asks, "/question": []}
        else:
            lists = {"/api/session/active": busy, "/api/permission/request": asks}
            lists |= {"/api/form": [], "/api/shell": []}
        prefix = "" if self.dialect == "v1" else "/api"
        lists |= {f"{prefix}/session/{s}/message": m for s, m in zip(ids, messages, strict=True)}
        lists[SESSIONS[self.dialect]] = infos
        self.answers |= {route: {"data": v} if prefix else v for route, v in lists.items()}
        return ids

    def event(self, kind):
        return json.dumps({"payload": {"type": kind}} if self.dialect == "v1" else {"type": kind})

    async def send(self, *events):
        for event in events:
            data = event if isinstance(event, bytes) else event.encode()
            await self.streams[-1].write(b"data: %s\n\n" % data)

    async def play(self, scene, until=None, **replaced):
        """Send a recording up to an event of that type, with some of its JSON text replaced."""
        recording, reached = Recording(self.dialect, scene), False
        in_call = until != "permission.asked"  # OpenCode 1's ask can come before its call
        for event in map(json.dumps, recording.events):
            for old, new in replaced.items():
                event = event.replace(old, new)
            await self.send(event)
            reached |= f'"type": "{until}"' in event
            in_call |= '"status": "running"' in event or "session.tool.called" in event
            if reached and in_call:
                break
        return recording.root


@pytest.fixture(params=STREAMS)
async def server(request):
    stand_in = StandIn(request.param)
    runner = web.ServerRunner(web.Server(stand_in.serve, handler_cancellation=True))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    stand_in.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    yield stand_in
    await runner.cleanup()


@pytest.fixture
async def m(server, tmp_path):
    """A supervisor that is connected. It reads only once, as the stand-in stores nothing."""
    async with monitor(tmp_path, servers=[server.url], timings=Timings(poll=3600)) as m:
        await m.server(health="connected")
        yield m


async def problem(m, words):
    await m.until(lambda snapshot: words in snapshot["servers"][0]["problem"])


async def test_events_of_10_mb_are_taken_and_cut(server, m):
    huge = "x" * 10_000_000
    session = await server.play("aborted", "session.created", scripted=huge)
    assert len((await m.session(session))["title"]) == MAX_LABEL

    # Together they pass the limit, which is for each alone.
    await server.play("aborted", "permission.asked", never=huge)

    ask = await m.ask(session_id=session)
    assert (len(ask["command"]), ask["truncated"]) == (MAX_COMMAND, True)
    assert len(server.streams) == 1


async def test_only_the_tail_of_a_huge_answer_is_kept(server, m):
    session = await server.play("work", done="x" * 10_000_000 + " the end")

    await m.session(session, outcome="finished")
    output = (await m.backend.detail(session))["output"]
    assert len(output) <= MAX_OUTPUT
    assert output.endswith("xxx the end")


async def test_an_event_past_the_limit_is_named_and_the_stream_opened_again(server, m):
    server.open.clear()  # or the cause would be shown only for the moment until it reconnects
    with suppress(ConnectionError):
        await server.send(b"x" * (MAX_EVENT_BYTES + 1))

    await problem(m, "more than 32 MiB")
    server.open.set()
    await eventually(lambda: len(server.streams) == 2)
    await m.server(health="connected")


async def test_an_answer_past_the_limit_is_named_and_read_again(server, tmp_path):
    server.answers[SESSIONS[server.dialect]] = b" " * (MAX_EVENT_BYTES + 1)
    async with monitor(tmp_path, servers=[server.url]) as m:
        await problem(m, "more than 32 MiB")
        server.answers = ANSWERS[server.dialect]
        await m.server(health="connected", problem="")


async def test_one_ask_of_50_mb_hides_no_other_of_its_directory(server, tmp_path):
    server.hold_asks("touch small", "touch " + 'é\\"\n' * 4_200_000)  # 12 bytes each, in JSON

    async with monitor(tmp_path, servers=[server.url]) as m:
        asks = await m.until(lambda snapshot: len(snapshot["asks"]) == 2 and snapshot["asks"])
        small, huge = sorted(asks, key=lambda ask: len(ask["command"]))
        await m.server(health="connected", problem="")

    assert (small["command"], small["truncated"]) == ("touch small", False)
    assert huge["command"].startswith('touch é\\"\n')
    assert huge["truncated"]


async def test_every_poll_reads_a_quiet_session_and_one_that_asks(server, tmp_path):
    (session,) = server.hold_asks("touch small")
    quiet = Scope({session: SessionRef(session, "/project")}, frozenset(), first=False)
    source = OpenCodeSource(Paths.under(tmp_path))

    async with aclosing(await source.connect(Endpoint(server.url))) as connection:
        for scope in (quiet, quiet, replace(quiet, lively=frozenset({session}))):
            poll = await connection.read(scope)
            assert [ask.command for ask in poll.asks] == ["touch small"]
            assert session in poll.sessions


async def test_a_line_separator_does_not_split_an_event_and_half_an_emoji_is_replaced(server, m):
    session = await server.play("aborted", "permission.asked", never="a\u2028b\x85c\\ud83d")

    ask = await m.ask(session_id=session)

    assert ask["command"] == "touch a\u2028b\x85c\ufffd"
    await m.server(skipped_events=0)


async def test_unknown_and_unreadable_events_are_counted_and_the_stream_goes_on(server, m):
    strange = [server.event("a.new.kind"), PAGE, b"\xff\xfe", "[" * 99_999, "null", "[]", "{}"]
    await server.send(*strange, server.event("server.heartbeat"))
    await server.streams[-1].write(b": heartbeat\n\n")

    await m.session(await server.play("work"), outcome="finished")

    await m.server(health="connected", skipped_events=len(strange), timeout=0)
    assert len(server.streams) == 1


@pytest.mark.parametrize(
    ("routes", "answer", "words"),
    [
        (SESSIONS, PAGE, "answered with a web page"),
        (STREAM, PAGE, "answered with a web page"),
        (STREAM, {}, "answered with no event stream"),
        (SESSIONS, {"data": 7}, "in an unknown form"),
        (SESSIONS, None, "in an unknown form"),
    ],
    ids=["page for list", "page for stream", "json for stream", "other shape", "null"],
)
async def test_an_answer_of_another_kind_is_named(server, routes, answer, words, tmp_path):
    server.answers[routes[server.dialect]] = answer
    async with monitor(tmp_path, servers=[server.url]) as m:
        await problem(m, words)
        await m.server(health="lost")
