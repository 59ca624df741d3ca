"""The optimum in one dimension, where coalitions can be taken as intervals."""
