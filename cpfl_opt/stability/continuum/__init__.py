"""Verdicts on the regions of a density. They are numerical, and hold for the grid that they state."""
