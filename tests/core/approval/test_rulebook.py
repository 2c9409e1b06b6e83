"""Rules fail closed: they allow what they spell, where they hold, and a deny sees the rest."""

import pytest

from unstick._adapters.ask_builders import (
    edit_ask,
    plan_ask,
    read_ask,
    shell_ask,
    terminal_only_ask,
    tool_ask,
)
from unstick._core.approval.policy import verdict
from unstick._core.model.config import Policy, Rule

ALLOW, DENY, PROMPT = Policy.ALLOW, Policy.DENY, Policy.PROMPT
SHOP = "/code/shop"
COMMIT = "git commit -m \"$(cat <<'EOF'\nFix `it`; don't $(panic)\n\n1) Ever\nEOF\n)\""


def allow(*patterns, permission="bash", **more):
    return [Rule(permission, ALLOW, pattern, **more) for pattern in patterns]


def deny(pattern, permission="bash", **more):
    return [Rule(permission, DENY, pattern, **more)]


def judge(ask, rules, policy=PROMPT, project=SHOP, **facts):
    if isinstance(ask, str):
        ask = shell_ask("a", "s", ask, project=str(project), **facts)
    return verdict(ask, str(project), tuple(rules), policy).action


EVERYDAY = allow("git *", "head *", "cat *", "ls *", "grep *", "find *", "echo *", "printf *")


@pytest.mark.parametrize("confined", [None, SHOP])
@pytest.mark.parametrize(
    "line",
    [
        "git status --short 2>&1 | head -20",
        COMMIT,
        "git commit -F - <<'EOF'\nSubject\nEOF",
        "git log --oneline HEAD~3..HEAD^ 2>/dev/null || echo 'no history'",
        "git diff @{u} --format=%H >/dev/null && git stash show stash@{0}",
        "cd src && ls *.py",
        f"cd {SHOP} && git status",
        'grep -rn "^def .*:$" src \\\n  --include=*.py',
        "find . -name '*.py' -exec wc {} \\;",
        "echo === café ===; printf '%s\\n' a b &>/dev/null",
        "git fetch https://example.org/a.git </dev/null",
    ],
)
def test_everyday_lines_pass(line, confined):
    rules = [Rule("bash", ALLOW, rule.pattern, confined) for rule in EVERYDAY]
    assert judge(line, rules + deny("*.env", "*") + deny("rm *")) is ALLOW


@pytest.mark.parametrize(
    "line",
    [
        "for PATH in ./x; do git status; done",
        "((PATH=0)); git status",
        "cd . > notes.txt; git status",
        "cd /tmp/x && git status",
        "cd; git status",
        "CDPATH=/ cd tmp; git status",
        "select PATH in x; do git status; done",
        "if git status; then git status; fi",
        "{ git status; } > notes.txt",
        "(git status)",
        "time git status",
        "! git status",
        "git status &",
        "git status # note",
        "git status > notes.txt",
        "git status 2>>notes.txt",
        "git status >&notes.txt",
        "git status >| notes.txt",
        "git status >! notes.txt",
        "git status &>notes.txt",
        "git status &>/dev/null rm x",
        "git status <>notes.txt",
        "git status </dev/tcp/host/80",
        "git status >/dev/null/../../notes.txt",
        "git status {PATH}>/dev/null; git status",
        "git status $X",
        "git status ${PATH:=x}",
        "git status $((PATH=0))",
        "git status $[PATH=0]",
        "git status $'\\x41'",
        'git status "$\\\n(rm x)"',
        "git status {a,b}",
        "git status *(e:'rm x':)",
        "git status =(rm x)",
        "git status =rm",
        "git status ~[x]",
        "git status <<<x",
        "git status <<E\nx\nE",
        'git status "$(cat <<\'E\'\nE)"; rm x\nE\n)"',
        "printf -v PATH ./x; git status",
        "printf '%n' PATH; git status",
        "printf %d PATH=0; git status",
        "test -v 'a[$(rm x)]'",
        "export PATH=./x; git status",
        "git status\r\nrm x",
    ],
)
def test_what_is_not_understood_or_not_spelled_waits(line):
    assert judge(line, allow("git status *", "cat *", "printf *", "test *", "export *")) is PROMPT
    assert judge(line, allow("*")) is ALLOW


