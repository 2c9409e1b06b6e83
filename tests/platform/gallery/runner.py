"""Be the agent for every case at once, under a real supervisor, as a user who is not root.

    python -m tests.platform.gallery.runner FOLDER

It prints, for each case, its last cause, when that was named, its limit, and whether it ever had
a card.
"""

import asyncio
import fcntl
import json
import os
import pty
import socket
import sqlite3
import subprocess
import sys
import termios
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from tests.platform.gallery.cases import HANGS, LOOK_ALIKES
from tests.support.loopback import free_port, wait_for
from tests.support.monitor import monitor
from tests.support.scripted import Program, ScriptedSource
from unstick._core.api.requests import ReloadConfig
from unstick._core.model import events as e

NOBODY = 65534
PATIENCE = 90
BUILDER = """
import socket, sys
connection = socket.socket(fileno=int(sys.argv[1])).accept()[0]
connection.recv(1000)
while True: pass
"""


def run_gallery(*names):
    """Run the named cases, or all, in a process of their own."""
    # Where root is the only user that a namespace has, a namespace inside it makes another.
    stays_root = os.getuid() == 0 and not can_change_user()
    ordinary = ["unshare", "--map-user=1000", "--map-group=1000"] if stays_root else []
    with TemporaryDirectory() as folder:  # pytest's own folders are closed to other users
        command = [*ordinary, sys.executable, "-m", "tests.platform.gallery.runner", folder, *names]
        done = subprocess.run(
            command, cwd=Path(__file__).parents[3], capture_output=True, text=True
        )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def can_change_user():
    """Not in a user namespace that maps root alone. The real user is not root there."""
    return os.getuid() == 0 and Path("/proc/self/uid_map").read_text().split()[2] != "1"


def become_nobody(folder):
    for path in (folder, *folder.rglob("*")):
        os.chown(path, NOBODY, NOBODY)
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)


async def trickle(reader, writer):
    with suppress(ConnectionError, asyncio.CancelledError):
        while True:
            writer.write(b"some bytes\n")
            await writer.drain()
            await asyncio.sleep(0.5)


async def echo_pings(reader, writer):
    with suppress(ConnectionError, asyncio.CancelledError):
        while data := await reader.read(1000):
            writer.write(data if data.startswith(b"ping") else b"")


def start_builder(folder, listener):
    """A daemon that is no command's, and holds a lock while it works."""
    (program := folder / "builder").symlink_to("/usr/bin/python3")  # no case's line is in its own
    command = ["nice", "-n", "19", "flock", folder / "building", program, "-c", BUILDER]
    fd = listener.fileno()
    builder = subprocess.Popen([*command, str(fd)], pass_fds=[fd], start_new_session=True, cwd="/")
    wait_for(lambda: psutil.Process(builder.pid).children())


async def obstacles(folder, stack):
    """Take the locks and open the ports that the cases run into."""
    fcntl.flock(stack.enter_context((folder / "held").open("w")), fcntl.LOCK_EX)
    database = sqlite3.connect(folder / "held.db")
    stack.callback(database.close)
    database.execute("begin exclusive")
    mute = stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=100))
    full = stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=0))
    stack.enter_context(socket.create_connection(full.getsockname()))
    slow = (await asyncio.start_server(trickle, "127.0.0.1", 0)).sockets[0]
    pinged = (await asyncio.start_server(echo_pings, "127.0.0.1", 0)).sockets[0]
    builder = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    return {"MUTE": mute, "FULL": full, "SLOW": slow, "PINGED": pinged, "BUILDER": builder}


