"""How fast events go through the supervisor, and what a million of them leave behind."""

import time
from statistics import median

from tests.benchmarks.lab import UNSTICK, program
from tests.benchmarks.replay import Replay
from tests.benchmarks.table import megabytes, ratio


def _flood(replay, client, sessions, stage) -> int:
    """Play whole turns, then an ask: the client has dealt with them all once it prints that."""
    events = replay.flood(sessions, stage)
    (last,) = replay.begin(1, replay.recording.writing)
    client.printed(replay.ask(last))
    replay.answer(last)
    assert replay.subscriptions == 1, "the client reconnected, and so skipped events"
    return events


def events(lab):
    def rate(*command):
        with Replay(lab.recording) as replay, lab.run(*command, replay.url) as client:
            client.printed("connected")
            before = client.cpu()
            return _flood(replay, client, 200, lab.recording.finished) / (client.cpu() - before)

    rounds = [(rate(UNSTICK, "watch", "--server"), rate(*program("bare_stream"))) for _ in range(3)]
    ours, bare = map(median, zip(*rounds, strict=True))
    measure = "Events per CPU second through `unstick watch`"
    yield ratio(measure, "{:,.0f}".format, ours, bare, "bare httpx-sse and json", 0.6, "≥")


def soak(lab):
    recording = lab.recording
    whole = recording.finished.events
    others = len(recording.shortened(whole, words=0).events)
    turn = recording.shortened(whole, words=max(1, 100 - others))
    with Replay(recording) as replay, lab.window(UNSTICK, "--server", replay.url) as window:
        window.shows(running=0)
        memory = []
        for sessions in (1000, 9000):
            replay.flood(sessions, turn)
            (last,) = replay.begin(1, recording.asking)
            window.shows(running=len(memory) + 1, asks=1)
            replay.answer(last)
            time.sleep(2)
            memory.append(window.memory())
        assert replay.subscriptions == 1, "Unstick reconnected, and so skipped events"
    measure = "Memory after a million events and 10,000 finished sessions"
    yield ratio(measure, megabytes, memory[1], memory[0], "after the first tenth", 1.1)
