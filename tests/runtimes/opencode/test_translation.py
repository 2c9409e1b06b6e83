"""Both dialects' streams and stored messages, as recorded from the real servers."""

import pytest

from tests.runtimes.opencode.record import SCENES
from tests.runtimes.opencode.replay import STREAMS, Recording
from tests.support.world import World
from unstick._core.approval.policy import verdict
from unstick._core.model import events as e
from unstick._core.model.asks import Reply
from unstick._core.model.config import Policy, Rule
from unstick._runtimes.opencode.clock import ServerClock
from unstick._runtimes.opencode.v1.asks import V1Asks
from unstick._runtimes.opencode.v1.schema import Request

TOOK_ANOTHER = "OpenCode 1 ended the turn because a reject took another ask with it"


@pytest.fixture(params=STREAMS)
def dialect(request):
    return request.param


@pytest.fixture
def work(dialect):
    return Recording(dialect, "work")


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


@pytest.mark.parametrize("way", [Recording.streamed, Recording.read], ids=lambda f: f.__name__)
@pytest.mark.parametrize(
    ("dialect", "scene", "outcome", "error"),
    [
        *((dialect, "work", "finished", "") for dialect in STREAMS),
        *((dialect, "empty", "failed", "") for dialect in STREAMS),
        *((dialect, "refused", "failed", "too odd") for dialect in STREAMS),
        *((dialect, "aborted", "cancelled", "") for dialect in STREAMS),
        *((dialect, "rejected", "cancelled", "") for dialect in STREAMS),
        ("v1", "rejected_with_a_sibling", "failed", TOOK_ANOTHER),
        ("v2", "rejected_with_a_sibling", "finished", ""),
    ],
)
def test_a_turn_ends_once_and_says_how(way, dialect, scene, outcome, error):
    recording = Recording(dialect, scene)

    (end,) = (end for end in only(e.TurnEnded, way(recording)) if end.session == recording.root)

    assert (end.outcome, end.error) == (outcome, error)


@pytest.mark.parametrize("scene", SCENES)
def test_every_recorded_event_is_known(dialect, scene):
    assert not only(e.EventSkipped, Recording(dialect, scene).streamed())


@pytest.mark.parametrize("scene", SCENES)
def test_wherever_a_listener_joins_nothing_is_left_running(dialect, scene):
    recording = Recording(dialect, scene)
    for start in range(len(recording.events)):
        world = recording.world(start)

        assert not [row for row in world.rows().values() if row["running"]], start
        assert not world.state.asks, start


def test_a_reading_tells_the_steps_and_calls_that_the_stream_told(work):
    def outline(events):
        own = [event for event in events if getattr(event, "session", None) == work.root]
        calls = {
            call.call: (call.kind, call.summary) for call in only(e.CallSeen, own) if call.tool
        }
        results = {call.call: call.result for call in only(e.CallEnded, own)}
        return len(only(e.StepStarted, own)), calls, results

    steps, calls, results = outline(work.streamed())

    assert outline(work.read()) == (steps, calls, results)
    assert steps == 4
    assert [*calls.values()] == [
        ("shell", "touch made && echo ok"),
        ("subagent", "explore"),
        ("other", ""),
    ]


def test_asks_come_whole_and_close_with_their_reply(work):
    events = work.streamed()
    command, question = (raised.ask for raised in only(e.AskRaised, events))

    assert (command.command, command.truncated) == ("touch made && echo ok", False)
    assert "touch made" in command.patterns
    assert "touch *" in command.always
    assert command.call == only(e.CallSeen, events)[0].call
    assert [option.label for option in question.questions[0].options] == ["SQLite", "Postgres"]
    assert only(e.AskClosed, events) == [
        e.AskClosed(command.id, Reply.ONCE),
        e.AskClosed(question.id, Reply.ANSWER),
    ]


def test_a_1x_ask_that_overtakes_its_call_waits_to_learn_where_the_call_acts():
    recording = Recording("v1", "aborted")
    kinds = [event["payload"]["type"] for event in recording.events]
    asked = recording.events.pop(kinds.index("permission.asked"))
    parts = [event["payload"]["properties"].get("part", {}) for event in recording.events]
    running = next(i for i, p in enumerate(parts) if p.get("state", {}).get("status") == "running")
    parts[running]["state"]["input"]["workdir"] = "../elsewhere"
    recording.events.insert(running, asked)

    (raised,) = only(e.AskRaised, recording.streamed())
    assert (raised.ask.directory, raised.ask.truncated) == ("/tmp/v1/elsewhere", False)

    del recording.events[:running]  # a listener who has just joined cannot know that it will come
    assert [each.ask.truncated for each in only(e.AskRaised, recording.streamed())] == [True, False]


