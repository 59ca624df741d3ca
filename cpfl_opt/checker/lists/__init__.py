"""The List rule, the only one that depends on the game: one module a method.

Each has `candidates(pricing, threshold, evidence)`, which yields every coalition that can form, is admitted
by the region and has a reduced cost of at most the threshold. It may yield others too.
"""
