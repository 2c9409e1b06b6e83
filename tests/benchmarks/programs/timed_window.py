"""The real `unstick`, with a 5 ms timer on its event loop that prints each pause it meets."""

import time

import qasync
from PySide6.QtCore import Qt, QTimer

from unstick._cli.main import main

run_forever = qasync.QEventLoop.run_forever


def run_timed(loop):
    last = time.monotonic(), time.thread_time()

    def beat():
        nonlocal last
        before, last = last, (time.monotonic(), time.thread_time())
        if last[0] - before[0] > 0.01:
            print("pause", last[0] - before[0], last[1] - before[1], flush=True)

    timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(beat)
    timer.start()
    return run_forever(loop)


qasync.QEventLoop.run_forever = run_timed
main()
