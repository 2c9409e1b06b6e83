"""pi, through an extension that speaks the public reporting protocol."""
