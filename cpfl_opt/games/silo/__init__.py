"""The cross-silo game: organisations pool their data and split a bill."""