class Command:
    def __init__(self, name, case, folder, ports, program):
        self.name, self.case, self.output, self._program = name, case, "", program
        folder.mkdir()
        path = "/usr/bin:/bin:/usr/sbin:/sbin:" + os.environ["PATH"]
        env = {"PATH": path, "HOME": str(folder), "TERM": "xterm", "LANG": "C.UTF-8"}
        env |= {"OWN": str(free_port()), "npm_config_update_notifier": "false", **ports}
        on_terminal = case.stdin in ("terminal", "typing")
        self.screen, stdout = pty.openpty() if on_terminal else os.pipe()
        if on_terminal:
            termios.tcsetwinsize(stdout, (24, 80))
        stdin = stdout if on_terminal else subprocess.DEVNULL
        if case.stdin == "pipe":
            stdin = os.pipe()[0]
        elif case.stdin == "socket":
            stdin, _ = (each.detach() for each in socket.socketpair())
        self.started = time.time()
        program.tell(
            e.SessionSeen(name),
            e.TurnStarted(name, self.started),
            e.CallSeen(name, "call", "bash", e.CallKind.SHELL, self.started, case.command),
        )
        session = ["setsid", "--ctty"] if on_terminal else ["setsid"]
        self.process = subprocess.Popen(
            [*session, "bash", "-c", case.command],
            cwd=folder, env=env, stdin=stdin, stdout=stdout, stderr=stdout,
        )  # fmt: skip
        asyncio.get_running_loop().add_reader(self.screen, self._read)

    def _read(self):
        self.output = (self.output + os.read(self.screen, 1 << 16).decode(errors="replace"))[-8000:]
        self._program.tell(e.CallSeen(self.name, "call", output=self.output))
        del self._program.replays[self.name][-1]  # or a poll would replay every spinner's frame


async def observe(m, commands, found, done):
    """Record every row until `done(case, row)` holds for them all."""
    give_up = time.monotonic() + PATIENCE
    while time.monotonic() < give_up:
        rows = {row["id"]: row for row in (await m.backend.snapshot())["sessions"]}
        for command in commands:
            command.process.poll()  # an agent reaps its shell
            row, record = rows[command.name], found[command.name]
            if (row["cause"] or {}).get("kind") != (record["cause"] or {}).get("kind"):
                record["named_after"] = time.time() - command.started
            record.update(cause=row["cause"], reason=row["reason"], output=command.output[-300:])
            record["limit"] = row["deadline"] and row["deadline"]["description"]
            record["card"] = record["card"] or (row["needs_you"] and row["reason"])
            if command.case.stdin == "typing":
                os.write(command.screen, b"1 + 1\n")
        if all(done(command, rows[command.name]) for command in commands):
            return
        await asyncio.sleep(0.5)


def is_named(command, row):
    kind = (row["cause"] or {}).get("kind")
    return command.case.kind in (None, "unknown", kind)


async def main(folder, cases):
    program = Program("scripted://gallery", pid=os.getpid())
    sources = [ScriptedSource({program.url: program})]
    found = {name: {"cause": None, "named_after": None, "card": None} for name in cases}
    async with monitor(folder / "home", discover=True, sources=sources, socket=False) as m:
        await m.server(health="connected")
        with ExitStack() as stack:
            sockets, commands = await obstacles(folder, stack), []
            ports = {name: str(each.getsockname()[1]) for name, each in sockets.items()}
            if can_change_user():  # this late, since Python's own files may be closed to others
                become_nobody(folder)
            stack.callback(lambda: end_all(each.process for each in commands))
            start_builder(folder, sockets["BUILDER"])
            for number, (name, case) in enumerate(cases.items()):
                commands.append(Command(name, case, folder / str(number), ports, program))
                await asyncio.sleep(0.02)
            await m.until(lambda snapshot: len(snapshot["sessions"]) == len(cases))
            await observe(m, commands, found, is_named)
            # Now that the scene is set, whatever has been silent for this long gets its card.
            m.paths.config.write_text('[limits]\nstall = "12s"\n')
            await m.do(ReloadConfig())
            await observe(
                m, commands, found, lambda c, row: c.name not in HANGS or row["needs_you"]
            )
    return found


def end_all(leaders):
    """Each command leads a session, which holds what it left behind too."""
    sessions, below = {each.pid for each in leaders}, psutil.Process().children(recursive=True)
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process in below or os.getsid(process.pid) in sessions:
                process.kill()


if __name__ == "__main__":
    every = HANGS | LOOK_ALIKES
    chosen = {name: every[name] for name in sys.argv[2:]} or every
    print(json.dumps(asyncio.run(main(Path(sys.argv[1]), chosen))))
