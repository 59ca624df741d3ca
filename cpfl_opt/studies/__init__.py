"""Work on many instances: families to draw from, oracles, hunts and sweeps."""
