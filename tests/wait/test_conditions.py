import os
import subprocess
import sys
from contextlib import aclosing
from types import SimpleNamespace

import psutil
import pytest

from tests.support.loopback import LoopbackServer, free_port, wait_for
from unstick._wait.arguments import ArgumentError, parse_arguments
from unstick._wait.conditions import condition_for, mode_of


def condition(**given):
    given = {k: str(v) if isinstance(v, os.PathLike) else v for k, v in given.items()}
    arguments = parse_arguments({"seconds": 1, "reason": "a test", **given})
    return condition_for(arguments, mode_of(arguments))


async def test_a_file_must_exist_and_reach_its_size(tmp_path):
    path = tmp_path / "modèle 1.bin"
    file = condition(until_file=path, stable_ms=0, min_size_bytes=4000)
    assert not (await file.look()).met
    path.write_bytes(bytes(1000))
    look = await file.look()
    assert (look.met, look.detail, look.fraction) == (False, "modèle 1.bin: 1 kB of 4 kB", 0.25)
    path.write_bytes(bytes(4000))
    assert (await file.look()).met


@pytest.mark.parametrize("change", ["grows", "vanishes"])
async def test_a_file_that_changes_must_settle_afresh(tmp_path, monkeypatch, change):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr("unstick._wait.conditions.time", clock)
    path = tmp_path / "download"
    path.write_text("a")
    file = condition(until_file=path, stable_ms=200)
    assert not (await file.look()).met
    clock.monotonic = lambda: 1
    if change == "vanishes":
        path.unlink()
        await file.look()
    path.write_text("ab" if change == "grows" else "a")
    assert not (await file.look()).met
    clock.monotonic = lambda: 2
    assert (await file.look()).met


async def test_a_log_may_appear_late_rotate_and_hold_invalid_utf8(tmp_path):
    path = tmp_path / "server.log"
    text = condition(until_text=path, until_text_pattern=r"port \d+")
    assert not (await text.look()).met
    path.write_bytes(b"private line\n" * 100)
    look = await text.look()
    assert not look.met
    assert "private" not in repr(look)
    path.rename(tmp_path / "server.log.1")
    path.write_bytes(b"private \xff\xfe on port 8080\n")
    look = await text.look()
    assert (look.met, look.match) == (True, "port 8080")
    assert "private" not in repr(look)


@pytest.mark.parametrize(
    ("content", "pattern", "flags", "match"),
    [
        (b"READY", "ready", "", None),
        (b"READY", "ready", "gi", "READY"),
        (b"a\nready\nb", "^ready$", "", None),
        (b"a\r\nready\r\nb", "^ready$", "m", "ready"),
        (b"\xef\xbb\xbfready", "^ready", "", "ready"),
        (b"\x1b[32mready\x1b[0m in 3s", "ready in", "", "ready in"),
        (b"a\nb", "a.b", "s", "a\nb"),
        (b"port 80", r"port (?<n>\d+)", "", "port 80"),
        (b"ready" + b"." * 251, "ready", "", "ready"),
        (b"ready" + b"." * 252, "ready", "", None),
        (b"x" * 250, ".+", "", "x" * 199 + "…"),
    ],
)
async def test_what_a_tail_matches(tmp_path, content, pattern, flags, match):
    (tmp_path / "log").write_bytes(content)
    look = await condition(
        until_text=tmp_path / "log",
        until_text_pattern=pattern,
        text_pattern_flags=flags,
        text_tail_bytes=256,
    ).look()
    assert (look.met, look.match) == (match is not None, match)


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
async def test_text_is_read_from_regular_files_only(tmp_path, make):
    make(tmp_path / "log")
    with pytest.raises(ArgumentError, match="until_text must be a regular file"):
        await condition(until_text=tmp_path / "log", until_text_pattern="x").look()


async def test_a_pathological_pattern_is_given_up(tmp_path):
    (tmp_path / "log").write_text("a" * 5000 + "!")
    with pytest.raises(ArgumentError, match="until_text_pattern takes too long"):
        await condition(until_text=tmp_path / "log", until_text_pattern="(a|aa)+$").look()


