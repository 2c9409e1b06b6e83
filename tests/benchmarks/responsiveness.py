"""How soon an ask is on the screen, and the longest that the window keeps a person waiting."""

import random
import time
from contextlib import nullcontext
from statistics import quantiles

from tests.benchmarks.lab import UNSTICK, program
from tests.benchmarks.replay import Replay
from tests.benchmarks.screen import moment_when
from tests.benchmarks.table import Row, milliseconds

ASKS = 60


class Card:
    """Knows an ask's card by its pixels: the lines of the inbox that one always changes."""

    def __init__(self, screen, raise_ask, answer):
        left, top, width, height = screen.window_box()
        self._line = lambda y: screen.line(y, left + width * 2 // 3, left + width)
        below_the_summary = range(top + 80, top + height // 2)

        def steady_lines():
            frames = []
            for wait in (0.45, 1.1):  # its buttons wake up, and its age ticks
                time.sleep(wait)
                frames.append({(y, self._line(y)) for y in below_the_summary})
            return frames[0] & frames[1]

        for _ in range(2):  # the first ask may bring a notice that moves the inbox
            raise_ask()
            with_card = steady_lines()
            answer()
            without = steady_lines()
        self._lines = sorted(with_card - without)
        assert len(self._lines) > 30, "no card appeared"

    def is_painted(self) -> bool:
        return all(self._line(y) == pixels for y, pixels in self._lines)


def ask(lab):
    pauses = random.Random(0)  # so that asks fall anywhere in the window's ticks
    with Replay(lab.recording) as replay:
        asker, *others = replay.begin(31, lab.recording.writing)
        with (
            lab.run(*program("bare_stream"), replay.url) as bare,
            lab.window(UNSTICK, "--server", replay.url) as window,
        ):
            bare.printed("connected")
            window.shows(running=31)
            lab.screen.xdotool("mousemove", 0, 0)  # cards hold still under the pointer
            card = Card(lab.screen, lambda: replay.ask(asker), lambda: replay.answer(asker))

            def delays():
                sent, ask = time.monotonic(), replay.ask(asker)
                painted = moment_when(card.is_painted, "the card", 20)
                received = bare.printed(ask)
                time.sleep(0.05)
                replay.answer(asker)
                moment_when(lambda: not card.is_painted(), "the card to go", 20)
                time.sleep(pauses.uniform(0.05, 0.15))
                return painted - sent, received - sent, painted - received

            for rate, target in ((0, 50), (150, 50), (6000, 100)):
                when = f", during {rate:,} events/s" if rate else ""
                with replay.writing(others, rate) if rate else nullcontext():
                    samples = [delays() for _ in range(ASKS)]
                ours, theirs, later = (quantiles(s, n=20)[-1] for s in zip(*samples, strict=True))
                measure = f"Ask on the wire to card painted, p95{when}"
                baseline = f"{milliseconds(theirs)}, a bare SSE client's receipt"
                yield Row(measure, milliseconds(ours), baseline, later * 1000, "≤", target, " ms")


def pause(lab):
    screen, recording = lab.screen, lab.recording
    with (
        Replay(recording) as replay,
        lab.window(*program("timed_window"), "--server", replay.url) as window,
    ):
        window.shows(running=0)
        time.sleep(1)
        left, top, width, height = screen.window_box()
        began = time.monotonic()
        writers = []
        for _ in range(20):
            writers += replay.begin(90, recording.writing)
            replay.begin(10, recording.asking)
        with replay.writing(writers, 1000):
            time.sleep(6)
            for across in (0.3, 0.85):  # the tree, then the inbox
                screen.xdotool("mousemove", left + int(width * across), top + height // 3)
                screen.xdotool("click", "--repeat", 30, "--delay", 30, 5)
            screen.xdotool("mousemove", left + width // 5, top + height // 3, "click", 1)
            screen.xdotool("key", "--delay", 100, *["Down"] * 10)
            screen.xdotool("key", "--delay", 400, "ctrl+f", "p", "minus", "3", *["BackSpace"] * 3)
            time.sleep(5)
        pauses = [line.split() for at, line in window.lines if at > began]
        window.shows(running=2000, asks=200)
    longest, computing = (max(float(p[i]) for p in pauses if p[0] == "pause") for i in (1, 2))
    measure = "Longest pause of the window, 2,000 sessions and 200 asks"
    ours = f"{milliseconds(longest)} (CPU {milliseconds(computing)})"
    yield Row(measure, ours, "none", longest * 1000, "≤", 100, " ms")
