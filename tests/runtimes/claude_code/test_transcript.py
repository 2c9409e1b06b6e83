"""Pages of a transcript. The rows have the shapes that Claude Code 2.1.358 writes."""

import json

import pytest

from unstick._adapters.interface import RefusedError
from unstick._runtimes.claude_code.transcript import file as module
from unstick._runtimes.claude_code.transcript.file import Transcript, find_transcript


def user(content, **more):
    return {
        "type": "user",
        "message": {"content": content},
        "timestamp": "2026-12-30T05:51:13.863Z",
    } | more


def agent(*blocks):
    return {"type": "assistant", "message": {"content": list(blocks)}}


def says(text):
    return agent({"type": "text", "text": text})


def calls(id, tool="Bash", **given):
    return agent({"type": "tool_use", "id": id, "name": tool, "input": given})


def result(id, text):
    return user([{"type": "tool_result", "tool_use_id": id, "content": text}])


def queue(operation, **more):
    return {"type": "queue-operation", "operation": operation} | more


@pytest.fixture
def write(tmp_path):
    transcript = Transcript(tmp_path / "s.jsonl", tmp_path / "tasks")

    def append(*rows):
        with transcript.path.open("a") as file:
            for row in rows:
                file.write(
                    row if isinstance(row, str) else json.dumps(row, separators=(",", ":")) + "\n"
                )
        return transcript

    return append


def texts(transcript, *, running=False):
    return [each["text"] for each in transcript.page(None, 200, running=running)["messages"]]


@pytest.mark.parametrize("limit", [1, 2, 7])
def test_pages_hold_every_message_once_and_each_call_has_its_result(write, monkeypatch, limit):
    monkeypatch.setattr(module, "_BLOCK", 64)
    for turn in range(5):
        a, b = f"a{turn}", f"b{turn}"
        transcript = write(
            user(f"é{turn}"),
            calls(a, command=a),
            calls(b, command=b),
            result(b, b),
            result(a, a),
            says("ü" * 300),
        )
    messages, page = [], {"earlier": None}
    while not messages or page["earlier"]:
        page = transcript.page(page["earlier"], limit, running=True)
        assert len(page["messages"]) <= limit + 1
        messages[:0] = page["messages"]

    assert messages == transcript.page(None, 200, running=True)["messages"]
    assert len({each["id"] for each in messages}) == len(messages) == 20
    assert all(each["output"] == each["text"] for each in messages if "tool" in each)


def test_only_what_a_person_typed_is_a_prompt(write):
    transcript = write(
        user("<div> is broken", origin={"kind": "human"}),
        user("Stop hook feedback: no", isMeta=True),
        user("<task-notification>done</task-notification>", origin={"kind": "task-notification"}),
        user([{"type": "text", "text": "[Request interrupted by user]"}]),
        user("This session is being continued", isCompactSummary=True),
        user(
            "<command-message>x</command-message>\n"
            "<command-name>/review</command-name>\n<command-args>a b</command-args>"
        ),
        user("<local-command-stdout>ok</local-command-stdout>"),
        user("<bash-input>ls</bash-input>"),
        user("<bash-stdout>a</bash-stdout>"),
        user([{"type": "image"}, {"type": "text", "text": "this"}]),
    )
    assert texts(transcript) == ["<div> is broken", "/review a b", "! ls", "[image]\nthis"]


def test_a_prompt_is_queued_until_it_is_taken_up(write):
    transcript = write(
        user("start"), queue("enqueue", content="one"), queue("enqueue", content="two"), says("hm")
    )
    assert texts(transcript, running=True) == ["start", "hm", "one", "two"]

    absorbed = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "one"}}
    write(
        queue("remove", content="one"),
        absorbed,
        queue("dequeue"),
        user("two"),
        queue("enqueue", content="one"),
    )

    messages = transcript.page(None, 200, running=True)["messages"][2:]
    assert [(each["text"], "queued" in each) for each in messages] == [
        ("one", False),
        ("two", False),
        ("one", True),
    ]


def test_a_call_with_no_result_runs_only_in_the_turn_under_way(write):
    transcript = write(calls("lost"), user("again"), calls("now"))

    def statuses(running):
        messages = transcript.page(None, 200, running=running)["messages"]
        return [each["status"] for each in messages if "tool" in each]

    assert (statuses(True), statuses(False)) == (["failed", "running"], ["failed", "failed"])


def test_odd_and_half_written_rows_are_passed_over(write):
    odd = ["[1]\n", "nonsense\n", user([7]), says("a lone \ud83d"), '{"type":"user","mess']
    assert texts(write(user("kept"), *odd)) == ["kept", "a lone \ud83d"]


def test_the_todo_list_is_the_last_one_written_however_far_back(write):
    def todo(status):
        return calls("t", "TodoWrite", todos=[{"content": "Test", "status": status}])

    transcript = write(todo("pending"), todo("in_progress"), *[says("on")] * 5)
    for _ in range(2):
        assert transcript.page(None, 1, running=True)["todo"] == [
            {"text": "Test", "status": "in_progress"}
        ]

    write(todo("completed"))
    assert transcript.page(None, 1, running=True)["todo"][0]["status"] == "completed"


def test_the_persons_title_comes_before_claude_codes(write):
    assert write(user("hello")).title() == ""
    assert write({"type": "ai-title", "aiTitle": "Greet"}, says("hi")).title() == "Greet"
    assert write({"type": "custom-title", "customTitle": "Mine"}).title() == "Mine"
    assert write({"type": "ai-title", "aiTitle": "Other"}).title() == "Mine"


def test_an_id_is_no_pattern_and_a_cursor_is_checked(write, tmp_path):
    (tmp_path / "projects" / "p").mkdir(parents=True)
    (tmp_path / "projects" / "p" / "s.jsonl").touch()
    assert find_transcript(tmp_path, "s", subagent=False)
    assert not find_transcript(tmp_path, "*", subagent=False)
    with pytest.raises(RefusedError, match="names no page"):
        write(user("a")).page("-1", 1, running=False)
