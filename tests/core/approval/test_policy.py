from dataclasses import replace

import pytest

from tests.support.world import World
from unstick._adapters.ask_builders import edit_ask, plan_ask, shell_ask
from unstick._core.approval.policy import covered_by_always, follows_policy, verdict
from unstick._core.approval.wildcards import matches
from unstick._core.model import events as e
from unstick._core.model.asks import Ask, AskKind, Question
from unstick._core.model.config import Policy, Rule
from unstick._core.model.facts import GraceGiven

ALLOW, DENY, PROMPT = Policy.ALLOW, Policy.DENY, Policy.PROMPT
STATUS = (Rule("bash", ALLOW, "git status *"),)


def judge(command, rules, policy=PROMPT, permission="bash", directory="/code/a", **facts):
    ask = Ask("a", "s", permission, facts.pop("patterns", (command,)), command, **facts)
    return verdict(ask, directory, rules, policy).action


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("git *", "git", True),
        ("git *", "gitk", False),
        ("git *", "git a/b\nc", True),
        ("a?c", "abc", True),
        ("a?c", "ac", False),
        ("[ab].c", "[ab].c", True),
        ("[ab]", "a", False),
        ("git", "git\n", False),
        ("*a" * 30 + "b", "a" * 5000, False),
    ],
    ids=lambda value: str(value)[:12],
)
def test_wildcards(pattern, text, expected):
    assert matches(pattern, text) is expected


@pytest.mark.parametrize(
    "command", ["git status", "git status -s 2>&1", "git status; git status -s"]
)
def test_a_rule_allows_its_command(command):
    assert judge(command, STATUS, patterns=()) is ALLOW
    assert judge(command, STATUS, permission="Shell", patterns=()) is ALLOW


@pytest.mark.parametrize(
    "command",
    [
        "git status && rm x",
        "git status ; rm x",
        "git status | sh",
        "git status & rm x",
        "git status \nrm x",
        "git status $(rm x)",
        "git status `rm x`",
        'git status "$(rm x)"',
        "git status <(rm x)",
        "git status > $(rm x)",
        "git status ${a:-$(rm x)}",
        "git status ${a:-`rm x`}",
        "git status $((`rm x`))",
        "git status && rm x > out",
        "git status > out && rm x",
        "git status ; > important",
        "git status <<E\n$(rm x)\nE",
        "git status <<E\n`rm x`\nE",
        "git status <<E | sh\nrm x\nE",
        "git status ; PATH=/tmp; git status",
        "git status ; git() { rm x; }",
        "git status 'unclosed; rm x",
        "git status \\\r\nrm x",
        "git status a#; rm x",
        "sudo git status",
        "PAGER='rm x' git status",
        "bash -c 'git status'",
    ],
)
def test_a_rule_allows_nothing_chained_or_wrapped(command):
    assert judge(command, STATUS) is PROMPT
    assert judge(command, STATUS, patterns=("git status",)) is PROMPT


def test_the_last_match_wins_and_any_denied_pattern_rejects():
    rules = (Rule("*", ALLOW), Rule("bash", DENY, "rm *"), Rule("bash", ALLOW, "rm -r build"))
    assert judge("rm -r build", rules) is ALLOW
    assert judge("ls && rm -r src", rules) is DENY
    assert judge("ls", (*rules, Rule("bash", PROMPT, "ls *")), ALLOW) is PROMPT


def test_a_rule_can_be_confined_to_directories():
    rules = (Rule("edit", ALLOW, directory="/code/*"),)
    assert judge("", rules, permission="edit", patterns=("a.py",)) is ALLOW
    assert judge("", rules, permission="edit", patterns=("a.py",), directory="/etc") is PROMPT


def test_what_was_not_wholly_read_is_not_approved():
    assert judge("ls", (Rule("*", ALLOW),), ALLOW, truncated=True) is PROMPT
    assert judge("ls 'x", (Rule("*", ALLOW, "ls *"),)) is PROMPT
    assert judge("ls 'x", (Rule("bash", DENY, "rm *"),), ALLOW) is PROMPT
    assert judge("ls 'x", (), ALLOW) is ALLOW
    world = World('[asks]\npolicy = "allow"').start("s").ask("s", "a", "echo " + "x" * 70_000)
    assert world.commands() == []


RULES = """
[asks]
rules = [
  { permission = "bash", pattern = "ok *", action = "allow" },
  { permission = "bash", pattern = "no *", action = "deny" },
]
"""


def replies(world):
    return [(command.ask, command.decision.reply) for command in world.commands()]


def test_approvals_go_first_and_a_reject_waits_for_the_person():
    world = World(RULES).start("s")
    for command in ("no", "ok", "mine"):
        world.ask("s", command, command, rejects_siblings=True)
    assert replies(world) == [("ok", "once")]
    assert replies(world.send(e.AskClosed("ok"))) == []
    assert replies(world.send(e.AskClosed("mine"))) == [("no", "reject")]


