"""A real notification daemon on a private display and D-Bus session."""

import json
import os
import subprocess
import time
from contextlib import ExitStack

# No service folders: nothing is started on demand, so a stopped daemon stays stopped.
_BUS = """<busconfig><type>session</type><listen>unix:path={path}</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/>
<allow own="*"/></policy></busconfig>"""


def _end(process):
    process.terminate()
    process.communicate()


class Dunst:
    """`env` is what a program needs to reach it. The daemon itself runs after `start`."""

    def __init__(self, folder):
        self._folder = folder
        self._stack = ExitStack()
        self._daemon = None

    def __enter__(self):
        (self._folder / "bus.conf").write_text(_BUS.format(path=self._folder / "bus"))
        display = self._first_line("Xvfb", "-displayfd", "1", "-screen", "0", "900x700x24")
        config = f"--config-file={self._folder / 'bus.conf'}"
        bus = self._first_line("dbus-daemon", config, "--print-address")
        self.env = {"DISPLAY": f":{display}", "DBUS_SESSION_BUS_ADDRESS": bus}
        self._stack.callback(self.stop)
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _first_line(self, *command):
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self._stack.callback(_end, process)
        return process.stdout.readline().strip()

    def start(self, markup="full"):
        self.stop()
        menu = self._folder / "menu"
        menu.write_text(f'#!/bin/sh\ngrep -F -m1 -f "{self._folder}/choice"\n')
        menu.chmod(0o755)
        config = self._folder / "dunstrc"
        config.write_text(f"[global]\nmarkup = {markup}\ndmenu = {menu}\nformat = %s\\n%b\n")
        self._daemon = subprocess.Popen(["dunst", "-conf", config], env=os.environ | self.env)
        give_up = time.monotonic() + 60
        while self._control("count", check=False).returncode:
            assert time.monotonic() < give_up, "dunst did not start"
            time.sleep(0.05)

    def stop(self):
        if self._daemon:
            _end(self._daemon)
            self._daemon = None

    def _control(self, *arguments, check=True):
        command, env = ["dunstctl", *arguments], os.environ | self.env
        return subprocess.run(command, env=env, capture_output=True, text=True, check=check)

    def displayed(self):
        return int(self._control("count", "displayed").stdout)

    def closed(self):
        """The text of each notification that has left the screen, newest first, as it was drawn
        but still in Pango's markup."""
        (listed,) = json.loads(self._control("history").stdout)["data"]
        return [each["message"]["data"] for each in listed]

    def press(self, label):
        """dunst draws no buttons: they are lines of a menu. Does nothing if none has `label`."""
        (self._folder / "choice").write_text(f"#{label} (")
        self._control("context")
