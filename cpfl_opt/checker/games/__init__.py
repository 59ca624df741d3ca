"""One small module a game."""
