"""Matplotlib figures. Matplotlib itself is imported when the first one is made."""
