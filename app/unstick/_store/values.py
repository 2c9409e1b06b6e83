"""Durations, amounts and addresses as people type them, in the config and on the command line."""

import re
import shlex
from decimal import Decimal
from ipaddress import ip_address
from urllib.parse import urlsplit

import pytimeparse2

from unstick._core.model.config import HOST_NAME, Host
from unstick._core.model.size_caps import MAX_TOTAL

MAX_DURATION = 365 * 86_400

# A comma counts only between groups of three, because `1,5` may mean one and a half.
_AMOUNT = re.compile(
    r"(?P<number>([1-9]\d{0,2}([,_\s]\d{3}){1,4}|\d{1,15})(\.\d{0,20})?|\.\d{1,20})"
    r"\s?(?P<scale>[kmb]?)"
)
_SCALES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}


def parse_duration(value: object) -> float:
    """Seconds, from `90s`, `5m`, `1h30m`, `500ms` or a number. Raises ValueError."""
    seconds: object = value
    if (
        isinstance(value, str) and len(value) <= 64 and ":" not in value
    ):  # is 1:30 hours or minutes?
        seconds = pytimeparse2.parse(value.strip().lower())
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or seconds != seconds:
        raise ValueError(f"{value!r:.80} is not a duration; write 90s, 5m, 1h30m, 500ms or seconds")
    if seconds < 0:
        raise ValueError(f"{value!r} is negative; 0 means no limit")
    if seconds > MAX_DURATION:
        raise ValueError(f"{value!r} is longer than a year; 0 means no limit")
    return float(seconds)


def parse_dollars(value: object) -> float:
    """From `20`, `$20`, `20 USD` or `$1,500.50`. Raises ValueError."""
    amount = _amount(re.sub(r"(?i)^\s*(us)?\$|(\$|usd)\s*$", "", str(value)))
    if amount is None:
        raise ValueError(f"{value!r:.80} is not US dollars; write 20 or $2.50, or 0 for no limit")
    return float(amount)


def parse_count(value: object) -> int:
    """From `500000`, `500k`, `1.5M` or `5,000,000`. Raises ValueError."""
    amount = _amount(str(value))
    if amount is None or amount % 1 or re.search(r"\.\d{3}\s*$", str(value)):  # 5.000: 5 or 5k?
        raise ValueError(
            f"{value!r:.80} is not a whole number; write 500000, 500k or 5M, or 0 for no limit"
        )
    return int(amount)


def _amount(text: str) -> Decimal | None:
    if not (found := _AMOUNT.fullmatch(text.strip().lower())):
        return None
    amount = Decimal(re.sub(r"[,_\s]", "", found["number"])) * _SCALES[found["scale"]]
    return amount if amount < MAX_TOTAL else None


def parse_host(name: str, command: object = "") -> Host:
    """`command` is a list of words, or a line as a shell would split it. Raises ValueError."""
    if not HOST_NAME.fullmatch(name := name.strip()):
        raise ValueError(
            f"{name!r:.80} is not a host's name; use letters, digits and . @ - _, and put a port "
            "or other options in its command"
        )
    words = shlex.split(command) if isinstance(command, str) else command
    if not isinstance(words, list) or not all(isinstance(w, str) and "\0" not in w for w in words):
        raise ValueError('a command is a list of words, such as ["ssh", "box", "unstick", "relay"]')
    return Host(name, tuple(words)) if words else Host.by_ssh(name)


def normalize_url(text: str) -> str:
    """The one spelling of a server's address. Raises ValueError, never quoting a password."""
    text = text.strip()
    if text.lower().startswith("unix:/"):
        return "unix:" + text[5:]
    if "@" in text or "?" in text:
        raise ValueError("a server's URL takes no user, password or query; see docs/hosts.md")
    try:
        parts = urlsplit(text)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError as error:
        raise ValueError(f"{text!r} is not a valid URL: {error}") from None
    if not valid or any(character.isspace() for character in text):
        raise ValueError(f"{text!r} is not a server's URL; write it as http://127.0.0.1:4096")
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def exposes_password(url: str) -> bool:
    """Whether a password sent there would cross a network unencrypted."""
    return url.startswith("http://") and not is_loopback(url)
