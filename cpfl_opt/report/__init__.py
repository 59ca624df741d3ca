"""Self-contained HTML reports, and their plots as Matplotlib figures."""
