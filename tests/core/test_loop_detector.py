"""What is a loop, and what only looks like one."""

import time
from pathlib import Path

import pytest

from unstick._core import loops
from unstick._core.model.events import CallKind
from unstick._core.spinners import is_redraw


class Model:
    """Each call is a step of its own unless the program calls `again` without its model."""

    def __init__(self):
        self.trail, self.now, self.step = loops.Trail(), 0.0, 0

    def call(self, tool, arguments, result, *, lasting=0.1, after=3, again=False, **more):
        kind = CallKind.SHELL if tool == "bash" else CallKind.OTHER
        label = arguments["command"] if tool == "bash" else f"{tool} {arguments or ''}".strip()
        fingerprint = 0 if arguments is None else loops.fingerprint(tool, kind, arguments)
        started = self.now + after
        self.now, self.step = started + lasting, self.step + (not again)
        self.trail.called(
            fingerprint,
            kind,
            label,
            result,
            step=self.step,
            started=started,
            ended=self.now,
            **more,
        )

    def run(self, command, result="ok", **more):
        self.call("bash", {"command": command}, result, **more)

    def write(self, text, size=7):
        for start in range(0, len(text), size):
            self.trail.wrote(text[start : start + size], self.now)

    @property
    def rounds(self):
        return loop.rounds if (loop := self.trail.loop()) else 0


@pytest.fixture
def model():
    return Model()


@pytest.mark.parametrize("cycle", ["a", "ab", "aab", "abcdef"])
def test_a_cycle_is_counted_in_rounds_and_told_in_one_order(model, cycle):
    for name in cycle * 5:
        model.run(name)
    assert (model.trail.loop().labels, model.rounds) == (tuple(cycle), 5)
    model.run(cycle[0])
    assert model.trail.loop().labels == tuple(cycle)


def test_a_loop_dates_from_its_first_repeat_and_ends_with_a_new_call(model):
    model.run("ls")
    model.run("ls")
    first_repeat = model.now
    for _ in range(4):
        model.run("ls")
    assert model.trail.loop().since == first_repeat
    same, other = (loops.fingerprint("bash", CallKind.SHELL, {"command": c}) for c in ("ls", "pwd"))
    assert model.trail.loop([same]) and not model.trail.loop([other])
    model.run("pwd")
    assert not model.rounds


@pytest.mark.parametrize(
    "result",
    [
        "1 failed, 3 passed in 0.{n}3s",
        "\x1b[31mFAIL\x1b[0m sum ({n} ms)\nTime:        1.{n}2 s",
        "not ok 1 - sum\n# duration_ms {n}1.25",
        "FAILED\nreal\t0m{n}.003s",
        "2026-03-01T10:00:0{n}.120Z ERROR refused",
        "[10:00:0{n}] ERROR refused",
        "assert <Cart object at 0x7f3a{n}c0012d0> is None",
        "No such file: /tmp/pytest-of-me/pytest-{n}/test_a0/x, /tmp/tmp{n}k2x_9ab",
        "Chunk ID: a{n}f3c1\nWall time: 0.{n} seconds\nProcess exited with code 1",
        "Run options: --seed {n}77\n1 failure, {n}3.2 runs/s",
        "thread 'sum' (40{n}) panicked at src/lib.rs:4:5",
        "started in {n}ms\n" + "the same line\n" * 5000 + "failed in {n}2ms",
    ],
    ids=lambda result: result[:20],
)
def test_what_varies_and_means_nothing_does_not_hide_a_loop(model, result):
    for n in range(8, 13):
        model.run("make test", result.format(n=n % 10 or 77), lasting=60)
    assert model.rounds == 5


@pytest.mark.parametrize(
    "result",
    [
        "{n} failed in 0.31s",
        "migrated {n}00 rows",
        "{n}0%",
        "created 7c9e667{n}-7425-40de-944b-e07fc1f90ae7",
        "/tmp/tmp.Xk{n}9aB3dE",
        "the same line\n" * 2000 + "row {n}\n" + "the same line\n" * 2000,
    ],
    ids=lambda result: result[:20],
)
def test_a_result_that_changes_is_no_loop(model, result):
    for n in range(9):
        model.run("./next", result.format(n=n))
    assert not model.rounds


def test_a_new_description_does_not_make_a_new_command(model):
    for n in range(5):
        model.call("bash", {"command": "make", "description": f"Try {n}"}, "error")
    assert model.rounds == 5


def test_a_failing_test_with_a_new_edit_each_time_is_no_loop(model):
    for n in range(9):
        model.call("edit", {"path": "a.py", "new": n}, "done")
        model.run("pytest", "1 failed")
    assert not model.rounds


