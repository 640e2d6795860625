"""The command line: one small module a command, each to parse, call and print."""
