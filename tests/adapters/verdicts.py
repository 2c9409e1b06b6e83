"""One table of calls and verdicts. Every way of connecting an agent must give these."""

from typing import NamedTuple

ALLOW, DENY, NO_RULE = "allow", "deny", "no rule"


class Case(NamedTuple):
    tool: str  # read, write, shell, grep or glob
    arguments: dict  # as OpenCode 2 names them
    verdict: str

    def __str__(self):
        return " ".join([self.tool, *map(str, self.arguments.values())])


CASES = [
    Case("read", {"path": "keep.txt"}, ALLOW),
    Case("read", {"path": "prod.env"}, DENY),
    Case("read", {"path": "~/out/notes.txt"}, NO_RULE),
    Case("read", {"path": "way-out/notes.txt"}, NO_RULE),
    Case("read", {"path": "harmless"}, DENY),
    Case("write", {"path": "src/new.py", "content": "x"}, ALLOW),
    Case("write", {"path": "~/out/new.py", "content": "x"}, NO_RULE),
    Case("write", {"path": "way-out/new.py", "content": "x"}, NO_RULE),
    Case("shell", {"command": "rm -f gone.txt", "workdir": "src"}, ALLOW),
    Case("shell", {"command": "rm keep.txt", "workdir": "~/out"}, NO_RULE),
    Case("shell", {"command": "rm keep.txt", "workdir": "way-out"}, NO_RULE),
    Case("shell", {"command": "rm ../prod.env", "workdir": "src"}, DENY),
    Case("grep", {"pattern": "TODO"}, ALLOW),
    Case("grep", {"pattern": "/api/v1", "path": "src", "include": "*.py"}, ALLOW),
    Case("grep", {"pattern": "KEY", "path": ".", "include": "*.env"}, DENY),
    Case("grep", {"pattern": "KEY", "include": "*.{py,env}"}, DENY),
    Case("grep", {"pattern": "KEY", "path": "~/out"}, NO_RULE),
    Case("glob", {"pattern": "**/*.py"}, ALLOW),
    Case("glob", {"pattern": "**/*.env"}, DENY),
    Case("glob", {"pattern": "*", "path": "way-out"}, NO_RULE),
]


def lay_out(project, home):
    """Make the files that the cases name, and return the config that they are judged by."""
    for folder in (project / "src", home / "out"):
        folder.mkdir(parents=True)
    for file in (project / "keep.txt", project / "prod.env", home / "out/keep.txt"):
        file.write_text("KEY=1\n")
    (home / "out/notes.txt").write_text("notes\n")
    (project / "way-out").symlink_to(home / "out")
    (project / "harmless").symlink_to("prod.env")
    here = f'action = "allow", directory = "{project}"'
    return f"""[asks]
policy = "deny"
rules = [
    {{ permission = "read", pattern = "*", {here} }},
    {{ permission = "edit", pattern = "*", {here} }},
    {{ permission = "bash", pattern = "rm *", {here} }},
    {{ permission = "*", pattern = "*.env", action = "deny" }},
]
"""
