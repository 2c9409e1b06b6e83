"""The config's lists as fields: limits by tool, limits by model, and ask rules."""

from collections.abc import Mapping, Sequence
from typing import Any

import tomlkit
from PySide6.QtCore import QAbstractItemModel
from PySide6.QtWidgets import QComboBox, QStyledItemDelegate, QStyleOptionViewItem, QWidget
from tomlkit import TOMLDocument

from unstick._core.model.config import Policy, Rule
from unstick._store.config_edit import RULES, rules_in
from unstick._store.toml_edits import EntryEdit, get, put, rewrite_list
from unstick._ui import wording
from unstick._ui.settings.fields import Field, FieldError, duration_text, duration_value
from unstick._ui.settings.grid import Grid
from unstick._ui.widgets.table import Index

_MODEL_LIMITS = ("step", "subagent", "turn", "stall", "grace")
_RULE_KEYS = ("permission", "pattern", "action", "directory", "exact", "repository")
_WILDCARDS, _EXACT = "wildcards", "exact"
# The cells that are chosen from a list: what each choice is in the file.
_CHOICES: dict[str, dict[str, object]] = {
    "action": {words: policy for policy, words in wording.POLICIES.items()},
    "exact": {_WILDCARDS: None, _EXACT: True},
}


class _GridField(Field):
    widget: Grid

    def changed(self) -> bool:
        return self.widget.rows() != self.widget.original

    def _by_name(self, noun: str) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        """The rows before and now, by their first cell."""
        now: dict[str, list[str]] = {}
        for _, (name, *rest) in self.widget.rows():
            if not name or name in now:
                why = f"“{name}” is listed twice" if name else "a row has no name"
                raise FieldError(f"Limits by {noun}: {why}", self.widget)
            if not any(rest):
                raise FieldError(f"Limits by {noun}: “{name}” has no limit set", self.widget)
            now[name] = rest
        return {name: rest for _, (name, *rest) in self.widget.original}, now


class ToolLimits(_GridField):
    def __init__(self, tools: Mapping[str, float]) -> None:
        rows = [(name, duration_text(seconds)) for name, seconds in tools.items()]
        self.widget = Grid(
            "By tool", "tool limit", ("Tool, like github_*", "Limit"), rows, ("", "")
        )

    def write(self, document: TOMLDocument) -> None:
        before, now = self._by_name("tool")
        for name in before.keys() - now.keys():
            put(document, ("limits", "tools", name), None)
        for name, cells in now.items():
            if cells != before.get(name):
                value = duration_value(cells[0], f"The limit of “{name}”", self.widget)
                put(document, ("limits", "tools", name), value)


class ModelLimits(_GridField):
    def __init__(self, models: Mapping[str, Mapping[str, float]]) -> None:
        rows = [
            (name, *(duration_text(own[key]) if key in own else "" for key in _MODEL_LIMITS))
            for name, own in models.items()
        ]
        headers = ("Model, like ollama/*", *(key.capitalize() for key in _MODEL_LIMITS))
        self.widget = Grid("By model", "model limit", headers, rows, ("",) * len(headers))

    def write(self, document: TOMLDocument) -> None:
        before, now = self._by_name("model")
        for name in before.keys() - now.keys():
            put(document, ("limits", "models", name), None)
        for name, cells in now.items():
            model = ("limits", "models", name)
            was = before.get(name, [""] * len(cells))
            for key, old, text in zip(_MODEL_LIMITS, was, cells, strict=True):
                if text == old:
                    continue
                if get(document, model) is None:
                    put(document, model, tomlkit.inline_table())
                what = f"The {key} limit of “{name}”"
                put(
                    document,
                    (*model, key),
                    duration_value(text, what, self.widget) if text else None,
                )


class _ChoiceEditor(QStyledItemDelegate):
    def __init__(self, name: str, choices: Sequence[str], parent: QWidget) -> None:
        super().__init__(parent)
        self._name, self._choices = name, choices

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        choices = QComboBox(parent)
        choices.setAccessibleName(self._name)
        choices.addItems(self._choices)
        choices.currentIndexChanged.connect(lambda: self.commitData.emit(choices))
        return choices

    def setEditorData(self, editor: QWidget, index: Index) -> None:
        assert isinstance(editor, QComboBox)
        editor.setCurrentText(index.data())

    def setModelData(self, editor: QWidget, model: QAbstractItemModel, index: Index) -> None:
        assert isinstance(editor, QComboBox)
        model.setData(index, editor.currentText())


class Rules(_GridField):
    def __init__(self, rules: Sequence[Mapping[str, Any]], parsed: Sequence[Rule]) -> None:
        """`rules` are as the file spells them, and `parsed` is what they mean."""
        self._loaded = list(rules)
        rows = [
            (
                str(rule["permission"]),
                str(rule.get("pattern", "*")),
                wording.POLICIES[meant.action],
                str(rule.get("directory", "")),
                _EXACT if meant.exact else _WILDCARDS,
                str(rule.get("repository", "")),
            )
            for rule, meant in zip(rules, parsed, strict=True)
        ]
        headers = (
            "Permission",
            "Pattern",
            "Action",
            "Only in directory",
            "Matching",
            "Or repository",
        )
        blank = ("bash", "", wording.POLICIES[Policy.PROMPT], "", _WILDCARDS, "")
        self.widget = Grid("Rules", "rule", headers, rows, blank, wide=1, ordered=True)
        for key, choices in _CHOICES.items():
            column = _RULE_KEYS.index(key)
            editor = _ChoiceEditor(headers[column], list(choices), self.widget)
            self.widget.cells.setItemDelegateForColumn(column, editor)

    def write(self, document: TOMLDocument) -> None:
        if rules_in(document.as_string()) != self._loaded:
            message = "The rules in the file have changed. Open the settings again to see them."
            raise FieldError(message, self.widget)
        edits: list[EntryEdit] = []
        for number, (place, cells) in enumerate(self.widget.rows(), 1):
            was = ("",) * len(cells) if place is None else self.widget.original[place][1]
            changes = {
                key: _CHOICES[key][text] if key in _CHOICES else text or None
                for key, old, text in zip(_RULE_KEYS, was, cells, strict=True)
                if text != old
            }
            # A missing pattern would mean `*`, which nobody should get by leaving a cell empty.
            if not all(cells[:2]):
                message = f"Rule {number} needs a permission and a pattern (* matches anything)."
                raise FieldError(message, self.widget)
            if changes.get("action") == Policy.ALLOW:  # an allow must spell out even `*`
                changes["pattern"] = cells[1]
            edits.append((place, changes))
        rewrite_list(document, RULES, edits)
