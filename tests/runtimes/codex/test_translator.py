"""Codex's messages, through the translator and the real core."""

import pytest
from msgspec import convert

from unstick._core.diagnosis import diagnose
from unstick._core.model.events import ServerSeen
from unstick._core.model.state import Server, State
from unstick._core.update import from_stream
from unstick._runtimes.codex.manifest import CODEX
from unstick._runtimes.codex.schema import Thread, Turn
from unstick._runtimes.codex.translation.translator import Translator


class Stream:
    """A thread `t` whose turn began at 1000."""

    def __init__(self, *history, status="inProgress", **turn):
        self.now = 1000.0
        self.server = Server("s", "unix:/s", contact="connected", info=ServerSeen(CODEX))
        self.state = State(servers={"s": self.server})
        self.translator = Translator()
        self.watched = self.join("t", *history, status=status, **turn)

    def join(self, name, *items, parent=None, status="inProgress", **more):
        thread = {"id": name, "cwd": "/p", "status": {"type": "active"}, "parentThreadId": parent}
        watched = self.translator.describe(convert(thread, Thread))
        watched.joined = True
        turn = {"id": "u", "status": status, "startedAt": 1000, "items": list(items), **more}
        self.apply(self.translator.catch_up(watched, convert(turn, Turn)))
        return watched

    def apply(self, events):
        for event in events:
            from_stream.apply(self.state, self.server, event, self.now)

    def send(self, method, **params):
        self.now += 5
        self.apply(self.translator.notification(method, {"threadId": "t", **params}, self.now))

    def start(self, item):
        self.send("item/started", item=item | {"startedAtMs": int(self.now + 5) * 1000})

    def complete(self, item):
        self.send("item/completed", item=item | {"completedAtMs": int(self.now + 5) * 1000})

    def poll(self, name, stdin=""):
        self.send("item/commandExecution/terminalInteraction", itemId=name, stdin=stdin)
        self.next_step()

    def say(self, text):
        self.start({"type": "agentMessage", "id": "m"})
        self.complete({"type": "agentMessage", "id": "m", "text": text})

    def next_step(self):
        tokens = {"totalTokens": 1}
        self.send("thread/tokenUsage/updated", tokenUsage={"total": tokens, "last": tokens})

    def shows(self, later=0):
        return diagnose(self.state, self.state.sessions["t"], self.now + later)[:2]


def command(name, line="make", **more):
    return {"type": "commandExecution", "id": name, "command": f"/bin/bash -lc {line}", **more}


def test_a_command_outlives_its_step_until_the_model_turns_to_another():
    stream = Stream()
    stream.start(command("server", "serve"))
    stream.next_step()
    assert stream.shows() == ("working", "running `serve`")
    stream.start(command("other"))
    stream.complete(command("other"))
    stream.next_step()
    assert stream.shows(200) == ("stalled", "no first token for 3m 20s")
    stream.send("item/commandExecution/terminalInteraction", itemId="server")
    assert stream.shows() == ("working", "running `serve`")


def test_waiting_again_for_the_same_subagent_is_no_loop():
    stream = Stream()
    stream.join("child", parent="t")
    for number in range(8):
        wait = {"type": "collabAgentToolCall", "id": f"w{number}", "tool": "wait"}
        stream.start(wait)
        assert stream.shows() == ("waiting", 'waiting for "child"')
        stream.complete(wait)
        stream.next_step()
    assert stream.shows()[0] == "working"


def test_a_loop_that_began_before_unstick_is_seen():
    times = [{"startedAtMs": 1000_000 + n, "completedAtMs": 1000_001 + n} for n in range(0, 12, 2)]
    history = [command(f"c{n}", status="completed", **when) for n, when in enumerate(times)]
    assert Stream(*history).shows() == ("looping", "ran `make` 6 times")


def test_steps_are_counted_for_a_provider_that_reports_no_usage():
    stream = Stream()
    stream.start(command("one"))
    stream.complete(command("one"))
    stream.start({"type": "agentMessage", "id": "m"})
    assert stream.state.sessions["t"].turn.step.number == 2


def test_a_retry_counts_down_where_the_provider_says_how_long():
    stream = Stream()
    error = {"message": "Reconnecting... 2/5", "additionalDetails": "Please try again in 90.0s."}
    stream.send("error", error=error, willRetry=True)
    assert stream.shows() == ("retrying", "Please try again in 90.0s., attempt 2 in 1m 30s")


PROMPT, ANSWER = {"type": "userMessage", "id": "p"}, {"type": "agentMessage", "id": "a"}


@pytest.mark.parametrize(
    ("items", "turn", "shown"),
    [
        ([PROMPT, ANSWER], {"status": "completed"}, ("idle", "finished")),
        ([PROMPT], {"status": "completed"}, ("failed", "ended without an answer")),
        ([{"type": "contextCompaction", "id": "c"}], {"status": "completed"}, ("idle", "finished")),
        ([PROMPT], {"status": "failed", "error": {"message": "no quota"}}, ("failed", "no quota")),
        ([PROMPT], {"status": "interrupted", "durationMs": 5}, ("idle", "cancelled")),
        ([PROMPT], {"status": "interrupted"}, ("idle", "interrupted by a restart")),
    ],
)
def test_how_a_turn_ended(items, turn, shown):
    assert Stream(*items, **turn).shows() == shown


