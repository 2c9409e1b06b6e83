"""The plugin alone: it holds its deadlines with no Unstick running, and changes nothing else."""

import json
import re

import pytest

from tests.live.bed.script import Hang, Say, Shell, Subagent, Together, Tool
from tests.runtimes.opencode.live.plugin.plugged import (
    held_calls,
    offered,
    plugin_client,
    result_of,
    running,
)
from tests.support.loopback import wait_for
from unstick._store.paths import Paths


def test_a_command_ends_at_its_timeout_with_no_noise(plugged):
    printed = plugged.log.read_text()
    result = result_of(plugged.start(Shell("echo begun; sleep 601; echo rest", timeout=3)).script)
    assert "begun" in result
    assert "rest" not in result
    assert re.search(r"timeout (of )?3000 ms", result)
    wait_for(lambda: not running(plugged, "sleep 601"))
    assert held_calls(plugged) == []
    assert plugged.log.read_text() == printed


@pytest.mark.parametrize("command", ["trap '' TERM; sleep 602", "sleep 602 & sleep 602"])
def test_a_timeout_ends_a_stubborn_command(plugged, command):
    run = plugged.start(Shell(command, timeout=1))
    assert " 1000 ms" in result_of(run.script)
    wait_for(lambda: not running(plugged, "sleep 602"))


def test_calls_in_one_step_keep_their_own_timeouts(plugged):
    command = "sleep 6; echo finished"
    run = plugged.start(Together(Shell(command, timeout=1), Shell(command, timeout=90)))
    result_of(run.script)
    short, long = (m["content"] for m in run.script.requests[1]["messages"] if m["role"] == "tool")
    assert " 1000 ms" in short
    assert "finished" not in short
    assert long.strip() == "finished"


def test_the_model_sees_its_own_arguments_and_a_plain_result(plugged):
    run = plugged.start(Shell("echo one", timeout=30), Shell("echo two"))
    assert result_of(run.script, 1).strip() == "two"
    calls = [c for m in run.script.requests[2]["messages"] for c in m.get("tool_calls", [])]
    assert [json.loads(call["function"]["arguments"]) for call in calls] == [
        {"command": "echo one", "timeout": 30_000},
        {"command": "echo two"},
    ]


def test_the_clock_starts_after_the_ask(plugged):
    run = plugged.start(Shell("touch asked; sleep 603"))
    wait_for(lambda: plugged.is_asking(run))
    assert held_calls(plugged) == []
    plugged.approve(run)
    (held,) = wait_for(lambda: held_calls(plugged))
    assert (held["endsAt"] - held["started"], held["given"]) == (120_000, False)
    wait_for(lambda: held["pid"] in [process.pid for process in running(plugged, "sleep 603")])


def test_an_abort_ends_the_command_and_its_timer(plugged):
    run = plugged.start(Shell("sleep 604"))
    wait_for(lambda: held_calls(plugged) and running(plugged, "sleep 604"))
    plugged.abort(run)
    wait_for(lambda: not held_calls(plugged) and not running(plugged, "sleep 604"))


def test_the_model_is_offered_a_subagent_timeout_and_the_wait_tool(plugged):
    def tools_with_wait():  # 2.x does not hold the first request back for its MCP servers
        tools = offered(plugged.start(Say()).script)
        return "unstick_wait" in tools and tools

    tools = wait_for(tools_with_wait)
    subagent = tools.get("task") or tools["subagent"]
    assert subagent["properties"]["timeout"]["type"] == "number"
    assert "prompt" in subagent["required"]
    assert "timeout" not in subagent["required"]

    run = plugged.start(Tool("unstick_wait", {"seconds": 1, "reason": "a moment"}))
    assert result_of(run.script).startswith("Met after ")
    assert "_unstick" not in run.script.received


def test_a_subagent_timeout_fires_and_the_child_can_be_resumed(plugged):
    child = Subagent(Hang(after="found half of it</task_error>"), arguments={"timeout": 8000})
    run = plugged.start(child, mode="build")
    result = result_of(run.script)
    (child_id,) = plugged.children(run.id)
    assert result.count("<task_error>") == result.count("</task_error>") == 1
    assert "8000 ms" in result
    assert f"task_id: {child_id}" in result
    assert "found half of it" in result
    assert child.script.hung_up.wait(60)

    wait_for(lambda: not plugged.is_busy(run))
    resumed = plugged.follow_up(run, Subagent(Say("the other half"), resume=child_id))
    assert "the other half" in result_of(resumed)


def test_a_subagent_timeout_of_zero_waits(plugged):
    hang = Hang(then=Say("took its time"))
    child = Subagent(hang, arguments={"timeout": 0})
    run = plugged.start(child)
    (held,) = wait_for(lambda: held_calls(plugged))
    assert held["endsAt"] is None
    assert not child.script.hung_up.wait(2)
    hang.release.set()
    assert "took its time" in result_of(run.script)


@pytest.mark.parametrize("timeout", [-1, "soon"])
def test_a_bad_subagent_timeout_is_refused_before_any_child_starts(plugged, timeout):
    run = plugged.start(Subagent(Say(), arguments={"timeout": timeout}))
    assert "Invalid timeout value" in result_of(run.script)
    assert plugged.children(run.id) == []


def test_the_socket_is_private_and_serves_only_the_plugins_own_routes(plugged):
    (path,) = Paths.under(plugged.unstick_home).run_dir.glob("*.sock")
    assert (path.parent.stat().st_mode & 0o777, path.stat().st_mode & 0o777) == (0o700, 0o600)

    plugged.start(Shell("sleep 605"))
    (held,) = wait_for(lambda: held_calls(plugged))
    call = {"session": held["session"], "id": held["id"]}
    with plugin_client(plugged) as client:
        assert client.get(plugged.health_route).status_code == 403  # this server has a port
        assert client.post("/unstick/move", json=call | {"endsAt": "later"}).status_code == 400
        assert client.post("/unstick/stop", json=call | {"id": "other"}).status_code == 404
        assert client.post("/unstick/stop", content="{").is_error
    assert held_calls(plugged) == [held]
