"""The constructors of asks. A runtime calls one of these, and never `Ask(...)` itself.

Paths and working directories are given as the agent wrote them. They are resolved here alone.
"""

import posixpath
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import TypedDict, Unpack

from unstick._adapters.symlinks import TooManyPathsError, link_targets
from unstick._core.approval.shell_subjects import MAX_NAMED, folders_of, named_by
from unstick._core.approval.shell_syntax import HOLE, Command, NotUnderstoodError, parse
from unstick._core.approval.subjects import absolute, as_shown
from unstick._core.model.asks import Ask, AskKind, Option, Question
from unstick._core.model.size_caps import MAX_COMMAND, MAX_PATTERNS

_LONGEST_PATH = 4096
_CONTAINED = "its files are in a container, where rules cannot check them"


class Facts(TypedDict, total=False):
    """What any ask may have besides. `Ask` says what each means."""

    patterns: tuple[str, ...]
    detail: str
    always: tuple[str, ...]
    always_scope: str
    always_shared: bool
    rejects_siblings: bool
    call: str | None
    at: float | None
    choices: tuple[Option, ...]
    hidden: bool
    hand_back_at: float | None
    at_once: bool
    rules_only: bool
    terminal_only: str
    truncated: bool
    sandbox: str
    beyond_text: bool
    reserved: str
    reason: str
    title: str
    standalone: bool
    blocks: bool


def shell_ask(
    id: str,
    session: str,
    command: str,
    *,
    dialect: str = "posix",
    directory: str = "",
    project: str = "",
    permission: str = "bash",
    contained: bool = False,
    **facts: Unpack[Facts],
) -> Ask:
    """`directory` is where the command runs; empty for the session's own, `project`.

    Give `project` where it is known: without either, the links in a line cannot be followed.
    Nor can they if the agent is `contained`, so then no rule or policy allows it.
    """
    try:
        commands = parse(command) if dialect == "posix" else ()
    except NotUnderstoodError:
        commands = ()
    sources = tuple(dict.fromkeys(each.source for each in commands))
    facts.setdefault("patterns", sources or (command[:MAX_COMMAND],))
    start = _whole(directory, project, facts) if directory else project
    targets = _followed(_named_in(commands, start), project, facts, contained)
    return Ask(
        id,
        session,
        permission,
        command=command,
        kind=AskKind.SHELL,
        dialect=dialect,
        directory=absolute(start, "") if directory else "",
        paths=targets,
        **facts,
    )


def edit_ask(
    id: str,
    session: str,
    paths: Iterable[str],
    directory: str,
    diff: str,
    *,
    permission: str = "edit",
    contained: bool = False,
    **facts: Unpack[Facts],
) -> Ask:
    """`paths` are all that it would change, absolute or relative to the project's `directory`."""
    named = _resolved(paths, directory, facts, contained)
    facts.setdefault("patterns", _as_shown(named, directory))
    return Ask(id, session, permission, diff=diff, kind=AskKind.EDIT, paths=named, **facts)


def read_ask(
    id: str,
    session: str,
    paths: Iterable[str],
    directory: str,
    *,
    permission: str = "read",
    **facts: Unpack[Facts],
) -> Ask:
    """Reading, listing or searching `paths`. For a search, give its expression as `patterns`."""
    named = _resolved(paths, directory, facts)
    facts.setdefault("patterns", _as_shown(named, directory))
    return Ask(id, session, permission, kind=AskKind.READ, paths=named, **facts)


def tool_ask(
    id: str,
    session: str,
    permission: str,
    *,
    paths: Iterable[str] = (),
    directory: str = "",
    **facts: Unpack[Facts],
) -> Ask:
    """Any other permission. `paths` are those that the call names, if any."""
    named = _resolved(paths, directory, facts)
    return Ask(id, session, permission, paths=named, **facts)


def question_ask(
    id: str,
    session: str,
    questions: Iterable[Question],
    *,
    permission: str = "question",
    **facts: Unpack[Facts],
) -> Ask:
    return Ask(id, session, permission, questions=tuple(questions), kind=AskKind.QUESTION, **facts)


def plan_ask(
    id: str, session: str, plan: str, *, permission: str = "plan", **facts: Unpack[Facts]
) -> Ask:
    return Ask(id, session, permission, plan=plan, kind=AskKind.PLAN, **facts)


def terminal_only_ask(
    id: str, session: str, why: str, *, permission: str = "", **facts: Unpack[Facts]
) -> Ask:
    """Something waits that Unstick cannot answer. `why` says where to look.

    It counts as not wholly known, so the real ask replaces it if that comes under the same id.
    """
    facts["terminal_only"], facts["truncated"] = why, True
    return Ask(id, session, permission, kind=AskKind.DIALOG, **facts)


def _resolved(
    paths: Iterable[str], project: str, facts: Facts, contained: bool = False
) -> tuple[str, ...]:
    """The paths made absolute, and after them the targets of any links among them."""
    given = list(islice(paths, MAX_PATTERNS + 1))
    if len(given) > MAX_PATTERNS or any(len(path) > _LONGEST_PATH for path in given):
        facts["truncated"] = True
    # Some agents trim a path and some do not, so both readings count.
    readings = (
        each for path in given[:MAX_PATTERNS] for each in dict.fromkeys((path.strip(), path))
    )
    whole = [_whole(path[:_LONGEST_PATH], project, facts) for path in readings]
    plain = [absolute(path, "") for path in whole]
    return tuple(dict.fromkeys([*plain, *_followed(whole, project, facts, contained)]))


def _whole(path: str, project: str, facts: Facts) -> str:
    """The path from the root, with its `..` left for the file system.

    Not every agent expands `~`, and its home need not be this one. So that path is only a likely
    one: enough for a deny, and never for an allow. Nor is a relative one with no project.
    """
    if path.startswith("~"):
        facts["truncated"] = True
        with suppress(ValueError):  # no user can have such a name
            path = posixpath.expanduser(path)
    whole = posixpath.join(project, path)
    if not whole.startswith("/"):
        facts["truncated"] = True
    return whole


def _named_in(commands: tuple[Command, ...], start: str) -> list[str]:
    """Whatever a line may use as a path, absolute but with its `..` left for the file system."""
    folders = [folder for folder in folders_of(commands, absolute(start, "")) if folder]
    names = {
        name: None
        for command in commands
        for word, name in named_by(command)
        if not word.computed and not word.source.startswith("~") and len(name) <= _LONGEST_PATH
    }
    # Of a glob, the folder before its first wildcard.
    fixed = [posixpath.dirname(n.partition(HOLE)[0]) if HOLE in n else n for n in names]
    paths = (posixpath.join(folder, name) for folder in folders for name in fixed)
    return [path for path in (start, *folders, *islice(paths, 2 * MAX_NAMED)) if path[:1] == "/"]


def _followed(paths: list[str], project: str, facts: Facts, contained: bool) -> tuple[str, ...]:
    if contained:
        facts["reserved"] = facts.get("reserved") or _CONTAINED
        return ()
    try:
        return tuple(dict.fromkeys(link_targets(paths, project)))
    except TooManyPathsError:
        facts["truncated"] = True
        return ()


def _as_shown(paths: tuple[str, ...], project: str) -> tuple[str, ...]:
    return tuple(as_shown(path, project) for path in paths)