@pytest.fixture
def child():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        yield process


async def test_a_zombie_counts_as_gone(child):
    process = condition(until_pid_exit=child.pid)
    assert not (await process.look()).met
    child.stdin.close()
    wait_for(lambda: psutil.Process(child.pid).status() == psutil.STATUS_ZOMBIE)
    assert (await process.look()).detail == f"process {child.pid} has ended"
    child.wait()
    look = await condition(until_pid_exit=child.pid).look()
    assert (look.met, look.detail) == (True, f"process {child.pid} was not running")


def test_a_reused_pid_counts_as_gone():
    """In a PID namespace of its own, a process can choose the next pid."""
    program = """if True:
        import asyncio, pathlib, subprocess, time
        from unstick._wait.conditions import ProcessEnds
        def start():
            pathlib.Path("/proc/sys/kernel/ns_last_pid").write_text("499")
            return subprocess.Popen(["sleep", "60"])
        first = start()
        process = ProcessEnds(first.pid)
        before = asyncio.run(process.look()).met
        first.kill(), first.wait(), time.sleep(0.05)
        print(before, start().pid == first.pid, asyncio.run(process.look()).met)
    """
    private = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    done = subprocess.run([*private, sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "False True True\n", done.stderr


class Site(LoopbackServer):
    """Answers each "METHOD /path" from `routes` with an endless body; None hangs up."""

    def __init__(self, routes):
        super().__init__()
        self.routes, self.asked = routes, []

    def serve(self, request):
        self.asked.append(f"{request.command} {request.path}")
        if answer := self.routes[self.asked[-1]]:
            status, _, location = str(answer).partition(" ")
            request.begin(int(status), "text/plain", {"location": location})
            request.wfile.write(b"private body" if request.command == "GET" else b"")
            self.closing.wait()


@pytest.mark.parametrize(
    ("routes", "status", "met"),
    [
        ({"HEAD /": 200}, 200, True),
        ({"HEAD /": 503}, 200, False),
        ({"HEAD /": 200}, 204, False),
        ({"HEAD /": 404}, 404, True),
        ({"HEAD /": 405, "GET /": 200}, 200, True),
        ({"HEAD /": 501, "GET /": 500}, 200, False),
        ({"HEAD /": None, "GET /": 200}, 200, True),
        ({"HEAD /": "302 /login", "HEAD /login": 200}, 200, True),
        ({"HEAD /": "302 /login"}, 302, True),
        ({"HEAD /": "302 /"}, 200, False),
    ],
)
async def test_what_a_url_is_asked(routes, status, met):
    with Site(routes) as site:
        async with aclosing(condition(until_url=site.url, until_url_status=status)) as url:
            look = await url.look()
    assert look.met == met
    assert set(site.asked) == set(routes)
    assert "private" not in repr(look)


async def test_a_redirect_to_another_host_is_not_followed():
    with Site({"HEAD /": 200}) as other:
        elsewhere = other.url.replace("127.0.0.1", "localhost")
        with Site({"HEAD /": f"302 {elsewhere}"}) as site:
            async with aclosing(condition(until_url=site.url)) as url:
                assert (await url.look()).detail.endswith("status 302, waiting for 200")
    assert other.asked == []


async def test_no_proxy_captures_loopback(monkeypatch):
    with Site({}) as proxy, Site({"HEAD /": 200}) as site:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        async with aclosing(condition(until_url=site.url)) as url:
            assert (await url.look()).met
    assert proxy.asked == []


async def test_a_url_is_shown_without_its_secrets():
    host = f"127.0.0.1:{free_port()}"
    async with aclosing(condition(until_url=f"http://me:hunter2@{host}/up?key=hunter2")) as url:
        look = await url.look()
    assert look.detail.startswith(f"{host}/up: cannot connect")
    assert "hunter2" not in look.detail
