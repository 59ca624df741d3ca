"""Dividing value and cost: Shapley value, least core, nucleolus, bills and side payments."""
