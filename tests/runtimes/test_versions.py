"""An agent that is too old is named. A newer one is, only once it is not understood."""

import os

import pytest

from tests.cli.test_doctor import doctor
from unstick._cli.doctor_versions import old_programs
from unstick._runtimes.claude_code.manifest import CLAUDE_CODE, MANIFEST
from unstick._runtimes.registry import manifests


def programs(folder, **scripts):
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return f"{folder}:{os.environ['PATH']}"


@pytest.mark.parametrize(
    ("version", "too_old"),
    [
        *((each, True) for each in ("2.1.326", "2.1.99", "1.9.999", "2.1.333-beta.4")),
        *((each, False) for each in ("2.1.334", "2.10.0", "3.0.1-beta", "", "local", "0.0.0-dev")),
    ],
)
def test_only_an_older_version_gets_a_standing_warning(version, too_old):
    notice = MANIFEST.version_notice(CLAUDE_CODE, version)

    assert bool(notice) == (f"{version} is too old" in notice and "2.1.334" in notice) == too_old


@pytest.mark.parametrize(("version", "blamed"), [("3.0.1", True), ("2.1.358", False)])
def test_a_newer_version_is_blamed_for_what_is_not_understood(version, blamed):
    notice = MANIFEST.version_notice(CLAUDE_CODE, version, puzzled=True)

    assert ("update Unstick" in notice) == blamed


@pytest.mark.parametrize("manifest", [m for m in manifests() if m.tested], ids=lambda m: m.name)
def test_each_tested_runtime_has_an_oldest_version(manifest):
    for runtime in (each for each in manifest.runtimes if each.name in manifest.tested):
        assert manifest.too_old(runtime, "0.0.1")
        assert not manifest.too_old(runtime, manifest.tested[runtime.name])


async def test_each_program_is_judged_by_the_version_that_it_prints(tmp_path, monkeypatch):
    programs(
        tmp_path,
        claude="echo '2.1.358 (Claude Code)'",
        opencode="echo 'opencode v2.0.1'",
        pi="echo 0.80.2",
        codex="echo 'needs node 0.1.2'; exit 1",
    )
    monkeypatch.setenv("PATH", str(tmp_path))

    opencode, pi = await old_programs(manifests())

    assert "OpenCode 2 2.0.1 is too old" in opencode
    assert "pi 0.80.2 is too old" in pi


def test_doctor_names_an_old_agent_that_is_not_running(tmp_path):
    path = programs(tmp_path, claude="echo '2.1.326 (Claude Code)'")

    found = doctor(tmp_path, env={"PATH": path})[1]["agent"]

    assert found["level"] == "warning"
    assert "`claude` on the PATH: Claude Code 2.1.326 is too old" in found["text"]
