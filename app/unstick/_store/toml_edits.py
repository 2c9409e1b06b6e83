"""Small changes to a parsed TOML file that leave the rest of it, comments too, as it was."""

from collections.abc import Mapping, Sequence
from typing import Any

import tomlkit
from tomlkit import TOMLDocument
from tomlkit.items import AoT, Array, InlineTable, Table

Key = tuple[str, ...]
# The place that an entry had in its list (None for a new one), and its changed keys.
EntryEdit = tuple[int | None, Mapping[str, object]]


def get(document: Mapping[str, Any], key: Key) -> Any:
    node: Any = document
    for name in key:
        node = node.get(name) if isinstance(node, Mapping) else None
    return node


def put(document: TOMLDocument, key: Key, value: object) -> None:
    """Set `key`, or remove it if `value` is None."""
    if value is None:
        if get(document, key) is not None:
            del get(document, key[:-1])[key[-1]]
        return
    if get(document, key[:-1]) is None:
        inline = _has_no_header(document, key[0])
        put(document, key[:-1], tomlkit.inline_table() if inline else tomlkit.table())
    get(document, key[:-1])[key[-1]] = value


def _has_no_header(document: TOMLDocument, section: str) -> bool:
    """Written inline or with dotted keys. A header put in there would capture the keys below."""
    return any(
        key is not None and key.key == section and (key.is_dotted() or type(item) is InlineTable)
        for key, item in document.body
    )


def unchanged(document: TOMLDocument, key: Key) -> list[EntryEdit]:
    """The edits that would leave a list of tables as it is."""
    return [(place, {}) for place in range(len(get(document, key) or ()))]


def rewrite_list(document: TOMLDocument, key: Key, edits: Sequence[EntryEdit]) -> None:
    """Make a list of tables hold `edits`, in that order. An entry's comments move with it."""
    present = get(document, key)
    if not isinstance(present, AoT) and (present or _has_no_header(document, key[0])):
        _rewrite_inline(document, key, present or tomlkit.array(), edits)
        return
    old = list(present or ())
    # tomlkit counts the comments above a table as the end of the table before it.
    above = ["", *map(_take_trailing_lines, old)]
    entries: list[Table] = []
    for number, (place, changes) in enumerate(edits):
        entry = _changed(tomlkit.table() if place is None else old[place], changes)
        if not entry.as_string().endswith("\n"):
            entry.add(tomlkit.nl())
        lead = above[place or 0]
        if place != number:
            lead = ("\n" if number else "") + lead.lstrip("\n")
        entry.trivia.indent = lead + entry.trivia.indent
        entries.append(entry)
    if not old or not entries:
        put(document, key, None)
    if above[-1]:
        (entries[-1] if entries else document).add(tomlkit.ws(above[-1]))
    if entries:
        put(document, key, AoT(entries, parsed=True))


def _rewrite_inline(
    document: TOMLDocument, key: Key, present: Array, edits: Sequence[EntryEdit]
) -> None:
    """The list is edited in place, so here the comments keep their lines as entries move."""
    entries = [
        _changed({} if place is None else present[place].unwrap(), changes)
        for place, changes in edits
    ]
    while len(present) > len(entries):
        del present[-1]
    for number, entry in enumerate(entries):
        table = _changed(tomlkit.inline_table(), entry)
        if number == len(present):
            present.append(table)
        elif present[number].unwrap() != entry:
            present[number] = table
    if get(document, key) is not present:
        put(document, key, present)


def _changed(entry: Any, changes: Mapping[str, object]) -> Any:
    for name, value in changes.items():
        if value is not None:
            entry[name] = value
        elif name in entry:
            del entry[name]
    return entry


def _take_trailing_lines(table: Table) -> str:
    body, text = table.value.body, ""
    while body and body[-1][0] is None:
        text = body.pop()[1].as_string() + text
    return text
