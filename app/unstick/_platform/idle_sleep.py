"""Keep the machine from sleeping for want of input. Closing its lid still puts it to sleep."""

import threading


class WakeLock:
    """Held from when it is made until `release`, if the system offers that.

    wakepy asks GNOME or another freedesktop.org desktop over D-Bus, or runs macOS's `caffeinate`.
    Its calls block, and must all be made by one thread.
    """

    def __init__(self) -> None:
        self.granted: bool | None = None  # None until the system has answered
        self._released = threading.Event()
        threading.Thread(target=self._hold, name="wake lock", daemon=True).start()

    def release(self) -> None:
        self._released.set()

    def _hold(self) -> None:
        try:
            from wakepy import keep

            with keep.running(on_fail="pass") as mode:
                self.granted = bool(mode.active)
                if mode.active:
                    self._released.wait()
        finally:
            self.granted = bool(self.granted)
