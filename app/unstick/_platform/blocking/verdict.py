"""Name what a quiet tree of processes waits on, or nothing if the signs do not settle it."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

import psutil

from unstick._core.model.blocked import (
    Blocker,
    Input,
    Lock,
    MaybeTimer,
    Network,
    Polling,
    Serving,
    Sleeping,
    Watching,
)
from unstick._core.secrets import mask
from unstick._core.text import clip, unstyled
from unstick._platform.blocking import listeners
from unstick._platform.blocking.locks import file_locks
from unstick._platform.blocking.look import Look, Wait
from unstick._platform.blocking.tcp import Socket, Tcp
from unstick._platform.processes import terminal_of

_EDITOR = re.compile(r"(n?vim?|view|nano|pico|emacs|micro|hx|joe|kak|mcedit|editor)([.-].*)?")
_SCRIPTED = frozenset({"-es", "-Es", "--headless", "--batch", "-batch", "--script", "--daemon"})
_PAGERS = frozenset({"less", "more", "most", "pager"})
_FOR_SOCKETS = (Wait.READ, Wait.POLL, Wait.EPOLL, Wait.SOCKET)
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


@dataclass(frozen=True, slots=True)
class Scene:
    looks: Sequence[Look]  # the command's own process first
    parents: Collection[int]  # the pids among them that have children
    woken: Collection[int]  # those that have woken since the tree fell quiet
    ticking: Collection[int]  # those that wake all the time
    output: str
    agent: psutil.Process
    tcp: Tcp

    @property
    def prompted(self) -> bool:
        """Whether its output ends in the middle of a line."""
        return bool(unstyled(self.output[-200:]).rpartition("\n")[2].strip())


def blocker(scene: Scene) -> Blocker | None:
    """The rules go from the surest sign to the least. A sleep ends, so it excuses what follows."""
    for rule in (_keyboard, _lock, _sleep, _connection, _server, _watcher, _timer, _maybe_timer):
        if found := next(rule(scene), None):
            return found
    return None


def _keyboard(scene: Scene) -> Iterator[Input]:
    if _types_for_itself(scene):
        return
    for look in reversed(scene.looks):
        program = _program(look)
        if _EDITOR.fullmatch(look.name):
            if _SCRIPTED.isdisjoint(look.arguments) and look.pid not in scene.parents:
                yield Input(program, "editor")
        elif look.name in _PAGERS:
            if look.terminal_mode() == "keys" and _is_at_terminal(look):
                yield Input(program, "pager")
        elif _reads_terminal(look, scene):
            yield Input(program, "password" if look.terminal_mode() == "secret" else "")
        elif _reads_agents_pipe(look, scene):
            yield Input(program)


def _types_for_itself(scene: Scene) -> bool:
    """Whether it has made a terminal and holds the other side, as a test of a prompt does.

    `script` only passes on the keys that it is sent. And holding a side proves nothing by itself:
    Gemini CLI 0.72 leaks those of its other commands into each.
    """
    given = {scene.looks[0].files.get(fd) for fd in (0, 1, 2)} | {"/dev/tty", "/dev/pts/ptmx"}
    if all(look.files[fd] in given for look in scene.looks for fd in look.terminals):
        return False
    holders = {
        look.name for look in scene.looks if any(f.endswith("/ptmx") for f in look.files.values())
    }
    return bool(holders) and ("script" not in holders or any(_sleep(scene)))


def _is_at_terminal(pager: Look) -> bool:
    """Otherwise it only copies, or has yet to be given a page."""
    return Wait.PIPE not in pager.waits and (not pager.files or 1 in pager.terminals)


def _reads_terminal(look: Look, scene: Scene) -> bool:
    if look.waits == [Wait.HIDDEN]:
        return look.pid not in scene.parents and look.terminal_mode() == "secret"
    if not (terminals := look.terminals):
        return False
    if look.pid not in scene.parents and look.was_stopped_for_terminal():
        return True
    if _is_resident(look):
        return False  # a dev server or a watcher also takes keys, but is not waiting for them
    if Wait.READ in look.waits:
        if not look.sockets:
            return True
        opened = "/dev/tty" in look.files.values()  # as ssh does, only in order to ask
        return opened or look.terminal_mode() != "lines"
    if look.pid in scene.parents or (look.sockets and not scene.prompted):
        return False
    if Wait.EPOLL in look.waits and look.polled & terminals:
        return scene.prompted or look.pid not in scene.ticking
    if look.waits[0] is Wait.POLL and not look.sockets:
        # Which files it polls is hidden. But it has set the terminal's mode, unless the agent did.
        return look.terminal_mode() in ("keys", "secret") and not _shares_terminal(look, scene)
    return False


def _shares_terminal(look: Look, scene: Scene) -> bool:
    with suppress(psutil.Error):
        return terminal_of(look.process) == terminal_of(scene.agent) != ""
    return True


def _reads_agents_pipe(look: Look, scene: Scene) -> bool:
    """Its standard input is the one that the agent gave the command, and leaves open."""
    stdin = look.files.get(0, "")
    if not stdin.startswith(("pipe:", "socket:")) or stdin != scene.looks[0].files.get(0):
        return False
    if look.pid in scene.parents or look.sockets or look.watches_files:
        return False
    others = (each for each in scene.looks if each is not look)
    if any(each.files.get(1) == stdin for each in others):
        return False
    if Wait.EPOLL in look.waits:
        return 0 in look.polled and scene.prompted
    streams = {look.files.get(fd) for fd in (0, 1, 2)}
    more = (file for file in look.files.values() if file not in streams)
    return look.waits[0] is Wait.PIPE and not any(f.startswith(("pipe:", "socket:")) for f in more)


def _lock(scene: Scene) -> Iterator[Lock]:
    pids = {look.pid for look in scene.looks}
    for look in scene.looks:
        # SQLite, apt and others do not queue for a lock: they sleep and try again.
        retries = look.waits[0] is Wait.SLEEP and look.pid in scene.ticking
        if not (retries or look.may_wait_in(Wait.LOCK)) or not (files := look.inodes()):
            continue
        locks = [lock for lock in file_locks() if lock.inode in files]
        holders = [lock for lock in locks if not lock.wanted]
        if wanted := next((each for each in locks if each.wanted and each.pid == look.pid), None):
            held = next((each for each in holders if each.inode == wanted.inode), None)
            if not (held and held.pid in pids and any(_sleep(scene))):  # or it awaits its turn
                yield _held(look, files[wanted.inode], held.pid if held else 0)
        for held in holders if retries else ():
            if held.exclusive and held.pid > 0 and held.pid not in pids:
                yield _held(look, files[held.inode], held.pid)


def _held(look: Look, file: str, holder: int) -> Lock:
    with suppress(psutil.Error):  # whoever took it may have passed it on and ended
        if holder > 0:
            process = psutil.Process(holder)
            # The blocked command's model will be told this, and it is another program's.
            command = clip(mask(" ".join(process.cmdline())[:5000]) or process.name(), 500)
            return Lock(_program(look), file, holder, command)
    return Lock(_program(look), file)


def _sleep(scene: Scene) -> Iterator[Sleeping | Polling]:
    for look in scene.looks:
        if look.name == "sleep":
            yield Sleeping(_wakes_at(look))
        elif look.name == "tail" and any(word.startswith("--pid") for word in look.arguments):
            yield Polling()  # it ends when that process does
        elif Wait.SLEEP not in look.waits or _follows(look):
            continue
        elif look.pid not in scene.ticking:
            yield Polling() if look.pid in scene.woken else Sleeping()
        elif look.waits[0] is Wait.SLEEP and not _has_other_business(look, scene):
            yield Polling()


def _has_other_business(look: Look, scene: Scene) -> bool:
    """A server's reloader, a supervisor of servers and a spinner all tick too."""
    if look.pid in scene.parents:
        return any(each.sockets or each.watches_files for each in scene.looks)
    return bool(look.sockets or look.watches_files) and look.may_wait_in(*_FOR_SOCKETS)