@pytest.mark.parametrize(
    ("pattern", "line", "expected"),
    [
        ("echo * > out.txt", "echo hi > out.txt", ALLOW),
        ("echo * > out.txt", "echo hi >out.txt", ALLOW),
        ("echo * > out.txt", "echo hi > notes.txt > out.txt", PROMPT),
        ("echo * > out.txt", "echo hi 2>notes.txt > out.txt", PROMPT),
        ("echo * > logs/*", "echo hi > logs/a", ALLOW),
        ("echo * > logs/*", "echo hi > logs/../notes.txt", PROMPT),
        ("echo * >> *", "echo hi > a >> b", PROMPT),
        ("grep '>' *", "grep '>' a > b", PROMPT),
        ("npm test", "npm test 2>&1", ALLOW),
        ("npm test 2>&1", "npm test 2>&1", ALLOW),
        ("CI=1 npm test *", "CI=1 npm test -w", ALLOW),
        ("* npm test", "PATH=x npm test", PROMPT),
        ("source .venv/bin/activate", "source .venv/bin/activate", ALLOW),
        ("command -v *", "command -v git", ALLOW),
        ("python -", "python - <<'E'\nimport os\nE", PROMPT),
        ("git * --dry-run *", "git push <<'E'\n --dry-run \nE", PROMPT),
    ],
)
def test_a_pattern_allows_what_it_spells(pattern, line, expected):
    assert judge(line, allow(pattern)) is expected


def test_an_exact_pattern_has_no_wildcards():
    rules = allow("rm *.pyc", "ls *", "*", "python - <<'E'\nprint(2*3)\nE", exact=True)
    assert judge("rm *.pyc", rules) is ALLOW
    assert judge("python - <<'E'\nprint(2*3)\nE", rules) is ALLOW
    for line in ("rm -rf src x.pyc", "ls", "make", "python - <<'E'\nprint(2);print(3)\nE"):
        assert judge(line, rules) is PROMPT


@pytest.mark.parametrize(
    "line",
    [
        "'rm' x",
        "r\\m x",
        'r""m   x',
        "/bin/rm x",
        "X=1 rm x",
        "sudo -u root rm x",
        "ls | xargs -n 1 rm",
        "bash -c 'rm x'",
        "for f in *; do rm $f; done",
        "ls `rm x`",
        "(X=1 'rm' x) &",
        "cat .env README",
        "cat '.e'nv",
        "cat *.env",
        "sort < .env -u",
        "git show HEAD:.env --stat",
        "cat .env $X",
        "cd secrets && cat key",
        "cat ./src/../secrets/key",
        f"cat {SHOP}/secrets/key",
        "cat ../../etc/shadow",
    ],
)
def test_a_deny_sees_through_spelling(line):
    denies = deny("rm *") + deny("*.env", "*") + deny("secrets/*", "*") + deny("/etc/*", "*")
    assert judge(line, allow("*") + denies) is DENY


@pytest.mark.parametrize(
    "line", ["git $(echo push) origin", "git pus? origin", "cat .en*", "cat .en[v] x", "git $X"]
)
def test_what_might_expand_to_something_denied_waits(line):
    denies = deny("git push *") + deny("*.env", "*")
    assert judge(line, allow("git *", "echo *", "cat *") + denies) is PROMPT
    assert judge(line, allow("*") + denies) is PROMPT
    assert judge(line, denies, ALLOW) is PROMPT


