"""What installers are made from, and those of no runtime: the launcher and the login item."""
