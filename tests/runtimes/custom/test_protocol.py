"""The public protocol as a program without a client speaks it, against a real supervisor."""

import asyncio
import json
import os
import re
import subprocess
import sys
import time
import uuid
from contextlib import AsyncExitStack
from pathlib import Path

import httpx
import jsonschema
import pytest

from unstick._adapters.reporting import schema
from unstick._core.api import requests as r
from unstick._core.model.abilities import Ability
from unstick._platform import local_sockets

SCHEMA = json.loads(schema.FILE.read_text())


def conforms(value, name):
    jsonschema.validate(value, {"$ref": f"#/$defs/{name}", "$defs": SCHEMA["$defs"]})


def running(id="main", **more):
    return {"id": id, "directory": "/project", "turn": {"started": time.time()}, **more}


def ended(session, **how):
    return session | {"turn": session["turn"] | {"ended": time.time(), **how}, "asks": []}


def shell(command, id="1"):
    return {"kind": "shell", "id": id, "raised": time.time(), "command": command}


class Program:
    """It answers `read` by itself, and queues every other order."""

    def __init__(self, http, stack, runtime="custom", **head):
        self.caller = {"protocol": 1, "instance": uuid.uuid4().hex}
        self.head = {"label": "Loop", "abilities": list(Ability), **head}
        self.orders = asyncio.Queue()
        self._http, self._stack, self._runtime, self._polling = http, stack, runtime, None

    async def post(self, route, body):
        return await self._http.post(
            f"/v1/agents/{self._runtime}/{route}", content=json.dumps(body)
        )

    async def report(self, *sessions, **more):
        body = self.caller | self.head | {"sessions": sessions, "whole": not self._polling} | more
        conforms(json.loads(json.dumps(body)), "Report")
        response = await self.post("report", body)
        assert response.is_success, response.text
        if not self._polling:
            self._polling = asyncio.create_task(self._poll())
            self._stack.callback(self._polling.cancel)
        return response.json()

    async def obey(self, m, request, *sessions):
        """Have a person make a request, carry out its order, and return that."""
        doing = asyncio.create_task(m.do(request))
        order = await asyncio.wait_for(self.orders.get(), 60)
        await self.report(*sessions, results=[{"order": order.pop("id")}])
        await doing
        del order["expires"]
        return order

    async def _poll(self):
        while (response := await self.post("orders", self.caller)).is_success:
            conforms(response.json(), "Orders")
            for order in response.json():
                if order["kind"] == "read":
                    await self.report(results=[{"order": order["id"]}])
                else:
                    self.orders.put_nowait(order)


@pytest.fixture
async def program(m):
    transport = local_sockets.connect(m.paths.socket)
    async with AsyncExitStack() as stack:
        http = httpx.AsyncClient(transport=transport, base_url="http://unstick", timeout=90)
        await stack.enter_async_context(http)
        yield lambda **head: Program(http, stack, **head)


def test_the_published_schema_is_that_of_the_structs():
    assert schema.FILE.read_text() == schema.schema_text(), f"run python -m {schema.__name__}"
    jsonschema.Draft202012Validator.check_schema(SCHEMA)


async def test_the_example_in_the_docs_is_taken(m):
    page = (Path(__file__).parents[3] / "docs" / "protocol.md").read_text()
    script = re.search(r"```sh\n(socket=.*?)```", page, re.DOTALL)[1]
    environment = {**os.environ, "UNSTICK_HOME": str(m.paths.state_dir)}
    process = await asyncio.create_subprocess_exec(
        "sh", "-c", f"{script}\nread _", env=environment, stdin=subprocess.PIPE
    )
    try:
        await m.session(title="Nightly build", runtime="custom", running=True)
    finally:
        await process.communicate(b"\n")


async def test_two_programs_with_the_same_ids_stay_apart(m, program):
    one, other = program(label="One"), program(label="Other")
    mine, theirs = running(title="mine", asks=[shell("ls")]), running(title="theirs")
    await one.report(mine)
    await other.report(theirs | {"asks": [shell("rm x")]})
    first, second = await m.ask(command="ls"), await m.ask(command="rm x")
    assert (first["runtime_label"], second["runtime_label"]) == ("One", "Other")
    assert first["session_id"] != second["session_id"]

    order = await other.obey(m, r.ReplyToAsk(second["id"], "once"), theirs)

    assert (order["session"], order["ask"], order["reply"]) == ("main", "1", "once")
    assert one.orders.empty()
    assert [ask["id"] for ask in (await m.backend.snapshot())["asks"]] == [first["id"]]