def test_a_request_that_only_the_terminal_got_still_shows_as_an_ask():
    stream = Stream()
    assert stream.watched.asks() == []
    waiting = {"type": "active", "activeFlags": ["waitingOnApproval"]}
    stream.send("thread/status/changed", status=waiting)
    (ask,) = stream.watched.asks()
    assert ask.session == "t"
    assert ask.terminal_only


def polling():
    stream = Stream()
    stream.start(command("cp"))
    stream.send("item/commandExecution/outputDelta", itemId="cp", delta="Overwrite? ")
    stream.next_step()
    for _ in range(15):
        stream.say("Still waiting.")
        stream.poll("cp")
    return stream


def test_polls_and_the_talk_between_them_are_no_progress():
    state, reason = polling().shows()
    assert state == "stalled"
    assert reason.endswith("last line `Overwrite?`")


@pytest.mark.parametrize(
    "work",
    [
        lambda stream: stream.poll("cp", "y\n"),
        lambda stream: stream.send("item/commandExecution/outputDelta", itemId="cp", delta="ok"),
        lambda stream: stream.start(command("other")),
        lambda stream: stream.complete(command("cp")),
        lambda s: [s.send("item/agentMessage/delta", itemId="m", delta="so") for _ in range(7)],
    ],
    ids=["typing", "output", "another call", "its end", "long writing"],
)
def test_anything_more_than_a_poll_is_progress(work):
    stream = polling()
    work(stream)
    assert stream.shows()[0] == "working"


HOOK = {"run": {"id": "h", "eventName": "stop", "executionMode": "sync"}}
COMPACTION = {"item": {"type": "contextCompaction", "id": "c"}}
BUFFERING = "model/safetyBuffering/updated"


@pytest.mark.parametrize(
    ("begin", "end", "name"),
    [
        (("hook/started", HOOK), ("hook/completed", HOOK), "running a Stop hook"),
        (("item/started", COMPACTION), ("item/completed", COMPACTION), "compacting its context;"),
        ((BUFFERING, {"showBufferingUi": True}), (BUFFERING, {}), "waiting for the provider's"),
        (
            ("modelProvider/authRecoveryStarted", {}),
            ("modelProvider/authRecoveryCompleted", {}),
            "renewing its login",
        ),
    ],
)
def test_a_phase_is_named_for_as_long_as_it_lasts(begin, end, name):
    stream = Stream(PROMPT)
    stream.send(begin[0], **begin[1])
    stream.next_step()
    assert stream.shows()[1].startswith(name)
    stream.send(end[0], **end[1])
    assert stream.shows() == ("working", "waiting for the first token")


@pytest.mark.parametrize(("awaited", "background"), [([], False), (["a"], False), (["b"], True)])
def test_a_subagent_is_in_the_background_unless_a_wait_is_for_it(awaited, background):
    stream = Stream(PROMPT)
    stream.join("a", parent="t")
    wait = {"type": "collabAgentToolCall", "id": "w", "tool": "wait", "receiverThreadIds": awaited}
    seen = [stream.state.sessions["a"].background]
    for step in (stream.start, stream.complete):
        step(wait)
        seen.append(stream.state.sessions["a"].background)
    assert seen == [True, background, True]


def test_a_command_that_was_never_approved_does_not_outlive_its_turn():
    stream = Stream(PROMPT)
    for name in ("running", "asked"):
        stream.start(command(name))
    params = {"threadId": "t", "itemId": "asked", "command": "make"}
    stream.apply(stream.translator.request(1, "item/commandExecution/requestApproval", params))
    stream.send("turn/completed", turn={"id": "u", "status": "interrupted", "durationMs": 5})
    assert list(stream.state.sessions["t"].detached) == ["running"]


def test_with_no_rollout_file_earlier_turns_tokens_are_left_out():
    stream = Stream(PROMPT)
    for total in (900_100, 900_300):
        usage = {
            name: {"totalTokens": count, "inputTokens": count}
            for name, count in (("total", total), ("last", 100))
        }
        stream.send("thread/tokenUsage/updated", tokenUsage=usage)
    assert stream.state.sessions["t"].account.tokens == 300


def test_a_command_that_the_model_types_into_is_not_what_holds_it_up_until_it_polls_again():
    stream = Stream()
    stream.start(command("repl", "python3"))
    stream.next_step()
    stream.poll("repl", "1 + 1\n")
    assert stream.shows(20) == ("working", "waiting for the first token")
    stream.poll("repl")
    assert stream.shows() == ("working", "running `python3`")


def test_a_server_that_logs_does_not_hide_a_hung_model():
    stream = Stream()
    stream.start(command("server", "serve"))
    stream.next_step()
    stream.start(command("other"))
    stream.complete(command("other"))
    stream.next_step()
    for number in range(40):
        stream.send("item/commandExecution/outputDelta", itemId="server", delta=f"GET /{number}\n")
    assert stream.shows() == ("stalled", "no first token for 3m 20s")


def test_a_request_that_was_broken_off_is_not_searched_for_refused_calls():
    stream = Stream()
    stream.start(command("one"))
    stream.complete(command("one"))
    stream.next_step()
    stream.next_step()  # with the same total
    assert not stream.watched.turn.unexplained_steps
