"""A session's log as its state."""

import json

import pytest

from tests.runtimes.copilot.lines import Writer
from unstick._adapters.reporting import reports
from unstick._core.model.asks import Decision, Reply
from unstick._runtimes.copilot.asks import response_to
from unstick._runtimes.copilot.conversation import read_page
from unstick._runtimes.copilot.extension import merged
from unstick._runtimes.copilot.log import Log

SHELL = {"kind": "shell", "fullCommandText": "rm x"}


@pytest.fixture
def log():
    writer = Writer()
    writer.prompt()
    return writer


@pytest.mark.parametrize(
    ("busy", "after", "running"),
    [(None, 0.5, True), (None, 2, False), (True, 900, True), (False, 0, False)],
)
def test_a_turn_is_over_when_nothing_follows_its_answer(log, busy, after, running):
    log.answer()
    log.wait(after, busy)

    assert log.state.running == running


@pytest.mark.parametrize(
    ("told", "outcome"),
    [("not_applicable", "finished"), ("cancelled", "cancelled"), ("failed", "failed")],
)
def test_a_compact_command_with_nothing_to_do_is_no_failure(log, told, outcome):
    log.answer()
    log.wait(2)
    log("session.compaction_start", trigger="manual")
    assert log.state.running
    log("session.compaction_complete", trigger="manual", success=False, outcome=told, error="No.")

    assert (log.state.running, log.state.turn.outcome) == (False, outcome)


def test_a_turn_goes_on_through_a_slow_stop_hook_and_a_steering_message(log):
    started = log.state.turn.started
    log.answer()
    log("hook.start", hookInvocationId="h", hookType="agentStop")
    log.wait(900)
    assert merged(log.story.root, None, seen=False).phase.waits_for == "hook"
    log("hook.end", hookInvocationId="h")
    log("assistant.turn_start")
    log("user.message", content="also the docs", delivery="steering")

    assert (log.state.turn.started, log.state.running, len(log.state.steps)) == (started, True, 2)


@pytest.mark.parametrize(
    ("lines", "outcome"),
    [
        (["assistant.turn_end", "session.error"], "failed"),
        (["session.error", "assistant.turn_end"], "failed"),
        (["assistant.turn_end", "abort"], "cancelled"),
        (["abort", "tool.execution_start", "assistant.turn_end"], "cancelled"),
        (["abort", "assistant.turn_start", "assistant.turn_end"], "cancelled"),
        (["session.shutdown"], "cancelled"),
        (["session.resume"], "interrupted"),
        (["assistant.turn_end"], "finished"),
    ],
)
def test_each_end_has_its_outcome(log, lines, outcome):
    for type in lines:
        log(type, message="400 prompt is too long")
        log.wait(2)
    log.wait(60)

    assert (log.state.running, log.state.turn.outcome, log.state.calls) == (False, outcome, [])
    assert log.state.turn.context_full == (outcome == "failed")


def test_silence_proves_nothing_without_the_extension(log):
    assert not merged(log.story.root, None, seen=False).phase.visible
    assert merged(log.story.root, reports.Session("s"), seen=True).phase.visible


def test_each_request_is_charged_once_to_its_agent_and_its_turn(log):
    usage = {"inputTokens": 1000, "cacheReadTokens": 600, "outputTokens": 100, "cost": 3}
    log("session.usage_record", usage=usage)
    log.call("task")
    log("subagent.started", "kid", toolCallId="c", agentDisplayName="helper")
    log("session.usage_record", "kid", usage=usage)
    log("session.shutdown", modelMetrics={"m": {"usage": usage}})
    log("session.resume")
    log.prompt()
    log("session.usage_record", usage=usage)

    state, kid = log.state, log.story.actors["kid"].state
    assert (state.usage, state.cost) == (reports.Usage(800, 200, 1200), None)
    assert (state.tokens, state.turn.spent_before.tokens) == (2200, 1100)
    assert (kid.tokens, kid.parent, kid.running) == (1100, "s", False)


@pytest.mark.parametrize("ends", ["notification", "read_bash", "stop_bash"])
def test_a_command_that_outlasts_its_call_runs_on_until_it_ends(log, ends):
    log.call("bash", command="make")
    log.returns("cc\n<command with shellId: 3 is still running after 30 seconds. Use read_bash>")
    log.answer()
    log.prompt()
    (call,) = log.state.calls
    assert (call.detached, call.background, call.ended) == (True, False, None)

    if ends == "notification":
        log("system.notification", kind={"type": "shell_completed", "shellId": "3"})
    else:
        log.call(ends, "next", shellId="3")
        log.returns("<shellId: 3 completed with exit code 0>", "next")

    assert all(call.ended for call in log.state.calls)


