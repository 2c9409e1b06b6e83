"""What the open window costs in memory and CPU: on busy sessions, on none, and after thousands."""

import os
import pty
import shutil
import subprocess
import termios
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil

from tests.benchmarks.lab import UNSTICK, cpu_time
from tests.benchmarks.replay import Replay
from tests.benchmarks.screen import moment_when, virtual_screen
from tests.benchmarks.table import Row, megabytes, of_a_core, ratio
from tests.live.bed.script import Hang, Stream
from tests.support.loopback import wait_for

PERIOD = 21  # seconds; long enough for two polls
PROCESSES = {"other": 240, "node": 60}  # about what discovery has to look through on a desktop


def _a_long_period():
    """Long enough for each quiet session's messages to be read again."""
    time.sleep(3 * PERIOD)


def _shares_of_a_core(*pids, meanwhile=lambda: time.sleep(PERIOD)) -> list[float]:
    began, before = time.monotonic(), [cpu_time(pid) for pid in pids]
    meanwhile()
    used = [cpu_time(pid) - start for pid, start in zip(pids, before, strict=True)]
    return [each / (time.monotonic() - began) for each in used]


@contextmanager
def _terminal_on(agent, run):
    """`opencode attach` in a terminal of 120 by 40, once it shows the session."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 120))
    agent.env["TERM"] = "xterm-256color"
    command = [agent.binary, "attach", agent.url, "--session", run.id]
    process = agent.spawn(*command, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    drawn = bytearray()

    def drain():
        with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
            while data := terminal.read(65536):
                drawn.extend(data)

    threading.Thread(target=drain, daemon=True).start()
    try:
        wait_for(lambda: run.script.prompt[-12:].encode() in drawn, what="the terminal to draw")
        yield psutil.Process(process.pid)
    finally:
        process.kill()


@contextmanager
def _in_a_tray(lab):
    """A second Unstick, on a screen of its own that has a tray, with its window closed."""
    with virtual_screen(lab.folder()) as screen, lab.run("trayer", DISPLAY=screen.name):
        moment_when(lambda: screen.windows("--class", "trayer"), "the tray")
        with lab.run(UNSTICK, "--hidden", DISPLAY=screen.name) as hidden:
            yield hidden
            assert not screen.windows("--name", "Unstick$"), "the window opened"


def busy(lab):
    baseline = "`opencode attach` on one of them"
    every = 0.2
    thinking = [Hang(after="Let me see. ", then=Stream(every=every)) for _ in range(30)]
    with lab.opencode() as agent:
        runs = [agent.start(move, title=f"Task {number}") for number, move in enumerate(thinking)]
        with (
            _terminal_on(agent, runs[0]) as terminal,
            lab.window(UNSTICK) as window,
            _in_a_tray(lab) as hidden,
        ):
            window.shows(running=30)
            hidden.shows(running=30)
            pids = window.process.pid, hidden.process.pid, terminal.pid
            time.sleep(8)  # the terminal goes on loading after it has drawn
            silent = _shares_of_a_core(*pids, meanwhile=_a_long_period)
            memory = window.memory(), terminal.memory_info().rss
            for move in thinking:  # in step, their words would share a wake-up and cost less
                move.release.set()
                time.sleep(every / len(thinking))
            time.sleep(2)
            writing = _shares_of_a_core(*pids)
            window.shows(running=30)
            hidden.shows(running=30)
    yield ratio("Memory, window on 30 busy sessions", megabytes, *memory, baseline, 0.75)
    for index, place in enumerate(("window", "tray")):
        for doing, shares in (("are silent", silent), ("write 5 words a second", writing)):
            measure = f"CPU, {place}, while those sessions {doing}"
            yield ratio(measure, of_a_core, shares[index], shares[-1], baseline, 0.4)


def idle(lab):
    with ExitStack() as stack:
        folder = lab.folder()
        (folder / "server.js").write_text("read _")
        for name, count in PROCESSES.items():
            (folder / name).symlink_to(shutil.which("dash"))
            for _ in range(count):
                command = [folder / name, "server.js"]
                stack.enter_context(subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE))
        with lab.window(UNSTICK) as window:
            time.sleep(8)  # discovery looks at each new process three times
            (share,) = _shares_of_a_core(window.process.pid)
            assert window.snapshot()["servers"] == []
    measure = "CPU, nothing running, discovery on"
    yield Row(measure, of_a_core(share), "one core", share * 100, "≤", 0.5, "%")


def soak(lab):
    recording = lab.recording
    whole = recording.finished.events
    others = len(recording.shortened(whole, words=0).events)
    turn = recording.shortened(whole, words=max(1, 100 - others))
    with Replay(recording) as replay, lab.window(UNSTICK, "--server", replay.url) as window:
        window.shows(running=0)
        memory = []
        for _ in range(5):  # in one long flood its polls would time out, and it would reconnect
            replay.flood(1000, turn)
            (last,) = replay.begin(1, recording.asking)
            window.shows(running=len(memory) + 1, asks=1)
            replay.answer(last)
            time.sleep(2)
            memory.append(window.memory())
        assert replay.subscriptions == 1, "Unstick reconnected, and so skipped events"
    measure = "Memory after 500,000 events and 5,000 finished sessions"
    yield ratio(measure, megabytes, memory[-1], memory[0], "after the first fifth", 1.1)
