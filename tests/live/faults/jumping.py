"""Run Unstick on a clock that SIGUSR1 sets an hour forward and SIGUSR2 an hour back."""

import signal
import time

real, offset = time.time, 0


def jump(number, frame):
    global offset
    offset += 3600 if number == signal.SIGUSR1 else -3600


if __name__ == "__main__":
    time.time = lambda: real() + offset
    signal.signal(signal.SIGUSR1, jump)
    signal.signal(signal.SIGUSR2, jump)

    from unstick._cli.main import main

    main()
