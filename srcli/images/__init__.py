"""Image files to grey arrays of a working size."""
