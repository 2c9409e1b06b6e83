"""The commands that act on one session or ask. Each ends when its effect is seen."""

from typing import Any, Literal

import click

from unstick._cli.client import submit, with_supervisor
from unstick._cli.flags import budget_flags
from unstick._core.api import requests as r
from unstick._core.api.backend import Backend
from unstick._core.api.rows import QuestionRow
from unstick._store.values import parse_duration

_turn = click.option(
    "--turn", metavar="TURN", help="Refuse if the session has moved on from this `turn` of its row."
)
_digest = click.option(
    "--digest", metavar="DIGEST", help="Refuse if the ask is no longer the one with this digest."
)


@click.command()
@click.argument("session")
@click.argument("duration")
@_turn
def extend(session: str, duration: str, turn: str | None) -> None:
    """Give a session more time: 90s, 5m, 1h30m, or `none` for no limit."""
    if duration.strip().lower() == "none":
        return submit(r.Extend(session, None, turn))
    try:
        seconds = parse_duration(duration)
    except ValueError as error:
        raise click.BadParameter(
            str(error).replace("0 means", "`none` means"), param_hint="DURATION"
        ) from None
    if not seconds:
        raise click.BadParameter(
            "0 would add no time; `none` means no limit", param_hint="DURATION"
        )
    return submit(r.Extend(session, seconds, turn))


@click.command()
@click.argument("session")
@click.option("--reason", default="", metavar="TEXT", help="Told to the model that goes on.")
@click.option("--command", is_flag=True, help="Stop only its running shell command.")
@click.option("--call", metavar="CALL", help="With --command: only this `call` of its row.")
@_turn
def cancel(session: str, reason: str, command: bool, call: str | None, turn: str | None) -> None:
    """Cancel a session and its subagents. A subagent's parent goes on."""
    if (turn if command else call) is not None:
        raise click.UsageError("--call goes with --command, and --turn without it")
    submit(r.StopCommand(session, reason, call) if command else r.Cancel(session, reason, turn))


@click.command()
@click.argument("session")
@click.option("--message", default="", metavar="TEXT", help="The prompt to go on with.")
@_turn
def retry(session: str, message: str, turn: str | None) -> None:
    """Cancel a session, then prompt it to go on."""
    submit(r.RetrySession(session, message, turn))


@click.command()
@click.argument("session")
@click.argument("text")
@_turn
def send(session: str, text: str, turn: str | None) -> None:
    """Send a session a message, without cancelling it. A TEXT of - is read from standard input."""
    if text == "-":
        text = _standard_input()
    if not text.strip():
        raise click.BadParameter("the message is empty", param_hint="TEXT")
    submit(r.SendMessage(session, text, turn))


def _standard_input() -> str:
    try:
        text: str = click.open_file("-", encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise click.BadParameter("standard input is not UTF-8 text", param_hint="TEXT") from None
    return text.removesuffix("\n")


@click.command()
@click.argument("session")
def goto(session: str) -> None:
    """Bring a session's terminal forward, or say where it is.

    For an agent that cannot be reached, give pid=NUMBER as SESSION.
    """
    submit(r.GoTo(session))


@click.command()
@click.argument("session")
@_turn
def dismiss(session: str, turn: str | None) -> None:
    """Take a session that failed, or whose turn is yours, off the Needs you list."""
    submit(r.Dismiss(session, turn))


@click.command()
@click.argument("session")
@_turn
def leave(session: str, turn: str | None) -> None:
    """Take a session off the Needs you list until its cause changes. Its limits still hold."""
    submit(r.LeaveIt(session, turn))


@click.command()
@click.argument("session")
@budget_flags
@_turn
def budget(session: str, turn: str | None, **totals: Any) -> None:
    """Raise the budget of a session's current run. Each N is the new total; 0 lifts it."""
    if all(total is None for total in totals.values()):
        raise click.UsageError("give --cost, --tokens, --subagents or --repeats")
    submit(r.RaiseBudget(session, turn=turn, **totals))


@click.command()
@click.argument("ask")
@click.argument("decision", type=click.Choice(["once", "always", "reject"], case_sensitive=False))
@click.option("--message", default="", metavar="TEXT", help="Told to the model with a reject.")
@click.option("--choice", default="", metavar="LABEL", help="With once: how to start on a plan.")
@_digest
def reply(
    ask: str,
    decision: Literal["once", "always", "reject"],
    message: str,
    choice: str,
    digest: str | None,
) -> None:
    """Reply to a permission request."""
    submit(r.ReplyToAsk(ask, decision, message, digest, choice))


@click.command()
@click.argument("ask")
@click.argument("answers", nargs=-1, required=True, metavar="ANSWER...")
@_digest
def answer(ask: str, answers: tuple[str, ...], digest: str | None) -> None:
    """Answer a question: one ANSWER for each question, with several choices joined by commas."""

    async def questions(backend: Backend) -> list[QuestionRow]:
        rows = (await backend.snapshot())["asks"]
        return next((row["questions"] for row in rows if row["id"].startswith(ask.strip())), [])

    form = with_supervisor(questions)
    if len(form) == len(answers):
        grouped = tuple(map(_choices, form, answers))
    else:
        grouped = (answers,) if len(form) == 1 else tuple((each,) for each in answers)
    submit(r.AnswerAsk(ask, grouped, digest))


def _choices(question: QuestionRow, text: str) -> tuple[str, ...]:
    """Commas separate choices only where every part is one; otherwise they belong to the text."""
    labels = {option["label"].casefold() for option in question["options"]}
    parts = tuple(part.strip() for part in text.split(","))
    several = question["multiple"] and all(part.casefold() in labels for part in parts)
    return parts if several and text.strip().casefold() not in labels else (text,)
