"""Small changes to a parsed config file that leave the rest of it, comments too, as it was."""

import tomllib
from collections.abc import Mapping, Sequence
from typing import Any

import tomlkit
from tomlkit import TOMLDocument
from tomlkit.items import AoT, Table

Key = tuple[str, ...]
# The place that a rule had in the file (None for a new one), and its changed keys.
RuleEdit = tuple[int | None, Mapping[str, str | None]]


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
        put(document, key[:-1], tomlkit.table())
    get(document, key[:-1])[key[-1]] = value


def rules_in(text: str) -> list[dict[str, Any]]:
    rules: list[dict[str, Any]] = get(tomllib.loads(text), ("asks", "rules")) or []
    return rules


def rewrite_rules(document: TOMLDocument, edits: Sequence[RuleEdit]) -> None:
    """Make the rules those of `edits`, in that order. A rule's comments move with it."""
    present = get(document, ("asks", "rules"))
    old = list(present or ())
    inline = bool(old) and not isinstance(present, AoT)
    # tomlkit counts the comments above a table as the end of the table before it.
    above = ["", *(_take_trailing_lines(rule) for rule in old if not inline)]
    rules = []
    for place, changes in edits:
        rule = old[place] if place is not None else tomlkit.table()
        for name, value in changes.items():
            if value is not None:
                rule[name] = value
            elif name in rule:
                del rule[name]
        if not inline:
            if not rule.as_string().endswith("\n"):
                rule.add(tomlkit.nl())
            comments = above[place or 0].strip("\r\n")
            rule.trivia.indent = ("\n" if rules else "") + (f"{comments}\n" if comments else "")
        rules.append(rule)
    if inline:
        present[:] = [rule if rule in old else rule.unwrap() for rule in rules]
    elif rules:
        rules[-1].add(tomlkit.ws(above[-1]))
        if not old:
            put(document, ("asks", "rules"), None)
        put(document, ("asks", "rules"), AoT(rules, parsed=True))
    else:
        put(document, ("asks", "rules"), None)
        document.add(tomlkit.ws(above[-1]))


def _take_trailing_lines(table: Table) -> str:
    body, text = table.value.body, ""
    while body and body[-1][0] is None:
        text = body.pop()[1].as_string() + text
    return text
