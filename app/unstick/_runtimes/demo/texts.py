"""What the simulated agents are asked, write and change. Every kind of agent text is here."""

PROMPTS = {
    "Refactor checkout": "Checkout mixes pricing with payment. Split them, and add a currency.",
    "Explore the payment API": "List every endpoint that charges a card, and who calls it.",
    "Migrate the database": "Add a currency column to orders, with a migration and tests.",
    "Fix the flaky stock test": "test_stock fails about once in twenty runs on CI. Find out why.",
    "Commit the tax work": "The VAT changes look right. Run the tests and commit them.",
    "Fix invoice rounding": (
        "Finance says that invoice totals drift by a cent from the sum of their lines, for "
        "example INV-2041.\nFind the cause and fix it. Don't push."
    ),
}

CART_DIFF = """\
--- a/src/cart.py
+++ b/src/cart.py
@@ -41,5 +41,6 @@ class Cart:
     def total(self) -> Money:
-        amount = sum(i.price for i in self.items)
-        return Money(round(amount, 2))
+        # Round each line, as the invoice does.
+        lines = (i.rounded() for i in self.items)
+        return sum(lines, Money.zero())
\x20
     def clear(self) -> None:
"""

INVOICE_DIFFS = {
    "src/billing/invoice.py": """\
--- a/src/billing/invoice.py
+++ b/src/billing/invoice.py
@@ -18,8 +18,8 @@ class Invoice:
     @property
     def total(self) -> Decimal:
-        net = sum(line.quantity * line.price for line in self.lines)
-        return Decimal(round(float(net) * (1 + self.vat), 2))
+        # The tax office rounds each line, and so must we.
+        return sum((to_cents(line.gross(self.vat)) for line in self.lines), Decimal(0))
\x20
     def is_paid(self) -> bool:
         return self.paid_at is not None
""",
    "src/billing/__init__.py": """\
--- a/src/billing/__init__.py
+++ b/src/billing/__init__.py
@@ -1,2 +1,7 @@
-from decimal import Decimal
+from decimal import ROUND_HALF_UP, Decimal
\x20
+CENT = Decimal("0.01")
+
+
+def to_cents(amount: Decimal) -> Decimal:
+    return amount.quantize(CENT, ROUND_HALF_UP)
""",
    "migrations/0043_recompute_totals.sql": """\
--- /dev/null
+++ b/migrations/0043_recompute_totals.sql
@@ -0,0 +1,5 @@
+UPDATE invoices SET total = (
+    SELECT sum(round(quantity * price * (1 + vat), 2))
+    FROM invoice_lines
+    WHERE invoice_id = invoices.id
+);
""",
}

INVOICE_STEPS = (
    "Reproduce the drift on INV-2041",
    "Round each line, in Decimal",
    "Write the migration",
    "Decide what happens to paid invoices",
)

INVOICE_ANSWER = """\
**WARNING: the migration rewrites paid invoices.** I have written it, but not run it.

The drift came from `Invoice.total`, which summed floats and rounded once. The PDF rounds each line:

| Invoice | Lines | PDF | Stored | Now |
|---|--:|--:|--:|--:|
| INV-2041 | 7 | 118.44 | 118.43 | 118.44 |
| INV-2057 | 31 | 2,906.10 | 2,906.12 | 2,906.10 |

## What changed

- src/billing/__init__.py has one rounding rule, which follows \
[the VAT guidance](https://example.org/vat/rounding).
- The export still takes a List<int> of cents, so its callers are *not* affected.

```python
def to_cents(amount: Decimal) -> Decimal:
    return amount.quantize(CENT, ROUND_HALF_UP)
```

> 412 of 18,230 invoices would change, by 2 cents at most. ![Drift by month](docs/drift.png)

## Paid invoices

1. Leave them as they are, and recompute only the drafts.
2. Recompute all, and issue credit notes for the difference.

Which do you want, 1 or 2?"""

PLAN = """\
# Move search to Postgres
1. Add a tsvector column to products, with a GIN index.
2. Fill it in batches, in a migration that can be run twice.
3. Switch /search over behind a flag, and compare the results.
"""
