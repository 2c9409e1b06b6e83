"""Faults that the pinned Codex cannot produce, on a stand-in daemon."""

import asyncio
import tempfile
from pathlib import Path

import pytest
from aiohttp import web

from tests.support.monitor import monitor
from unstick._adapters.interface import MAX_EVENT_BYTES
from unstick._core.api.requests import Cancel, ReplyToAsk
from unstick._supervisor.options import Timings

THREAD = {"id": "t", "cwd": "/p", "status": {"type": "active"}}


class Daemon:
    def __init__(self, path):
        self.url = f"unix:{path}"
        self.responses = []  # whatever Unstick sent that was no request or notification
        self.calls = []
        self.before_answering = lambda message: asyncio.sleep(0)
        self.too_large_in_full = False
        turn = {"id": "u", "status": "inProgress"}
        self.results = {
            "initialize": {"userAgent": "codex-tui/0.177.3 (Linux)"},
            "configRequirements/read": {"requirements": None},
            "thread/loaded/list": {"data": ["t"]},
            "thread/read": {"thread": THREAD},
            "thread/resume": {"thread": THREAD, "initialTurnsPage": {"data": [turn]}},
        }

    async def serve(self, request):
        self.socket = socket = web.WebSocketResponse()
        await socket.prepare(request)
        async for frame in socket:
            message = frame.json()
            if "method" not in message:
                self.responses.append(message)
            elif self.too_large_in_full and '"full"' in frame.data:
                await socket.send_str(" " * (MAX_EVENT_BYTES + 1))
            elif "id" in message:
                self.calls.append((message["method"], message["params"]))
                await self.before_answering(message)
                result = self.results.get(message["method"])
                result = result() if callable(result) else result
                error = {"code": -32600, "message": "unknown variant, expected one of a, b"}
                answer = {"result": result} if result else {"error": error}
                await socket.send_json({"id": message["id"], **answer})
        return socket


@pytest.fixture
async def daemon():
    with tempfile.TemporaryDirectory() as folder:  # short enough for a socket
        daemon = Daemon(Path(folder, "app-server-control.sock"))
        app = web.Application()
        app.router.add_get("/", daemon.serve)
        runner = web.AppRunner(app, shutdown_timeout=0.1)
        await runner.setup()
        await web.UnixSite(runner, str(Path(folder, "app-server-control.sock"))).start()
        yield daemon
        await runner.cleanup()


async def problem(m, text):
    await m.until(lambda snapshot: any(text in s["problem"] for s in snapshot["servers"]))


async def test_an_older_version_is_watched_with_a_warning(daemon, tmp_path):
    daemon.results["initialize"] = {"userAgent": "codex-tui/0.100.1-alpha.2 (Linux)"}
    async with monitor(tmp_path, servers=[daemon.url]) as m:
        await problem(m, "Codex 0.100.1-alpha.2 is too old")
        await m.session("t", running=True)


@pytest.mark.parametrize(
    ("method", "result", "message"),
    [
        ("thread/loaded/list", {"threads": []}, "protocol has changed: in thread/loaded/list"),
        ("thread/resume", None, "Codex did not do thread/resume: unknown variant"),
    ],
)
async def test_a_changed_method_is_named(daemon, tmp_path, method, result, message):
    daemon.results[method] = result
    async with monitor(tmp_path, servers=[daemon.url]) as m:
        await problem(m, message)


async def test_strange_messages_are_skipped_and_never_answered(daemon, tmp_path):
    async with monitor(tmp_path, '[asks]\npolicy = "allow"', [daemon.url]) as m:
        await m.session("t", running=True)
        for text in ("<html>", "[1]", '{"method": "x", "params": {"threadId": [1]}}', "[" * 99_999):
            await daemon.socket.send_str(text)
        await daemon.socket.send_json({"method": "item/started", "params": {"threadId": "t"}})
        await daemon.socket.send_json({"id": 1, "method": "attestation/generate"})
        await daemon.socket.send_json({"id": 2, "method": "new/ask", "params": {"threadId": "t"}})
        await m.session("t", state="asking")
        await problem(m, "in a form that Unstick does not know")
        await m.until(lambda snapshot: snapshot["servers"][0]["skipped_events"] == 5)
    assert daemon.responses == []


