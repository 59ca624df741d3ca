"""Branch-and-price: the optimum of games whose coalitions are too many to scan."""