def _wakes_at(sleep: Look) -> float | None:
    with suppress(ValueError, psutil.Error):
        lengths = [
            float(word[:-1]) * _UNITS[word[-1]] if word[-1] in _UNITS else float(word)
            for word in sleep.arguments[1:]
            if word
        ]
        if lengths and math.isfinite(sum(lengths)):
            return sleep.process.create_time() + sum(lengths)
    return None


def _connection(scene: Scene) -> Iterator[Network]:
    ports = {s.port for look in scene.looks for s in look.sockets if s.state == "listening"}
    resident = ports or any(look.watches_files for look in scene.looks)
    for look in reversed(scene.looks):
        if not look.may_wait_in(*_FOR_SOCKETS) or any(s.port in ports for s in look.sockets):
            continue
        # Beside a server or a watcher, a connection to elsewhere is more likely an idle one.
        asked = [s for s in look.sockets if s.peer and (not resident or s.peer_port in ports)]
        asked = [each for each in asked if each.state == "connecting"] or asked
        if len({each.peer for each in asked}) == 1 or (asked and asked[0].state == "connecting"):
            unheard = all(_is_unheard(look, each, scene) for each in asked)
            yield Network(_program(look), asked[0].peer, asked[0].state == "connecting", unheard)


def _is_unheard(look: Look, own: Socket, scene: Scene) -> bool:
    other = scene.tcp.other_end(look.pid, own)
    return own.resent or (other is not None and (other.unread or not other.inode))


