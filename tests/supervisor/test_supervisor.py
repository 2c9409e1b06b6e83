"""The supervisor's own duties, on simulated agents. tests/live has those that need real ones."""

import asyncio
import os
import shutil
import stat
import subprocess
import time
from contextlib import aclosing

import httpx
import pytest

from tests.support.monitor import monitor
from tests.support.waiting import eventually
from unstick._control.lock import BusyError
from unstick._control.presence import Presence
from unstick._core.api import requests as r
from unstick._runtimes.demo.source import DemoSource
from unstick._store.paths import Paths
from unstick._supervisor import main_loop


def simulated(home, config="", source=None, **options):
    return monitor(home, config, discover=True, sources=[source or DemoSource()], **options)


def problems(snapshot):
    return " ".join(snapshot["supervisor"]["problems"])


async def test_one_process_supervises_on_a_private_socket(tmp_path):
    async with simulated(tmp_path) as m:
        assert stat.S_IMODE(m.paths.run_dir.stat().st_mode) == 0o700
        with pytest.raises(BusyError):
            async with simulated(tmp_path):
                pass
        second = await m.cli("watch", "--no-discover")
        assert (second.returncode, "another Unstick" in second.stderr) == (1, True)
        assert (await m.cli("status")).returncode == 0


@pytest.mark.parametrize("deleted", ["run", ".", ".supervisor.lock"])
async def test_deleting_its_folder_admits_no_second_supervisor(tmp_path, deleted):
    async with monitor(tmp_path / "home") as m:
        path = m.paths.state_dir / deleted
        (shutil.rmtree if path.is_dir() else type(path).unlink)(path)
        if deleted == ".":  # no lock outlives this, so it holds only once they are made again
            await eventually(m.paths.socket.exists)
        with pytest.raises(BusyError):
            async with monitor(tmp_path / "home"):
                pass
        await eventually(m.paths.socket.exists)
        assert (await m.cli("status")).returncode == 0


async def test_a_supervisor_that_is_quitting_does_not_put_its_socket_back(tmp_path):
    paths = Paths.under(tmp_path)
    async with aclosing(Presence(paths, served=None)) as presence:
        presence.lock()
        await presence.listen()
        await asyncio.gather(presence.stop_listening(), presence.mend())
        assert not paths.socket.exists()
        with pytest.raises(BusyError):  # its journal is still open
            Presence(paths, served=None).lock()


async def test_quitting_while_the_socket_is_being_put_back_leaves_none(tmp_path):
    paths = Paths.under(tmp_path)
    async with aclosing(Presence(paths, served=None)) as presence:
        presence.lock()
        await presence.listen()
        paths.socket.unlink()
        await asyncio.gather(presence.mend(), presence.stop_listening())
        assert not paths.socket.exists()


async def test_a_bad_edit_keeps_the_last_good_config(tmp_path):
    async with monitor(tmp_path, '[asks]\npolicy = "deny"') as m:
        m.paths.config.write_text('[asks]\npolicy = "allow"\nrulez = []')
        await m.until(lambda s: "asks.rulez" in problems(s))
        m.paths.config.unlink()
        await m.until(lambda s: "has gone" in problems(s))
        assert (await m.backend.snapshot())["supervisor"]["policy"] == "deny"
        m.paths.config.write_text('[asks]\npolicy = "prompt"')
        await m.until(lambda s: s["supervisor"]["policy"] == "prompt" and not problems(s))


async def test_switching_on_names_what_is_overdue_and_gives_it_grace(tmp_path):
    async with simulated(tmp_path, "# mine\n[limits]\nsubagent = 1\ngrace = 0\n") as m:
        child = await m.session(state="stalled")
        assert child["deadline"]["remaining_s"] <= 0
        m.paths.config.write_text('# mine\n[limits]\nsubagent = 1\ngrace = "2s"\n')
        await m.do(r.ReloadConfig())
        await m.until(
            lambda s: any(
                x["id"] == child["id"] and x["deadline"]["remaining_s"] < 0 for x in s["sessions"]
            )
        )
        switched = time.time()
        assert child["title"] in (await m.do(r.SetEnforce(True))).message
        await m.entry(action="cancel", actor="deadline", session_id=child["id"], outcome="done")
        assert (await m.session(child["id"], running=False))["ended_at"] >= switched + 2
        assert "# mine" in m.paths.config.read_text()
        assert "enforce = true" in m.paths.config.read_text()


