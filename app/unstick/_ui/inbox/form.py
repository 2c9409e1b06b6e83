"""The fields in which an agent's questions are answered."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QButtonGroup,
    QCheckBox,
    QGridLayout,
    QLineEdit,
    QRadioButton,
    QVBoxLayout,
    QWidget,
)

from unstick._core.api.rows import OptionRow, QuestionRow
from unstick._core.text import clip, one_line, visible
from unstick._ui.widgets import plain_text

MAX_FIELDS = 60  # questions and options together
MAX_TEXT = 4000


def fits_a_form(questions: list[QuestionRow]) -> bool:
    return sum(1 + len(question["options"]) for question in questions) <= MAX_FIELDS


class Form(QWidget):
    def __init__(self, questions: list[QuestionRow]) -> None:
        super().__init__()
        self._questions = [_Question(question) for question in questions]
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(10)
        for question in self._questions:
            column.addWidget(question)

    def answers(self) -> tuple[tuple[str, ...], ...]:
        return tuple(question.answer() for question in self._questions)

    def focus_unanswered(self) -> bool:
        """Go to the first question that has no answer; False if there is none."""
        question = next((each for each in self._questions if not each.answer()), None)
        if question:
            question.first_field().setFocus(Qt.FocusReason.TabFocusReason)
        return question is not None


class _Question(QWidget):
    def __init__(self, row: QuestionRow) -> None:
        super().__init__()
        self._multiple = row["multiple"]
        self._group = QButtonGroup(self, exclusive=not self._multiple)
        self._choices: dict[QAbstractButton, str] = {}
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(5)
        if text := _shown(row["text"]) + (" (choose any)" if self._multiple else ""):
            column.addWidget(plain_text.label(text, wrap=True, selectable=True))
        for option in row["options"]:
            choice = QCheckBox() if self._multiple else QRadioButton()
            self._group.addButton(choice)
            self._choices[choice] = option["label"]
            column.addWidget(_Option(choice, option))
        self.typed = QLineEdit(placeholderText="Or type an answer" if self._choices else "Answer")
        self.typed.setAccessibleName(f"Your own answer to: {one_line(row['text'])}")
        column.addWidget(self.typed)
        self.typed.setVisible(row["free_text"] or not self._choices)
        if not self._multiple:
            self.typed.textEdited.connect(self._choose_nothing)
            self._group.buttonClicked.connect(self.typed.clear)

    def first_field(self) -> QWidget:
        return next(iter(self._choices), self.typed)

    def answer(self) -> tuple[str, ...]:
        chosen = [label for choice, label in self._choices.items() if choice.isChecked()]
        return (*chosen, *filter(None, [self.typed.text().strip()]))

    def _choose_nothing(self) -> None:
        self._group.setExclusive(False)
        for choice in self._choices:
            choice.setChecked(False)
        self._group.setExclusive(True)


class Choices(_Question):
    """The agent's ways to approve a plan. The first, which grants least, is chosen at first."""

    def __init__(self, options: list[OptionRow], chosen: str = "") -> None:
        super().__init__(
            QuestionRow(text="", header="", options=options, multiple=False, free_text=False)
        )
        for choice, label in self._choices.items():
            choice.setChecked(label == (chosen or options[0]["label"]))

    @property
    def chosen(self) -> str:
        return self.answer()[0]


class _Option(QWidget):
    """A button's own caption cannot wrap, so labels stand beside it."""

    def __init__(self, choice: QAbstractButton, option: OptionRow) -> None:
        super().__init__()
        self._choice = choice
        choice.setAccessibleName(one_line(option["label"]))
        choice.setAccessibleDescription(one_line(option["description"]))
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(0)
        grid.setColumnStretch(1, 1)
        grid.addWidget(choice, 0, 0, Qt.AlignmentFlag.AlignTop)
        grid.addWidget(plain_text.label(_shown(option["label"]), wrap=True), 0, 1)
        if option["description"]:
            grid.addWidget(
                plain_text.label(_shown(option["description"]), "muted", wrap=True), 1, 1
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._choice.setFocus()
        self._choice.click()


def _shown(text: str) -> str:
    return visible(clip(text, MAX_TEXT))