def _server(scene: Scene) -> Iterator[Serving]:
    for look in reversed(scene.looks):
        ports = {each.port for each in look.sockets if each.state == "listening"}
        if ports and look.may_wait_in(*_FOR_SOCKETS):
            serves = listeners.serves(look, ports, scene.output)
            if serves and not listeners.runs_tests(scene.looks):
                yield Serving(_program(look), min(ports), _only_residents(scene))


def _watcher(scene: Scene) -> Iterator[Watching]:
    if listeners.runs_tests(scene.looks):
        return
    for look in reversed(scene.looks):
        if _follows(look) or (look.watches_files and look.may_wait_in(*_FOR_SOCKETS)):
            yield Watching(_program(look), _only_residents(scene))


def _only_residents(scene: Scene) -> bool:
    """Whether all that runs is servers and watchers, their helpers, and what they are piped to."""
    residents = {look.pid for look in scene.looks if _is_resident(look) or _follows(look)}
    for look in scene.looks:
        if look.pid in residents or look.pid in scene.parents:
            continue
        with suppress(psutil.Error):
            piped = look.files.get(0) != scene.looks[0].files.get(0)
            if not piped and residents.isdisjoint(each.pid for each in look.process.parents()):
                return False
    return True


def _is_resident(look: Look) -> bool:
    return look.watches_files or any(each.state == "listening" for each in look.sockets)


def _follows(look: Look) -> bool:
    """`tail -f`, which sleeps and looks again where it cannot be told of changes."""
    flags = (word for word in look.arguments[1:] if word.startswith("-"))
    return look.name == "tail" and any(re.match(r"-\w*[fF]|--follow", flag) for flag in flags)


def _timer(scene: Scene) -> Iterator[Sleeping | Polling]:
    """A wait that nothing but time can end is a sleep, whatever it is made with."""
    for look in scene.looks:
        if look.pid not in scene.parents and _waits_only_for_time(look):
            yield Polling() if look.pid in scene.ticking else Sleeping()


def _maybe_timer(scene: Scene) -> Iterator[MaybeTimer]:
    """An event loop that listens has timers of its own, so a test's cannot be told among them."""
    for look in scene.looks:
        is_hidden = look.pid not in scene.parents and _waits_only_for_time(look) is None
        if is_hidden or _is_resident(look):
            yield MaybeTimer()


def _waits_only_for_time(look: Look) -> bool | None:
    """None if the system hides it."""
    files = list(look.files.values())
    if look.waits == [Wait.THREAD]:  # and it has no other
        return look.has_timeout()
    if look.waits == [Wait.POLL]:  # the sleep of Perl, and of Python before 3.11
        return look.files.get(0) == "/dev/null" and len(files) <= 3
    if look.waits[0] is not Wait.EPOLL or look.sockets or look.may_wait_in(Wait.PIPE, Wait.POLL):
        return False
    polled = [look.files.get(fd, "") for fd in look.polled]
    if _program(look) == "node":  # which exits when it has nothing to wait for
        own = {file for file in files if file.startswith("pipe:") and files.count(file) > 1}
        return all(file.startswith("anon_inode:") or file in own for file in polled)
    # asyncio always polls one socket, by which it wakes itself.
    is_asyncio = look.name.startswith("python") and len(polled) == 1 == len(look.waits)
    return is_asyncio and look.has_timeout()


def _program(look: Look) -> str:
    """As a person knows it: Debian's vim is `vim.basic`, or `editor`, and Node.js `MainThread`."""
    if look.name in ("editor", "pager", "MainThread", "node-MainThread"):
        with suppress(psutil.Error):
            return PurePath(look.process.exe()).name.partition(".")[0] or look.name
    return look.name.partition(".")[0] if _EDITOR.fullmatch(look.name) else look.name