async def test_with_a_damaged_journal_only_a_person_decides_and_the_file_is_kept(tmp_path):
    damaged = b"not a database" * 100
    (tmp_path / "journal.sqlite3").write_bytes(damaged)
    async with simulated(tmp_path, '[asks]\npolicy = "allow"') as m:
        await m.until(lambda s: "damaged" in problems(s))
        ask = await m.ask(permission="bash", decision=None)
        await m.do(r.ReplyToAsk(ask["id"], "reject"))
        assert m.paths.journal.read_bytes() == damaged
        assert "damaged" in (await m.cli("history")).stderr
        m.paths.journal.unlink()
        await m.until(lambda s: not problems(s))
        await m.entry(ask_id=ask["id"], reply="reject", outcome="done")


async def test_on_a_full_disk_a_person_can_still_answer(tmp_path):
    assert os.environ.get("UNSTICK_TEST_ISOLATED"), "mounting needs tests/isolate"
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", tmp_path], check=True)
    try:
        async with simulated(tmp_path) as m:
            ask = await m.ask(permission="bash")
            with pytest.raises(OSError, match="No space"):
                (tmp_path / "filler").write_bytes(bytes(2**24))
            await m.do(r.ReplyToAsk(ask["id"], "once"))
            await m.until(lambda s: "journal" in problems(s))
            (tmp_path / "filler").unlink()
            await m.until(lambda s: not problems(s))
            assert [e["outcome"] for e in await m.backend.history(search=ask["id"])] == ["done"]
    finally:
        subprocess.run(["umount", "-l", tmp_path], check=True)


async def test_a_fault_in_one_connection_is_shown_and_recovered_from(tmp_path):
    class Faulty(DemoSource):
        faults = 1

        async def connect(self, endpoint):
            if self.faults:
                self.faults -= 1
                raise KeyError("a bug")
            return await super().connect(endpoint)

    with pytest.raises(AssertionError, match="internal error"):  # the helper's own closing check
        async with simulated(tmp_path, source=Faulty()) as m:
            await m.until(lambda s: "KeyError" in problems(s))
            await m.until(lambda s: {row["health"] for row in s["servers"]} == {"connected"})
            recovered = True
    assert recovered


async def test_status_says_so_when_passes_stop(tmp_path, monkeypatch):
    async with simulated(tmp_path) as m:
        await m.session(state="stalled")
        with monkeypatch.context() as patch:
            patch.setattr(main_loop.MainLoop, "make", lambda *args, **kwargs: None)

            async def stale():
                await asyncio.sleep(2)
                result = await m.cli("status")
                return result.returncode and result

            result = await eventually(stale)
        assert (result.returncode, "made no pass" in result.stderr) == (3, True)
        await m.until(lambda s: time.time() - s["supervisor"]["passed_at"] < 2)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"{", "Expecting"),
        (b"[]", "Expected `object`"),
        (b'{"action": "explode"}', "unknown action"),
        (b'{"action": "extend", "session": "s", "seconds": "5m"}', "seconds"),
        (b'{"action": "reply", "ask": "a", "reply": "maybe"}', "maybe"),
    ],
)
async def test_the_socket_names_what_is_wrong_with_a_request(tmp_path, body, message):
    async with monitor(tmp_path) as m:
        transport = httpx.AsyncHTTPTransport(uds=str(m.paths.socket), verify=False)
        async with httpx.AsyncClient(transport=transport) as client:
            response = await client.post("http://unstick/v1/submit", content=body)
    assert response.status_code == 400
    assert message in response.json()["error"]
