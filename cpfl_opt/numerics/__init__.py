"""Exact numbers, the HiGHS adapter and compilation."""
