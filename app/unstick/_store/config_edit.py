"""Change config.toml in place, keeping the person's comments, order and line endings."""

import codecs
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit import TOMLDocument

from unstick._core.model.config import Config, Host, Rule, ServerEntry
from unstick._store.atomic_write import write_file
from unstick._store.config_file import ConfigError, parse_config, read_text
from unstick._store.toml_edits import EntryEdit, get, rewrite_list, unchanged
from unstick._store.values import normalize_url

RULES = ("asks", "rules")
SERVERS = ("servers",)
HOSTS = ("hosts",)


def edit_config(path: Path, change: Callable[[TOMLDocument], None]) -> Config:
    """Apply `change`. The file is replaced at once, and only by a valid one."""
    before = read_text(path)
    parse_config(before, path)
    document = tomlkit.parse(before)
    change(document)
    after = tomlkit.dumps(document)
    config = parse_config(after, path)
    try:
        _replace(path, after)
    except OSError as error:
        raise ConfigError(f"{path}: it could not be saved: {error.strerror}") from error
    return config


def set_enforce(path: Path, on: bool) -> Config:
    return edit_config(path, lambda document: document.update(enforce=on))


def ignore_kind(path: Path, label: str) -> Config:
    def change(document: TOMLDocument) -> None:
        if isinstance(names := document.get("ignore"), list):
            names.append(label)
        else:
            document["ignore"] = [names, label] if names else [label]

    config = parse_config(read_text(path), path)
    return config if config.ignores(label) else edit_config(path, change)


def rules_in(text: str) -> list[dict[str, Any]]:
    """The rules of a valid config, as its text spells them."""
    return list(get(tomllib.loads(text), RULES) or ())


def add_rules(path: Path, rules: Iterable[Rule]) -> Config:
    """Append rules. They come last, so they win over earlier ones."""
    added: list[EntryEdit] = [
        (
            None,
            {
                "permission": rule.permission,
                "pattern": rule.pattern,
                "action": rule.action.value,
                "directory": rule.directory or None,
                "repository": rule.repository or None,
                "exact": rule.exact or None,
            },
        )
        for rule in rules
    ]
    return edit_config(path, lambda doc: rewrite_list(doc, RULES, unchanged(doc, RULES) + added))


def add_server(path: Path, server: ServerEntry) -> Config:
    """Add a server, or update the entry that has its URL."""
    fields = {key: value for key, value in asdict(server).items() if value}

    def change(document: TOMLDocument) -> None:
        edits = unchanged(document, SERVERS)
        if known := _places_of(document, server.url):
            edits[known[0]] = (known[0], fields)
        else:
            edits.append((None, fields))
        rewrite_list(document, SERVERS, edits)

    return edit_config(path, change)


def remove_server(path: Path, url: str) -> Config:
    def change(document: TOMLDocument) -> None:
        gone = _places_of(document, url)
        kept = [edit for edit in unchanged(document, SERVERS) if edit[0] not in gone]
        rewrite_list(document, SERVERS, kept)

    return edit_config(path, change)


def add_host(path: Path, host: Host) -> Config:
    fields: dict[str, Any] = {"name": host.name}
    if host != Host.by_ssh(host.name):
        fields["command"] = list(host.command)
    added: list[EntryEdit] = [(None, fields)]
    return edit_config(path, lambda doc: rewrite_list(doc, HOSTS, unchanged(doc, HOSTS) + added))


def remove_host(path: Path, name: str) -> Config:
    def change(document: TOMLDocument) -> None:
        hosts = zip(unchanged(document, HOSTS), get(document, HOSTS) or (), strict=True)
        kept = [edit for edit, each in hosts if each["name"].strip() != name]
        rewrite_list(document, HOSTS, kept)

    return edit_config(path, change)


def _places_of(document: TOMLDocument, url: str) -> list[int]:
    servers = enumerate(get(document, SERVERS) or ())
    return [place for place, each in servers if normalize_url(each["url"]) == url]


def _replace(path: Path, text: str) -> None:
    old = path.read_bytes() if path.exists() else b""
    lines = text.replace("\n", "\r\n") if b"\r\n" in old else text
    encoding = "utf-8-sig" if old.startswith(codecs.BOM_UTF8) else "utf-8"
    write_file(path, lines.encode(encoding), mode=0o600)  # notify.urls may hold tokens
