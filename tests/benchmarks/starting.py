"""How long it takes to open the window, and to ask for the status."""

import json
import subprocess
import time
from statistics import median

from tests.benchmarks.lab import PYTHON, UNSTICK, program
from tests.benchmarks.replay import Replay
from tests.benchmarks.table import milliseconds, ratio


def _in_turns(*measures, rounds):
    """The median of each, taken in turns. The first round only warms the caches."""
    results = [[measure() for measure in measures] for _ in range(rounds + 1)]
    return map(median, zip(*results[1:], strict=True))


def first_paint(lab):
    def paint(*command):
        with lab.window(*command) as window:
            return window.painted - window.launched

    ours, bare = _in_turns(lambda: paint(UNSTICK), lambda: paint(*program("bare_window")), rounds=7)
    baseline = "a bare Qt window with qasync and httpx"
    yield ratio("Start to first paint", milliseconds, ours, bare, baseline, 1.5)


def status(lab):
    def duration(*command):
        began = time.monotonic()
        subprocess.run(command, env=watch.env, stdout=subprocess.DEVNULL, check=True)
        return time.monotonic() - began

    with Replay(lab.recording) as replay:
        replay.begin(30, lab.recording.writing)
        with lab.run(UNSTICK, "watch", "--server", replay.url) as watch:
            watch.shows(running=30)
            command = [UNSTICK, "status", "--json"]
            assert (
                len(json.loads(subprocess.check_output(command, env=watch.env))["sessions"]) == 30
            )
            ours, bare = _in_turns(
                lambda: duration(*command),
                lambda: duration(PYTHON, "-c", "import httpx"),
                rounds=9,
            )
    baseline = '`python -c "import httpx"`'
    yield ratio("`unstick status --json`", milliseconds, ours, bare, baseline, 2.5)
