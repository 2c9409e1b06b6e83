import json

import pytest
from click.testing import CliRunner

from unstick._cli.commands.rules import rules
from unstick._store.paths import Paths

CONFIG = """
[asks]
rules = [
  { permission = "bash", pattern = "git status *", action = "allow" },
  { permission = "bash", pattern = "rm *.pyc", action = "allow", exact = true },
  { permission = "edit", pattern = "*.py", action = "allow", directory = "/code/shop" },
  { permission = "*", pattern = "*.env", action = "deny" },
]
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("UNSTICK_HOME", str(tmp_path))

    def run(*arguments, config=CONFIG):
        Paths.from_environment().config.write_text(config)
        return CliRunner().invoke(rules, ["test", "--directory", "/code/shop", *arguments])

    return run


@pytest.mark.parametrize(
    ("arguments", "action", "words"),
    [
        (["git status -s"], "allow", 'rule 1: allow bash "git status *"'),
        (["rm *.pyc"], "allow", 'rule 2: allow bash "rm *.pyc" exactly'),
        (["git status && rm -rf src x.pyc"], "prompt", "rm -rf src x.pyc: no rule matches"),
        (["git status > notes"], "prompt", "does not spell the redirect > notes"),
        (["for PATH in x; do git status; done"], "prompt", "do not understand “for PATH"),
        (["git status \x1b[2J"], "prompt", "control character U+001B"),
        (["cat .env"], "deny", "rule 4"),
        (["a.py", "--permission", "Edit"], "allow", "in /code/shop"),
        (["../a.py", "--permission", "edit"], "prompt", "this reaches /code/a.py"),
        (["a.py", "--permission", "edit", "--directory", "/else"], "prompt", "no rule matches"),
    ],
)
def test_it_names_the_rule_or_says_why_there_is_none(run, arguments, action, words):
    result = run(*arguments)
    assert result.exit_code == 0
    assert result.output.startswith(f"{action}: ")
    assert words in result.output


def test_json_has_each_command(run):
    found = json.loads(run("git status | sh", "--json").output)
    assert (found["action"], found["rule"]) == ("prompt", None)
    assert [(part["text"], part["rule"] and part["rule"]["number"]) for part in found["parts"]] == [
        ("git status", 1),
        ("sh", None),
    ]


def test_the_policy_decides_the_rest(run):
    assert run("make", config='asks.policy = "deny"').output.startswith("deny: ")


def test_bad_input_is_refused_with_its_cause(run):
    result = run("ls", config="[asks")
    assert (result.exit_code, "config.toml" in result.output) == (2, True)
    assert run(" ").exit_code == 2
