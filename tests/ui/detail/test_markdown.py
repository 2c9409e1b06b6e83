"""An agent's Markdown is readable, loses nothing, and loads nothing."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PySide6.QtGui import QFont

from unstick._ui.reading.laid_out import LaidOut, style_sheet
from unstick._ui.reading.pieces import SIZE, Piece, cut, html_of


def laid_out(source):
    pieces = cut(Piece("a", source, "markdown"))
    return [LaidOut(piece, QFont(), style_sheet(QFont()), 600) for piece in pieces]


def shown(source):
    return "\n".join(each.document.toPlainText() for each in laid_out(source))


@pytest.mark.parametrize(
    "text",
    [
        "takes a List<int> and <b>then</b> more",
        "<script>alert(1)</script> <!-- a comment --> &amp; &#65;",
        "edit __init__.py and _private_",
        "2*3*4, src/**/*.py and lib/**/*.js",
        r"C:\Users\.config and \d+\.\[x\]",
        "[1]: https://example.org/reference",
        "first line\nsecond line",
        "two  spaces",
    ],
)
def test_text_that_only_looks_like_markup_is_kept(qapp, text):
    assert shown(text) == text


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("**bold**, *this* and `a<b>`", "bold, this and a<b>"),
        ("# Title", "Title"),
        ("[docs](https://a.org/x 'why')", "docs (https://a.org/x why)"),
        ("![chart](file:///etc/passwd)", "Image: chart (file:///etc/passwd)"),
        ("<https://a.org>", "https://a.org"),
        ("```sh title=x\n  a  <b>\n\n**c**\n```", "sh title=x\n  a  <b>\n\n**c**"),
        ("| a | b |\n|-|-|\n| 1 | `ls | wc` | 3 |", "a\nb\n1\nls | wc | 3"),
        ("evil\u202etxt", "evil⟨U+202E⟩txt"),
    ],
)
def test_markup_is_shown_with_all_that_it_says(qapp, source, text):
    assert shown(source).strip() == text


def test_nothing_is_named_to_load_and_only_a_shown_web_address_is_a_link(qapp):
    source = (
        '![a](https://a.org/i.png) <img src="file:///x"> [https://bank.org](https://evil.org) '
        '[b](file:///x) [c](javascript:x) [d](<fold 1>) [e](https://q.org/"><img/src=x>) '
        "(see https://bare.org/a_(b)."
    )
    (page,) = laid_out(source)
    assert "<img" not in page.document.toHtml() and "\ufffc" not in page.document.toRawText()
    links = page.links()
    assert all(page.cursor(span).selectedText() == address for span, address in links.items())
    assert [address[:14] for address in links.values()] == [
        *("https://a.org/", "https://evil.o", "https://q.org/", "https://bare.o")
    ]


def test_items_keep_their_numbers_and_deep_nesting_its_text(qapp):
    assert re.findall(r'start="(\d)"', html_of(Piece("a", "3. x\n7. y", "markdown"))) == ["3", "7"]
    assert "bottom" in shown("> " * 60 + "bottom")
    assert "middle" in shown("*" * 1400 + "middle" + "*" * 1400)
    assert "last" in shown("|a" * 300 + "\n" + "|-" * 300 + "\n" + "x\n" * 200 + "last")


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("```\n", "**code {}**"),
        ("| n |\n|---|\n", "| cell {} |"),
        ("", "- item {}"),
        ("", "p {}\n"),
    ],
)
def test_a_long_block_is_cut_and_each_part_goes_on_as_it_began(qapp, head, row):
    source = head + "\n".join(map(row.format, range(2000)))
    pieces = cut(Piece("a", source, "markdown"))
    assert "".join(piece.text for piece in pieces) == source
    assert len(pieces) > 2 and max(len(piece.text) for piece in pieces) < 3 * SIZE
    lines = [line for line in shown(source).split("\n") if line not in ("", "n")]
    assert lines == [row.format(n).strip("|- \n") for n in range(2000)]


BITS = [*"*_`|#>-[]()!<>\\~&\"'=:\n ", "\n\n", "```", "    ", "1. ", "|-|-|\n", "http://a.b/"]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*BITS, "W", "W", "W", "W"]), max_size=40))
def test_no_word_is_lost(qapp, bits):
    source = "".join(bits)
    assert shown(source).count("W") >= source.count("W")