@pytest.mark.parametrize(("policy", "expected"), [("allow", []), ("deny", [("q", "reject")])])
def test_questions_are_never_answered_by_a_rule(policy, expected):
    rules = 'rules = [{permission = "*", pattern = "*", action = "allow"}]'
    world = World(f'[asks]\npolicy = "{policy}"\n{rules}')
    world.start("s").ask("s", "q", "", questions=(Question("Which?"),))
    assert replies(world) == expected
    assert all("Nobody is there" in command.decision.message for command in world.commands())


def test_an_unanswered_ask_times_out_but_not_on_waking():
    world = World('[asks]\ntimeout = "5m"').start("s").ask("s", "a")
    assert replies(world.at(299)) == []
    assert replies(world.at(300)) == [("a", "reject")]
    world.server.grace_from = 300
    assert replies(world) == []


def test_the_machines_sleep_does_not_count_towards_the_timeout():
    world = World('[asks]\ntimeout = "5m"').start("s").ask("s", "a")
    world.at(10_100).apply(GraceGiven(slept=10_000))
    assert replies(world.at(10_299)) == []
    assert replies(world.at(10_300)) == [("a", "reject")]


def test_a_ruling_is_kept_on_its_ask_until_the_rules_change():
    world = World().start("s").ask("s", "a", "no")
    assert replies(world) == []
    kept = world.state.asks["a"].ruled[1]
    assert replies(world.at(1)) == []
    assert world.state.asks["a"].ruled[1] is kept
    world.state.config = World(RULES).state.config
    assert replies(world) == [("a", "reject")]


def test_a_policy_can_be_confined_to_a_tree():
    world = (
        World().start("s").spawn("s", "child").start("other").ask("child", "a").ask("other", "b")
    )
    world.state.flag_policies["s"] = DENY
    assert replies(world) == [("a", "reject")]


def with_wait(world, seconds):
    config = world.state.config
    asks, phone = replace(config.asks, wait=seconds), replace(config.phone, allow=True)
    world.state.config = replace(config, asks=asks, phone=phone)
    return world


def test_the_policy_waits_for_a_person_but_a_rule_does_not():
    world = with_wait(World(RULES + 'policy = "deny"'), 600).start("s")
    world.ask("s", "ruled", "no").ask("s", "open", "make", kind=AskKind.SHELL)
    assert replies(world.at(599)) == [("ruled", "reject")]
    assert replies(world.at(600)) == [("ruled", "reject"), ("open", "reject")]


def test_the_policy_does_not_wait_for_a_phone_that_could_only_reject():
    world = with_wait(World('[asks]\npolicy = "deny"'), 600).start("s")
    world.ask("s", "long", "make " * 500, kind=AskKind.SHELL)
    assert replies(world) == [("long", "reject")]


def test_the_policy_does_not_wait_until_the_ask_can_no_longer_be_answered():
    world = with_wait(World('[asks]\npolicy = "deny"'), 600).start("s")
    world.ask("s", "a", hand_back_at=100, kind=AskKind.SHELL)
    assert replies(world.at(90)) == []
    assert replies(world.at(96)) == [("a", "reject")]


def test_an_ask_follows_the_policy_unless_a_rule_or_its_tree_decides():
    world = World(RULES).start("s").start("own")
    world.ask("s", "open", "make").ask("s", "ruled", "ok").ask("own", "tree", "make")
    world.ask("s", "dialog", "", kind=AskKind.DIALOG)
    state = world.state
    state.flag_policies["own"] = PROMPT
    following = [
        id
        for id, pending in state.asks.items()
        if follows_policy(state, state.sessions[pending.ask.session], pending.ask)
    ]
    assert following == ["open"]


@pytest.mark.parametrize(
    ("ask", "always", "expected"),
    [
        (shell_ask("a", "s", "touch a && touch b"), ["touch *"], True),
        (shell_ask("a", "s", "touch a && rm b"), ["touch *"], False),
        (shell_ask("a", "s", "touch a > b"), ["touch *"], False),
        (shell_ask("a", "s", "touch $X"), ["touch *"], False),
        (shell_ask("a", "s", "touch a", beyond_text=True), ["*"], False),
        (shell_ask("a", "s", "touch a", truncated=True), ["*"], False),
        (shell_ask("a", "s", "touch a"), [], False),
        (edit_ask("a", "s", ["a.py"], "/code", ""), ["a.py"], True),
        (edit_ask("a", "s", ["a.py", "b.py"], "/code", ""), ["a.py"], False),
        (plan_ask("a", "s", "do it"), ["*"], False),
    ],
)
def test_always_covers_only_what_its_patterns_would_allow(ask, always, expected):
    assert covered_by_always(ask, always) is expected


def test_a_verdict_follows_a_change_of_rules_or_of_the_ask():
    assert judge("git status", STATUS) is ALLOW
    assert judge("git status", (Rule("bash", DENY),)) is DENY
    assert judge("git status", STATUS, beyond_text=True) is PROMPT