def test_copilots_own_reading_of_an_ended_command_is_no_call_of_the_models(log):
    log.call("bash", command="make")
    log.returns("<command with shellId: 3 moved to background by the user.>")
    log("system.notification", kind={"type": "shell_completed", "shellId": "3"})
    log("tool.execution_start", toolCallId="own", toolName="read_bash", arguments={"shellId": "3"})
    log.returns("<shellId: 3 completed with exit code 1>", "own")

    assert [call.tool for call in log.state.calls] == ["bash"]


def test_a_diff_names_its_file_by_its_real_path(log):
    header = "diff --git a/shop/a.md b/shop/a.md\ncreate file mode 100644\nindex 0000000..0000000"
    change = "@@ -1,0 +1,1 @@\n+# Export\n"
    diff = f"\n{header}\n--- a/dev/null\n+++ b/shop/a.md\n{change}"
    log.call("create", path="/shop/a.md")

    (ask,) = log.ask({"kind": "write", "fileName": "/shop/a.md", "diff": diff})

    assert ask.diff == f"--- /dev/null\n+++ /shop/a.md\n{change}"


def test_an_ask_that_overtakes_its_subagent_waits_for_it(log):
    log.call("task", "spawn")
    log("permission.requested", "kid", requestId="r", permissionRequest=SHELL | {"toolCallId": "c"})
    log("subagent.started", "kid", toolCallId="spawn")
    log.call("bash", agent="kid", command="rm x")

    (pending,) = log.story.actors["kid"].snapshot().pending
    assert (log.asks, pending.tool) == ([], "bash")


def test_an_ask_whose_call_never_comes_is_shown_but_left_to_a_person(log):
    assert log.ask({"kind": "read", "path": "/etc"}) == []

    log.wait(60)

    assert log.asks[0].truncated


def test_an_abort_ends_the_subagents_that_were_waited_for(log):
    for id in ("away", "near"):
        log.call("task", id)
        log("subagent.started", id, toolCallId=id)
    log.returns("Agent moved to background", "away")

    log("abort")

    assert [id for id, each in log.story.actors.items() if each.state.running] == ["away"]


def test_an_ask_that_a_hook_decided_is_not_shown(log):
    log.call("bash", command="rm x")

    assert log.ask(SHELL, resolvedByHook=True) == []


@pytest.mark.parametrize(
    ("request_", "prompt", "mark"),
    [
        (SHELL, {"kind": "path", "paths": ["/etc"]}, "beyond_text"),
        (SHELL | {"requestSandboxBypass": True}, None, "beyond_text"),
        (SHELL | {"managedApprovalRequired": True}, None, "reserved"),
        ({"kind": "url", "url": "https://example.com"}, None, "beyond_text"),
        ({"kind": "shell", "fullCommandText": 7}, None, "truncated"),
        ({"kind": "new"}, None, "truncated"),
        ({"kind": "extension-permission-access"}, None, "terminal_only"),
    ],
)
def test_an_ask_for_more_than_it_says_is_marked(log, request_, prompt, mark):
    log.call("bash", command="rm x")

    assert not getattr(log.ask(SHELL)[0], mark)
    assert getattr(log.ask(request_, prompt)[0], mark)


def test_a_form_is_asked_and_answered_field_by_field(log):
    fields = {"db": {"type": "string", "enum": ["SQLite"]}, "tests": {"type": "boolean"}}
    log.call("ask_user", message="Set up", requestedSchema={"properties": fields})
    decision = Decision(Reply.ANSWER, "window", answers=(("DuckDB",), ("yes",)))

    assert [(q.text, q.free_text) for q in log.asks[0].questions] == [
        ("Set up (db)", True),
        ("tests", False),
    ]
    assert response_to(log.state.pending[0], decision)["content"] == {"db": "DuckDB", "tests": True}


def written(content, type="user.message"):
    line = {"type": type, "timestamp": "2026-12-30T09:00:00Z", "data": {"content": content}}
    return json.dumps(line).encode() + b"\n"


def test_a_half_written_line_waits_and_a_broken_one_is_passed_over(tmp_path):
    (path := tmp_path / "events.jsonl").write_bytes(b"\xff{\n[]\n" + written("cut \ud83d")[:-9])
    log = Log(path)
    assert (list(log.read_on()), log.unreadable, log.has_news) == ([], 2, False)

    with path.open("ab") as file:
        file.write(written("cut \ud83d")[-9:])
    assert [line.data["content"] for line in log.read_on()] == ["cut \ud83d"]

    path.write_bytes(written("a"))
    assert log.was_rewritten


def test_the_conversation_is_paged_from_its_end(tmp_path):
    (tmp_path / "events.jsonl").write_bytes(b"".join(written(f"m{n}") for n in range(3)))

    last = read_page(tmp_path, tmp_path.name, None, 2, running=False)
    first = read_page(tmp_path, tmp_path.name, last["earlier"], 2, running=False)

    assert [each["text"] for each in first["messages"] + last["messages"]] == ["m0", "m1", "m2"]
    assert first["earlier"] is None
