"""`unstick rules`. It reads the config itself, so nothing need be supervising."""

import asyncio
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from unstick._adapters import ask_builders
from unstick._adapters.tool_arguments import search_of
from unstick._cli.exits import BadInputError
from unstick._core.api.rows import RepoRow
from unstick._core.approval import scopes
from unstick._core.approval.policy import with_policy
from unstick._core.approval.rulebook import consult
from unstick._core.approval.subjects import absolute, call_of, kind_of
from unstick._core.model.asks import Ask, AskKind
from unstick._core.model.config import Rule
from unstick._core.model.ruling import Ruling
from unstick._core.text import one_line
from unstick._store.config_file import ConfigError, load_config
from unstick._store.paths import Paths
from unstick._workspace.found import UnreadableError
from unstick._workspace.reader import Reader


@click.group()
def rules() -> None:
    """Check the rules that answer asks."""


@rules.command()
@click.argument("command")
@click.option(
    "--permission",
    default="bash",
    metavar="P",
    help="What is asked for: bash (the default), edit, read, or a tool's name.",
)
@click.option(
    "--directory",
    type=click.Path(path_type=Path, readable=False),
    default=".",
    metavar="D",
    help="The session's directory. The default is the current one.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON object.")
def test(command: str, permission: str, directory: Path, as_json: bool) -> None:
    """Say what the rules would do with COMMAND, and by which rule or why by none.

    For edit and read, give a path in place of a command. Nothing is run.
    """
    try:
        asks = load_config(Paths.from_environment().config).asks
    except ConfigError as error:
        raise BadInputError(str(error)) from None
    if not command.strip() or not permission.strip():
        raise BadInputError("COMMAND and --permission must not be empty")
    project = absolute(str(directory.expanduser()), str(Path.cwd()))
    by_repository = any(rule.repository for rule in asks.rules)
    repo = asyncio.run(_repository(project)) if by_repository else None
    ask = _ask(permission.strip(), command, project)
    finding = consult(call_of(ask, project, repo), asks.rules)
    action = with_policy(finding.ruling, asks.policy).action
    if as_json:
        parts = [{"text": text, **_row(each, asks.rules)} for text, each in finding.parts]
        whole = {"action": action, "policy": asks.policy, **_row(finding.ruling, asks.rules)}
        click.echo(json.dumps({**whole, "parts": parts}))
        return
    because = _words(finding.ruling, asks.rules)
    if finding.ruling.rule is None:
        but = "" if action is asks.policy else ", but it does not cover this"
        because += f" (the policy is {asks.policy}{but})"
    click.echo(f"{action}: {because}")
    if len(finding.parts) > 1:
        for text, each in finding.parts:
            click.echo(f"  {one_line(text, 80)}: {_words(each, asks.rules)}")


async def _repository(project: str) -> RepoRow | None:
    reader = Reader()
    try:
        return (await reader.locate(project)).repo
    except UnreadableError:
        return None
    finally:
        await reader.end_idle(0)


def _ask(permission: str, text: str, project: str) -> Ask:
    given = {"path": text} if permission.lower() == "list" else {"pattern": text}
    if search := search_of(permission, given):
        return ask_builders.read_ask(
            "", "", search.paths, project, permission=search.name, patterns=search.patterns
        )
    match kind_of(permission):
        case AskKind.SHELL:
            return ask_builders.shell_ask("", "", text, project=project)
        case AskKind.EDIT:
            return ask_builders.edit_ask("", "", [text], project, "")
        case AskKind.READ:
            return ask_builders.read_ask("", "", [text], project)
        case _:
            return ask_builders.tool_ask("", "", permission, patterns=(text,))


def _number(rule: Rule, every: tuple[Rule, ...]) -> int:
    return next(number for number, each in enumerate(every, 1) if each is rule)


def _words(ruling: Ruling, every: tuple[Rule, ...]) -> str:
    if (rule := ruling.rule) is None:
        return one_line(ruling.why_none, 600)
    says = f'{rule.action} {rule.permission} "{one_line(rule.pattern)}"'
    where = f" in {scopes.where(rule)}" if scopes.where(rule) else ""
    exactly = " exactly" if rule.exact else ""
    return f"rule {_number(rule, every)}: {says}{exactly}{where}"


def _row(ruling: Ruling, every: tuple[Rule, ...]) -> dict[str, Any]:
    rule = ruling.rule and {"number": _number(ruling.rule, every), **asdict(ruling.rule)}
    return {"rule": rule, "why_none": ruling.why_none}
