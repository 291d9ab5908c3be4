"""The command line: one file a command group, which parses, calls one function and prints."""