def test_a_deny_for_a_command_leaves_arguments_alone():
    assert judge("git rm x && ~/bin/grep rm y", allow("*") + deny("rm *")) is ALLOW
    assert judge("cd src && git status", deny("*") + allow("git *")) is ALLOW
    assert judge("cd src && git status", allow("git *") + deny("cd *")) is DENY


@pytest.mark.parametrize(
    ("line", "directory", "expected"),
    [
        ("rm -r build", "", ALLOW),
        ("rm -r build", f"{SHOP}/web", ALLOW),
        ("rm -r build", "/code/shop-two", PROMPT),
        ("rm -r build", f"{SHOP}/../other", PROMPT),
        ("cd web && rm -r build", "", ALLOW),
        ("cd .. && rm -r build", "", PROMPT),
        ("cd ~ && rm -r build", "", PROMPT),
        ("cd - && rm -r build", "", PROMPT),
        ("cd web; touch ../x", "", PROMPT),
        (f"touch {SHOP}/a src/../b", "", ALLOW),
        ("touch /etc/x", "", PROMPT),
        ("touch ../x", "", PROMPT),
        ("touch ~/x", "", PROMPT),
        ("touch .*/x", "", PROMPT),
        ("touch --reference=/etc/x y", "", PROMPT),
        ("touch -r../x y", "", PROMPT),
        ("touch $(touch y)", "", PROMPT),
        ("cat /etc/hosts", "", ALLOW),
        ("tail /var/log/x", "", ALLOW),
        ("tail /var/log/../../etc/shadow", "", PROMPT),
    ],
)
def test_a_directory_bounds_where_a_command_acts(line, directory, expected):
    patterns = "rm -r build", "touch *", "cat /etc/hosts", "tail /var/log/*"
    assert judge(line, allow("cd *") + allow(*patterns, directory=SHOP), directory=directory) is (
        expected
    )


def test_a_confined_star_stays_in_its_directory():
    rules = allow("*", directory=SHOP)
    assert judge("make > log", rules) is ALLOW
    assert judge("make > ../log", rules) is PROMPT
    assert judge("(cd /; make)", rules) is PROMPT


def test_a_confined_deny_holds_wherever_the_call_reaches():
    rules = allow("*") + deny("rm *", directory="/code/prod")
    assert judge("rm x", rules) is ALLOW
    assert judge("rm x", rules, directory="/code/prod/db") is DENY
    assert judge("rm ../prod/x", rules) is DENY
    assert judge("(cd /code/prod; rm x)", rules) is DENY
    assert judge("rm /tmp/x", rules, project="/code/prod") is DENY


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["a.py", f"{SHOP}/src/b.py"], ALLOW),
        (["/etc/a.py"], PROMPT),
        (["src/../../a.py"], PROMPT),
        (["a.py", "/code/shop-two/b.py"], PROMPT),
        (["/tmp/notes/a.txt"], ALLOW),
        (["a.py", "src/.env"], DENY),
        ([".env"], DENY),
    ],
)
def test_a_directory_bounds_an_edit(paths, expected):
    rules = allow("*.py", "/tmp/notes/*", permission="edit", directory=SHOP) + deny("*/.env", "*")
    assert judge(edit_ask("a", "s", paths, SHOP, "", permission="Write"), rules) is expected


def grep(expression, *paths):
    return read_ask("a", "s", paths, SHOP, permission="grep", patterns=(expression,))


def test_a_search_is_judged_by_its_paths_too():
    rules = allow("*", permission="grep") + deny("*.env", "*")
    assert judge(grep("KEY", "src"), rules) is ALLOW
    assert judge(grep("KEY", ".env"), rules) is DENY
    assert judge(grep("KEY", "src"), allow("src*", permission="read")) is ALLOW
    assert judge(grep("src", "/etc"), allow("src*", permission="read")) is PROMPT
    assert judge(grep("KEY"), allow("KEY", permission="grep", directory=SHOP)) is ALLOW
    assert judge(grep("KEY", "/etc"), allow("KEY", permission="grep", directory=SHOP)) is PROMPT
    assert judge(read_ask("a", "s", ["x"], SHOP), rules) is PROMPT