@pytest.mark.parametrize("runtime", ["custom", "acp"])
async def test_a_shown_id_gives_no_hold_on_another_programs_session(m, program, runtime):
    await program().report(running(title="mine"))
    mine = await m.session(title="mine")

    thief = program(runtime=runtime)
    await thief.report(ended(running(mine["id"], title="stolen")), running("c", parent=mine["id"]))

    stolen = await m.session(title="stolen")
    assert stolen["id"] != mine["id"]
    await m.session(parent_id=stolen["id"])
    await m.session(mine["id"], title="mine", running=True)


async def test_another_process_cannot_use_an_instance_or_name_a_stranger(m, program):
    mine = program()
    await mine.report(running())
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        named = await mine.post("orders", mine.caller | {"pid": stranger.pid})
        stranger.communicate(b"\n")
    borrowed = await mine.post("orders", mine.caller | {"pid": os.getppid()})

    assert "neither the sender nor an ancestor" in named.json()["error"]
    assert "another process's" in borrowed.json()["error"]


async def test_nothing_under_a_reporter_may_approve(m, program):
    await program().report(running(asks=[shell("ls")]))
    ask = await m.ask(command="ls")

    attempt = await m.cli("reply", ask["id"], "once")  # a child of this process, which reports

    assert attempt.returncode == 1
    assert "watched agent" in attempt.stdout + attempt.stderr


async def test_a_decision_does_not_reach_an_ask_that_changed_under_its_id(m, program):
    loop, session = program(), running(asks=[shell("ls")])
    await loop.report(session)
    shown = await m.ask(command="ls")

    await loop.report(session | {"asks": [session["asks"][0] | {"command": "rm -rf x"}]})

    assert (await m.ask(command="rm -rf x"))["id"] != shown["id"]
    assert not (await m.backend.submit(r.ReplyToAsk(shown["id"], "once"), "window")).done
    assert loop.orders.empty()


async def test_a_rule_allows_only_an_ask_that_is_wholly_a_matching_command(m, program):
    rule = '[[asks.rules]]\npermission = "bash"\npattern = "git *"\naction = "allow"\n'
    m.paths.config.write_text(f'{rule}directory = "/project"\n')
    await m.do(r.ReloadConfig())
    plain = shell("git status")
    disguised = {"kind": "tool", "tool": "bash", "subject": "git status; rm x"}
    left = [
        plain | {"id": "cut", "incomplete": True},
        plain | {"id": "more", "beyond_text": True},
        plain | {"id": "other shell", "dialect": "powershell"},
        plain | {"id": "elsewhere", "directory": "../other"},
        disguised | {"id": "tool", "raised": time.time()},
    ]
    loop = program()
    await loop.report(running(asks=[*left, plain]))

    assert (await asyncio.wait_for(loop.orders.get(), 60))["ask"] == "1"
    asks = (await m.backend.snapshot())["asks"]
    assert sum(ask["decision"] is None for ask in asks) == len(left)


async def test_each_request_arrives_as_its_order(m, program):
    loop, now = program(), time.time()
    timer = {"started": now, "ends": now + 100, "movable": True}
    call = {"id": "c", "tool": "bash", "kind": "shell", "started": now, "timer": timer}
    question = {"kind": "question", "id": "q", "raised": now, "questions": [{"text": "Which?"}]}
    session = running(calls=[call])
    await loop.report(session | {"asks": [question]})
    id = (await m.session(state="asking"))["id"]

    answer = r.AnswerAsk((await m.ask(kind="question"))["id"], (("this",),))
    assert (await loop.obey(m, answer, session))["answers"] == [["this"]]

    session["calls"] = [call | {"timer": timer | {"ends": now + 160}}]
    moved = await loop.obey(m, r.Extend(id, 60), session)
    assert (moved["call"], moved["timer"], moved["ends"]) == ("c", None, pytest.approx(now + 160))

    session["calls"] = [call | {"ended": time.time()}]
    session["timers"] = {"step": timer}
    stopped = await loop.obey(m, r.StopCommand(id, "wrong target"), session)
    assert (stopped["call"], stopped["reason"]) == ("c", "stopped by the user: wrong target")

    session["timers"] = {"step": timer | {"ends": None}}
    moved = await loop.obey(m, r.Extend(id, None), session)
    assert (moved["call"], moved["timer"], moved["ends"]) == (None, "step", None)

    sent = await loop.obey(m, r.SendMessage(id, "use tabs"), session)
    assert sent == {"kind": "message", "session": "main", "text": "use tabs"}

    assert (await loop.obey(m, r.Cancel(id), ended(session, outcome="cancelled")))[
        "kind"
    ] == "cancel"

    prompted = await loop.obey(m, r.SendMessage(id, "go on"), running())
    assert prompted == {"kind": "prompt", "session": "main", "text": "go on"}


