"""Set a phone up, test it and turn it off, for `unstick phone` and the Settings page alike."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import segno
from tomlkit import TOMLDocument

from unstick._core.api.remedies import Remedy
from unstick._core.api.requests import Show
from unstick._core.model.config import Phone
from unstick._core.text import span
from unstick._phone.messages import QUIET, URGENT, Message
from unstick._phone.ntfy import TOKEN_VARIABLE, Ntfy, PhoneError, check_access_token, keyring_name
from unstick._phone.outbox import Post, new_id, new_token
from unstick._store import passwords
from unstick._store.config_edit import edit_config
from unstick._store.config_file import load_config
from unstick._store.toml_edits import put
from unstick._store.values import exposes_password, is_loopback, normalize_url

TEST_WAIT = 180.0
TEST_BUTTON = "It works"
_TEST_TITLE = "A test from Unstick"


async def set_up(
    path: Path,
    server: str,
    *,
    access_token: str = "",
    allow: bool | None = None,
    new_topic: bool = False,
) -> Phone:
    """Save the server and a topic. It contacts nobody. Raises `PhoneError` or `ConfigError`."""
    server, before = _address(server), load_config(path).phone
    if access_token := access_token.strip():
        check_access_token(server, access_token)
        if not await passwords.store(keyring_name(server), access_token):
            raise PhoneError(
                "The access token was not saved: there is no keyring, or it is locked. "
                f"Unlock it, or give the token in {TOKEN_VARIABLE}."
            )
    # Another server gets another topic, because the old one's operator knows this one.
    keep = before.set_up and before.server == server and not new_topic
    topic = before.topic if keep else f"unstick-{secrets.token_hex(16)}"

    def change(document: TOMLDocument) -> None:
        put(document, ("phone", "server"), server)
        put(document, ("phone", "topic"), topic)
        if allow is not None:
            put(document, ("phone", "allow"), allow)

    with suppress(OSError):  # a new file is made private; one that cannot be saved fails below
        path.chmod(path.stat().st_mode & 0o700)
    return edit_config(path, change).phone


def turn_off(path: Path) -> Phone:
    """Forget the topic. Raises `ConfigError`."""
    return edit_config(path, lambda document: put(document, ("phone", "topic"), None)).phone


def qr_code(phone: Phone) -> segno.QRCode:
    """Of the link that subscribes ntfy's Android app to the topic."""
    scheme, rest = phone.server.split("://")
    insecure = "?secure=false" if scheme == "http" else ""
    return segno.make_qr(f"ntfy://{rest}/{phone.topic}{insecure}")


def who_can_press(phone: Phone) -> str:
    readers = f"whoever runs {urlsplit(phone.server).hostname or 'the server'}, "
    if exposes_password(phone.server):
        readers += "anyone on the network on the way (this is plain http), "
    readers += (
        "and, unless the server has accounts, anyone who learns the topic. An agent that can "
        "read your config file can learn it."
    )
    if phone.allow:
        can = "read commands, approve them, answer questions and raise budgets"
    else:
        can = (
            "see project names, reject, retry, stop, cancel and give more time, but approve nothing"
        )
    return f"Whoever can read the topic can {can}. That is you, {readers}"


def unreachable_warning(phone: Phone) -> str:
    if is_loopback(phone.server):
        return "A phone cannot reach this address: it names this machine to itself."
    return ""


async def round_trip(phone: Phone, wait: float, sent: Callable[[], None]) -> None:
    """Send a test, and return when its button has been pressed. Raises `PhoneError`."""
    id, token = new_id(), new_token()
    body = f"Press “{TEST_BUTTON}” to show that your answers reach Unstick."
    test = Message(_TEST_TITLE, body, URGENT, (Remedy("dismiss", TEST_BUTTON, Show()),))
    listening, pressed = asyncio.Event(), asyncio.Event()

    def heard(text: str) -> None:
        listening.set()
        if text == token:
            pressed.set()

    async def send_and_wait(ntfy: Ntfy) -> None:
        await listening.wait()
        await ntfy.send(Post(id, test, (token,)))
        sent()
        try:
            await asyncio.wait_for(pressed.wait(), wait)
        except TimeoutError:
            raise PhoneError(
                f"No press arrived within {span(wait)}. Check that the phone is subscribed, and "
                "that the server lets everyone write to the reply topic."
            ) from None
        finally:
            thanks = Message(_TEST_TITLE, "Your answer reached Unstick.", QUIET)
            with suppress(PhoneError):
                await ntfy.send(Post(id, thanks if pressed.is_set() else None))

    try:
        async with Ntfy(phone) as ntfy, asyncio.TaskGroup() as tasks:
            listener = tasks.create_task(ntfy.listen(heard))
            await send_and_wait(ntfy)
            listener.cancel()
    except* PhoneError as errors:
        raise errors.exceptions[0] from None


def _address(text: str) -> str:
    with suppress(ValueError):
        if (url := normalize_url(text)).startswith("http"):
            return url
    raise PhoneError(
        "Give the address of an ntfy server, such as https://ntfy.sh, with no user or password."
    )
