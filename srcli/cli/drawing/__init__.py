"""What `--plot` writes, with matplotlib."""
