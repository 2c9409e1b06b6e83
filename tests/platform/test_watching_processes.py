"""Finding a command's process, an agent that halts, and what is left where signals are hidden."""

import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.support.loopback import wait_for
from unstick._core.model.blocked import Input, MaybeTimer, Serving, Sleeping
from unstick._platform import command_lines
from unstick._platform.blocking import look, watch
from unstick._platform.blocking.stdio_servers import unanswered
from unstick._platform.blocking.tcp import Tcp
from unstick._platform.halts import AgentWatch
from unstick._platform.launchers import behind_launchers
from unstick._platform.process_table import ProcessTable
from unstick._platform.processes import Scanner


@pytest.fixture
def start(tmp_path):
    def end(child):
        for each in reversed([child, *child.children(recursive=True)]):
            with suppress(psutil.Error):
                each.kill()

    def begin(line, ready=lambda process: True, **options):
        options = {"start_new_session": True, "stdin": subprocess.PIPE, **options}
        child = stack.enter_context(subprocess.Popen(["bash", "-c", line], cwd=tmp_path, **options))
        process = psutil.Process(child.pid)
        stack.callback(end, process)
        wait_for(lambda: ready(process))
        return process

    with ExitStack() as stack:
        yield begin


def test_a_line_is_found_in_a_shell_however_it_was_quoted(start):
    line = """echo 'a "b"' > /dev/null; sleep 600; true"""
    shell = start("eval " + "'" + line.replace("'", "'\\''") + "'", lambda p: p.children())
    assert command_lines.runs(shell, line)
    for other in ("sleep 601", "sleep 60", "leep 600", ""):
        assert not command_lines.runs(shell, other)


@pytest.mark.parametrize(
    "line", ["cd . && ./build $HOME", "nice sh -c 'sleep 600; true'", "timeout $((600)) sleep 600"]
)
def test_a_shell_that_became_its_last_program_is_found_by_that(start, tmp_path, line):
    (tmp_path / "build").write_text("#!/bin/sh\nsleep 600; true\n")
    (tmp_path / "build").chmod(0o755)
    process = start(
        line, lambda p: p.name() != "bash" and [c for c in p.children() if c.name() == "sleep"]
    )
    assert command_lines.became(process, line)
    assert not command_lines.became(process, "sh ./other")
    assert not command_lines.became(process.children()[0], "sleep 600")  # it leads no group


@pytest.mark.parametrize("line", ["python3 build.py", "python3 -m pytest 2>&1", "echo 0"])
def test_a_server_of_the_agents_is_not_taken_for_a_command(start, line):
    server = start("python3 -m http.server -b 127.0.0.1 0", lambda p: "-m" in p.cmdline())
    assert not command_lines.runs(server, line) and not command_lines.became(server, line)


def test_a_stopped_agent_is_halted_until_it_goes_on(start):
    process = start("exec sleep 600", lambda p: p.name() == "sleep")
    agent = AgentWatch(process.pid)
    process.suspend()
    wait_for(lambda: process.status() == "stopped")
    assert agent.sample(100) is None
    halt = agent.sample(102)
    assert (halt.how, halt.pid, halt.since) == ("stopped", process.pid, 100)
    process.resume()
    wait_for(lambda: process.status() == "sleeping")
    assert agent.sample(104) is None


@pytest.mark.parametrize("main_thread", [True, False])
def test_an_agent_spins_if_any_of_its_threads_does(start, main_thread):
    spin = "threading.Thread(target=lambda: all(itertools.repeat(1)))"
    code = f"import itertools, threading; {spin}.{'run' if main_thread else 'start'}()"
    process = start(f"exec {sys.executable} -c '{code}'", lambda p: p.cpu_times().user > 0.2)
    agent = AgentWatch(process.pid)

    def after_more_cpu(now):
        used = process.cpu_times().user
        wait_for(lambda: process.cpu_times().user > used + 0.3)
        return agent.sample(now)

    assert [agent.sample(99), after_more_cpu(100), after_more_cpu(105)] == [None] * 3
    assert after_more_cpu(110).how == "spinning"
    assert agent.sample(200) is None  # it has used next to nothing since


