"""Wrong addresses, passwords, proxies and faulty links."""

import asyncio
import base64
import re
import time
from contextlib import aclosing
from email.utils import formatdate

import psutil
import pytest

from tests.live.bed.relay import Fault, Relay
from tests.live.bed.script import Hang, Shell, Stream, Tool
from tests.runtimes.opencode.harness import PASSWORD, OpenCode1
from tests.support.loopback import free_port
from tests.support.monitor import monitor, watching
from tests.support.waiting import eventually
from unstick._adapters.interface import Endpoint
from unstick._core.api.requests import ReplyToAsk
from unstick._runtimes.opencode.client import Client
from unstick._runtimes.opencode.finding.probe import identify
from unstick._supervisor.timings import Timings

ASK_LISTS = r"GET /(api/)?permission"
OFTEN = Timings(poll=2)


async def problem_of(m, url, health, words):
    def named(snapshot):
        row = next(row for row in snapshot["servers"] if row["url"] == url)
        return row["health"] == health and words in row["problem"]

    await m.until(named)


async def test_a_wrong_address_is_explained_and_delays_no_other_server(opencode1, tmp_path):
    run = opencode1.start(Stream())
    with Relay(opencode1.url) as website, Relay(opencode1.url) as mute:
        website.fail("", Fault.HTML)
        mute.fail("", Fault.SILENCE)
        wrong = {
            f"http://127.0.0.1:{free_port()}": "nothing is listening",
            website.url: "not an OpenCode server",
            website.url.replace("http", "https"): "does not speak HTTPS",
        }
        async with monitor(tmp_path, servers=[mute.url, *wrong, opencode1.url]) as m:
            await m.session(run.id, state="working")
            for url, words in wrong.items():
                await problem_of(m, url, "lost", words)
            await m.server(url=mute.url, health="lost")


async def test_a_first_request_that_is_never_answered_is_soon_made_again(opencode1):
    with Relay(opencode1.url) as relay:
        relay.fail("", Fault.SILENCE, times=1)
        async with aclosing(Client(Endpoint(relay.url))) as client:
            assert (await identify(client)).version == "1.19.5"


async def test_no_connection_is_left_open(opencode, tmp_path):
    def held():
        connections = psutil.Process().net_connections("tcp")
        return [each for each in connections if each.raddr and each.raddr.port == opencode.port]

    async with monitor(tmp_path, servers=[opencode.url], timings=Timings(poll=600)) as m:
        await m.server(health="connected")
        assert held()

    assert not held()


@pytest.fixture(scope="module")
def guarded_opencode1(tmp_path_factory):
    with OpenCode1(tmp_path_factory.mktemp("guarded"), password=PASSWORD) as agent:
        yield agent


