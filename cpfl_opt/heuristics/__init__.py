"""The published algorithms and ours, one a file."""
