"""Change config.toml in place, keeping the person's comments, order and line endings."""

import codecs
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit import TOMLDocument
from tomlkit.items import Array

from unstick._core.config import Config, Rule, ServerEntry
from unstick._store.config_file import ConfigError, parse_config, read_text
from unstick._store.values import normalize_url


def edit_config(path: Path, change: Callable[[TOMLDocument], None]) -> Config:
    """Apply `change`. The file is replaced at once, and only by a valid one."""
    before = read_text(path)
    parse_config(before, path)
    document = tomlkit.parse(before)
    change(document)
    after = tomlkit.dumps(document)
    config = parse_config(after, path)
    try:
        _replace(path.resolve(), after)  # resolved: a link into a dotfiles folder stays a link
    except OSError as error:
        raise ConfigError(f"{path}: it could not be saved: {error.strerror}") from error
    return config


def set_enforce(path: Path, on: bool) -> Config:
    return edit_config(path, lambda document: document.update(enforce=on))


def add_rules(path: Path, rules: Iterable[Rule]) -> Config:
    """Append rules. They come last, so they win over earlier ones."""

    def change(document: TOMLDocument) -> None:
        asks = document.setdefault("asks", tomlkit.table(is_super_table=True))
        for rule in rules:
            fields = {"permission": rule.permission, "pattern": rule.pattern}
            _append(
                asks, "rules", fields | {"action": rule.action.value, "directory": rule.directory}
            )

    return edit_config(path, change)


def add_server(path: Path, server: ServerEntry) -> Config:
    """Add a server, or update the entry that has its URL."""

    def change(document: TOMLDocument) -> None:
        if known := _entries_for(document, server.url):
            known[0].update({key: value for key, value in asdict(server).items() if value})
        else:
            _append(document, "servers", asdict(server))

    return edit_config(path, change)


def remove_server(path: Path, url: str) -> Config:
    def change(document: Any) -> None:
        for entry in _entries_for(document, url):
            document["servers"].remove(entry)

    return edit_config(path, change)


def _entries_for(document: TOMLDocument, url: str) -> list[Any]:
    return [each for each in document.get("servers", []) if normalize_url(each["url"]) == url]


def _append(table: Any, key: str, fields: Mapping[str, object]) -> None:
    if key not in table:
        table[key] = (
            tomlkit.array() if isinstance(table, tomlkit.items.InlineTable) else tomlkit.aot()
        )
    entries = table[key]
    entry = tomlkit.inline_table() if isinstance(entries, Array) else tomlkit.table()
    entry.update({name: value for name, value in fields.items() if value})
    entries.append(entry)


def _replace(path: Path, text: str) -> None:
    old = path.read_bytes() if path.exists() else b""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        new = Path(folder, path.name)
        new.touch(mode=0o600)  # notify.urls may hold tokens
        new.write_text(
            text,
            encoding="utf-8-sig" if old.startswith(codecs.BOM_UTF8) else "utf-8",
            newline="\r\n" if b"\r\n" in old else "\n",
        )
        if path.exists():
            shutil.copymode(path, new)
        new.replace(path)
