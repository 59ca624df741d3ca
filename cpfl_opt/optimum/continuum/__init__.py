"""Optimal partitions of a density, with numerical lower bounds."""
