"""One module a command, with `configure(parser)` and `execute(arguments)`. Its docstring is its help."""

NAMES = (
    *("solve", "check", "price", "verify", "run", "compare", "shares", "export"),
    *("generate", "oracle", "hunt", "sweep", "fit", "train", "examples", "schema"),
)
"""In the order of --help."""