@pytest.mark.parametrize(
    "check",
    [
        lambda m: m.run("sleep 10; cat build", "pending", lasting=10),
        lambda m: (m.run("sleep 0.5", ""), m.run("cat build", "pending")),
        lambda m: m.run("timeout 30 tail -f log", "", lasting=30),
        lambda m: m.run("./check", "pending", lasting=30, slept=True),
        lambda m: m.call("write_stdin", {"session": 1, "chars": ""}, "running", lasting=5),
        lambda m: m.call("status", {"job": 1}, "pending", after=10, again=True),
    ],
)
def test_checks_with_a_pause_between_are_no_loop(model, check):
    for _ in range(9):
        check(model)
    assert not model.rounds


@pytest.mark.parametrize("command", ["grep -r sleep .", "sleep 0; cat build"])
def test_the_word_sleep_is_no_pause(model, command):
    for _ in range(5):
        model.run(command)
    assert model.rounds == 5


@pytest.mark.parametrize(("arguments", "result"), [(None, ""), (None, "ok"), ({}, "")])
def test_calls_that_show_nothing_to_compare_are_no_loop(model, arguments, result):
    for _ in range(20):
        model.call("fetch", arguments, result)
    assert not model.rounds


def test_a_refused_call_with_no_arguments_is_a_loop(model):
    for _ in range(5):
        model.call("exec_command", {}, "failed to parse function arguments: missing field `cmd`")
    assert model.rounds == 5


def test_a_stop_hook_is_a_loop_only_while_nothing_new_is_done(model):
    for n in range(9):
        model.run(f"fix {n}")
        model.trail.sent_back("the tests still fail", model.now)
    assert not model.rounds
    for _ in range(4):
        model.trail.sent_back("the tests still fail", model.now)
    loop = model.trail.loop()
    assert (loop.what, loop.labels, loop.rounds) == ("hook", ("the tests still fail",), 5)


PROSE = (Path(__file__).parents[2] / "docs" / "contributing" / "architecture.md").read_text()


@pytest.mark.parametrize("passage", ["wait ", "Let me check that again.\n", PROSE[:1700]], ids=len)
@pytest.mark.parametrize("size", [3, 5000])
def test_text_that_repeats_is_a_loop_until_it_stops(model, passage, size):
    model.write(PROSE[2000:2777])
    model.write(passage * (22 * max(len(passage), 500) // len(passage)), size)
    assert model.trail.loop().what == "text" and 20 <= model.rounds <= 22
    model.write(PROSE[3000:4000])
    assert not model.rounds


@pytest.mark.parametrize(
    "text",
    [
        PROSE,
        Path(loops.__file__).read_text(),
        PROSE[:3000] * 3,  # drafted, corrected and given
        "".join(f'{{"id": {n}, "name": "user", "active": true}},\n' for n in range(500)),
        "0, 0, 0, 0,\n" * 2000,
    ],
    ids=["prose", "code", "drafts", "records", "zeros"],
)
def test_ordinary_text_is_no_loop(model, text):
    for start in range(0, len(text), 100):
        model.write(text[start : start + 100])
        assert model.rounds < loops.NAMED_AT


@pytest.mark.parametrize("filler", ["1", "1h ", "1:", " ", "1."])
def test_a_result_made_to_be_slow_is_compared_at_once(model, filler):
    began = time.process_time()
    model.run("cat", filler * 1_000_000)
    assert time.process_time() - began < 0.2


METER = "\r  0     0    0     0      0      0 --:--:--  0:00:{:02} --:--:--     0"


@pytest.mark.parametrize(
    ("before", "added", "redraw"),
    [
        ("Dload  Upload\n" + METER.format(1), METER.format(2), True),
        (METER.format(1) * 200, METER.format(2), True),
        ("\x1b[1G\x1b[0K⠋", "\x1b[1G\x1b[0K⠙", True),
        ("\r| Waiting (9s)", "\r/ Waiting (10s)", True),
        ("Working |\b/", "\b-", True),
        ("\r⠋ Fetching\r⠙ Fetching", "\r⠹", True),
        ("\r⠋ Fetching\r⠙", " Fetching", True),
        ("\r⠋ Fetching\r⠙", " Fetching\r⠹ Fetching", True),
        ("\r 41%", "\r 42%", False),
        ("\r[##   ]", "\r[###  ]", False),
        ("\r⠋ Compiling a", "\r⠙ Compiling b", False),
        ("\r⠋ Building", "\rbuilt a\n\r⠙ Building", False),
        ("\rtests ..", ".", False),
        ("ok\r\n", "ok\r\n", False),
        ("", ".", False),
    ],
)
def test_a_spinner_is_told_from_output(before, added, redraw):
    assert is_redraw(before[-8000:], (before + added)[-8000:]) == redraw
