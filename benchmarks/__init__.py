"""srcli beside its peers, each at its best, as ratios from one run."""
