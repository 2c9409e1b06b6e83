"""Widgets that each stand for one config key, and write it only if it was changed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence

from PySide6.QtWidgets import (
    QButtonGroup,
    QCheckBox,
    QHBoxLayout,
    QLineEdit,
    QPlainTextEdit,
    QRadioButton,
    QWidget,
)
from tomlkit import TOMLDocument

from unstick._core.text import span
from unstick._store.toml_edits import Key, put
from unstick._store.values import parse_count, parse_duration


class FieldError(Exception):
    """What was typed cannot be saved. The message says why, and `widget` is where to mend it."""

    def __init__(self, message: str, widget: QWidget) -> None:
        super().__init__(message)
        self.widget = widget


class Field(ABC):
    @abstractmethod
    def changed(self) -> bool: ...

    @abstractmethod
    def write(self, document: TOMLDocument) -> None:
        """Raises `FieldError`."""


def duration_text(seconds: float) -> str:
    """As people write it, unless that would round it."""
    if not seconds:
        return "0"
    return span(seconds) if parse_duration(span(seconds)) == seconds else f"{seconds:.15g}s"


def duration_value(text: str, name: str, widget: QWidget) -> str | int:
    try:
        parse_duration(text)
    except ValueError as error:
        raise FieldError(f"{name}: {error}", widget) from error
    return int(text) if text.isdecimal() else text


class Duration(Field):
    """Left empty, the key is removed and its default applies."""

    def __init__(self, name: str, key: Key, seconds: float, default: float) -> None:
        self._name, self._key, self._was = name, key, duration_text(seconds)
        self.widget = _short_edit(name, self._was, duration_text(default))

    def changed(self) -> bool:
        return self.widget.text().strip() != self._was

    def write(self, document: TOMLDocument) -> None:
        text = self.widget.text().strip()
        put(document, self._key, duration_value(text, self._name, self.widget) if text else None)


class Amount(Field):
    """Left empty, the key is removed and its default applies."""

    def __init__(
        self,
        name: str,
        key: Key,
        amount: float,
        default: float = 0,
        parse: Callable[[str], float] = parse_count,
    ) -> None:
        self._name, self._key, self._was, self._parse = name, key, f"{amount:,.15g}", parse
        self.widget = _short_edit(name, self._was, f"{default:g}")

    def changed(self) -> bool:
        return self.widget.text().strip() != self._was

    def write(self, document: TOMLDocument) -> None:
        if not (text := self.widget.text().strip()):
            return put(document, self._key, None)
        try:
            amount = self._parse(text)
        except ValueError as error:
            raise FieldError(f"{self._name}: {error}", self.widget) from error
        return put(document, self._key, amount if amount % 1 else int(amount))


class Switch(Field):
    def __init__(self, name: str, key: Key, on: bool) -> None:
        self._key, self._was = key, on
        self.widget = QCheckBox(name)
        self.widget.setChecked(on)

    def changed(self) -> bool:
        return self.widget.isChecked() != self._was

    def write(self, document: TOMLDocument) -> None:
        put(document, self._key, self.widget.isChecked())


class Choice(Field):
    def __init__(self, name: str, key: Key, value: str, captions: Mapping[str, str]) -> None:
        self._key, self._values, self._was = key, list(captions), value
        self.widget = QWidget()
        self.widget.setAccessibleName(name)
        self._group = QButtonGroup(self.widget)
        row = QHBoxLayout(self.widget)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(16)
        for number, (each, caption) in enumerate(captions.items()):
            button = QRadioButton(caption)
            button.setChecked(each == value)
            self._group.addButton(button, number)
            row.addWidget(button)
        row.addStretch()

    @property
    def value(self) -> str:
        return self._values[self._group.checkedId()]

    def changed(self) -> bool:
        return self.value != self._was

    def write(self, document: TOMLDocument) -> None:
        put(document, self._key, self.value)


class Lines(Field):
    """A list of strings, one to a line."""

    def __init__(self, name: str, key: Key, lines: Sequence[str], example: str) -> None:
        self._key, self._was = key, list(lines)
        self.widget = QPlainTextEdit("\n".join(lines), tabChangesFocus=True)
        self.widget.setObjectName("field")
        self.widget.setAccessibleName(name)
        self.widget.setPlaceholderText(example)
        self.widget.setMinimumHeight(44)

    def _lines(self) -> list[str]:
        return [line.strip() for line in self.widget.toPlainText().splitlines() if line.strip()]

    def changed(self) -> bool:
        return self._lines() != self._was

    def write(self, document: TOMLDocument) -> None:
        put(document, self._key, self._lines())


def _short_edit(name: str, text: str, placeholder: str) -> QLineEdit:
    edit = QLineEdit(text, placeholderText=placeholder)
    edit.setAccessibleName(name)
    edit.setFixedWidth(edit.fontMetrics().horizontalAdvance("0") * 11 + 14)
    return edit
