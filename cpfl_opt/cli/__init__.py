"""The command line. It reads options, calls the function of the same name, and prints."""
