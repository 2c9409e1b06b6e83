"""An ask as text: all that an approval would cover, in full or in a line."""

import re
from pathlib import PurePosixPath

from unstick._core.api.rows import AskRow
from unstick._core.text import one_line

_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_NOISE = re.compile(r"diff --git |index [0-9a-f]+\.\.|Index: |={10,}\s*$")
FILE_MARK = "▸ "


def subject(row: AskRow) -> str:
    """What would be approved, apart from a diff or a plan."""
    if row["questions"]:
        return ""
    named = row["diff"] and all(pattern in row["title"] for pattern in row["patterns"])
    lines = [] if named else [row["command"]] if row["command"] else row["patterns"]
    shown = {*lines, *row["patterns"]} if named else set(lines)
    unseen = [path for path in row["paths"] if not {path, _short(path, row)} & shown]
    return "\n".join([*lines, *(_short(path, row) for path in unseen)])


def reach(row: AskRow) -> list[str]:
    """What the call asks for beyond its text."""
    facts = []
    if row["acts_in"] not in ("", row["directory"]):
        facts.append(f"Acts in {one_line(row['acts_in'], 4200)}")
    if row["sandbox"]:
        facts.append(f"Sandbox: {one_line(row['sandbox'], 4200)}")
    elif row["beyond_text"]:
        facts.append("It asks for more than this text shows.")
    return facts


def changes(row: AskRow) -> str:
    """The diff without its header lines. A short line names each file that the title does not.

    Hunks are followed by their counts, since a removed `-- comment` looks like a header.
    """
    lines = row["diff"].replace("\r\n", "\n").split("\n")
    kept: list[str] = []
    named: list[int] = []
    old = new = at = 0
    while at < len(lines):
        line, at = lines[at], at + 1
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1] or 1), int(hunk[2] or 1)
        elif old > 0 or new > 0:
            old -= line[:1] not in ("+", "\\")
            new -= line[:1] not in ("-", "\\")
        elif line.startswith("--- ") and at < len(lines) and lines[at].startswith("+++ "):
            line, at = FILE_MARK + _file(line, lines[at], row), at + 1
            named.append(len(kept))
        elif _NOISE.match(line):
            continue
        kept.append(line)
    if len(named) == 1 and row["title"].endswith(f" {kept[named[0]].removeprefix(FILE_MARK)}"):
        del kept[named[0]]
    return "\n".join(kept)


def _file(before: str, after: str, row: AskRow) -> str:
    old, new = (line[4:].partition("\t")[0] for line in (before, after))
    if old.startswith(("a/", "/dev/null")) and new.startswith(("b/", "/dev/null")):
        old, new = old.removeprefix("a/"), new.removeprefix("b/")
    old, new = _short(old, row), _short(new, row)
    if "/dev/null" in (old, new):
        return f"{new} (new)" if old == "/dev/null" else f"{old} (deleted)"
    return new if old == new else f"{old} → {new}"


def _short(path: str, row: AskRow) -> str:
    inside = row["directory"] and ".." not in PurePosixPath(path).parts
    return path.removeprefix(row["directory"].rstrip("/") + "/") if inside else path


def parts(row: AskRow) -> dict[str, str]:
    """The ask's texts by name, in the order of showing."""
    found = {
        "Request": subject(row),
        "Changes": changes(row),
        "Plan": row["plan"],
        "Details": row["detail"],
    }
    return {name: text for name, text in found.items() if text}


def standing(row: AskRow) -> str:
    """What has become of it, or what limits the reply; empty if it simply waits."""
    if (decision := row["decision"]) and decision["error"]:
        told = f"“{decision['reply']}” has not arrived: {one_line(decision['error'])}"
        return f"{told}. It is sent again until it does, or at once if you repeat it."
    if decision:
        return f"Sending “{decision['reply']}”, decided by {decision['actor']}…"
    if row["held"]:
        return f"A rule or policy rejects this, but {row['held']}."
    if row["truncated"] and row["subject"] != "dialog":
        return "Part of this ask could not be read, so it may do more than is shown."
    return ""


def gist(row: AskRow, limit: int = 80) -> str:
    """An ask in one line, for a list of them."""
    questions = [question["text"] for question in row["questions"]]
    about = row["command"] or ", ".join(questions or row["patterns"]) or row["plan"]
    title = row["title"]
    return one_line(title if about in title else f"{title}: {about[:limit]}", limit)
