"""An agent's Markdown as HTML that loses no text and names nothing to load.

Qt's own Markdown loads images, hides addresses, and drops `List<int>`, the underscores of
`__init__.py` and a table's surplus cells. So the HTML is written here, from markdown-it's tree.
"""

import asyncio
import re
from contextlib import suppress
from functools import cache
from html import escape, unescape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_core import StateCore
    from markdown_it.token import Token
    from markdown_it.tree import SyntaxTreeNode

MAX_TOKENS = 6000  # a few lines can describe a table with more cells than Qt lays out in time
OPENS = re.compile(r"https?://|mailto:", re.IGNORECASE)  # other addresses are only shown
_ADDRESS = re.compile(r"(https?://(?:[^\s<>\"()]|\([^\s<>\"()]*\))*[\w/=#)-])")
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_IN_A_NAME = re.compile(r"[A-Za-z0-9/*\\]")
_WORD = re.compile(r"[^\W_]")
_TAG = re.compile(r"<[^>]*>")


def to_html(source: str) -> str:
    from markdown_it.tree import SyntaxTreeNode

    tokens, made = _parser().parse(source), ""
    with suppress(RecursionError):
        if len(tokens) <= MAX_TOKENS:
            made = _blocks(SyntaxTreeNode(tokens))
    # markdown-it drops what is nested too deeply. A list's numbers are in its tags.
    shown = unescape(_TAG.sub("", re.sub(r'<ol start="(\d+)">', r"\1", made)))
    if not made or len(_WORD.findall(shown)) < len(_WORD.findall(source)):
        return f"<p>{literal(source)}</p>"
    return made


async def load() -> None:
    """The first use imports the parser, which a thread can do without holding the window."""
    if not _parser.cache_info().currsize:
        await asyncio.to_thread(to_html, "*a*")


def literal(text: str) -> str:
    return escape(text, quote=False).replace("\n", "<br>")


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            return True

        def normalizeLink(self, url: str) -> str:
            return url

        def normalizeLinkText(self, link: str) -> str:
            return link

    parser = Parser("commonmark", {"html": False}).enable(["table", "strikethrough"])
    parser.core.ruler.after("block", "surplus_cells", _keep_surplus_cells)
    return parser.disable(["entity", "reference", "text_join"])


def _keep_surplus_cells(state: "StateCore") -> None:
    """They join the row's last cell, as when a command in it has a pipe."""
    lines, row = state.src.split("\n"), ""
    cells: list[Token] = []
    for token in state.tokens:
        if token.type == "tr_open" and token.map:
            cells, row = [], lines[token.map[0]]
        elif token.type == "inline":
            cells.append(token)
        elif token.type == "tr_close":
            written = _CELL_EDGE.split(row.strip("> \t").removeprefix("|").removesuffix("|"))
            if len(written) > len(cells):
                cells[-1].content = "|".join(written[len(cells) - 1 :]).strip()


def _blocks(parent: "SyntaxTreeNode") -> str:
    return "".join(map(_block, parent.children))


def _block(node: "SyntaxTreeNode") -> str:
    match node.type:
        case "inline":
            return _inline(node)
        case "paragraph" if node.hidden:  # of a tight list
            return _blocks(node)
        case "fence" | "code_block":
            info = f'<span class="small">{literal(node.info)}</span><br>' if node.info else ""
            code = literal(node.content.removesuffix("\n"))
            cell = f'<td class="code">{info}<span class="mono">{code}</span></td>'
            return f'<table class="code" width="100%" cellspacing="0"><tr>{cell}</tr></table>'
        case "ordered_list":  # each item keeps the number that it was given
            return "".join(f'<ol start="{item.info}">{_block(item)}</ol>' for item in node.children)
        case "table":
            return f'<table class="grid" cellspacing="0">{_blocks(node)}</table>'
        case "th" | "td":
            side = str(node.attrs.get("style", "left")).removeprefix("text-align:")
            return f'<{node.tag} class="cell" align="{side}">{_blocks(node)}</{node.tag}>'
        case "thead" | "tbody":
            return _blocks(node)
        case "blockquote" if node.level == 0:  # Qt is slow to lay out tables within tables
            cell = f'<td class="quote">{_blocks(node)}</td>'
            return f'<table class="grid" cellspacing="0"><tr>{cell}</tr></table>'
        case "hr":
            return "<hr>"
        case _:
            return f"<{node.tag}>{_blocks(node)}</{node.tag}>"


def _inline(parent: "SyntaxTreeNode") -> str:
    return "".join(map(_span, parent.children))


def _span(node: "SyntaxTreeNode") -> str:
    match node.type:
        case "softbreak" | "hardbreak":
            return "<br>"
        case "code_inline":
            return f"<code>{literal(node.content)}</code>"
        case "text_special":  # a backslash stays in `C:\.config` and `\d+\.`
            return literal(node.content if node.content in "*_`|" else node.markup)
        case "link":
            address = str(node.attrs["href"])
            label = "" if node.markup == "autolink" else _inline(node)
            return _link(label, address, node)
        case "image":
            return _link(f"Image: {literal(node.content)}".strip(), str(node.attrs["src"]), node)
        case "em" | "strong" | "s" if _is_emphasis(node):
            return f"<{node.tag}>{_inline(node)}</{node.tag}>"
        case "em" | "strong" | "s":
            return node.markup + _inline(node) + node.markup
        case _:
            parts = _ADDRESS.split(node.content)
            return "".join(_anchor(p) if n % 2 else literal(p) for n, p in enumerate(parts))


def _is_emphasis(node: "SyntaxTreeNode") -> bool:
    """Not the marks in `__init__.py`, `2*3*4` or `src/**/*.py and lib/**/*.js`."""
    before, after = (
        each.content if each and each.type == "text" else ""
        for each in (node.previous_sibling, node.next_sibling)
    )
    return "_" not in node.markup and not _IN_A_NAME.search(before[-1:] + after[:1])


def _link(label: str, address: str, node: "SyntaxTreeNode") -> str:
    """The address is what is clicked, so a label cannot pass for another place."""
    label = _TAG.sub("", label) if "<a " in label else label
    title = f" {literal(str(node.attrs['title']))}" if "title" in node.attrs else ""
    return f"{label} ({_anchor(address)}{title})" if label else _anchor(address) + title


def _anchor(address: str) -> str:
    if not OPENS.match(address):
        return f'<span class="muted">{literal(address)}</span>'
    return f'<a href="{escape(address)}">{literal(address)}</a>'
