"""Questions about algorithms and about many instances."""
