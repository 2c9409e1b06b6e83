"""Text cut into pieces, each small enough to lay out between two frames. No widgets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape
from typing import Literal

from unstick._core.text import visible
from unstick._ui.reading import markdown

SIZE = 3000  # characters, about
Form = Literal["markdown", "plain", "code", "diff", "html"]

_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_DIFF_CLASSES = {"+": "added", "-": "removed", "@": "hunk"}


@dataclass(frozen=True, slots=True)
class Piece:
    key: str
    text: str  # what is searched and copied
    form: Form
    markup: str = ""  # its HTML; for Markdown, the open fence or table head that it goes on from
    label: str = ""  # in the margin
    at: float | None = None
    band: Literal["", "prompt", "ours"] = ""  # its background
    gap: int = 0  # pixels above it


def line(key: str, *parts: tuple[str, str], link: str = "", gap: int = 0) -> Piece:
    """Unstick's own line. Each part is some text and its class in the reader's style sheet."""
    inner = "".join(f'<span class="{look}">{markdown.literal(text)}</span>' for text, look in parts)
    if link:
        inner = f'<a class="own" href="{escape(link)}">{inner}</a>'
    text = "".join(text for text, _ in parts)
    return Piece(key, f"{text}\n", "html", f'<div class="line">{inner}</div>', gap=gap)


def cut(first: Piece) -> list[Piece]:
    """Its text in as many pieces as that takes. Together they hold all of it."""
    if len(first.text) <= SIZE:
        return [first]
    parts = _markdown_parts(first.text) if first.form == "markdown" else _plain_parts(first.text)
    (text, _), *rest = parts
    return [
        replace(first, text=text),
        *(
            Piece(f"{first.key} {number}", text, first.form, lead, band=first.band)
            for number, (text, lead) in enumerate(rest)
        ),
    ]


def _plain_parts(text: str) -> Iterator[tuple[str, str]]:
    start = 0
    while len(text) - start > SIZE:
        end = text.rfind("\n", start, start + SIZE) + 1
        end = end or text.rfind(" ", start, start + SIZE) + 1 or start + SIZE
        yield text[start:end], ""
        start = end
    yield text[start:], ""


def _markdown_parts(text: str) -> Iterator[tuple[str, str]]:
    """Each with its lead. A cut falls between blocks, unless one block is itself too long."""
    lines = [
        part
        for each in text.splitlines(keepends=True)
        for part, _ in (_plain_parts(each) if len(each) > SIZE else [(each, "")])
    ]
    start = size = 0
    lead = fence = head = ""
    for number, each in enumerate(lines):
        new_block = not fence and lines[number - 1].isspace() and not each[0].isspace()
        if (size > SIZE and new_block) or size > 2 * SIZE:
            yield "".join(lines[start:number]), lead
            start, size, lead = number, 0, f"{fence}\n" if fence else head
        size += len(each)
        if marks := _FENCE.match(each):
            if not fence:
                fence = marks[1]
            elif marks[1].startswith(fence) and each.strip() == marks[1]:
                fence = ""
        elif each.isspace():
            head = ""
        elif not fence and number and "|" in each and "-" in each and not each.strip(" \r\n:|-"):
            head = lines[number - 1] + each
    yield "".join(lines[start:]), lead


def html_of(piece: Piece) -> str:
    text = visible(piece.text.replace("\r\n", "\n")).removesuffix("\n")
    match piece.form:
        case "html":
            return piece.markup
        case "markdown":
            return markdown.to_html(visible(piece.markup) + text)
        case "plain":
            return f'<div class="line">{markdown.literal(text)}</div>'
        case "code":
            return f'<div class="mono">{markdown.literal(text)}</div>'
        case "diff":
            return "".join(
                f'<div class="mono {_DIFF_CLASSES.get(each[:1], "")}">{escape(each) or " "}</div>'
                for each in text.split("\n")
            )