@pytest.mark.parametrize(
    ("expression", "expected"), [("**/*.py", ALLOW), ("../../*", PROMPT), ("/etc/*", PROMPT)]
)
def test_a_glob_stays_in_the_directory(expression, expected):
    ask = read_ask("a", "s", ["src"], SHOP, permission="glob", patterns=(expression,))
    assert judge(ask, allow("*", permission="read", directory=SHOP)) is expected


def test_a_deny_sees_the_paths_of_any_tool():
    ask = tool_ask("a", "s", "upload", paths=[".env"], directory=SHOP, patterns=("*",))
    assert judge(ask, allow("*", permission="upload")) is ALLOW
    assert judge(ask, allow("*", permission="upload") + deny("*.env", "*")) is DENY


def test_links_are_followed(tmp_path):
    real, project = tmp_path / "real", tmp_path / "project"
    (real / "src").mkdir(parents=True)
    (tmp_path / "outside").mkdir()
    project.symlink_to(real)
    (real / "out").symlink_to(tmp_path / "outside")
    (real / "plain.py").symlink_to(".env")
    rules = allow("*", permission="*", directory=str(project)) + deny("*.env", "*")

    def edit(path):
        return judge(edit_ask("a", "s", [path], str(project), ""), rules, project=project)

    assert [edit(path) for path in ("src/a", "out/a", "out/../a")] == [ALLOW, PROMPT, PROMPT]
    assert edit("plain.py") is DENY
    assert judge("cd src && rm a", rules, project=project) is ALLOW
    assert judge("cat plain.py", rules, project=project) is DENY
    for line in ("rm out/a", "rm out/*", "cd out && rm a", "echo > out/a"):
        assert judge(line, rules, project=project) is PROMPT
    assert judge("rm a", rules, project=project, directory=f"{project}/out") is PROMPT


def test_a_rule_goes_by_the_kind_of_ask():
    for permission in ("bash", "shell", "exec", "*"):
        rules = allow("git *", permission=permission)
        assert judge("git status", rules, permission="exec") is ALLOW
        assert judge("git status; rm x", rules, permission="exec") is PROMPT


def test_no_rule_allows_a_language_that_is_not_parsed():
    assert judge("git status", allow("git *", "*"), dialect="powershell") is PROMPT
    assert judge("ls; rm x", deny("rm *"), dialect="powershell") is DENY


def test_a_rule_for_a_text_does_not_let_it_leave_the_sandbox():
    assert judge("git status", allow("git status *"), beyond_text=True) is PROMPT
    assert judge("git status", allow("*", directory=SHOP), beyond_text=True) is PROMPT
    assert judge("git status", allow("*"), beyond_text=True) is ALLOW
    assert judge("rm x", deny("rm *"), beyond_text=True) is DENY


def test_a_plan_or_dialog_is_never_approved_by_accident():
    plan, dialog = plan_ask("a", "s", "Rewrite it all"), terminal_only_ask("a", "s", "look")
    everything = allow("*", permission="*")
    assert judge(plan, everything, ALLOW) is PROMPT
    assert judge(plan, everything, DENY) is DENY
    assert judge(plan, allow("*", permission="plan")) is ALLOW
    assert judge(dialog, everything, ALLOW) is PROMPT
    assert judge(dialog, everything, DENY) is PROMPT


def test_many_rules_and_many_commands_are_checked_or_else_left_to_a_person():
    line = " && ".join(f"tool{n} x" for n in range(300))
    rules = allow(*(f"tool{n} *" for n in range(1999)))
    assert judge(" && ".join(f"tool{n} x" for n in range(20)), rules) is ALLOW
    assert judge(line, rules) is PROMPT
    assert judge(line, deny("*x") + allow(*(f"*y{n}*" for n in range(1999))), ALLOW) is PROMPT
