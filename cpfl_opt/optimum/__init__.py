"""Finding the best partition, and the prices that prove it."""