@pytest.fixture(params=["guarded_opencode1", "opencode2"])
def guarded(request, bed_password):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(
    ("password", "words"), [("", "wants a password"), ("wrong", "rejected the password")]
)
async def test_a_missing_or_wrong_password_is_named(
    guarded, password, words, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENCODE_PASSWORD", password)
    async with monitor(tmp_path, servers=[guarded.url]) as m:
        await problem_of(m, guarded.url, "unauthorized", words)


async def test_the_password_is_in_no_output_or_file_and_reaches_no_proxy(guarded, tmp_path):
    run = guarded.start(Shell("touch secretly"))
    with Relay(guarded.url) as proxy:
        names = ("http_proxy", "HTTP_PROXY", "https_proxy", "ALL_PROXY")
        env = dict.fromkeys(names, proxy.url)
        async with watching(tmp_path, "--no-discover", "--server", guarded.url, env=env) as m:
            ask = await m.ask(session_id=run.id, off=None)
            commands = [
                ("reply", ask["id"], "once"),
                ("status", "--json"),
                ("history",),
                ("doctor",),
            ]
            results = [await m.cli(*command, env=env) for command in commands]
            assert results[0].returncode == 0, results[0].stderr
            await m.session(run.id, outcome="finished")
        assert not proxy.requests

    written = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    everything = b"".join([*written, *((r.stdout + r.stderr).encode() for r in results)])
    assert b"touch secretly" in everything
    assert PASSWORD.encode() not in everything
    assert base64.b64encode(f"opencode:{PASSWORD}".encode()) not in everything


async def test_a_failing_list_of_asks_loses_no_ask(opencode, tmp_path):
    run = opencode.start(Shell("touch kept"))
    with Relay(opencode.url) as relay:
        async with monitor(tmp_path, servers=[relay.url], timings=OFTEN) as m:
            ask = await m.ask(session_id=run.id)
            relay.fail(ASK_LISTS)

            await problem_of(m, relay.url, "degraded", "could not read the asks")

            await m.ask(id=ask["id"], timeout=0)
            await m.do(ReplyToAsk(ask["id"], "once"))
            await eventually((run.directory / "kept").exists)


async def test_an_ask_that_breaks_the_1x_list_is_still_answered(opencode1, tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / "opencode.json").write_text('{"permission": {"glob": "ask"}}')
    async with monitor(tmp_path / "early", servers=[opencode1.url], timings=OFTEN) as early:
        await early.server(health="connected")
        glob = Tool("glob", {"pattern": "*.py"})
        run = await asyncio.to_thread(opencode1.start, glob, directory=project)
        ask = await early.ask(session_id=run.id)
        assert opencode1.request("GET", "/permission", directory=str(project)).status_code == 400

        async with monitor(tmp_path / "late", servers=[opencode1.url]) as late:
            await problem_of(late, opencode1.url, "degraded", "one may be missing")
            assert "glob *.py" in (await late.session(run.id))["reason"]

        await problem_of(early, opencode1.url, "degraded", "one may be missing")
        await early.do(ReplyToAsk(ask["id"], "once"))
        await early.session(run.id, outcome="finished")


async def test_what_a_stream_of_heartbeats_leaves_out_is_read(opencode, tmp_path):
    with Relay(opencode.url) as relay:
        relay.heartbeats_only = True
        async with monitor(tmp_path, servers=[relay.url], timings=OFTEN) as m:
            await m.server(health="connected")
            directory = tmp_path / "unheard"
            run = await asyncio.to_thread(opencode.start, Shell("touch it"), directory=directory)

            await m.ask(session_id=run.id, command="touch it")
            await m.saw_server(health="degraded")


async def test_a_server_whose_clock_is_an_hour_behind_is_not_overdue(opencode, tmp_path):
    def set_back(data):
        return re.sub(rb"\b1\d{12}\b", lambda ms: b"%d" % (int(ms[0]) - 3_600_000), data)

    began = time.time()
    run = opencode.start(Hang())
    with Relay(opencode.url) as relay:
        relay.rewrite_event = set_back
        relay.rewrite_answer = lambda headers, body: (
            headers | {"date": formatdate(time.time() - 3600, usegmt=True)},
            set_back(body),
        )
        async with monitor(tmp_path, servers=[relay.url]) as m:
            row = await m.session(run.id, state="working")
            # The correction is only as good as an answer is prompt.
            assert began - 30 < row["started_at"] < time.time() + 30


async def test_the_cost_of_attaching_does_not_grow_with_old_sessions(opencode, tmp_path):
    def create(count):
        for _ in range(count):
            opencode.create_session(opencode.project, "old", None)

    async def requests_to_attach():
        run = opencode.start(Hang())
        with Relay(opencode.url) as relay:
            async with monitor(tmp_path, servers=[relay.url], timings=Timings(poll=600)) as m:
                await m.session(run.id, state="working")
                return len(set(relay.requests))  # a slow probe is made again

    create(210)
    before = await requests_to_attach()
    opencode.reset()
    create(300)
    assert await requests_to_attach() <= before + 1
