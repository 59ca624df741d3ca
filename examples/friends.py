"""A new game in one file: each agent gets the share of its coalition that are its friends."""

from fractions import Fraction

import cpfl_opt as cp


class Friends(cp.Game):
    def __init__(self, names, friendships, largest):
        super().__init__(names)
        self.friends = {frozenset(self.names.members(pair)) for pair in friendships}
        self.largest = largest

    def utilities(self, members):
        return [Fraction(sum({a, b} in self.friends for b in members), len(members)) for a in members]

    def obstacle(self, members):
        return f"it has more than {self.largest} members" if len(members) > self.largest else None
