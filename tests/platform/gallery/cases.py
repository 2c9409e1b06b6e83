"""Real programs that hang, and healthy ones that look as if they did.

Each runs in its own empty folder, with these ports in its environment: $MUTE accepts and never
answers, $FULL never accepts, $SLOW sends a few bytes twice a second, $PINGED answers pings and
nothing else, $BUILDER is a daemon that works on its request, and $OWN is free.
"""
# ruff: noqa: E501

from dataclasses import dataclass, field
from shlex import quote


@dataclass
class Case:
    command: str
    kind: str | None = None  # of its cause; None for work that is seen to go on
    facts: dict = field(default_factory=dict)  # text that each of these must contain
    stdin: str = "null"  # or "terminal", or an open "pipe" or "socket"
    patient: bool = False  # healthy work may look just so, and Away gives it longer


def typed(command, kind=None, **facts):
    return Case(command, kind, facts, "terminal")


def plain(command, kind=None, **facts):
    return Case(command, kind, facts)


def in_doubt(command, kind=None, **facts):
    return Case(command, kind, facts, patient=True)


def python(code):
    return f"python3 -c {quote('import os, socket, sys, threading, time' + chr(10) + code)}"


def node(code):
    return f"node -e {quote(code)}"


def sandboxed(command, network=False):
    """In namespaces of its own, like those of Codex's sandbox."""
    inside = command if network else f"ip link set lo up; {command}"
    own = "-Urmpf --mount-proc" + ("" if network else " -n")
    return f"unshare {own} bash -c {quote(inside + '; true')}"


REPO = "git init -q . && git config user.name a && git config user.email a@example.com"
COMMITTED = f"{REPO} && seq 500 > a && git add a && git commit -qm a"
HTTP = "python3 -m http.server -b 127.0.0.1 $OWN"
NODE_SERVER = "require('http').createServer((q, r) => r.end()).listen(process.env.OWN, '127.0.0.1')"
SERVE = """
import http.server, urllib.request
class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_): pass
server = http.server.HTTPServer(("127.0.0.1", int(os.environ["OWN"])), Quiet)
threading.Thread(target=server.serve_forever).start()
"""
SPINNER = """
def spin():
    for n in range(10**6):
        print("\\r" + "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"[n % 10], f"Fetching ({n // 10}s)", end="", flush=True)
        time.sleep(0.1)
threading.Thread(target=spin).start()
"""
DOWNLOAD = """
connection = socket.create_connection(("127.0.0.1", int(os.environ["SLOW"])))
while connection.recv(100): pass
"""
NEVER_ANSWERED = 'socket.create_connection(("127.0.0.1", int(os.environ["MUTE"]))).recv(1)'
PINGS = """
connection = socket.create_connection(("127.0.0.1", int(os.environ["PINGED"])))
while 1:
    if not __import__("select").select([connection], [], [], 8)[0]: os.write(connection.fileno(), b"ping" * 9)
    else: connection.recv(100)
"""
KEEPALIVES = """
server = socket.create_server(("127.0.0.1", 0))
connection = socket.create_connection(server.getsockname()); peer = server.accept()[0]; server.close()
connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 8)
connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 8)
if os.fork(): peer.close(); connection.recv(1)
else: connection.close(); __import__("signal").pause()
"""
LISTEN_AND_WAIT = f"{NODE_SERVER}; setTimeout(f => f, 900_000)"
ASYNC_TEST = """
import asyncio, os, unittest
class Server(unittest.IsolatedAsyncioTestCase):
    async def test_expiry(self):
        await asyncio.start_server(print, "127.0.0.1", int(os.environ["OWN"]))
        await asyncio.sleep(900)
"""


def saved(name, code):
    return f"echo {quote(code)} > {name}"


