"""Every partition of a small game at once."""