def test_a_1x_patch_names_the_file_that_it_moves_another_to():
    files = [{"filePath": "/repo/a.py", "movePath": "/repo/.env"}, {"filePath": "/repo/b.py"}]
    metadata = {"filepath": "a.py, b.py", "files": files}
    request = Request("per_1", "ses_1", None, "edit", ("a.py", "b.py"), (), metadata)

    ask = V1Asks(ServerClock(), is_local=False).ask(request, "/repo", None, 0)

    assert ask.paths == ("/repo/a.py", "/repo/.env", "/repo/b.py")
    assert ask.patterns == ("a.py", "b.py", "/repo/.env")


def test_a_1x_edit_keeps_opencodes_own_pattern_from_the_repositorys_root():
    metadata = {"filepath": "/repo/sub/secret.txt"}
    request = Request("per_1", "ses_1", None, "edit", ("sub/secret.txt",), (), metadata)
    rules = (Rule("edit", Policy.DENY, "sub/secret*"),)

    ask = V1Asks(ServerClock(), is_local=False).ask(request, "/repo/sub", None, 0)

    assert (ask.patterns, ask.paths) == (("sub/secret.txt",), ("/repo/sub/secret.txt",))
    assert verdict(ask, "/repo/sub", rules, Policy.ALLOW).action is Policy.DENY


def test_of_two_replies_that_a_2x_server_accepts_only_the_first_counts():
    recording = Recording("v2", "work")
    index = [event["type"] for event in recording.events].index("permission.replied")
    first = recording.events[index]
    recording.events.insert(index + 1, first | {"data": first["data"] | {"reply": "reject"}})

    replies = [closed.reply for closed in only(e.AskClosed, recording.streamed())]

    assert replies == [Reply.ONCE, Reply.ANSWER]


def test_a_shells_timer_starts_after_its_ask(work):
    events = work.streamed()
    timed = next(call for call in only(e.CallSeen, events) if call.timer)

    assert events.index(timed) > events.index(only(e.AskClosed, events)[0])
    assert timed.timer.started > only(e.AskRaised, events)[0].ask.at
    assert timed.timer.ends_at == timed.timer.started + 30


def test_a_subagent_is_tied_to_its_call_and_its_parent(work):
    events = work.streamed()
    child = next(call.child for call in only(e.CallSeen, events) if call.child)

    row = work.world().row(child)

    assert (row["parent_id"], row["title"], row["outcome"]) == (work.root, "explore", "finished")


def test_a_retry_names_the_attempt_to_come(work):
    (retry,) = only(e.RetryScheduled, work.streamed())

    assert retry.attempt == 2
    assert "rate limited" in retry.error


def test_a_2x_request_that_never_answers_has_a_step_all_the_same():
    recording = Recording("v2", "empty")
    first_output = [event["type"] for event in recording.events].index("session.step.started")
    del recording.events[first_output:]

    world = recording.world().at(recording.now + 130)

    assert world.status(recording.root)[0] == "stalled"
    assert "step" in world.deadlines(recording.root)


def test_a_2x_shutdown_is_not_taken_for_a_cancel():
    recording = Recording("v2", "aborted")
    interrupt = next(x for x in recording.events if x["type"] == "session.execution.interrupted")
    interrupt["data"]["reason"] = "shutdown"

    assert only(e.TurnEnded, recording.streamed())[0].outcome == "interrupted"


def test_a_1x_step_that_a_crash_left_open_was_interrupted():
    recording = Recording("v1", "work")
    del recording.stored["messages"][-1]["info"]["time"]["completed"]

    assert recording.read()[-1].outcome == "interrupted"


def test_a_command_that_the_plugin_told_of_first_is_running_and_not_being_written(work):
    streamed = work.streamed()
    call = next(each for each in only(e.CallSeen, streamed) if each.kind is e.CallKind.SHELL)
    written = max(
        index
        for index, event in enumerate(streamed[: streamed.index(call)])
        if isinstance(event, e.PhaseChanged) and event.name
    )
    ended = next(each for each in only(e.CallEnded, streamed) if each.call == call.call)
    world = World().at(work.now)

    world.send(*streamed[:written], e.CallSeen(call.session, call.call, kind=e.CallKind.SHELL))
    world.send(*streamed[written : streamed.index(ended)])

    assert world.state.sessions[call.session].turn.phase is None
