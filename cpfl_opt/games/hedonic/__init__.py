"""The hedonic game: agents pool their data to estimate their own means."""
