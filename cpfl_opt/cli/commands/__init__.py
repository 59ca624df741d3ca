"""One module a command, with `configure(parser)` and `execute(arguments)`. Its docstring is its help."""
