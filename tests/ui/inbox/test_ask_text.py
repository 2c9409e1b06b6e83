"""A diff loses its headers, and nothing else."""

import pytest

from tests.support.rows import ask_row
from unstick._core.api.ask_text import changes

FILE = "/code/shop/x.sql"
HUNK = "@@ -1,2 +1,2 @@\n--- a comment\n+++ another\n same"


@pytest.mark.parametrize(
    ("diff", "shown"),
    [
        (f"diff --git a/x.sql b/x.sql\nindex 1f..2e\n--- a/x.sql\n+++ b/x.sql\n{HUNK}", HUNK),
        (
            f"Index: {FILE}\n{'=' * 67}\n--- {FILE}\n+++ {FILE}\n{HUNK}",
            HUNK,
        ),
        (f"--- x.sql\t2026\r\n+++ x.sql\t2026\r\n{HUNK}", HUNK),
        (f"--- /etc/x.sql\n+++ /etc/x.sql\n{HUNK}", f"▸ /etc/x.sql\n{HUNK}"),
        (f"--- a/x.sql\n+++ b/y.sql\n{HUNK}", f"▸ x.sql → y.sql\n{HUNK}"),
        (f"--- a/x.sql\n+++ /dev/null\n{HUNK}", f"▸ x.sql (deleted)\n{HUNK}"),
        (f"new mode 100755\n--- x.sql\n+++ x.sql\n{HUNK}", f"new mode 100755\n{HUNK}"),
        (
            f"--- x.sql\n+++ x.sql\n{HUNK}\n--- /dev/null\n+++ b/z\n@@ -0,0 +1 @@\n+z",
            f"▸ x.sql\n{HUNK}\n▸ z (new)\n@@ -0,0 +1 @@\n+z",
        ),
    ],
)
def test_headers(diff, shown):
    assert changes(ask_row(command="", title="Edit x.sql", diff=diff)) == shown
