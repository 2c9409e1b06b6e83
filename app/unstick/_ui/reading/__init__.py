"""Long text on screen: a conversation, a diff or an answer.

`pieces` cuts text into parts that are cheap to lay out, `markdown` turns one into safe HTML, and
`laid_out` paints it. `scroller` lays out only those in view, and `reader` selects and finds.
"""
