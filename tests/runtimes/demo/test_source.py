"""The simulated agents, under the real supervisor."""

from contextlib import asynccontextmanager

import pytest

from tests.support.monitor import monitor
from tests.support.waiting import eventually
from unstick._core.api import requests
from unstick._core.api.needs_you import ORDER
from unstick._runtimes.demo import source
from unstick._runtimes.demo.scenes import TOUR, TOUR_CONFIG
from unstick._runtimes.demo.source import DemoSource


@asynccontextmanager
async def demo(home, scene="default", config=""):
    async with monitor(home, config, discover=True, sources=[DemoSource(scene)]) as m:
        yield m


async def says(m, session, text):
    async def said():
        return text in (await m.backend.detail(session))["output"]

    await eventually(said)


async def test_it_opens_with_every_kind_of_trouble_and_says_that_it_is_simulated(tmp_path):
    async with demo(tmp_path) as m:
        stalled = await m.session(state="stalled")
        snapshot = await m.until(lambda s: len(s["asks"]) == 3 and s)
        detail = await m.backend.detail(stalled["id"])
    states = {row["state"] for row in snapshot["sessions"]}
    assert states == {"asking", "stalled", "retrying", "working", "waiting", "idle"}
    assert stalled["parent_id"] and stalled["deadline"]["remaining_s"] > 0 and stalled["cost"] > 0
    assert {span["kind"] for span in detail["spans"]} == {"model", "tool", "silence"}
    for part in ("command", "diff", "questions"):
        assert any(ask[part] for ask in snapshot["asks"])
    assert {server["label"] for server in snapshot["servers"]} == {"Simulated agent"}


async def test_replies_and_answers_reach_the_agents(tmp_path):
    async with demo(tmp_path) as m:
        command, edit = await m.ask(permission="bash"), await m.ask(permission="edit")
        question = await m.ask(kind="question")
        await m.do(requests.ReplyToAsk(command["id"], "once"))
        await m.do(requests.ReplyToAsk(edit["id"], "reject", "not today"))
        await m.do(requests.AnswerAsk(question["id"], (("Redis",),)))
        await says(m, command["session_id"], "Running upgrade")
        await says(m, edit["session_id"], "not today")
        await says(m, question["session_id"], "Redis")
        assert not (await m.backend.snapshot())["asks"]


async def test_a_cancelled_subagent_leaves_its_parent_going(tmp_path):
    async with demo(tmp_path) as m:
        stalled, sibling = await m.session(state="stalled"), await m.ask(permission="bash")
        await m.do(requests.Cancel(stalled["id"]))
        await m.session(stalled["id"], state="idle", outcome="cancelled")
        await m.session(sibling["session_id"], state="asking")
        await m.do(requests.Cancel(sibling["session_id"]))
        await says(m, stalled["parent_id"], "A subagent was cancelled")
        assert not [a for a in (await m.backend.snapshot())["asks"] if a["id"] == sibling["id"]]


async def test_retry_sets_a_session_working_again(tmp_path):
    async with demo(tmp_path) as m:
        for state in ("stalled", "retrying"):
            stuck = await m.session(state=state)
            await m.do(requests.RetrySession(stuck["id"]))
            await m.session(stuck["id"], state="working")


async def test_one_timer_moves_and_the_other_is_the_runtimes(tmp_path):
    async with demo(tmp_path) as m:
        movable = await m.session(title="Fix the flaky stock test", state="working")
        fixed = await m.session(title="Upgrade the bundler", state="working")
        await m.do(requests.Extend(movable["id"], 200))
        moved = await m.session(movable["id"])
        assert moved["deadline"]["at"] == pytest.approx(movable["deadline"]["at"] + 200)
        assert fixed["deadline"]["owner"] == "runtime"
        assert not (await m.backend.submit(requests.Extend(fixed["id"], 60), "window")).done


async def test_a_command_can_be_stopped_and_a_wait_ended(tmp_path):
    async with demo(tmp_path) as m:
        running = await m.session(title="Fix the flaky stock test", state="working")
        waiting = await m.until(lambda s: next((r for r in s["sessions"] if r["wait"]), None))
        assert 0 < waiting["wait"]["fraction"] < 1
        assert (await m.backend.detail(running["id"]))["processes"]
        await m.do(requests.StopCommand(running["id"], "enough"))
        await m.do(requests.EndWait(waiting["id"]))
        await m.session(waiting["id"], state="working", wait=None)
        await says(m, running["id"], "enough")


async def test_enforcement_cancels_the_stalled_subagent(tmp_path):
    config = "enforce = true\n[limits]\nsubagent = '1m'\ngrace = '1s'"
    async with demo(tmp_path, config=config) as m:
        await m.session(title="Explore the payment API", outcome="cancelled")
        await m.session(title="Refactor checkout", running=True)
        await m.server(url="demo:one", health="connected")


async def test_a_script_plays_again_without_adding_sessions(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_REST_AFTER_CANCEL", 1.5)
    async with demo(tmp_path) as m:
        await m.until(lambda snapshot: len(snapshot["asks"]) == 3)
        root = await m.session(title="Refactor checkout")
        before = {row["id"] for row in (await m.backend.snapshot())["sessions"]}
        await m.do(requests.Cancel(root["id"]))
        await m.session(root["id"], state="working")
        assert {row["id"] for row in (await m.backend.snapshot())["sessions"]} == before


async def test_the_tour_shows_every_kind_of_card(tmp_path):
    needs, subjects = set(), set()

    def all_seen(snapshot):
        needs.update(row["needs_you"] for row in snapshot["sessions"])
        subjects.update(row["subject"] for row in snapshot["asks"])
        return needs >= set(ORDER) and subjects >= {"shell", "edit", "question", "plan", "dialog"}

    async with demo(tmp_path, TOUR, TOUR_CONFIG) as m:
        await m.until(all_seen, timeout=90)
        turn = await m.session(
            title="Fix invoice rounding", needs_you="your_turn", marks=["question"]
        )
        changes = await m.backend.changes(turn["id"])
        assert (turn["repo"]["branch"], len(changes["files"])) == ("fix/rounding", 3)
        blocked = await m.session(title="Commit the tax work", needs_you="stalled")
        assert (blocked["cause"]["kind"], blocked["cause"]["program"]) == ("input", "vim")
        await m.do(requests.StopCommand(blocked["id"]))
        await says(m, blocked["id"], "I will pass the message")
        await m.do(requests.SendMessage(turn["id"], "Redis"))
        await says(m, turn["id"], "Noted: “Redis”")


@pytest.mark.parametrize(
    ("scene", "shown"),
    [
        ("busy", lambda s: (len(s["sessions"]), len(s["asks"])) == (20, 5)),
        ("busy", lambda s: {"looping", "failed"} <= {r["state"] for r in s["sessions"]}),
        ("calm", lambda s: {r["state"] for r in s["sessions"]} == {"working", "waiting", "idle"}),
        ("diff", lambda s: any(ask["diff"].count("\n") >= 2000 for ask in s["asks"])),
        ("lost", lambda s: {r["state"] for r in s["sessions"]} == {"unknown", "working"}),
    ],
)
async def test_scenes(tmp_path, scene, shown):
    async with demo(tmp_path, scene) as m:
        assert await m.until(shown)


async def test_the_empty_scene_has_no_server_and_an_unknown_one_is_refused():
    assert not await DemoSource("empty").find([])
    with pytest.raises(ValueError, match="there are default, tour, calm"):
        DemoSource("stormy")
