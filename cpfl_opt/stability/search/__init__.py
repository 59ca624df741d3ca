"""The search among stable partitions."""
