"""Features, a classifier and a threshold put together: what every command runs."""
