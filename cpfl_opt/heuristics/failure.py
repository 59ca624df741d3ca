"""How an algorithm fails."""


class Failed(Exception):
    """It gave no partition. The message says why."""
