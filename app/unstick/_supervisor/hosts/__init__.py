"""Stay in contact with other machines, and merge what they supervise with what this one does."""