HANGS = {
    "git commit in vim": typed(
        f"{REPO} && EDITOR=vim git commit --allow-empty", "input", program="vim", wants="editor"
    ),
    "git commit in vim with no terminal": Case(
        f"{REPO} && EDITOR=vim git commit --allow-empty", "input", {"wants": "editor"}, "pipe"
    ),
    "git rebase in vi": typed(
        f"{COMMITTED} && EDITOR=vi git rebase -i --root", "input", wants="editor"
    ),
    "vim under script": Case("script -qc 'vim a' /dev/null", "input", {"wants": "editor"}, "pipe"),
    "git show in less": typed(f"{COMMITTED} && git show", "input", program="less", wants="pager"),
    "more": typed("seq 500 > a; more a", "input", program="more", wants="pager"),
    "bash read": typed("read -p 'Go on? ' answer", "input", prompt="Go on?"),
    "a prompt under timeout": typed("timeout 900 sh -c 'read answer'; true", "input"),
    "a prompt with a leaked terminal": typed("exec 9<>/dev/ptmx; read answer", "input"),
    "python input": typed(python("input('Name: ')"), "input", program="python3", prompt="Name:"),
    "python REPL": typed("python3", "input", prompt=">>>"),
    "sqlite3 REPL": typed("sqlite3", "input", program="sqlite3"),
    "rm -i": typed("touch a; rm -i a", "input", program="rm"),
    "git add -p": typed(f"{COMMITTED} && echo b >> a && git add -p", "input"),
    "npm init": typed("npm init", "input", prompt="package name"),
    "node prompt": typed(
        node("require('readline').createInterface(process.stdin, process.stdout).question('? ', f => f)"),
        "input",
        program="node",
    ),
    "prompt beside a watchdog": typed("sleep 900 & read -p 'Sure? ' answer", "input"),
    "ssh-keygen passphrase": typed("ssh-keygen -t ed25519 -f key", "input", wants="password"),
    "openssl passphrase": typed("openssl enc -aes256 -in /dev/null", "input", wants="password"),
    "getpass": typed(python("import getpass; getpass.getpass()"), "input", wants="password"),
    "git credentials": typed(
        "printf 'url=https://example.invalid\\n\\n' | git credential fill", "input", prompt="Username"
    ),
    "cat on an open pipe": Case("cat", "input", {"program": "cat"}, "pipe"),
    "grep with no file": Case("grep needle | sort", "input", {"program": "grep"}, "socket"),
    "flock": in_doubt("flock ../held true", "lock", file="held", holder_command="gallery.runner"),
    "a watcher under a lock": plain("flock ../shared env API_TOKEN=hunter2hunter2 tail -f /dev/null", "watching"),
    "a lock that another session holds": in_doubt(
        "while flock -n ../shared true; do sleep 0.2; done; flock ../shared true; true",
        "lock",
        holder_session="a watcher under a lock",
    ),
    "lockf": in_doubt(
        python("import fcntl; fcntl.lockf(open('../held.db', 'r+'), fcntl.LOCK_EX)"),
        "lock",
        file="held.db",
    ),
    "a busy database": in_doubt(
        "sqlite3 -cmd '.timeout 900000' ../held.db 'create table b(c)'", "lock", file="held.db"
    ),
    "curl with no answer": plain("curl -s 127.0.0.1:$MUTE", "network", connecting="False"),
    "curl with its meter": plain("curl -o a 127.0.0.1:$MUTE", "network", address="127.0.0.1:"),
    "curl with a meter that is not shown": plain("curl 127.0.0.1:$MUTE 2>&1 | tail", "network"),
    "curl connecting": plain("curl -s 127.0.0.1:$FULL", "network", connecting="True"),
    "git clone": plain("git clone http://127.0.0.1:$MUTE/a.git", "network"),
    "ssh": typed("ssh -F /dev/null -p $MUTE 127.0.0.1", "network"),
    "a socket read, on a terminal": typed(python(NEVER_ANSWERED), "network"),
    "a request behind a spinner": typed(python(SPINNER + NEVER_ANSWERED), "network"),
    "node request": plain(node("require('http').get('http://127.0.0.1:' + process.env.MUTE)"), "network"),
    "a request that was read and never answered": in_doubt("curl -s 127.0.0.1:$PINGED", "network"),
    "a connection that carries only pings": in_doubt(python(PINGS), "network"),
    "sandboxed keepalives": in_doubt(sandboxed(python(KEEPALIVES)), "network"),
    "a wait beside a server": in_doubt(f"{HTTP} & mkfifo a; cat a; true", "server"),
    "npm run dev": plain(
        saved("app.js", NODE_SERVER) + """; echo '{"scripts": {"dev": "node app.js --mode test"}}' > package.json; npm run dev""",
        "server",
    ),
    "a server that says which port it got": plain(
        node("const s = require('http').createServer().listen(0, '127.0.0.1', f => console.log(s.address().port))"),
        "server",
    ),
    "tests in watch mode": plain(saved("a.test.js", "") + "; node --test --watch a.test.js", "watching"),
    "python server": plain(HTTP, "server"),
    "server in a pipeline": plain(f"{HTTP} 2>&1 | tee log", "server"),
    "server left holding the output": plain(f"{HTTP} &", "server"),
    "dev server that takes keys and ticks": typed(
        node(f"{NODE_SERVER}; process.stdin.setRawMode(true).resume(); setInterval(Date, 100)"),
        "server",
    ),
    "server with a reloader": plain(
        python(SERVE + "while True: [os.stat('.') for _ in range(2000)]; time.sleep(0.5)"), "server"
    ),
    "tail -f": plain("touch log; tail -f log", "watching"),
    "node watcher": plain(node("require('fs').watch('.', f => f)"), "watching"),
    "a FIFO with no writer": in_doubt("mkfifo a; cat a", "unknown"),
    "a deadlock": in_doubt(python("lock = threading.Lock(); lock.acquire(); lock.acquire()"), "unknown"),
    "sandboxed prompt": typed(sandboxed("read -p 'Go on? ' answer"), "input"),
    "sandboxed lock": in_doubt(sandboxed("flock ../held true"), "lock", file="held"),
    "sandboxed server": plain(sandboxed(HTTP), "server"),
    "sandboxed request": plain(sandboxed("curl -s 127.0.0.1:$MUTE", network=True), "network"),
}  # fmt: skip

