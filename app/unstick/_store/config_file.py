"""Read config.toml. Anything that is not understood is an error that names its key."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from unstick._core.model.config import (
    Asks,
    Away,
    Budget,
    Config,
    Host,
    Limits,
    Notify,
    Phone,
    Policy,
    Retry,
    Rule,
    ServerEntry,
)
from unstick._store.values import (
    normalize_url,
    parse_count,
    parse_dollars,
    parse_duration,
    parse_host,
)

__all__ = [
    "ConfigError",
    "load_config",
    "normalize_url",
    "parse_config",
    "parse_duration",
    "read_text",
]

MAX_CONFIG_BYTES = 2**20
MAX_RULES = 2_000
SUBAGENT_DEFAULT_VARIABLE = "OPENCODE_EXPERIMENTAL_TASK_DEFAULT_TIMEOUT_MS"

# A reader takes a value and its key. It raises ValueError about the value itself.
Reader = Callable[[Any, str], Any]


class ConfigError(Exception):
    """The message names the file, the key and what is wrong with it."""


def load_config(path: Path) -> Config:
    """The config at `path`; the defaults if there is no such file."""
    return parse_config(read_text(path), path)


def read_text(path: Path) -> str:
    try:
        if not path.exists() and not path.is_symlink():
            return ""
        if not path.is_file():
            raise ConfigError(f"{path}: it is not a file, or it links to one that is missing")
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise ConfigError(f"{path}: it is larger than 1 MiB, the limit for a config file")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path}: it is not UTF-8 text; save it as UTF-8") from error


def parse_config(text: str, path: Path) -> Config:
    try:
        document = tomllib.loads(text)
        config: Config = _CONFIG(document, "")
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{path}: it is not valid TOML: {error}") from error
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
    default = os.environ.get(SUBAGENT_DEFAULT_VARIABLE, "").strip()
    if not default or "subagent" in document.get("limits", {}):
        return config
    if not default.isdecimal() or len(default) > 12:
        raise ConfigError(f"{SUBAGENT_DEFAULT_VARIABLE}: {default!r} is not 0 or more milliseconds")
    return replace(config, limits=replace(config.limits, subagent=int(default) / 1000))


def _read(reader: Reader, value: Any, key: str) -> Any:
    try:
        return reader(value, key)
    except ValueError as error:
        raise ConfigError(f"{key}: {error}") from None


def _record(build: Callable[..., Any], fields: Mapping[str, Reader], *required: str) -> Reader:
    def read(value: Any, key: str) -> Any:
        prefix = f"{key}." if key else ""
        for name in _table(value):
            if name not in fields:
                near = get_close_matches(name.lower().strip(), fields, 1)
                hint = f"did you mean {near[0]}?" if near else f"the keys are {', '.join(fields)}"
                raise ConfigError(f"{prefix}{name}: unknown key; {hint}")
        for name in required:
            if name not in value:
                raise ConfigError(f"{prefix}{name}: this key is required")
        return build(
            **{name: _read(fields[name], each, prefix + name) for name, each in value.items()}
        )

    return read


def _by_name(reader: Reader) -> Reader:
    return lambda value, key: {
        name.strip(): _read(reader, each, f"{key}.{name}") for name, each in _table(value).items()
    }


def _list(reader: Reader) -> Reader:
    def read(value: Any, key: str) -> tuple[Any, ...]:
        if not isinstance(value, list):
            raise ValueError(f"expected a list; a list of tables is written [[{key}]]")
        if len(value) > MAX_RULES:
            raise ValueError(f"more than {MAX_RULES:,} entries")
        return tuple(_read(reader, each, f"{key}[{n}]") for n, each in enumerate(value, 1))

    return read


def _table(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("expected a table of keys")
    return value


def _text(value: Any, key: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("expected text in quotes, and not empty")
    # Pasted from a web page, it would make a deny rule that never matches.
    if stray := next((c for c in value.strip() if not c.isascii() and _is_invisible(c)), None):
        raise ValueError(
            f"it holds the invisible character U+{ord(stray):04X}; retype it, or use ?"
        )
    return value.strip()


def _names(value: Any, key: str) -> Any:
    return _list(_text)(value if isinstance(value, list) else [value], key)


def _is_invisible(character: str) -> bool:
    return character.isspace() or character in "\u200b\u2060\ufeff"


def _rule(**fields: Any) -> Rule:
    if fields["action"] is Policy.ALLOW and "pattern" not in fields:
        raise ValueError('an allow rule needs a pattern; write pattern = "*" to allow everything')
    if "directory" in fields and "repository" in fields:
        raise ValueError("give directory or repository, not both")
    return Rule(**fields)


def _switch(value: Any, key: str) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "false"):
        raise ValueError(f"{value!r} is not true or false")
    return word == "true"


def _policy(value: Any, key: str) -> Policy:
    word = str(value).strip().lower()
    if word not in list(Policy):
        raise ValueError(f'{value!r} is not "prompt", "allow" or "deny"')
    return Policy(word)


def _attempts(value: Any, key: str) -> int:
    if not str(value).strip().isdecimal() or not 1 <= int(value) <= 100:
        raise ValueError(f"{value!r} is not a whole number from 1 (no retry) to 100")
    return int(value)


def _dollars(value: Any, key: str) -> float:
    return parse_dollars(value)


def _count(value: Any, key: str) -> int:
    return parse_count(value)


def _repeats(value: Any, key: str) -> int:
    if (count := _count(value, key)) == 1:
        raise ValueError("1 would stop every run at its first call; give 2 or more, or 0 for none")
    return count


def _phone_server(value: Any, key: str) -> str:
    if isinstance(value, str) and not value.strip():
        return ""
    if not (url := normalize_url(_text(value, key))).startswith("http"):
        raise ValueError("expected the address of an ntfy server, such as https://ntfy.sh")
    return url


def _topic(value: Any, key: str) -> str:
    # The message leaves the value out, because a topic is a secret.
    if not isinstance(value, str) or not re.fullmatch(r"[-_A-Za-z0-9]{0,58}", value.strip()):
        raise ValueError("expected up to 58 letters, digits, - and _ in quotes")
    return value.strip()


def _directory(value: Any, key: str) -> str:
    directory = os.path.expanduser(_text(value, key))  # noqa: PTH111 - a wildcard, not a path
    if not directory.startswith(("/", "*")):
        raise ValueError(f"{value!r} can match no directory; start it with /, ~ or *")
    return directory.rstrip("/") or "/"


def _repository(value: Any, key: str) -> str:
    """A repository is known by its real path, whichever worktree or link leads to it."""
    path = _directory(value, key).removesuffix("/.git")
    return os.path.realpath(path) if path.startswith("/") else path


def _duration(value: Any, key: str) -> float:
    return parse_duration(value)


_DURATIONS = dict.fromkeys(("step", "subagent", "turn", "stall", "grace"), _duration)
_RULE = _record(
    _rule,
    {
        "permission": _text,
        "pattern": _text,
        "action": _policy,
        "directory": _directory,
        "repository": _repository,
        "exact": _switch,
    },
    "permission",
    "action",
)


def _hosts(value: Any, key: str) -> tuple[Host, ...]:
    fields = {"name": _text, "command": lambda value, key: value}
    hosts: tuple[Host, ...] = _list(_record(parse_host, fields, "name"))(value, key)
    names = [host.name for host in hosts]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise ValueError(f"two hosts are named {twice}")
    return hosts


_SERVER = _record(
    ServerEntry,
    {
        "url": lambda value, key: normalize_url(_text(value, key)),
        "username": _text,
        "allow_plain_http": _switch,
    },
    "url",
)
_CONFIG = _record(
    Config,
    {
        "enforce": _switch,
        "ignore": _names,
        "limits": _record(
            Limits,
            {
                **_DURATIONS,
                "renew": _switch,
                "tools": _by_name(_duration),
                "models": _by_name(_record(dict, _DURATIONS)),
            },
        ),
        "retry": _record(Retry, {"attempts": _attempts, "after_reset": _switch}),
        "budget": _record(
            Budget, {"cost": _dollars, "tokens": _count, "subagents": _count, "repeats": _repeats}
        ),
        "away": _record(
            Away,
            {"enforce": _switch, "policy": _policy, "ask_wait": _duration, "repeats": _repeats},
        ),
        "phone": _record(
            Phone, {"server": _phone_server, "topic": _topic, "after": _duration, "allow": _switch}
        ),
        "asks": _record(Asks, {"policy": _policy, "timeout": _duration, "rules": _list(_RULE)}),
        "servers": _list(_SERVER),
        "hosts": _hosts,
        "notify": _record(
            Notify,
            {
                "desktop": _switch,
                "finished": _switch,
                "urls": _list(_text),
                "after": _duration,
                "include_commands": _switch,
            },
        ),
    },
)
