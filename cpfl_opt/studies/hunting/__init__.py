"""The parts of `hunt`."""
