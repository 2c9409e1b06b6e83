"""The shards, run for real on a small checkout of their own."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
NOTING = """
import os

def note(what):
    with open("notes", "a") as notes:
        print(what, os.readlink("/proc/self/ns/pid"), file=notes)
"""
BEDS = """
import pytest
from unstick._runtimes.registry import manifests

BEDS = [type(m.name, (), {"runtime": m.runtimes[0]}) for m in manifests() if m.installer]

@pytest.fixture(scope="module", params=BEDS)
def bed(request):
    return request.param

def test_bed(bed):
    note(bed.__name__)
"""


class Checkout:
    def __init__(self, root):
        self.root = root
        shutil.copytree(TESTS / "shards", root / "tests" / "shards")
        (root / "tests" / "shards" / "test_shards.py").unlink()
        (root / "tests" / "runtimes").mkdir()
        shutil.copy(TESTS / "runtimes" / "folders.py", root / "tests" / "runtimes")
        shutil.copy(TESTS / "isolate", root / "tests")
        (root / ".venv").symlink_to(sys.prefix)
        (root / "pytest.ini").write_text(
            "[pytest]\npythonpath = .\naddopts = --import-mode=importlib --disable-plugin-autoload"
        )
        self.durations = root / "tests" / "shards" / "durations.json"
        self.durations.write_text("{}")

    def add(self, path, code=None):
        file = self.root / "tests" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(NOTING + (code or f"def test_it(): note({file.stem!r})"))

    def run(self, *arguments):
        notes = self.root / "notes"
        notes.write_text("")
        command = [sys.executable, "-m", "tests.shards", *arguments]
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        self.output = done.stdout + done.stderr
        self.closing = self.output.splitlines()[-1]
        self.notes = [line.split() for line in notes.read_text().splitlines()]
        self.ran = [what for what, _ in self.notes]
        return done.returncode


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def test_each_test_runs_once_and_each_module_in_one_of_two_isolations(checkout):
    for name, other in ("ab", "ba"):  # each waits for the other, so one shard cannot take both
        meet = f"while '{other} pid' not in open('notes').read(): __import__('time').sleep(0.05)"
        code = f"def test_1():\n note('{name}')\n {meet}\ndef test_2(): note('{name}')"
        checkout.add(f"test_{name}.py", code)
    checkout.add("live/test_agent.py")

    assert checkout.run() == 0

    assert sorted(checkout.ran) == ["a", "a", "b", "b"]
    assert len({tuple(note) for note in checkout.notes}) == 2
    assert len({namespace for _, namespace in checkout.notes}) == 2
    assert "= 4 passed in " in checkout.closing


@pytest.mark.parametrize(
    ("code", "closing"),
    [
        ("def test_it(): assert False", "1 failed, 1 passed"),
        ("def test_it(): os.abort()", "1 error, 1 passed"),
        ("import nothing_of_this_name", "3 error"),
    ],
)
def test_trouble_in_one_module_fails_the_run(checkout, code, closing):
    checkout.add("test_good.py")
    checkout.add("test_bad.py", code)

    assert checkout.run() != 0
    assert f"= {closing} in " in checkout.closing
    assert "test_bad.py" in checkout.output


def test_untimed_modules_go_first_and_then_the_longest(checkout):
    for name in ("a_short", "b_long", "c_new"):
        checkout.add(f"test_{name}.py")
    known = {"tests/test_a_short.py": 5, "tests/test_b_long.py": 50, "tests/test_gone.py": 9}
    checkout.durations.write_text(json.dumps(known))

    assert checkout.run("--shards", "1", "--record") == 0

    assert checkout.ran == ["test_c_new", "test_b_long", "test_a_short"]
    recorded = json.loads(checkout.durations.read_text())
    assert sorted(recorded) == sorted(f"tests/{name}.py" for name in checkout.ran)


def test_a_runtime_selects_its_own_live_tests_and_its_beds(checkout):
    checkout.add("runtimes/claude_code/live/test_own.py")
    checkout.add("runtimes/claude_code/test_quick.py")
    checkout.add("runtimes/codex/live/test_other.py")
    checkout.add("live/test_conformance.py", BEDS)

    assert checkout.run("--live", "claude-code", "--shards", "2") == 0
    assert sorted(checkout.ran) == ["claude-code", "test_own"]
    assert "tests/live/test_conformance.py[claude-code]: 1 passed" in checkout.output

    assert checkout.run("--shards", "1", "--live", "tests/runtimes") == 0
    assert sorted(checkout.ran) == ["test_other", "test_own"]

    assert checkout.run("--shards", "1", "--live", "nonesuch") != 0
    assert "claude-code" in checkout.output


def test_of_the_outer_tmp_a_shard_sees_only_the_checkout_and_what_it_links_to(tmp_path):
    checkout = Checkout(tmp_path / "checkout")
    for name in ("shared-tools", "someone-else"):
        (tmp_path / name).mkdir()
    (tmp_path / "shared-tools" / "agent").touch()
    (checkout.root / ".tools").symlink_to(tmp_path / "shared-tools")
    code = "def test_it():\n for name in os.listdir('..') + os.listdir('.tools'): note(name)"
    checkout.add("test_looking.py", code)

    assert checkout.run() == 0
    assert sorted(checkout.ran) == ["agent", "checkout", "shared-tools"]
