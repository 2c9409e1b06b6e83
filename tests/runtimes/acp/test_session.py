"""Turns, steps and calls, from the updates that agents send."""

import json

import pytest

from unstick._runtimes.acp.session import Session
from unstick._runtimes.acp.spending import Spending
from unstick._runtimes.acp.transcript import Transcript


@pytest.fixture
def session():
    session = Session("s")
    session.prompted("Do it")
    return session


def state(session):
    return json.loads(session.report())


def call(session, id, status, **fields):
    session.update(
        {"sessionUpdate": "tool_call_update", "toolCallId": id, "status": status} | fields
    )


def test_a_step_begins_when_the_last_running_call_ends(session):
    call(session, "a", "pending")
    call(session, "b", "in_progress")
    call(session, "a", "completed")
    assert len(state(session)["steps"]) == 1

    call(session, "b", "failed")
    call(session, "b", "in_progress")  # a straggler

    assert len(state(session)["steps"]) == 2
    assert all("ended" in each for each in state(session)["calls"])


def test_a_subagents_calls_are_steps_so_that_long_work_meets_no_step_limit(session):
    call(session, "task", "in_progress", kind="think", rawInput={"prompt": "Explore"})
    call(session, "child:1", "completed")
    call(session, "child:2", "completed")

    assert len(state(session)["steps"]) == 3


def test_replayed_history_is_no_work():
    session = Session("s")
    call(session, "old", "pending")
    session.update({"sessionUpdate": "agent_message_chunk", "content": {"text": "old"}})

    assert (session.running, state(session)["calls"], state(session)["text"]) == (False, [], "")


@pytest.mark.parametrize(
    ("response", "outcome", "error"),
    [
        ({"result": {"stopReason": "end_turn"}}, "failed", ""),
        ({"result": {"stopReason": "cancelled"}}, "cancelled", ""),
        ({"result": {"stopReason": "refusal"}}, "failed", "the model refused to go on"),
        ({"error": {"message": '{"error":{"message":"too odd"}}'}}, "failed", "too odd"),
        ({"error": {"message": "Internal", "data": {"details": "x"}}}, "failed", "Internal: x"),
    ],
)
def test_how_a_silent_turn_ends(session, response, outcome, error):
    session.responded(response)

    turn = state(session)["turn"]
    assert (turn["outcome"], turn["error"]) == (outcome, error)


def test_a_slash_command_may_say_nothing():
    session = Session("s")
    session.prompted("/compact")
    session.responded({"result": {"stopReason": "end_turn"}})

    assert state(session)["turn"]["outcome"] == "finished"


def test_a_turn_with_two_prompts_ends_with_the_second(session):
    session.prompted("And this")
    session.responded({"result": {"stopReason": "cancelled"}})

    assert session.running


@pytest.mark.parametrize(
    ("agent", "arguments", "seconds"),
    [
        ("OpenCode (ACP)", {"timeout": 900_000}, 900),
        ("OpenCode (ACP)", {"timeout": 0}, 0),
        ("Copilot (ACP)", {"initial_wait": 300}, None),
        ("Kimi Code CLI (ACP)", {"timeout": 120}, 120),
        ("OpenCode (ACP)", {"timeout": "long"}, None),
        ("OpenCode (ACP)", {"timeout": -1}, None),
    ],
)
def test_a_commands_own_timeout_is_told_and_outlasts_an_ask_that_omits_it(
    agent, arguments, seconds
):
    session = Session("s", agent)
    session.prompted("Do it")
    call(session, "a", "pending", kind="execute", rawInput={"command": "make", **arguments})
    session.see_call({"toolCallId": "a", "rawInput": {"command": "make"}})

    assert state(session)["calls"][0]["timeout"] == seconds


def said(session, text):
    session.update({"sessionUpdate": "agent_message_chunk", "content": {"text": text}})


