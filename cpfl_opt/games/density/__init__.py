"""The hedonic game with a continuum of agents."""
