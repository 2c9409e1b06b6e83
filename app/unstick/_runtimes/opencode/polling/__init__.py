"""Read a server's present by request, as far as that is the same in both dialects."""
