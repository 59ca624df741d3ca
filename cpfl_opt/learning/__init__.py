"""From rows of data to a game, and from a partition to trained models. Statistics, so all in floats."""
