"""What a coalition is worth, and each game's own listing and local search."""