def blocker_of(process, expected):
    """On a clock that skips ahead, once the processes have come to rest."""
    table, now = ProcessTable(), time.time()
    command = watch.CommandWatch(process.pid, psutil.Process(), now)
    clock = iter(range(1, 10**6))

    def named():
        table.refresh()
        samples = [command.sample(table, Tcp(), "", now + 6 * next(clock)) for _ in range(4)]
        rests = not any(sample.active for sample in samples)
        return rests and isinstance(samples[-1].blocker, expected) and samples[-1]

    return wait_for(named).blocker


SERVER = f"{sys.executable} -m http.server -b 127.0.0.1 0 >/dev/null"


@pytest.mark.parametrize("hidden", ["wchan", "/proc"])
def test_less_is_said_where_the_system_hides_a_signal(start, monkeypatch, hidden):
    if hidden == "wchan":
        monkeypatch.setattr(look, "_wait", lambda _: look.Wait.HIDDEN)
    else:
        monkeypatch.setattr(look, "is_linux", lambda: False)
        monkeypatch.setattr(watch, "is_linux", lambda: False)
    assert blocker_of(start("sleep 600"), Sleeping).until > time.time() + 500
    assert blocker_of(start(SERVER), Serving).port
    assert blocker_of(start("ln -s $(which cat) vim; ./vim"), Input).what == "editor"
    blocker_of(start("cat", lambda p: p.name() == "cat"), type(None))


@pytest.mark.parametrize("wait", ["asyncio.run(asyncio.sleep(600))", "threading.Event().wait(600)"])
def test_a_timer_that_yama_hides_is_not_taken_for_a_hang(start, monkeypatch, wait):
    process = start(f"exec {sys.executable} -c 'import asyncio, threading; {wait}'")
    blocker_of(process, Sleeping)
    read = look._read
    monkeypatch.setattr(look, "_read", lambda path: "" if path.endswith("syscall") else read(path))
    blocker_of(process, MaybeTimer)


def test_the_mcp_server_that_has_not_answered_is_told_from_one_that_has(start, tmp_path):
    lines = {
        "ready": "read request; printf %200s; touch ready; read next",
        "downloading": "printf %200s >&2; touch downloading; sleep 600; true",
        "mute": "read request; touch mute; read next",
    }
    commands = {name: ["bash", "-c", line] for name, line in lines.items()} | {"remote": []}
    assert unanswered(os.getpid(), commands) == list(commands)
    with ExitStack() as stack:
        for name, line in lines.items():
            ours, its = map(stack.enter_context, socket.socketpair())
            ours.sendall(b"initialize\n")
            start(line, lambda _, name=name: (tmp_path / name).exists(), stdin=its, stdout=its)
        assert unanswered(os.getpid(), commands) == ["downloading", "mute"]


@pytest.mark.parametrize(
    ("line", "is_behind"),
    [("sleep 600; true", True), ("sleep 600 >/dev/null; true", False), ("(read a); true", False)],
    ids=["launched", "a command of its own", "a child that has only been forked"],
)
def test_an_agent_is_found_behind_its_launcher_and_is_not_its_own_child(start, line, is_behind):
    def has_settled(process):
        return [c for c in process.children() if c.name() == "sleep" or "read" in line]

    first = start(line, has_settled, stdout=subprocess.PIPE)
    assert behind_launchers(first) == (first.children()[0] if is_behind else first)


def test_an_agents_child_is_no_second_agent_but_a_daemon_is_found(start, tmp_path):
    (tmp_path / "some-agent").symlink_to("/bin/bash")
    os.mkfifo(tmp_path / "never")
    agent = start("exec ./some-agent -c '(read a < never); true'", lambda p: p.children())
    (child,) = agent.children()

    def found():
        return [each.pid for each in Scanner(["some-agent"]).scan()]

    try:
        assert found() == [agent.pid]
        agent.kill()
        wait_for(lambda: child.ppid() != agent.pid)
        assert found() == [child.pid]
    finally:
        child.kill()