async def test_only_declared_abilities_are_offered_and_a_fixed_limit_is_the_runtimes(m, program):
    now = time.time()
    timers = {"turn": {"started": now, "ends": now + 50}}
    await program(abilities=["see_progress"]).report(running(timers=timers))

    row = await m.session(state="stalled")

    assert row["off"]["cancel"]["reason"] == "Loop does not offer this"
    more_time = (await m.do(r.Extend(row["id"], 300))).message
    assert "put aside" in more_time and "cannot move" in more_time
    assert (row["deadline"]["limit"], row["deadline"]["owner"]) == ("turn", "runtime")


async def test_an_attended_session_that_ends_is_your_turn_with_its_last_words(m, program):
    loop, session = program(), running(attended=True)
    await loop.report(session)
    await m.session(running=True)

    await loop.report(ended(session | {"said": {"text": "Redis or not?", "at": time.time()}}))

    await m.session(needs_you="your_turn", last_words="Redis or not?")


async def test_a_report_that_is_late_or_partial_is_not_taken_for_the_present(m, program):
    loop, session = program(), running()
    first = await loop.post("report", loop.caller | loop.head | {"sessions": [session]})
    assert first.json() == {"resend": True}
    await loop.report(ended(session), sequence=5)

    await loop.report(running(title="stale"), sequence=4)
    await loop.report(running("marker"), sequence=6)

    await m.session(running=True)
    rows = (await m.backend.snapshot())["sessions"]
    assert sorted(row["id"].partition("@")[0] for row in rows if row["running"]) == ["marker"]


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        ({"protocol": 2}, "protocol 2 is not spoken here"),
        ({"protocol": "1"}, "`$.protocol`"),
        ({"instance": ""}, "`$.instance`"),
        ({"abilities": ["fly"]}, "'fly'"),
        ({"sesions": []}, "unknown field `sesions`"),
        ({"sessions": [{"id": "x" * 201}]}, "length <= 200 - at `$.sessions[0].id`"),
        ({"sessions": [{"id": "a", "turn": {"started": 1.8e12}}]}, "`$.sessions[0].turn.started`"),
        ({"sessions": [{"id": "a", "cost": float("nan")}]}, "`$.sessions[0].cost`"),
        ({"sessions": [running(asks=[shell("ls") | {"env": "X=1"}])]}, "unknown field `env`"),
        ({"sessions": [running(asks=[shell("ls"), shell("rm")])]}, "the ask '1' is in the report"),
        ({"sessions": [running(), running()]}, "the session 'main' is in the report 2 times"),
        ({"sessions": [{"id": str(n)} for n in range(1001)]}, "length <= 1000"),
        ({"sessions": [{"id": "a", "text": "x" * 2**25}]}, "larger than 32 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_bad_report_is_refused_with_its_cause(m, program, change, refusal):
    loop = program()

    response = await loop.post("report", loop.caller | loop.head | {"whole": True} | change)

    assert response.is_client_error
    assert refusal in response.json()["error"]
    assert not (await m.backend.snapshot())["servers"]


async def test_odd_text_is_taken(m, program):
    odd = "\ud800\x1b[2J<b>"
    loop = program(label=odd)
    await loop.report(running(odd, title=odd, asks=[shell(odd)]))

    row = await m.session(state="asking")

    assert "\x1b" not in row["id"]
    order = await loop.obey(m, r.Cancel(row["id"]), ended(running(odd), outcome="cancelled"))
    assert order["session"] == odd