LOOK_ALIKES = {
    "a silent computation": plain(
        python("while True:\n end = time.process_time() + 0.02\n"
               " while time.process_time() < end: pass\n time.sleep(0.1)")
    ),
    "a computation that gets little CPU": plain("nice -n 19 sh -c 'while :; do :; done'"),
    "a silent build": plain(
        "printf '%%:\\n\\t@timeout 1 tail -f /dev/null || true\\n' > Makefile; make $(seq 900)"
    ),
    "a script that replaces its shell": plain(
        "printf '#!/bin/sh\\nwhile :; do timeout 1 tail -f /dev/null; done' > build; "
        "chmod +x build; exec ./build"
    ),
    "a log written to a file": plain(python("while 1: print(1, flush=True); time.sleep(0.5)") + " > a"),
    "a slow copy": plain(
        python("file = open('/dev/zero', 'rb')\nwhile file.read(100_000): time.sleep(0.5)")
    ),
    "a slow pipe": plain(python("while 1: print('row', flush=True); time.sleep(0.5)") + " | sort"),
    "a slow download": plain("curl -s --http0.9 -o a 127.0.0.1:$SLOW"),
    "a slow download into memory": typed(python(DOWNLOAD)),
    "a slow download behind a spinner": typed(python(SPINNER + DOWNLOAD)),
    "a slow download in node": plain(node("require('net').connect(process.env.SLOW, '127.0.0.1').resume()")),
    "a progress bar": typed(
        python("for n in range(999): print(f'\\r{n} of 999', end='', flush=True); time.sleep(0.5)")
    ),
    "a row of dots": typed(python("while 1: print('.', end='', flush=True); time.sleep(0.5)")),
    "tests that call their own server": plain(
        python(SERVE + "while 1: urllib.request.urlopen('http://127.0.0.1:' + os.environ['OWN']).read(); time.sleep(1)")
    ),
    "sandboxed tests that call their own server": plain(
        sandboxed(python(
            "server = socket.create_server(('127.0.0.1', 0))\n"
            "client = socket.create_connection(server.getsockname()); peer = server.accept()[0]\n"
            "while 1: client.send(b'a'); peer.recv(1); time.sleep(0.5)"
        ))
    ),
    "tests that listen, and sleep": plain(python(SERVE + "time.sleep(900)"), "sleep"),
    "a node test that listens, and waits on a timer": plain(
        saved("a.test.js", LISTEN_AND_WAIT) + "; node --test"
    ),
    "npm test that listens": plain(
        saved("check.js", LISTEN_AND_WAIT) + """; echo '{"scripts": {"test": "node check.js"}}' > package.json; npm test"""
    ),
    "a script that listens on a port of its own": plain(
        node("require('http').createServer().listen(0, '127.0.0.1'); setTimeout(f => f, 900_000)")
    ),
    "a python test that listens, and waits on a timer": plain(
        saved("test_a.py", ASYNC_TEST) + "; python3 -m unittest"
    ),
    "a client of a daemon that works": plain("curl -s 127.0.0.1:$BUILDER", "network"),
    "a lock whose holder works": plain("flock ../building true", "lock"),
    "a server that is given time to start": plain(f"{HTTP} & sleep 900", "sleep"),
    "a REPL that is being typed into": Case("python3 -q", stdin="typing"),
    "a test that drives a prompt": plain(
        python("import pty\nif not pty.fork()[0]: os.execvp('cat', ['cat'])\ntime.sleep(900)"), "sleep"
    ),
    "sleep": plain("sleep 900", "sleep", until_at="."),
    "sleep on a terminal": typed("printf 'Waiting: '; sleep 10m 5s; true", "sleep", until_at="."),
    "sleep into a pipe": Case("sleep 900 | cat", "sleep", stdin="pipe"),
    "sleep into a pager": typed("sleep 900 | less", "sleep"),
    "sleep under a lock": plain("flock a sleep 900", "sleep"),
    "a turn at its own lock": plain("flock a sleep 900 & sleep 1; flock a true", "sleep"),
    "sandboxed sleep": typed(sandboxed("sleep 900"), "sleep"),
    "python sleep": typed(python("time.sleep(900)"), "sleep"),
    "perl select": plain("perl -e 'select undef, undef, undef, 900'", "sleep"),
    "a node timer": typed(node("console.log('soon'); setTimeout(f => f, 900_000)"), "sleep"),
    "polling for a file": plain("until [ -e done ]; do sleep 1; done", "polling"),
    "polling quickly": plain("until [ -e done ]; do sleep 0.3; done", "polling"),
    "polling a port": plain("until curl -s 127.0.0.1:$OWN | grep -q ok; do sleep 2; done", "polling"),
    "polling with a large program": plain("until python3 -c 'import json; exit(1)'; do sleep 3; done", "polling"),
    "waiting for a process": plain("tail --pid=$PPID -f /dev/null", "polling"),
    "polling beside a server": plain(f"{HTTP} & until [ -e done ]; do sleep 1; done", "polling"),
    "polling in python": plain(python("while not os.path.exists('done'): time.sleep(1)"), "polling"),
    "polling in node": plain(node("setInterval(f => require('fs').existsSync('done'), 500)"), "polling"),
}  # fmt: skip