async def test_a_turn_too_large_to_read_is_joined_without_its_history(daemon, tmp_path):
    daemon.too_large_in_full = True
    async with monitor(tmp_path, servers=[daemon.url]) as m:
        await m.session("t", state="working")


async def test_a_turn_whose_end_is_not_yet_on_disk_is_not_called_interrupted(daemon, tmp_path):
    unwritten = {"id": "u", "status": "interrupted"}
    turns = iter([unwritten, unwritten, {"id": "u", "status": "completed", "durationMs": 5}])
    daemon.results |= {
        "thread/read": {"thread": THREAD | {"status": {"type": "idle"}}},
        "thread/turns/list": lambda: {"data": [next(turns)]},
        "thread/items/list": {"data": []},
    }
    async with monitor(tmp_path, servers=[daemon.url]) as m:
        assert (await m.session("t", state="idle"))["outcome"] == "finished"


@pytest.mark.parametrize("comes", [True, False], ids=["late", "never"])
async def test_a_stand_in_is_shown_only_for_a_request_that_does_not_come(daemon, tmp_path, comes):
    thread = THREAD | {"status": {"type": "active", "activeFlags": ["waitingOnApproval"]}}
    resumed, joined = daemon.results["thread/resume"] | {"thread": thread}, asyncio.Event()
    daemon.results["thread/read"] = {"thread": thread}
    daemon.results["thread/resume"] = lambda: joined.set() or resumed
    async with monitor(tmp_path, servers=[daemon.url]) as m:
        await joined.wait()
        if comes:
            await asyncio.sleep(0.3)  # the lateness under test
            params = {"threadId": "t", "turnId": "u", "itemId": "i", "command": "make"}
            method = "item/commandExecution/requestApproval"
            await daemon.socket.send_json({"id": 1, "method": method, "params": params})

        asks = await m.until(lambda snapshot: snapshot["asks"])

    assert [ask["command"] for ask in asks] == ["make" if comes else ""]


async def test_a_missing_socket_is_named(tmp_path):
    async with monitor(tmp_path, servers=["unix:/none/app-server-control.sock"]) as m:
        await problem(m, "no Codex daemon answers at /none/app-server-control.sock")


async def notify(daemon, method, **params):
    await daemon.socket.send_json({"method": method, "params": {"threadId": "t", **params}})


async def test_a_cancel_between_two_turns_of_a_goal_pauses_it(daemon, tmp_path):
    goal, ended = {"status": "active"}, {"id": "u", "status": "completed", "durationMs": 5}
    async with monitor(tmp_path, servers=[daemon.url]) as m:
        await m.session("t", running=True)
        daemon.results |= {
            "thread/read": {"thread": THREAD | {"status": {"type": "idle"}}},
            "thread/turns/list": {"data": [ended]},
            "thread/goal/get": {"goal": goal},
            "thread/goal/set": {"goal": {"status": "paused"}},
            "thread/inject_items": {"done": True},
        }
        await notify(daemon, "thread/goal/updated", goal=goal)
        await notify(daemon, "turn/completed", turn=ended)
        await m.session("t", running=False, state="working")
        await m.do(Cancel("t"))
        await m.session("t", state="idle")
    assert ("thread/goal/set", {"threadId": "t", "status": "paused"}) in daemon.calls


async def test_a_status_that_lags_behind_an_answer_elsewhere_is_not_believed(daemon, tmp_path):
    waiting = THREAD | {"status": {"type": "active", "activeFlags": ["waitingOnApproval"]}}

    async def resolve_first(message):
        if message.get("method") == "thread/read":
            await notify(daemon, "serverRequest/resolved", requestId=1)

    async with monitor(tmp_path, servers=[daemon.url], timings=Timings(poll=600)) as m:
        await m.session("t", running=True)
        params = {"threadId": "t", "turnId": "u", "itemId": "i", "command": "make"}
        method = "item/commandExecution/requestApproval"
        await daemon.socket.send_json({"id": 1, "method": method, "params": params})
        ask = await m.ask()
        daemon.results["thread/read"], daemon.before_answering = {"thread": waiting}, resolve_first
        result = await m.backend.submit(ReplyToAsk(ask["id"], "reject"), "window")
    assert (result.message, daemon.responses) == ("answered elsewhere", [])
