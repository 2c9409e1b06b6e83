"""`unstick phone`. It edits the config and talks to the server itself, with no supervisor."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

import click

from unstick._cli.exits import BadInputError, NotDoneError
from unstick._core.model.config import Phone
from unstick._core.text import span
from unstick._phone import pairing
from unstick._phone.ntfy import PhoneError
from unstick._store.config_file import ConfigError, load_config
from unstick._store.paths import Paths
from unstick._store.values import parse_duration


def _seconds(context: click.Context, option: click.Parameter, text: str) -> float:
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    if not seconds:
        raise click.BadParameter("it must be longer than 0")
    return seconds


_wait_option = click.option(
    "--wait",
    default=span(pairing.TEST_WAIT),
    metavar="DURATION",
    callback=_seconds,
    show_default=True,
    help="How long to wait for the test's button.",
)


@click.group()
def phone() -> None:
    """Answer from a phone, through an ntfy server."""


@phone.command()
@click.option("--server", metavar="URL", help="The ntfy server. Without this, you are asked.")
@click.option("--token", is_flag=True, help="Ask for an access token, and keep it in the keyring.")
@click.option("--allow/--no-allow", default=None, help="Show commands, and offer Allow once.")
@click.option("--new-topic", is_flag=True, help="Replace the topic, which locks its readers out.")
@click.option("--no-test", is_flag=True, help="Only save; do not contact the server.")
@_wait_option
def setup(
    server: str | None, token: bool, allow: bool | None, new_topic: bool, no_test: bool, wait: float
) -> None:
    """Choose a server, subscribe to a new secret topic, and test the round trip."""
    path = Paths.from_environment().config
    with _as_bad_input():
        known = load_config(path).phone.server
        if server is None:
            server = click.prompt("Your ntfy server, or https://ntfy.sh", default=known or None)
        secret = click.prompt("Access token", hide_input=True) if token else ""
        saved = asyncio.run(
            pairing.set_up(path, server, access_token=secret, allow=allow, new_topic=new_topic)
        )
    click.echo("Install the ntfy app. On Android, scan this code; on iOS, type in what follows.\n")
    click.echo(_drawn(saved))
    click.echo(f"Server: {saved.server}\nTopic:  {saved.topic}\n")
    click.echo(pairing.who_can_press(saved))
    if not saved.allow:
        click.echo("To approve commands from the phone, run this again with --allow.")
    if warning := pairing.unreachable_warning(saved):
        click.echo(warning)
    if not no_test:
        click.pause("\nPress a key once the phone is subscribed.")
        _test(saved, wait)


@phone.command()
@_wait_option
def test(wait: float) -> None:
    """Send a message, and wait for its button to be pressed."""
    with _as_bad_input():
        saved = load_config(Paths.from_environment().config).phone
    if not saved.set_up:
        raise BadInputError("no phone is set up; run `unstick phone setup`")
    _test(saved, wait)


@phone.command()
def off() -> None:
    """Forget the topic, so that nothing more is sent and no button works."""
    with _as_bad_input():
        pairing.turn_off(Paths.from_environment().config)
    click.echo("The phone is off.")


def _test(saved: Phone, wait: float) -> None:
    def sent() -> None:
        click.echo(f"A test was sent. Press “{pairing.TEST_BUTTON}” on the phone.")

    try:
        asyncio.run(pairing.round_trip(saved, wait, sent))
    except PhoneError as error:
        raise NotDoneError(str(error)) from None
    click.echo("The press arrived: the phone works.")


def _drawn(saved: Phone) -> str:
    """Two rows to a line, in black on white whatever the terminal's colours."""
    rows = [list(row) for row in pairing.qr_code(saved).matrix_iter(border=3)]
    rows.append([0] * len(rows))  # their number is odd
    lines = (
        "".join(" ▄▀█"[2 * upper + lower] for upper, lower in zip(top, bottom, strict=True))
        for top, bottom in zip(rows[::2], rows[1::2], strict=True)
    )
    return "\n".join(click.style(line, fg="black", bg="bright_white") for line in lines)


@contextmanager
def _as_bad_input() -> Iterator[None]:
    try:
        yield
    except (ConfigError, PhoneError) as error:
        raise BadInputError(str(error)) from None
