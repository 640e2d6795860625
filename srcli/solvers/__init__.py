"""One optimisation problem a module: arrays in, arrays out."""
