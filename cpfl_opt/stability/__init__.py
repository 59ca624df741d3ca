"""Stability concepts, witnesses, and the search among stable partitions."""
