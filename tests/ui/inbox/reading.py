"""Reading a confirmation as a person does."""

from tests.support.qt import until


async def read_through(person, dialog):
    """Press Enter for each page, until the next press would approve. Returns how many it took."""
    await until(dialog.steady)
    presses = 0
    while left := dialog.lines_left:
        person.press("Return")
        presses += 1
        await until(lambda left=left: dialog.lines_left < left)
    await until(lambda: dialog.go.text() != "Next page" and dialog.steady())
    return presses
