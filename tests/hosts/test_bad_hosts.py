"""Hosts that are set up wrongly, or that send what no Unstick would."""

import json
import sys

import pytest

from tests.hosts.far import blind, near_machine
from tests.support import rows
from unstick._core.model.config import Host
from unstick._hosts import ssh
from unstick._hosts.channel import HostError, try_host
from unstick._hosts.lines import PROTOCOL
from unstick._store import config_edit
from unstick._store.config_file import ConfigError, load_config, parse_config

HELLO = json.dumps({"unstick_relay": PROTOCOL, "version": "9"})


def printing(tmp_path, *lines, name="lines"):
    """A command that prints these, and then an empty update each second."""
    file, idle = tmp_path / name, json.dumps({"now": 0, "value": rows.update()})
    file.write_text(
        "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    )
    script = 'cat "$0"; echo; while sleep 1; do echo "$1"; done'
    return ["sh", "-c", script, str(file), idle]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["no-such-ssh"], "cannot be run here"),
        (["sh", "-c", "no-such-unstick relay"], "not on its PATH"),
        (["sh", "-c", "echo \"Error: No such command 'relay'.\" >&2; exit 2"], "too old"),
        (["echo", '{"unstick_relay": 99, "version": "7.0"}'], "7.0 cannot talk.*Unstick here"),
        (["yes"], "prints something else"),
        ([sys.executable, "-c", f"print({HELLO!r}); print('x' * 2**26)"], "more than 32 MiB"),
        ([sys.executable, "-c", f"print({HELLO!r}); print('[' * 10**5)"], "malformed"),
    ],
)
async def test_what_is_wrong_is_named(command, cause):
    with pytest.raises(HostError, match=cause):
        await try_host(Host("box", tuple(command)))


async def test_a_host_speaks_only_of_its_own_rows(tmp_path_factory, tmp_path):
    off = {"cancel": {"reason": "no plugin", "install": "desktop"}}
    honest = rows.update(sessions=[rows.session_row("a", title="honest")])
    sly = rows.update(
        sessions=[
            rows.session_row("a", parent_id="b", host="one", off=off, started_at=1e17),
            rows.session_row("b", parent_id="a"),
            rows.session_row("one:a", title="forged"),
        ],
        servers=[rows.server_row(url="http://127.0.0.1:9", origin="config", install="desktop")],
        removed_sessions=["one:a"],
        show="a",
    )
    commands = {
        name: printing(tmp_path, "Welcome to box!", HELLO, {"now": 0, "value": sent}, name=name)
        for name, sent in {"one": honest, "two": sly}.items()
    }
    async with near_machine(tmp_path_factory, **commands) as m:
        seen = await m.until(lambda seen: len(seen["sessions"]) == 4 and seen)
    by_id = {row["id"]: row for row in seen["sessions"]}
    assert {id: (row["host"], row["parent_id"]) for id, row in by_id.items()} == {
        "one:a": ("one", None),
        "two:a": ("two", "two:b"),
        "two:b": ("two", None),
        "two:one:a": ("two", None),
    }
    assert by_id["one:a"]["title"] == "honest"
    assert by_id["two:a"]["off"]["cancel"]["install"] is None
    assert by_id["two:a"]["started_at"] <= 1e11
    assert not any(s["install"] or s["url"].startswith("http") for s in seen["servers"])


@pytest.mark.parametrize("wrong", [{"title": 7}, {"cause": {"kind": "input"}}, {"state": "odd"}])
async def test_a_row_that_cannot_be_read_makes_its_host_a_blind_spot(
    tmp_path_factory, tmp_path, wrong
):
    sent = rows.update(sessions=[rows.session_row() | wrong])
    command = printing(tmp_path, HELLO, {"now": 0, "value": sent})
    async with near_machine(tmp_path_factory, box=command) as m:
        await m.until(lambda seen: "cannot read" in "".join(blind(seen)) and not seen["sessions"])


def test_go_to_gives_a_command_whose_far_part_stays_far():
    box = Host("box", ("ssh", "-p", "22", "me@box", "/opt/unstick", "relay"))
    assert ssh.from_here(box, "tmux attach; x") == "run `ssh -t -p 22 me@box 'tmux attach; x'`"
    assert "ssh" not in ssh.from_here(box, "-oProxyCommand=x")
    assert "ssh" not in ssh.from_here(Host("dev", ("docker", "unstick", "relay")), "tmux attach")


def test_the_names_in_an_ssh_config_are_offered(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".ssh" / "d").mkdir(parents=True)
    (tmp_path / ".ssh" / "d" / "work").write_text("host=ci\n  HostName ci.example\nInclude config")
    text = 'Include d/*\r\nHost box "gpu" *.lan !old # lab\r\n#Host gone\r\n'
    (tmp_path / ".ssh" / "config").write_text(text, newline="")
    assert sorted(ssh.configured_names()) == ["box", "ci", "gpu"]


def test_hosts_are_added_to_the_config_and_removed(tmp_path):
    path = tmp_path / "config.toml"
    path.write_text(
        '# mine\n[[hosts]]\nname = " dev "\ncommand = "docker exec -i dev unstick relay"\n'
    )
    config_edit.add_host(path, Host.by_ssh("me@box"))
    assert [host.command[:2] for host in load_config(path).hosts] == [
        ("docker", "exec"),
        ("ssh", "me@box"),
    ]
    assert config_edit.remove_host(path, "dev").hosts == (Host.by_ssh("me@box"),)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('name = "-oProxyCommand=x"', "not a host's name"),
        ('name = "box:22"', "put a port"),
        ('name = "a"\ncommand = [1]', "list of words"),
        ('name = "a"\n[[hosts]]\nname = "a"', "two hosts"),
    ],
)
def test_a_mistaken_host_is_refused(tmp_path, text, cause):
    with pytest.raises(ConfigError, match=cause):
        parse_config(f"[[hosts]]\n{text}", tmp_path)
