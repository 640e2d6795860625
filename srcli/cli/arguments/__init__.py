"""What several commands take, each defined and checked once."""
