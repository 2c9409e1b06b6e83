"""What rules are matched against. A call has one subject for each thing that needs a rule."""

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from unstick._core.api.rows import RepoRow
from unstick._core.approval.shell_syntax import Command
from unstick._core.approval.wildcards import SHELL_NAMES
from unstick._core.model.asks import Ask, AskKind


class Call(NamedTuple):
    """All that rules can see of an ask. `Ask` says what each field means."""

    kind: AskKind
    permission: str
    project: str  # its session's directory
    command: str = ""
    patterns: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    directory: str = ""
    dialect: str = "posix"
    beyond_text: bool = False
    truncated: bool = False
    reserved: str = ""
    repo: RepoRow | None = None  # its session's

    @property
    def acts_in(self) -> str:
        return self.directory or self.project

    @property
    def is_search(self) -> bool:
        """Its patterns may be expressions to look for, and not files."""
        return self.kind is AskKind.READ and self.permission.lower() != AskKind.READ


def call_of(ask: Ask, project: str, repo: RepoRow | None = None) -> Call:
    return Call(
        AskKind.QUESTION if ask.questions else kind_of(ask.permission, ask.kind, ask.command),
        ask.permission,
        project,
        ask.command,
        ask.patterns,
        ask.paths,
        ask.directory,
        ask.dialect,
        ask.beyond_text,
        ask.truncated,
        ask.reserved,
        repo,
    )


def kind_of(permission: str, stated: AskKind = AskKind.TOOL, command: str = "") -> AskKind:
    """A tool that has a command line, or goes by the name of a kind, is held to that kind."""
    name = permission.lower()
    if stated is not AskKind.TOOL:
        return stated
    if command or name in SHELL_NAMES:
        return AskKind.SHELL
    return AskKind(name) if name in tuple(AskKind) else stated


class Place(NamedTuple):
    """Somewhere that a call acts."""

    path: str | None  # absolute; None if it is known only when the call runs
    word: str = ""  # as the call names it; empty if it does not, so that no pattern can spell it


@dataclass(slots=True, eq=False)
class Subject:
    text: str
    # An allow must match `text`. A deny or prompt rule also looks at the next three.
    spellings: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)  # for patterns that look like a path
    absolute_files: set[str] = field(default_factory=set)  # for patterns that begin with /
    places: list[Place] = field(default_factory=list)
    command: Command | None = None
    needs_rule: bool = True

    def add_file(self, path: str, project: str) -> None:
        name = as_shown(path, project)
        self.files.add(name)
        if name != path:
            self.files.add(f"./{name}")  # so that */.env finds .env
            self.absolute_files.add(path)


class Subjects(NamedTuple):
    each: list[Subject]
    places: list[Place]  # those that all of them share
    not_understood: str = ""


def subjects_of_tool(call: Call) -> Subjects:
    """The subjects of any call but a shell command."""
    places = [Place(call.acts_in)]
    if call.kind in (AskKind.EDIT, AskKind.READ):
        names = call.paths or ((".",) if call.is_search else call.patterns)
        if call.permission.lower() == "glob":  # its expression can lead out of the folder
            leaving = (each for each in call.patterns if each.startswith("/") or ".." in each)
            names = (*names, *(absolute(each, names[0]) for each in leaving))
        files = [_file(name, call) for name in names]
        own = set(call.patterns).difference(subject.text for subject in files)
        for subject in files[:1]:  # as the runtime spells them, which may be from elsewhere
            subject.spellings.update(own)
        return Subjects(files or [Subject("")], places)
    subjects = [Subject(pattern) for pattern in dict.fromkeys(call.patterns or ("",))]
    for path in call.paths:
        subjects[0].add_file(path, call.project)
    subjects[0].spellings |= subjects[0].files
    return Subjects(subjects, [*places, *(Place(path, path) for path in call.paths)])


def _file(name: str, call: Call) -> Subject:
    path = absolute(name, call.acts_in)
    subject = Subject(as_shown(path, call.project), places=[Place(path, path)])
    subject.add_file(path, call.project)
    return subject


def absolute(path: str, directory: str) -> str:
    whole = posixpath.normpath(path if path[:1] == "/" or not directory else f"{directory}/{path}")
    return whole[1:] if whole.startswith("//") else whole  # normpath keeps two leading slashes


def as_shown(path: str, project: str) -> str:
    """As rules name a file: relative inside the project, and absolute outside it."""
    if not project:
        return path
    return "." if path == project else path.removeprefix(project.rstrip("/") + "/")


def all_inside(paths: Iterable[str | None], project: str) -> bool:
    inside = project.rstrip("/") + "/"
    return bool(project) and all(path and f"{path}/".startswith(inside) for path in paths)
