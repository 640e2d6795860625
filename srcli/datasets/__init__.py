"""Files to labelled grey arrays."""