@pytest.mark.parametrize(("tokens", "outcome"), [(0, "failed"), (110, "finished")])
def test_copilots_error_is_told_from_an_answer_that_begins_alike(tokens, outcome):
    session = Session("s", "Copilot (ACP)")
    session.prompted("Do it")
    said(session, "Error: handling is done.")
    session.responded({"result": {"stopReason": "end_turn", "usage": {"totalTokens": tokens}}})

    assert state(session)["turn"]["outcome"] == outcome


def test_a_title_never_turns_into_the_prompt(session):
    for title in ("Fix the cart", "Do it", "Do…"):
        session.update({"sessionUpdate": "session_info_update", "title": title})

    assert state(session)["title"] == "Fix the cart"


@pytest.mark.parametrize(
    "given",
    [
        {"inputTokens": 100, "outputTokens": 30},
        {"inputTokens": 1000, "outputTokens": 30},
        {"inputTokens": 100, "outputTokens": 10, "thoughtTokens": 20},
    ],
)
def test_cached_tokens_are_counted_once_however_an_agent_adds_them_up(session, given):
    session.responded({"result": {"usage": given | {"cachedReadTokens": 900, "totalTokens": 1030}}})

    assert list(state(session)["usage"].values()) == [100, 30, 900, 0]


@pytest.mark.parametrize(("replayed", "spent"), [("First", 14), ("Asked elsewhere", 13), ("", 13)])
def test_a_reopened_sessions_first_total_counts_only_if_its_past_is_known(
    tmp_path, replayed, spent
):
    first, second = Spending(tmp_path / "s"), Spending(tmp_path / "s")
    first.count_cost(13)
    first.save("First")

    second.reopen(replayed)
    second.count_cost(14)
    assert second.totals["cost"] == spent
    second.count_cost(16)
    assert second.totals["cost"] == spent + 2


def test_the_oldest_messages_make_room_and_pages_keep_their_ids():
    transcript = Transcript()
    for number in range(30):
        transcript.add("agent", "x" * 600_000, None, number)

    pages = [transcript.page(None, 200, [])]
    while pages[-1]["earlier"]:
        pages.append(transcript.page(pages[-1]["earlier"], 200, []))

    ids = [int(message["id"]) for page in reversed(pages) for message in page["messages"]]
    assert ids == list(range(16, 30))
    assert "without its beginning" in pages[0]["note"]


def test_a_compaction_is_a_phase_whose_silence_proves_nothing(session):
    seen = []
    for status in ("started", "completed"):
        meta = {"opencode/compaction": {"status": status}}
        session.update({"sessionUpdate": "session_info_update", "_meta": meta})
        seen.append(state(session)["phase"])

    assert (seen[0]["visible"], seen[1]) == (False, None)


def left_running(session, id, answer, **arguments):
    content = [{"type": "content", "content": {"type": "text", "text": answer}}]
    arguments["command"] = "make"
    call(session, id, "completed", kind="execute", rawInput=arguments, content=content)


def open_calls(session):
    calls = (each for each in state(session)["calls"] if "ended" not in each)
    return {each["id"]: (each["detached"], each["background"]) for each in calls}


def test_a_command_in_the_background_outlasts_turns_until_its_process_is_gone(session):
    left_running(session, "flag", "", run_in_background=True)
    left_running(session, "told", "Command moved to background (PID: 176). Output hidden.")
    left_running(session, "plain", "notes.txt: Command moved to background (PID: 1)")
    call(session, "told", "in_progress")  # a straggler
    session.responded({"result": {"stopReason": "end_turn"}})
    session.prompted("And now?")
    assert open_calls(session) == {"flag": (True, True), "told": (True, True)}

    session.command_gone("flag")
    assert list(open_calls(session)) == ["told"]


def test_copilots_turn_waits_for_its_background_command_once_the_model_has_answered(session):
    session.agent = "Copilot"
    left_running(session, "c", "[ 1%]\n<command with shellId: 0 is still running after 30 seconds>")
    assert open_calls(session) == {"c": (False, True)}
    session.update({"sessionUpdate": "agent_message_chunk", "content": {"text": "It builds."}})
    assert open_calls(session) == {"c": (False, False)}
    call(session, "next", "completed")
    assert open_calls(session) == {"c": (False, True)}
